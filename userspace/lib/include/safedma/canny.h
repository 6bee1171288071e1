/* SPDX-License-Identifier: MIT */
/* Canny's edge detector, equal to OpenCV's Canny() with aperture 3 and the L1 norm. */
#ifndef SAFEDMA_CANNY_H
#define SAFEDMA_CANNY_H

#include <safedma/compute.h>

SAFEDMA_BEGIN_DECLS

#define SAFEDMA_CANNY_MAX_SIDE 65535
#define SAFEDMA_CANNY_MAX_PIXELS (1 << 28)

/*
 * The device's memory for one frame of a fixed size: 6 bytes a pixel. Use it for any number of
 * frames, but on one queue at a time. To overlap frames, make one for each of several queues.
 */
struct safedma_canny;

SAFEDMA_MUST_CHECK int safedma_canny_program(struct safedma_program **program);
SAFEDMA_MUST_CHECK int safedma_canny_new(struct safedma_device *device,
					 struct safedma_program *program, uint32_t width,
					 uint32_t height, struct safedma_canny **canny);
void safedma_canny_free(struct safedma_canny *canny);

/* Pixels are one byte each. An edge is 255 and the rest is 0. */
struct safedma_canny_frame {
	uint32_t size;
	uint32_t reserved;
	/* Buffers of any kind. @out may be @in. */
	struct safedma_buffer *in;
	struct safedma_buffer *out;
	uint64_t in_offset;
	uint64_t out_offset;
	/* 0 for a pitched buffer's own pitch, and for the width in any other. */
	uint64_t in_pitch;
	uint64_t out_pitch;
	/* Rounded down, and swapped if reversed. */
	double low;
	double high;
};

/*
 * Queues the frame's way in, the kernels and the way out. @job is the last of those, and @frame->out
 * holds no result until it has ended.
 */
SAFEDMA_MUST_CHECK int safedma_queue_canny(struct safedma_queue *queue, struct safedma_canny *canny,
					   const struct safedma_canny_frame *frame,
					   struct safedma_job **job);

SAFEDMA_END_DECLS

#endif
