/* SPDX-License-Identifier: MIT */
/* A Y4M file or pipe, read a frame at a time. */
#ifndef CLI_CANNY_VIDEO_H
#define CLI_CANNY_VIDEO_H

#include "cli/input.h"
#include "picture/y4m.h"

/* All zero is a closed one. */
struct video {
	struct y4m format;
	struct input input;
	FILE *file;
	/* Read ahead, so that a header with no data behind it costs no buffers. */
	struct picture first;
};

/* It is to be closed on failure too. */
__must_check int video_open(struct video *video, const char *path);
void video_close(struct video *video);

/* Whether a frame, or the end, has begun to come. */
bool video_is_ready(const struct video *video);

/* Returns 1 with a frame in @pixels, or 0 at the end. */
__must_check int video_read(struct video *video, void *pixels);

#endif
