// SPDX-License-Identifier: MIT
/*
 * Canny's edge detector in three launches, whatever the picture. The first marks each pixel as no
 * edge, weak or strong. The second joins touching weak pixels into sets, in a forest where one
 * node stands for all strong pixels. The third keeps the weak pixels of that node's set.
 *
 * Between two shared buffers there are no copies. The first launch fetches the picture while it
 * sends back its guess that every weak pixel is an edge, so the link works both ways at once. The
 * third sends again only the runs in which the guess was wrong.
 */
#include "portable.h"
#include "canny_layout.h"

#define NO_EDGE 0
#define WEAK 1
#define STRONG 255

/* A parent is always below its child, so this node is the root of any set that holds it. */
#define STRONG_NODE 0

/* Thinning a word needs gradients one pixel to each side, and those need pixels one further. */
#define GRADIENTS (CANNY_WORD + 2)
#define PIXELS (CANNY_WORD + 4)

#define GROUP_ITEMS (CANNY_GROUP_X * CANNY_GROUP_Y)
#define GROUP_COLUMNS (CANNY_GROUP_X * CANNY_WORD)
#define GROUP_ROWS (CANNY_GROUP_Y * CANNY_STRIP_ROWS)

/* A bit at the foot of each byte of a word. */
#define BYTE_FEET 0x01010101
/* The pixels that are sent again together: one of the host's cache lines. */
#define RUN_PIXELS 64
/* How often a group looks for a piece before it does without: some milliseconds. */
#define PATIENCE (1 << 14)

/* tan 22.5 and tan 67.5 degrees, times 2^15. */
#define TAN_LOW 13573
#define TAN_HIGH 79109

/* Sobel's filters are separable. This is their first half, along a row. */
struct filtered {
	int slope[GRADIENTS];
	int smooth[GRADIENTS];
};

struct gradients {
	int x[GRADIENTS];
	int y[GRADIENTS];
	int magnitude[GRADIENTS];
};

FUNCTION struct filtered row_filter(GLOBAL const u8 *RESTRICT row, int left, int width)
{
	struct filtered filtered;
	int pixels[PIXELS];

	if (left && left + PIXELS <= width) {
		GLOBAL const u32 *middle = (GLOBAL const u32 *)&row[left];
		u32 words[3] = { middle[-1], middle[0], middle[1] };

#pragma unroll
		for (int i = 0; i < PIXELS; i++)
			pixels[i] = words[(i + 2) / CANNY_WORD] >> (i + 2) % CANNY_WORD * 8 & 0xff;
	} else {
#pragma unroll
		for (int i = 0; i < PIXELS; i++)
			pixels[i] = row[min(max(left + i - 2, 0), width - 1)];
	}
#pragma unroll
	for (int i = 0; i < GRADIENTS; i++) {
		filtered.slope[i] = pixels[i + 2] - pixels[i];
		filtered.smooth[i] = pixels[i] + 2 * pixels[i + 1] + pixels[i + 2];
	}
	return filtered;
}

/* Of the middle row. Magnitudes are 0 from column @end on, and left of the picture. */
FUNCTION struct gradients rows_differentiate(const struct filtered *rows, u32 left, u32 end)
{
	struct gradients gradients;

#pragma unroll
	for (int i = 0; i < GRADIENTS; i++) {
		int x = rows[0].slope[i] + 2 * rows[1].slope[i] + rows[2].slope[i];
		int y = rows[2].smooth[i] - rows[0].smooth[i];

		gradients.x[i] = x;
		gradients.y[i] = y;
		gradients.magnitude[i] = left + i - 1 < end ? abs(x) + abs(y) : 0;
	}
	return gradients;
}

/* Of two equal neighbours in a row or a column, the first is kept. On a diagonal, neither. */
FUNCTION u32 rows_classify(const struct gradients *rows, int i, int low, int high)
{
	const int *above = rows[0].magnitude, *here = rows[1].magnitude, *below = rows[2].magnitude;
	int x = abs(rows[1].x[i]), y = abs(rows[1].y[i]) << 15;
	int rival = (rows[1].x[i] ^ rows[1].y[i]) < 0 ? max(above[i + 1], below[i - 1]) :
							max(above[i - 1], below[i + 1]);

	rival = y < TAN_LOW * x ? max(here[i - 1], here[i + 1] - 1) : rival;
	rival = y > TAN_HIGH * x ? max(above[i], below[i] - 1) : rival;
	if (here[i] <= max(rival, low))
		return NO_EDGE;
	return here[i] > high ? STRONG : WEAK;
}

FUNCTION u32 group_item(void)
{
	return (u32)get_local_id(1) * CANNY_GROUP_X + (u32)get_local_id(0);
}

FUNCTION u32 node_of(u32 x, u32 y, u32 width)
{
	return y * width + x + 1;
}

/*
 * A work-item slides down a strip one word wide, with three rows of each stage in its registers.
 * Pixels past the width have a magnitude of 0, and so are no edges. With a @guess_pitch of 0 there
 * is no guess.
 */
FUNCTION void strip_classify(GLOBAL u8 *RESTRICT edges, GLOBAL u32 *RESTRICT parents, int width,
			     int height, u32 pitch, GLOBAL const u8 *RESTRICT picture,
			     u32 picture_pitch, int low, int high, int left, int top,
			     GLOBAL u8 *RESTRICT guess, u32 guess_pitch)
{
	struct filtered filtered[3] = { { { 0 } } };
	struct gradients gradients[3] = { { { 0 } } };

	if (left >= width || top >= height)
		return;
#if IS_CUDA
#pragma unroll
#endif
	for (int step = -4; step < CANNY_STRIP_ROWS; step++) {
		int y = top + step;
		u32 word = 0;

		filtered[0] = filtered[1];
		filtered[1] = filtered[2];
		filtered[2] = row_filter(&picture[min(max(y + 2, 0), height - 1) * picture_pitch],
					 left, width);
		gradients[0] = gradients[1];
		gradients[1] = gradients[2];
		gradients[2] =
			rows_differentiate(filtered, left, (u32)(y + 1) < height ? width : 0);
		if (step < 0 || y >= height)
			continue;
#pragma unroll
		for (int i = 0; i < CANNY_WORD; i++) {
			u32 mark = rows_classify(gradients, i + 1, low, high);
			u32 node = node_of(left + i, y, width);

			if (mark == WEAK)
				parents[node] = node;
			word |= mark << 8 * i;
		}
		*(GLOBAL u32 *)&edges[y * pitch + left] = word;
		if (guess_pitch)
			*(GLOBAL u32 *)&guess[y * guess_pitch + left] = (word & BYTE_FEET) * STRONG;
	}
}

KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_classify(GLOBAL u8 *RESTRICT edges, GLOBAL u32 *RESTRICT parents, int width, int height,
		    u32 pitch, GLOBAL const u8 *RESTRICT picture, u32 picture_pitch, int low,
		    int high)
{
	strip_classify(edges, parents, width, height, pitch, picture, picture_pitch, low, high,
		       get_global_id(0) * CANNY_WORD, get_global_id(1) * CANNY_STRIP_ROWS, 0, 0);
}

#if IS_CUDA

/* Copies every @fetchers-th piece of @in to @picture, and then gives it this frame's stamp. */
FUNCTION void pieces_fetch(u8 *picture, u32 picture_pitch, const u8 *in, u32 in_pitch, u32 width,
			   u32 height, volatile u64 *stamps, u64 stamp, u32 fetchers)
{
	u32 row_words = width / CANNY_WORD;

	for (u32 piece = get_group_id(0); piece * CANNY_PIECE_WORDS < row_words * height;
	     piece += fetchers) {
		u32 words[CANNY_FETCH_DEPTH], x[CANNY_FETCH_DEPTH], y[CANNY_FETCH_DEPTH];

#pragma unroll
		for (u32 i = 0; i < CANNY_FETCH_DEPTH; i++) {
			u32 word = piece * CANNY_PIECE_WORDS + i * GROUP_ITEMS + group_item();

			x[i] = word % row_words * CANNY_WORD;
			y[i] = word / row_words;
			words[i] = y[i] < height ? *(const u32 *)&in[y[i] * in_pitch + x[i]] : 0;
		}
#pragma unroll
		for (u32 i = 0; i < CANNY_FETCH_DEPTH; i++) {
			if (y[i] < height)
				*(u32 *)&picture[y[i] * picture_pitch + x[i]] = words[i];
		}
		__syncthreads();
		if (!group_item()) {
			__threadfence();
			stamps[piece] = stamp;
		}
	}
}

/*
 * Waits for the rows that a group's strips read. Nothing promises that the fetchers run before the
 * groups that wait for them, so this may give up.
 */
FUNCTION bool pieces_await(u32 width, u32 height, u32 top, const volatile u64 *stamps, u64 stamp)
{
	u32 row_words = width / CANNY_WORD, looks = 0;
	u32 piece = (max(top, 2U) - 2) * row_words / CANNY_PIECE_WORDS + group_item();
	u32 end = min(top + GROUP_ROWS + 2, height) * row_words;

	for (; piece * CANNY_PIECE_WORDS < end; piece += GROUP_ITEMS) {
		while (looks < PATIENCE && stamps[piece] != stamp)
			looks++;
		__threadfence();
	}
	return __syncthreads_and(looks < PATIENCE);
}

#endif

/*
 * From and to the host's memory, for a width of whole words. Strips overlap, and each byte should
 * cross the link once, so on CUDA the first @fetchers groups copy @in to @picture from the top
 * down. The other groups follow them.
 */
KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_classify_shared(GLOBAL u8 *edges, GLOBAL u32 *parents, u32 width, u32 height, u32 pitch,
			   GLOBAL u8 *out, u64 out_offset, u32 out_pitch, GLOBAL const u8 *in,
			   u64 in_offset, u32 in_pitch, int low, int high, GLOBAL u8 *picture,
			   u32 picture_pitch, GLOBAL u64 *stamps, u64 stamp, u32 fetchers)
{
	u32 group = get_group_id(0) - fetchers, across = (width - 1) / GROUP_COLUMNS + 1;
	u32 left = group % across * GROUP_COLUMNS, top = group / across * GROUP_ROWS;

	in += in_offset;
#if IS_CUDA
	if (get_group_id(0) < fetchers) {
		pieces_fetch(picture, picture_pitch, in, in_pitch, width, height, stamps, stamp,
			     fetchers);
		return;
	}
	if (pieces_await(width, height, top, stamps, stamp)) {
		in = picture;
		in_pitch = picture_pitch;
	}
#endif
	strip_classify(edges, parents, width, height, pitch, in, in_pitch, low, high,
		       left + get_local_id(0) * CANNY_WORD,
		       top + get_local_id(1) * CANNY_STRIP_ROWS, out + out_offset, out_pitch);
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

/* A group's weak pixels. They are few and clustered, so its work-items share them out afresh. */
struct weak_list {
	u32 count;
	u16 places[GROUP_ITEMS * CANNY_WORD];
};

FUNCTION void weak_gather(LOCAL struct weak_list *weak, GLOBAL const u8 *edges, u32 width,
			  u32 height, u32 pitch)
{
	u32 x = get_global_id(0) * CANNY_WORD, y = get_global_id(1);
	u32 word = x < width && y < height ? *(GLOBAL const u32 *)&edges[y * pitch + x] : 0;
	/* Of the bytes that are WEAK. */
	u32 bits = word & ~(word >> 1) & BYTE_FEET;

	if (!group_item())
		weak->count = 0;
	local_barrier();
	for (u32 place = group_item() * CANNY_WORD; bits; place++, bits >>= 8) {
		if (bits & 1)
			weak->places[atomic_add(&weak->count, 1)] = (u16)place;
	}
	local_barrier();
}

FUNCTION u32 weak_x(LOCAL const struct weak_list *weak, u32 i)
{
	return (u32)get_group_id(0) * GROUP_COLUMNS + weak->places[i] % GROUP_COLUMNS;
}

FUNCTION u32 weak_y(LOCAL const struct weak_list *weak, u32 i)
{
	return (u32)get_group_id(1) * CANNY_GROUP_Y + weak->places[i] / GROUP_COLUMNS;
}

/*
 * Each weak pixel joins the weak neighbours that come before it. Those that touch each other are
 * joined already, so two joins at most are needed, and one more for any strong neighbour.
 */
KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_join(GLOBAL const u8 *RESTRICT edges, GLOBAL u32 *parents, u32 width, u32 height,
		u32 pitch)
{
	LOCAL_ARRAY struct weak_list weak;

	weak_gather(&weak, edges, width, height, pitch);
	for (u32 item = group_item(); item < weak.count; item += GROUP_ITEMS) {
		u32 x = weak_x(&weak, item), y = weak_y(&weak, item), node = node_of(x, y, width);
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

/* With an @out_pitch other than 0, it also corrects the guess in @out. */
KERNEL_GROUP(CANNY_GROUP_X, CANNY_GROUP_Y, 1)
void canny_resolve(GLOBAL u8 *edges, GLOBAL u32 *parents, u32 width, u32 height, u32 pitch,
		   GLOBAL u8 *out, u64 out_offset, u32 out_pitch)
{
	LOCAL_ARRAY struct weak_list weak;
	LOCAL_ARRAY u32 wrong[GROUP_ITEMS * CANNY_WORD / RUN_PIXELS];
	u32 left = get_global_id(0) * CANNY_WORD, row = get_global_id(1);
	u32 run = group_item() * CANNY_WORD / RUN_PIXELS;

	wrong[run] = false;
	weak_gather(&weak, edges, width, height, pitch);
	for (u32 item = group_item(); item < weak.count; item += GROUP_ITEMS) {
		u32 x = weak_x(&weak, item), y = weak_y(&weak, item);
		bool strong = forest_find(parents, node_of(x, y, width)) == STRONG_NODE;

		edges[y * pitch + x] = strong ? STRONG : NO_EDGE;
		if (!strong)
			wrong[weak.places[item] / RUN_PIXELS] = true;
	}
	group_barrier();
	if (out_pitch && wrong[run] && left < width)
		*(GLOBAL u32 *)&out[out_offset + row * out_pitch + left] =
			*(GLOBAL const u32 *)&edges[row * pitch + left];
}
