/* SPDX-License-Identifier: MIT */
/* Moves whole files to a device and back, in host memory that does not grow with them. */
#ifndef CLI_LAUNCH_MOVER_H
#define CLI_LAUNCH_MOVER_H

#include <safedma/compute.h>

#include "cli/input.h"
#include "cli/output.h"

#define MOVER_CHUNKS 2

/* What it holds is freed with the device. */
struct mover {
	struct safedma_device *device;
	/* The device's memory is the host's, so files are read straight into shared buffers. */
	bool in_place;
	uint64_t chunk_bytes;
	struct safedma_buffer *chunks[MOVER_CHUNKS];
	struct safedma_job *jobs[MOVER_CHUNKS];
};

/* @largest is the size of the largest buffer to come. */
__must_check int mover_init(struct mover *mover, struct safedma_device *device, uint64_t largest);

__must_check int mover_buffer_new(struct mover *mover, uint64_t bytes,
				  struct safedma_buffer **buffer);

/* Each moves the whole buffer, and returns when that is done. A value of 0 bytes gives zeroes. */
__must_check int mover_fill(struct mover *mover, struct safedma_buffer *buffer, const void *value,
			    uint32_t value_bytes);
__must_check int mover_upload(struct mover *mover, struct safedma_buffer *to, struct input *from);
__must_check int mover_download(struct mover *mover, struct output *to,
				struct safedma_buffer *from);

#endif
