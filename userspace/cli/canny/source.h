/* SPDX-License-Identifier: MIT */
/* Where a stream's frames come from. Each frame lies in a shared buffer until it is given back. */
#ifndef CLI_CANNY_SOURCE_H
#define CLI_CANNY_SOURCE_H

#include <safedma/compute.h>
#include <stdbool.h>

#include "picture/y4m.h"

/* A frame each on its way in, in the kernels and on its way out. They go back in order. */
#define SOURCE_MAX_TAKEN 3

struct source_frame {
	struct safedma_buffer *buffer;
	uint64_t offset;
	uint32_t slot;
};

struct source {
	const struct source_ops *ops;
	struct y4m video;
	/* It has a clock of its own, and drops what is not taken in time. */
	bool live;
	uint64_t dropped;
	/* Of a card, "cardN", which names its paired device too; otherwise empty. */
	char card[16];
};

struct source_ops {
	/* Makes its buffers. */
	int (*attach)(struct source *source, struct safedma_device *device);
	/* Returns 1 with a frame, 0 at the end, or without @wait -EAGAIN if it might have to. */
	int (*take)(struct source *source, bool wait, struct source_frame *frame);
	/* NULL where nothing need be done. */
	int (*give)(struct source *source, const struct source_frame *frame);
	/* To be called before the device is closed. */
	void (*close)(struct source *source);
};

struct source_card_options {
	uint32_t width;
	uint32_t height;
	/* 0 for as many as suit the size. */
	uint32_t slots;
	/* Its number or name; NULL for the first that suits. */
	const char *channel;
	/* For each frame; 0 for none. */
	uint64_t timeout_ns;
};

/* These leave *@source to be closed, on failure too, unless it is NULL. */
__must_check int source_video_open(const char *path, struct source **source);
__must_check int source_card_open(const char *name, const struct source_card_options *options,
				  struct source **source);

static inline uint64_t source_frame_bytes(const struct source *source)
{
	return (uint64_t)source->video.width * source->video.height;
}

#endif
