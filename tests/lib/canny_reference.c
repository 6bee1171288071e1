// SPDX-License-Identifier: MIT
#include "lib/canny_reference.h"

#include <math.h>

#include "common/util.h"
#include "lib/test.h"

/* Its arrays have a border of one zero all round, so that no neighbour needs a test. */
struct field {
	int stride;
	int *gx, *gy, *magnitude;
	enum {
		NOT_KEPT,
		KEPT,
		EDGE
	} * state;
};

static void sobel(const uint8_t *pixels, int width, int height, struct field *field)
{
	for (int y = 0; y < height; y++) {
		const uint8_t *above = pixels + (size_t)MAX(y - 1, 0) * width;
		const uint8_t *row = pixels + (size_t)y * width;
		const uint8_t *below = pixels + (size_t)MIN(y + 1, height - 1) * width;

		for (int x = 0; x < width; x++) {
			int left = MAX(x - 1, 0), right = MIN(x + 1, width - 1);
			int at = (y + 1) * field->stride + x + 1;

			field->gx[at] = above[right] + 2 * row[right] + below[right] - above[left] -
					2 * row[left] - below[left];
			field->gy[at] = below[left] + 2 * below[x] + below[right] - above[left] -
					2 * above[x] - above[right];
			field->magnitude[at] = abs(field->gx[at]) + abs(field->gy[at]);
		}
	}
}

static int is_ridge(const struct field *field, int at)
{
	const int *m = &field->magnitude[at];
	int a = abs(field->gx[at]), b = 32768 * abs(field->gy[at]), down = field->stride;

	if (b < 13573 * a)
		return *m > m[-1] && *m >= m[1];
	if (b > 79109 * a)
		return *m > m[-down] && *m >= m[down];
	if ((field->gx[at] < 0) == (field->gy[at] < 0))
		return *m > m[-down - 1] && *m > m[down + 1];
	return *m > m[-down + 1] && *m > m[down - 1];
}

static void flood(struct field *field, int start, int *stack)
{
	int depth = 0;

	field->state[start] = EDGE;
	stack[depth++] = start;
	while (depth) {
		int at = stack[--depth];

		for (int i = 0; i < 9; i++) {
			int near = at + (i / 3 - 1) * field->stride + i % 3 - 1;

			if (field->state[near] == KEPT) {
				field->state[near] = EDGE;
				stack[depth++] = near;
			}
		}
	}
}

static void *zeroed(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	assert_non_null(memory);
	return memory;
}

uint8_t *canny_reference(const uint8_t *pixels, int width, int height, double low, double high)
{
	double lower = floor(MIN(low, high)), upper = floor(MAX(low, high));
	int count = (width + 2) * (height + 2), *stack = zeroed(count, sizeof(int));
	struct field field = { width + 2, zeroed(count, sizeof(int)), zeroed(count, sizeof(int)),
			       zeroed(count, sizeof(int)), zeroed(count, sizeof(*field.state)) };
	uint8_t *edges = zeroed(width, height);

	sobel(pixels, width, height, &field);
	for (int at = 0; at < count; at++) {
		if (field.magnitude[at] && field.magnitude[at] > lower && is_ridge(&field, at))
			field.state[at] = KEPT;
	}
	for (int at = 0; at < count; at++) {
		if (field.state[at] == KEPT && field.magnitude[at] > upper)
			flood(&field, at, stack);
	}
	for (int y = 0; y < height; y++) {
		for (int x = 0; x < width; x++)
			edges[y * width + x] =
				field.state[(y + 1) * field.stride + x + 1] == EDGE ? 255 : 0;
	}
	free(field.gx);
	free(field.gy);
	free(field.magnitude);
	free(field.state);
	free(stack);
	return edges;
}
