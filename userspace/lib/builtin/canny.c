// SPDX-License-Identifier: MIT
#include <math.h>
#include <safedma/canny.h>

#include "../../../kernels/canny_layout.h"
#include "common/canny_size.h"
#include "common/error.h"
#include "common/sized.h"
#include "lib/builtin/load.h"
#include "lib/compute/activity.h"

/* Each kernel's arguments start with those that describe the edges. */
#define EDGES_ARGS(canny, edges, pitch)                                                \
	SAFEDMA_ARG_BUFFER(edges), SAFEDMA_ARG_BUFFER((canny)->parents),               \
		SAFEDMA_ARG_VALUE((canny)->width), SAFEDMA_ARG_VALUE((canny)->height), \
		SAFEDMA_ARG_U32((uint32_t)(pitch))

enum canny_step {
	CLASSIFY,
	CLASSIFY_SHARED,
	JOIN,
	RESOLVE,
	STEPS
};

extern const struct builtin_program builtin_program_canny;

struct safedma_canny {
	uint32_t width;
	uint32_t height;
	struct safedma_device_info device;
	/* One for each compute unit keeps the link busy. More would delay the first rows. */
	uint32_t fetchers;
	struct safedma_kernel *kernels[STEPS];
	struct safedma_buffer *picture;
	struct safedma_buffer *edges;
	/* The forest: a node for each pixel, after the one that stands for the strong pixels. */
	struct safedma_buffer *parents;
	/*
	 * For each piece of the picture, the stamp of the last frame that fetched it. Stamps count on
	 * from the clock, so whatever the memory held before is none of them.
	 */
	struct safedma_buffer *stamps;
	uint64_t stamp;
};

int safedma_canny_program(struct safedma_program **program)
{
	return builtin_program_new(&builtin_program_canny, program);
}

static __must_check int canny_init(struct safedma_canny *canny, struct safedma_device *device,
				   struct safedma_program *program)
{
	static const char *const names[STEPS] = { "canny_classify", "canny_classify_shared",
						  "canny_join", "canny_resolve" };
	uint64_t row_bytes = roundup((uint64_t)canny->width, CANNY_WORD);
	uint64_t nodes = (uint64_t)canny->width * canny->height + 1;
	uint64_t pieces = howmany(row_bytes / CANNY_WORD * canny->height, CANNY_PIECE_WORDS);
	int ret;

	canny->device.size = sizeof(canny->device);
	ret = safedma_device_get_info(device, &canny->device);
	if (canny->device.backend == SAFEDMA_BACKEND_CUDA)
		canny->fetchers = (uint32_t)MIN(pieces, canny->device.compute_units);
	canny->stamp = monotonic_ns();
	ret = ret   ?:
		      builtin_kernels_open(device, &builtin_program_canny, program, names,
					   canny->kernels, STEPS);
	ret = ret   ?:
		      safedma_buffer_new_resident(device, pieces * sizeof(canny->stamp),
						  &canny->stamps);
	ret = ret ?: safedma_buffer_new_pitched(device, row_bytes, canny->height, &canny->picture);
	ret = ret ?: safedma_buffer_new_pitched(device, row_bytes, canny->height, &canny->edges);
	return ret   ?:
		       safedma_buffer_new_resident(device, nodes * sizeof(uint32_t),
						   &canny->parents);
}

int safedma_canny_new(struct safedma_device *device, struct safedma_program *program,
		      uint32_t width, uint32_t height, struct safedma_canny **canny)
{
	int ret = canny_size_check(width, height);

	*canny = NULL;
	if (ret)
		return ret;
	*canny = calloc(1, sizeof(**canny));
	if (!*canny)
		return error_no_memory();
	(*canny)->width = width;
	(*canny)->height = height;
	ret = canny_init(*canny, device, program);
	if (ret) {
		safedma_canny_free(*canny);
		*canny = NULL;
	}
	return ret;
}

void safedma_canny_free(struct safedma_canny *canny)
{
	if (!canny)
		return;
	safedma_buffer_free(canny->stamps);
	safedma_buffer_free(canny->parents);
	safedma_buffer_free(canny->edges);
	safedma_buffer_free(canny->picture);
	builtin_kernels_close(canny->kernels, STEPS);
	free(canny);
}

static __must_check int canny_frame_import(struct safedma_canny_frame *ours,
					   const struct safedma_canny_frame *theirs)
{
	int ret = sized_import(ours, sizeof(*ours), theirs, "safedma_canny_frame");

	ret = ret ?: sized_check_reserved(ours->reserved, "safedma_canny_frame");
	if (ret)
		return ret;
	if (!ours->in || !ours->out) {
		error_set(EINVAL, "the frame lacks a buffer");
		return error_remedy("set 'in' and 'out'");
	}
	if (isnan(ours->low) || isnan(ours->high)) {
		error_set(EINVAL, "a threshold is not a number");
		return error_remedy("give thresholds such as 50 and 100");
	}
	return 0;
}

/* Clamping changes no result: thinning never keeps a magnitude of 0, and none passes the top. */
static int32_t canny_threshold(double value)
{
	return (int32_t)MIN(MAX(value, 0), CANNY_MAX_MAGNITUDE);
}

static __must_check int canny_launch(const struct safedma_canny *canny, struct safedma_queue *queue,
				     enum canny_step step, const struct safedma_arg *args,
				     uint32_t arg_count, struct safedma_job **job)
{
	uint64_t across = howmany(canny->width, CANNY_GROUP_X * CANNY_WORD);
	uint64_t down =
		howmany(canny->height, CANNY_GROUP_Y * (step < JOIN ? CANNY_STRIP_ROWS : 1));
	struct safedma_launch launch = {
		.size = sizeof(launch),
		.global = { across * CANNY_GROUP_X, down * CANNY_GROUP_Y },
		.local = { CANNY_GROUP_X, CANNY_GROUP_Y },
		.args = args,
		.arg_count = arg_count,
	};

	if (step == CLASSIFY_SHARED) {
		launch.global[0] = (canny->fetchers + across * down) * CANNY_GROUP_X;
		launch.global[1] = CANNY_GROUP_Y;
	}
	return safedma_queue_launch(queue, canny->kernels[step], &launch, job);
}

/* Decides the weak pixels in @edges. @guess is the frame whose output holds a guess, or NULL. */
static __must_check int canny_decide(const struct safedma_canny *canny, struct safedma_queue *queue,
				     struct safedma_buffer *edges, uint64_t pitch,
				     const struct safedma_canny_frame *guess,
				     struct safedma_job **job)
{
	const struct safedma_arg join[] = { EDGES_ARGS(canny, edges, pitch) };
	const struct safedma_arg resolve[] = {
		EDGES_ARGS(canny, edges, pitch),
		SAFEDMA_ARG_BUFFER(guess ? guess->out : edges),
		SAFEDMA_ARG_U64(guess ? guess->out_offset : 0),
		SAFEDMA_ARG_U32(guess ? (uint32_t)guess->out_pitch : 0),
	};
	int ret = canny_launch(canny, queue, JOIN, join, ARRAY_SIZE(join), NULL);

	return ret ?: canny_launch(canny, queue, RESOLVE, resolve, ARRAY_SIZE(resolve), job);
}

/* Also takes resident buffers, which get no guess. */
static __must_check int canny_detect_shared(struct safedma_canny *canny,
					    struct safedma_queue *queue,
					    const struct safedma_canny_frame *frame,
					    struct safedma_job **job)
{
	bool guesses = safedma_buffer_data(frame->out);
	struct safedma_buffer *edges = guesses ? canny->edges : frame->out;
	uint64_t pitch = guesses ? safedma_buffer_pitch(edges) : frame->out_pitch;
	uint64_t stamp = ++canny->stamp;
	const struct safedma_arg args[] = {
		EDGES_ARGS(canny, edges, pitch),
		SAFEDMA_ARG_BUFFER(frame->out),
		SAFEDMA_ARG_VALUE(frame->out_offset),
		SAFEDMA_ARG_U32(guesses ? (uint32_t)frame->out_pitch : 0),
		SAFEDMA_ARG_BUFFER(frame->in),
		SAFEDMA_ARG_VALUE(frame->in_offset),
		SAFEDMA_ARG_U32((uint32_t)frame->in_pitch),
		SAFEDMA_ARG_I32(canny_threshold(MIN(frame->low, frame->high))),
		SAFEDMA_ARG_I32(canny_threshold(MAX(frame->low, frame->high))),
		SAFEDMA_ARG_BUFFER(canny->picture),
		SAFEDMA_ARG_U32((uint32_t)safedma_buffer_pitch(canny->picture)),
		SAFEDMA_ARG_BUFFER(canny->stamps),
		SAFEDMA_ARG_VALUE(stamp),
		SAFEDMA_ARG_VALUE(canny->fetchers),
	};
	int ret = canny_launch(canny, queue, CLASSIFY_SHARED, args, ARRAY_SIZE(args), NULL);

	return ret ?: canny_decide(canny, queue, edges, pitch, guesses ? frame : NULL, job);
}

static __must_check int canny_detect(struct safedma_canny *canny, struct safedma_queue *queue,
				     const struct safedma_canny_frame *frame,
				     struct safedma_job **job)
{
	const struct safedma_arg args[] = {
		EDGES_ARGS(canny, frame->out, frame->out_pitch),
		SAFEDMA_ARG_BUFFER(frame->in),
		SAFEDMA_ARG_U32((uint32_t)frame->in_pitch),
		SAFEDMA_ARG_I32(canny_threshold(MIN(frame->low, frame->high))),
		SAFEDMA_ARG_I32(canny_threshold(MAX(frame->low, frame->high))),
	};
	int ret;

	/* A CPU's driver compiles a kernel at its first launch, which must not come in mid-stream. */
	if (canny->device.type == SAFEDMA_DEVICE_CPU)
		return canny_detect_shared(canny, queue, frame, job);
	ret = canny_launch(canny, queue, CLASSIFY, args, ARRAY_SIZE(args), NULL);
	return ret ?: canny_decide(canny, queue, frame->out, frame->out_pitch, NULL, job);
}

/*
 * The pitch at which the kernels can use the caller's own buffer, if it is of that @kind, or else 0.
 * They move whole words, at 32-bit offsets. What does not fit is left for a copy to refuse.
 */
static uint64_t canny_own_pitch(const struct safedma_canny *canny, enum safedma_buffer_kind kind,
				const struct safedma_buffer *buffer, uint64_t offset,
				uint64_t pitch)
{
	struct safedma_buffer_info info = { .size = sizeof(info) };

	if (safedma_buffer_get_info(buffer, &info) || info.kind != kind || offset > info.bytes)
		return 0;
	if (kind == SAFEDMA_BUFFER_SHARED ? !builtin_reaches_shared(&canny->device, &info) :
					    offset != 0)
		return 0;
	pitch = pitch ?: info.pitch ?: canny->width;
	if ((offset | canny->width | pitch) % CANNY_WORD || pitch < canny->width ||
	    pitch > UINT32_MAX)
		return 0;
	return pitch * (canny->height - 1) + canny->width <= MIN(info.bytes - offset, UINT32_MAX) ?
		       pitch :
		       0;
}

/* @frame with the pitches of canny_own_pitch(). */
static struct safedma_canny_frame canny_own_frame(const struct safedma_canny *canny,
						  enum safedma_buffer_kind kind,
						  struct safedma_canny_frame frame)
{
	frame.in_pitch = canny_own_pitch(canny, kind, frame.in, frame.in_offset, frame.in_pitch);
	frame.out_pitch =
		canny_own_pitch(canny, kind, frame.out, frame.out_offset, frame.out_pitch);
	return frame;
}

static __must_check int canny_copy_in(const struct safedma_canny *canny,
				      struct safedma_queue *queue,
				      const struct safedma_canny_frame *frame)
{
	const struct safedma_copy_2d copy = {
		.size = sizeof(copy),
		.to = canny->picture,
		.from = frame->in,
		.from_offset = frame->in_offset,
		.from_pitch = frame->in_pitch,
		.row_bytes = canny->width,
		.rows = canny->height,
	};

	return safedma_queue_copy_2d(queue, &copy, NULL);
}

static __must_check int canny_copy_out(const struct safedma_canny *canny,
				       struct safedma_queue *queue,
				       const struct safedma_canny_frame *frame,
				       struct safedma_job **job)
{
	const struct safedma_copy_2d copy = {
		.size = sizeof(copy),
		.to = frame->out,
		.to_offset = frame->out_offset,
		.to_pitch = frame->out_pitch,
		.from = canny->edges,
		.row_bytes = canny->width,
		.rows = canny->height,
	};

	return safedma_queue_copy_2d(queue, &copy, job);
}

int safedma_queue_canny(struct safedma_queue *queue, struct safedma_canny *canny,
			const struct safedma_canny_frame *frame, struct safedma_job **job)
{
	/* As it was given, and as the kernels see it. */
	struct safedma_canny_frame ours, seen;
	int ret = canny_frame_import(&ours, frame);

	if (job)
		*job = NULL;
	if (ret)
		return ret;
	seen = canny_own_frame(canny, SAFEDMA_BUFFER_SHARED, ours);
	/* Copies leave the processors to the other queues, which is worth more than latency. */
	if (seen.in_pitch && seen.out_pitch && ours.in != ours.out && !activity_beside(queue))
		return canny_detect_shared(canny, queue, &seen, job);
	seen = canny_own_frame(canny, SAFEDMA_BUFFER_RESIDENT, ours);
	if (!seen.in_pitch || (ours.in == ours.out && seen.out_pitch)) {
		seen.in = canny->picture;
		seen.in_offset = 0;
		seen.in_pitch = safedma_buffer_pitch(seen.in);
		ret = canny_copy_in(canny, queue, &ours);
	}
	if (seen.out_pitch)
		return ret ?: canny_detect(canny, queue, &seen, job);
	seen.out = canny->edges;
	seen.out_offset = 0;
	seen.out_pitch = safedma_buffer_pitch(seen.out);
	ret = ret ?: canny_detect(canny, queue, &seen, NULL);
	return ret ?: canny_copy_out(canny, queue, &ours, job);
}
