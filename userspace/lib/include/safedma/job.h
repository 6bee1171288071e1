/* SPDX-License-Identifier: MIT */
/*
 * Queues and jobs: safedma_job(3). Each submitting call ends with a place for a handle, which may be
 * NULL: ask for one to wait for that job alone, to time it, or to put another queue behind it.
 */
#ifndef SAFEDMA_JOB_H
#define SAFEDMA_JOB_H

#include <safedma/api.h>
#include <safedma/program.h>

SAFEDMA_BEGIN_DECLS

struct safedma_job;
struct safedma_queue;
struct safedma_transfer;

/* For each open device, its own queue included. */
#define SAFEDMA_MAX_QUEUES 8
/* For each launch: arguments, and bytes of scalar arguments in all. */
#define SAFEDMA_MAX_ARGS 64
#define SAFEDMA_MAX_SCALAR_BYTES 4096

enum safedma_queue_flags {
	/* Time each job that has a handle, on the device. */
	SAFEDMA_QUEUE_TIMED = 1 << 0,
};

/* The queue that every device starts with, and owns. */
struct safedma_queue *safedma_device_queue(struct safedma_device *device);

SAFEDMA_MUST_CHECK int safedma_queue_new(struct safedma_device *device, uint64_t flags,
					 struct safedma_queue **queue);
/* Waits for its jobs. Their handles stay good. */
void safedma_queue_free(struct safedma_queue *queue);

/*
 * Gives each later job a deadline, @timeout_ns after it is submitted; 0, the default, gives none.
 * The daemon ends a worker that misses one, whether or not anybody is waiting.
 */
void safedma_queue_set_timeout(struct safedma_queue *queue, uint64_t timeout_ns);

enum safedma_arg_kind {
	SAFEDMA_ARG_KIND_BUFFER = 1,
	/* OpenCL: a __local pointer. CUDA: dynamic shared memory, which is no parameter there. */
	SAFEDMA_ARG_KIND_LOCAL = 2,
	SAFEDMA_ARG_KIND_SCALAR = 3,
	/* A pointer to nothing, in a buffer's place. */
	SAFEDMA_ARG_KIND_NULL = 4,
};

/* Made by the macros below. It never grows. */
struct safedma_arg {
	uint64_t kind; /* enum safedma_arg_kind, perhaps with SAFEDMA_ARG_TYPE() */
	/* A shared buffer, which the kernel then uses in place, or a resident one. */
	struct safedma_buffer *buffer;
	uint64_t offset;
	const void *value;
	uint64_t bytes;
};

/* clang-format off */
/* The kernel keeps to that range, so no more of an unregistered buffer is staged. 0 is the rest. */
#define SAFEDMA_ARG_BUFFER_RANGE(buffer, offset, bytes) \
	{ SAFEDMA_ARG_KIND_BUFFER, (buffer), (uint64_t)(offset), NULL, (uint64_t)(bytes) }
#define SAFEDMA_ARG_BUFFER_AT(buffer, offset) SAFEDMA_ARG_BUFFER_RANGE(buffer, offset, 0)
#define SAFEDMA_ARG_BUFFER(buffer) SAFEDMA_ARG_BUFFER_AT(buffer, 0)
#define SAFEDMA_ARG_LOCAL(bytes) { SAFEDMA_ARG_KIND_LOCAL, NULL, 0, NULL, (uint64_t)(bytes) }
#define SAFEDMA_ARG_BYTES(value, bytes) \
	{ SAFEDMA_ARG_KIND_SCALAR, NULL, 0, (value), (uint64_t)(bytes) }
/* A variable of any type, read at each launch. */
#define SAFEDMA_ARG_VALUE(variable) SAFEDMA_ARG_BYTES(&(variable), sizeof(variable))
/* Any expression, kept until the end of the block (C only). */
#define SAFEDMA_ARG_U32(value) SAFEDMA_ARG_VALUE((uint32_t){ value })
#define SAFEDMA_ARG_I32(value) SAFEDMA_ARG_VALUE((int32_t){ value })
#define SAFEDMA_ARG_U64(value) SAFEDMA_ARG_VALUE((uint64_t){ value })
#define SAFEDMA_ARG_I64(value) SAFEDMA_ARG_VALUE((int64_t){ value })
#define SAFEDMA_ARG_F32(value) SAFEDMA_ARG_VALUE((float){ value })
#define SAFEDMA_ARG_F64(value) SAFEDMA_ARG_VALUE((double){ value })
#define SAFEDMA_ARG_NULL { SAFEDMA_ARG_KIND_NULL, NULL, 0, NULL, 0 }

/* These state an enum safedma_type, and are refused if the parameter is known to have another. */
#define SAFEDMA_ARG_TYPE(type) ((uint64_t)(type) << 32)
/* A scalar, a vector of as many lanes as fill @bytes, or with SAFEDMA_TYPE_BYTES a struct. */
#define SAFEDMA_ARG_TYPED(type, value, bytes) \
	{ SAFEDMA_ARG_KIND_SCALAR | SAFEDMA_ARG_TYPE(type), NULL, 0, (value), (uint64_t)(bytes) }
#define SAFEDMA_ARG_TYPED_BUFFER(type, buffer) \
	{ SAFEDMA_ARG_KIND_BUFFER | SAFEDMA_ARG_TYPE(type), (buffer), 0, NULL, 0 }
/* clang-format on */

enum safedma_launch_flags {
	/* Round the global size up to whole groups. The kernel must check its own bounds. */
	SAFEDMA_LAUNCH_PAD = 1 << 0,
	/*
	 * CUDA: run all groups at once, so that the kernel can synchronise its grid. A kernel from
	 * source or PTX that plainly does so gets this by itself.
	 */
	SAFEDMA_LAUNCH_COOPERATIVE = 1 << 1,
};

struct safedma_launch {
	uint32_t size;
	uint32_t flags; /* enum safedma_launch_flags */
	/* In work-items on both back ends. Dimensions that are not used are 0. */
	uint64_t global[3];
	/* All 0 for the size that the kernel requires, or else a good one that fits. */
	uint32_t local[3];
	uint32_t arg_count;
	const struct safedma_arg *args;
	/* OpenCL: the first work-item's global id. CUDA has no such thing. */
	uint64_t global_offset[3];
};

/*
 * Refuses what safedma_queue_launch() would refuse, so that no data need move first. Here a buffer
 * argument's buffer may be NULL.
 */
SAFEDMA_MUST_CHECK int safedma_kernel_check_launch(const struct safedma_kernel *kernel,
						   const struct safedma_launch *launch);

SAFEDMA_MUST_CHECK int safedma_queue_launch(struct safedma_queue *queue,
					    struct safedma_kernel *kernel,
					    const struct safedma_launch *launch,
					    struct safedma_job **job);

/*
 * Copies between buffers of any kinds; the two ranges must not overlap. The library itself moves a
 * staged buffer's bytes, so with one the call returns only once it is done with that memory.
 */
SAFEDMA_MUST_CHECK int safedma_queue_copy(struct safedma_queue *queue, struct safedma_buffer *to,
					  uint64_t to_offset, struct safedma_buffer *from,
					  uint64_t from_offset, uint64_t bytes,
					  struct safedma_job **job);

struct safedma_copy_2d {
	uint32_t size;
	uint32_t reserved;
	struct safedma_buffer *to;
	struct safedma_buffer *from;
	uint64_t to_offset;
	uint64_t from_offset;
	/* 0 for a pitched buffer's own pitch, and for row_bytes in any other. */
	uint64_t to_pitch;
	uint64_t from_pitch;
	uint64_t row_bytes;
	uint64_t rows;
};

SAFEDMA_MUST_CHECK int safedma_queue_copy_2d(struct safedma_queue *queue,
					     const struct safedma_copy_2d *copy,
					     struct safedma_job **job);

/* Sets each byte of a range of a shared or resident buffer. */
SAFEDMA_MUST_CHECK int safedma_queue_fill(struct safedma_queue *queue,
					  struct safedma_buffer *buffer, uint64_t offset,
					  uint64_t bytes, uint8_t value, struct safedma_job **job);

#define SAFEDMA_MAX_PATTERN_BYTES 128

/* The same with a wider value. Its size is a power of two, and divides @offset and @bytes. */
SAFEDMA_MUST_CHECK int safedma_queue_fill_pattern(struct safedma_queue *queue,
						  struct safedma_buffer *buffer, uint64_t offset,
						  uint64_t bytes, const void *pattern,
						  uint32_t pattern_bytes, struct safedma_job **job);

/* Later jobs of @queue wait for @job, of the same device, and fail if it does. It may be freed. */
SAFEDMA_MUST_CHECK int safedma_queue_after(struct safedma_queue *queue, struct safedma_job *job);

/* The same for a card's transfer (<safedma/card.h>) that has been submitted. */
SAFEDMA_MUST_CHECK int safedma_queue_after_transfer(struct safedma_queue *queue,
						    struct safedma_transfer *transfer);

/*
 * Both waits return -EAGAIN if the jobs are still running after @timeout_ns, which harms nothing.
 * A queue's returns the first failure that no wait has reported yet.
 */
SAFEDMA_MUST_CHECK int safedma_queue_wait(struct safedma_queue *queue, uint64_t timeout_ns);
SAFEDMA_MUST_CHECK int safedma_job_wait(struct safedma_job *job, uint64_t timeout_ns);

/* The time on the device of a job of a timed queue, once a wait has seen it succeed; else 0. */
uint64_t safedma_job_device_ns(const struct safedma_job *job);

/* Frees the handle. The job still runs. */
void safedma_job_free(struct safedma_job *job);

SAFEDMA_END_DECLS

#endif
