/* SPDX-License-Identifier: MIT */
/* What canny.cl and the library's code that launches it must agree on. */
#ifndef KERNELS_CANNY_LAYOUT_H
#define KERNELS_CANNY_LAYOUT_H

#define CANNY_GROUP_X 32
#define CANNY_GROUP_Y 8

/* A work-item takes the pixels of one 32-bit word, so rows are padded to whole words. */
#define CANNY_WORD 4
/* In the first kernel it takes that word in each of these rows. */
#define CANNY_STRIP_ROWS 4

/* The words of a piece of the picture, which one work-group fetches from the host at once. */
#define CANNY_FETCH_DEPTH 2
#define CANNY_PIECE_WORDS (CANNY_GROUP_X * CANNY_GROUP_Y * CANNY_FETCH_DEPTH)

/* |gx| + |gy| is never more. */
#define CANNY_MAX_MAGNITUDE 2040

#endif
