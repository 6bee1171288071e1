/* SPDX-License-Identifier: MIT */
/* YUV4MPEG2 video, of which only the luma is kept. Nothing here seeks. */
#ifndef PICTURE_Y4M_H
#define PICTURE_Y4M_H

#include "picture/picture.h"

struct y4m_ratio {
	uint32_t numerator;
	uint32_t denominator;
};

struct y4m {
	uint32_t width;
	uint32_t height;
	/* 0:0 where unknown. */
	struct y4m_ratio rate;
	struct y4m_ratio aspect;
	/* 'p', 't', 'b' or '?'. */
	char interlacing;
	/* Bytes that follow the luma in each frame. */
	size_t chroma_size;
	uint64_t frames_read;
};

__must_check int y4m_read_header(FILE *file, struct y4m *video);

/* Fills @luma, which has the video's size, and returns 1; or returns 0 at the video's end. */
__must_check int y4m_read_frame(FILE *file, struct y4m *video, struct picture *luma);

/* These write grey video. */
__must_check int y4m_write_header(FILE *file, const struct y4m *video);
__must_check int y4m_write_frame(FILE *file, const struct y4m *video, const uint8_t *luma);

#endif
