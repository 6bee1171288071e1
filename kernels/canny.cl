// SPDX-License-Identifier: MIT
/*
 * Canny's edge detector in three launches, whatever the picture. The first marks each pixel as no
 * edge, weak or strong. The second joins touching weak pixels into sets, in a forest where one
 * node stands for all strong pixels. The third keeps the weak pixels of that node's set.
 */
#include "portable.h"
#include "canny_layout.h"

#define NO_EDGE 0
#define WEAK 1
#define STRONG 255

/* A parent is always below its child, so this node is the root of any set that holds it. */
#define STRONG_NODE 0

#define GROUP (CANNY_GROUP_X * CANNY_GROUP_Y)
#define TILE_X (CANNY_GROUP_X * CANNY_WORD)
#define TILE_Y CANNY_GROUP_Y
/* Thinning needs gradients one pixel around the tile, and those need pixels one further. */
#define GRADIENTS_X (TILE_X + 2)
#define GRADIENTS_Y (TILE_Y + 2)
#define PIXELS_X (TILE_X + 4)
#define PIXELS_Y (TILE_Y + 4)

/* tan 22.5 and tan 67.5 degrees, times 2^15. */
#define TAN_LOW 13573
#define TAN_HIGH 79109

/* A gradient is stored as its magnitude times DIRECTIONS, plus one of these. */
enum direction {
	ACROSS,
	DOWN,
	DOWN_RIGHT,
	DOWN_LEFT,
	DIRECTIONS
};

FUNCTION u16 gradient_at(LOCAL const u8 *centre)
{
	LOCAL const u8 *above = centre - PIXELS_X, *below = centre + PIXELS_X;
	int gx = above[1] - above[-1] + 2 * (centre[1] - centre[-1]) + below[1] - below[-1];
	int gy = below[-1] - above[-1] + 2 * (below[0] - above[0]) + below[1] - above[1];
	int x = abs(gx), y = abs(gy);
	int direction = (gx ^ gy) < 0 ? DOWN_LEFT : DOWN_RIGHT;

	direction = y << 15 < TAN_LOW * x ? ACROSS : direction;
	direction = y << 15 > TAN_HIGH * x ? DOWN : direction;
	return (x + y) * DIRECTIONS + direction;
}

FUNCTION u32 gradient_classify(LOCAL const u16 *gradient, int low, int high)
{
	int magnitude = *gradient / DIRECTIONS, direction = *gradient % DIRECTIONS;
	int step = direction == ACROSS ? 1 : GRADIENTS_X;
	/* Of two equal neighbours in a row or a column, the first is kept. On a diagonal, neither. */
	int tie = direction == ACROSS || direction == DOWN;

	if (magnitude <= low)
		return NO_EDGE;
	step += (direction == DOWN_RIGHT) - (direction == DOWN_LEFT);
	if (magnitude <= gradient[-step] / DIRECTIONS ||
	    magnitude + tie <= gradient[step] / DIRECTIONS)
		return NO_EDGE;
	return magnitude > high ? STRONG : WEAK;
}

FUNCTION u32 node_of(u32 x, u32 y, u32 width)
{
	return y * width + x + 1;
}

/* @low is not negative, so pixels past the width, whose magnitude is 0, are no edges. */
KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_classify(GLOBAL u8 *RESTRICT edges, GLOBAL u32 *RESTRICT parents, int width, int height,
		    u32 pitch, GLOBAL const u8 *RESTRICT picture, u32 picture_pitch, int low,
		    int high)
{
	LOCAL_ARRAY u8 pixels[PIXELS_Y * PIXELS_X];
	LOCAL_ARRAY u16 gradients[GRADIENTS_Y * GRADIENTS_X];
	int left = get_group_id(0) * TILE_X, top = get_group_id(1) * TILE_Y;
	int column = get_local_id(0) * CANNY_WORD, row = get_local_id(1);
	u32 item = get_local_id(1) * CANNY_GROUP_X + get_local_id(0), word = 0;

	for (u32 i = item; i < PIXELS_Y * PIXELS_X; i += GROUP) {
		int x = min(max(left + (int)(i % PIXELS_X) - 2, 0), width - 1);
		int y = min(max(top + (int)(i / PIXELS_X) - 2, 0), height - 1);

		pixels[i] = picture[y * picture_pitch + x];
	}
	local_barrier();
	for (u32 i = item; i < GRADIENTS_Y * GRADIENTS_X; i += GROUP) {
		u32 x = i % GRADIENTS_X, y = i / GRADIENTS_X;
		bool inside = left + x - 1 < (u32)width && top + y - 1 < (u32)height;

		gradients[i] = inside ? gradient_at(&pixels[(y + 1) * PIXELS_X + x + 1]) : 0;
	}
	local_barrier();
	if (left + column >= width || top + row >= height)
		return;
	for (int i = 0; i < CANNY_WORD; i++) {
		u32 mark = gradient_classify(&gradients[(row + 1) * GRADIENTS_X + column + i + 1],
					     low, high);
		u32 node = node_of(left + column + i, top + row, width);

		if (mark == WEAK)
			parents[node] = node;
		word |= mark << 8 * i;
	}
	*(GLOBAL u32 *)&edges[(top + row) * pitch + left + column] = word;
}

/* Shortens the path as it goes. That races harmlessly: it only ever stores an ancestor. */
FUNCTION u32 forest_find(GLOBAL volatile u32 *parents, u32 node)
{
	u32 child = node;

	while (node != STRONG_NODE) {
		u32 parent = parents[node];

		if (parent == node)
			break;
		if (child != node)
			parents[child] = parent;
		child = node;
		node = parent;
	}
	return node;
}

FUNCTION void forest_join(GLOBAL u32 *parents, u32 a, u32 b)
{
	for (;;) {
		u32 root_a = forest_find(parents, a), root_b = forest_find(parents, b);
		u32 higher = max(root_a, root_b);

		b = min(root_a, root_b);
		if (higher == b)
			return;
		a = atomic_cmpxchg(&parents[higher], higher, b);
		if (a == higher)
			return;
	}
}

/* The work-item's pixels: a bit at the foot of each byte that is WEAK. */
FUNCTION u32 word_weak_bits(GLOBAL const u8 *edges, u32 width, u32 height, u32 pitch)
{
	u32 x = get_global_id(0) * CANNY_WORD, y = get_global_id(1);
	u32 word = x < width && y < height ? *(GLOBAL const u32 *)&edges[y * pitch + x] : 0;

	return word & ~(word >> 1) & 0x01010101;
}

/* Removes one pixel from @weak_bits, and returns its column. */
FUNCTION u32 word_take(u32 *weak_bits)
{
	u32 below = (*weak_bits - 1) & ~*weak_bits;

	*weak_bits &= *weak_bits - 1;
	return get_global_id(0) * CANNY_WORD + (below >> 7 & 1) + (below >> 15 & 1) +
	       (below >> 23 & 1);
}

/*
 * Each weak pixel joins the weak neighbours that come before it. Those that touch each other are
 * joined already, so two joins at most are needed, and one more for any strong neighbour.
 */
KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_join(GLOBAL const u8 *RESTRICT edges, GLOBAL u32 *parents, u32 width, u32 height,
		u32 pitch)
{
	u32 y = get_global_id(1), weak_bits = word_weak_bits(edges, width, height, pitch);

	while (weak_bits) {
		u32 x = word_take(&weak_bits), node = node_of(x, y, width);
		u32 others[3] = { node, node, node };
		u8 near[3][3];

#pragma unroll
		for (u32 i = 0; i < 9; i++) {
			u32 near_x = x + i % 3 - 1, near_y = y + i / 3 - 1;
			u8 mark = near_x < width && near_y < height ?
					  edges[near_y * pitch + near_x] :
					  NO_EDGE;

			near[i / 3][i % 3] = mark;
			others[0] = mark == STRONG ? STRONG_NODE : others[0];
		}
		if (near[0][1] == WEAK) {
			others[1] = node - width;
		} else {
			others[1] =
				near[0][0] == WEAK ? node - width - 1 : node - (near[1][0] == WEAK);
			others[2] = near[0][2] == WEAK ? node - width + 1 : node;
		}
#pragma unroll
		for (u32 i = 0; i < 3; i++) {
			if (others[i] != node)
				forest_join(parents, node, others[i]);
		}
	}
}

KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_resolve(GLOBAL u8 *edges, GLOBAL u32 *parents, u32 width, u32 height, u32 pitch)
{
	u32 y = get_global_id(1), weak_bits = word_weak_bits(edges, width, height, pitch);

	while (weak_bits) {
		u32 x = word_take(&weak_bits);
		bool strong = forest_find(parents, node_of(x, y, width)) == STRONG_NODE;

		edges[y * pitch + x] = strong ? STRONG : NO_EDGE;
	}
}
