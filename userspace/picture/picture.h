/* SPDX-License-Identifier: MIT */
/* A grey picture in memory, and what the readers of its formats share. */
#ifndef PICTURE_PICTURE_H
#define PICTURE_PICTURE_H

#include <stdbool.h>
#include <stdio.h>

#include "common/util.h"

/* No header may be longer, so that an endless one is refused. */
#define PICTURE_MAX_HEADER (1U << 20)

/* One byte a pixel, row after row with no gaps. */
struct picture {
	uint32_t width;
	uint32_t height;
	uint8_t *pixels;
	uint32_t reserved_rows;
	/* The file's samples had more than 8 bits. */
	bool was_deep;
};

/* Checks the size against the limits, and allocates nothing. */
__must_check int picture_init(struct picture *picture, uint64_t width, uint64_t height);
void picture_uninit(struct picture *picture);

/* Memory grows with the rows that a file really holds, whatever its header claims. */
__must_check int picture_reserve(struct picture *picture, uint32_t rows);

/* The error for a read that came up short: the system's, or that the file ends @where. */
int picture_short_read(FILE *file, const char *where, ...) __printf(2, 3);

static inline uint8_t *picture_row(const struct picture *picture, uint32_t y)
{
	return picture->pixels + (size_t)y * picture->width;
}

/* BT.601 luma in 15-bit fixed point, which is how OpenCV 4's cvtColor() rounds. */
static inline uint8_t picture_grey(uint8_t red, uint8_t green, uint8_t blue)
{
	return (uint8_t)((9798 * red + 19235 * green + 3735 * blue + (1 << 14)) >> 15);
}

#endif
