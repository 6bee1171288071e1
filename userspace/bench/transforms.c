// SPDX-License-Identifier: MIT
/* The rows that run the NTT, beside only uploading and downloading its buffer. */
#include <safedma/ntt.h>
#include <string.h>

#include "bench/bench.h"
#include "common/error.h"

#define WORDS_PER_ELEMENT (SAFEDMA_NTT_ELEMENT_BYTES / sizeof(uint64_t))
/* A sample repeats a short transform until it has done this many elements. */
#define ELEMENTS_PER_SAMPLE (1 << 24)

struct transforms {
	uint64_t bytes;
	uint64_t repeats;
	struct safedma_device *device;
	struct safedma_queue *queue;
	struct safedma_ntt *ntt;
	struct safedma_buffer *shared;
	struct safedma_buffer *resident;
	/* One of those two, which is transformed in place. */
	struct safedma_buffer *data;
};

/* Looks random. An element's top word stays below that of the modulus. */
static uint64_t word_at(uint64_t index)
{
	uint64_t word = (index + 1) * 0x9e3779b97f4a7c15;

	word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
	return index % WORDS_PER_ELEMENT == WORDS_PER_ELEMENT - 1 ? word >> 2 : word;
}

static __must_check int transforms_move(const struct transforms *transforms,
					struct safedma_buffer *to, struct safedma_buffer *from)
{
	return safedma_queue_copy(transforms->queue, to, 0, from, 0, transforms->bytes, NULL);
}

static __must_check int transforms_apply(const struct transforms *transforms, uint32_t flags)
{
	const struct safedma_ntt_transform transform = {
		.size = sizeof(transform),
		.flags = flags,
		.in = transforms->data,
		.out = transforms->data,
	};
	int ret = 0;

	for (uint64_t i = 0; !ret && i < transforms->repeats; i++) {
		ret = safedma_queue_ntt(transforms->queue, transforms->ntt, &transform, NULL);
		ret = ret ?: safedma_ntt_wait(transforms->ntt, transforms->queue, SAFEDMA_FOREVER);
	}
	return ret;
}

static __must_check int transforms_fill(const struct transforms *transforms)
{
	uint64_t *words = safedma_buffer_data(transforms->shared);

	for (uint64_t i = 0; i < transforms->bytes / sizeof(*words); i++)
		words[i] = word_at(i);
	return transforms_move(transforms, transforms->resident, transforms->shared) ?:
		       safedma_queue_wait(transforms->queue, SAFEDMA_FOREVER);
}

static __must_check int transforms_check_unchanged(const struct transforms *transforms)
{
	const uint64_t *words = safedma_buffer_data(transforms->shared);

	for (uint64_t i = 0; i < transforms->bytes / sizeof(*words); i++) {
		if (words[i] != word_at(i))
			return bench_wrong_result(i * sizeof(*words));
	}
	return 0;
}

static int transforms_prepare(void *context, bool checked)
{
	return checked ? transforms_fill(context) : 0;
}

static int ours_work(void *context)
{
	return transforms_apply(context, 0);
}

/* The data must have changed, and the inverse must bring it back. */
static int ours_finish(void *context, bool checked)
{
	const struct transforms *transforms = context;
	uint64_t first = 0;
	int ret;

	if (!checked)
		return 0;
	ret = safedma_buffer_read(transforms->data, 0, &first, sizeof(first));
	if (!ret && first == word_at(0))
		ret = bench_wrong_result(0);
	ret = ret ?: transforms_apply(transforms, SAFEDMA_NTT_INVERSE);
	if (!ret && transforms->data != transforms->shared)
		ret = transforms_move(transforms, transforms->shared, transforms->data);
	ret = ret ?: safedma_queue_wait(transforms->queue, SAFEDMA_FOREVER);
	return ret ?: transforms_check_unchanged(transforms);
}

static int peer_work(void *context)
{
	const struct transforms *transforms = context;
	int ret = 0;

	for (uint64_t i = 0; !ret && i < transforms->repeats; i++) {
		ret = transforms_move(transforms, transforms->resident, transforms->shared);
		ret = ret ?: transforms_move(transforms, transforms->shared, transforms->resident);
		ret = ret ?: safedma_queue_wait(transforms->queue, SAFEDMA_FOREVER);
	}
	return ret;
}

static int peer_finish(void *context, bool checked)
{
	return checked ? transforms_check_unchanged(context) : 0;
}

static __must_check int transforms_init(struct transforms *transforms, struct bench *bench,
					bool on_device)
{
	struct safedma_program *program = NULL;
	struct safedma_device *device;
	int ret = safedma_ntt_program(&program);

	ret = ret   ?:
		      job_device_open_in(bench->session, &bench->options, program,
					 &transforms->device, NULL);
	device = transforms->device;
	ret = ret   ?:
		      safedma_ntt_new(device, program,
				      transforms->bytes / SAFEDMA_NTT_ELEMENT_BYTES,
				      &transforms->ntt);
	ret = ret ?: job_buffer_new_shared(device, transforms->bytes, &transforms->shared);
	ret = ret ?: safedma_buffer_new_resident(device, transforms->bytes, &transforms->resident);
	safedma_program_free(program);
	if (ret)
		return ret;
	transforms->queue = safedma_device_queue(device);
	transforms->data = on_device ? transforms->resident : transforms->shared;
	return transforms_fill(transforms);
}

static int transforms_compare(struct bench *bench, uint64_t count, bool on_device)
{
	struct transforms transforms = {
		.bytes = bench_scale(bench, count) * SAFEDMA_NTT_ELEMENT_BYTES,
		.repeats = bench_scale(bench, ELEMENTS_PER_SAMPLE / count),
	};
	const struct bench_side sides[] = {
		{ NULL, &transforms, transforms_prepare, ours_work, ours_finish },
		{ "only uploading and downloading", &transforms, transforms_prepare, peer_work,
		  peer_finish },
	};
	int ret = transforms_init(&transforms, bench, on_device);

	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), transforms.repeats);
	safedma_ntt_free(transforms.ntt);
	safedma_device_close(transforms.device);
	return ret;
}

#define TRANSFORMS_ROW(id, row_name, row_summary, bits, on_device)        \
	static int id##_run(struct bench *bench)                          \
	{                                                                 \
		return transforms_compare(bench, 1 << (bits), on_device); \
	}                                                                 \
	static const struct bench_row id = {                              \
		.name = (row_name),                                       \
		.summary = (row_summary),                                 \
		.unit = BENCH_MS,                                         \
		.target = (on_device) ? 0 : 1.6,                          \
		.needs_device = true,                                     \
		.run = id##_run,                                          \
	};                                                                \
	BENCH_REGISTER(id)

TRANSFORMS_ROW(small_row, "ntt-20", "2^20 elements, host to host, against only moving them", 20,
	       false);
TRANSFORMS_ROW(small_device_row, "ntt-20-device", "the same on the device alone", 20, true);
TRANSFORMS_ROW(large_row, "ntt-24", "2^24 elements, host to host, against only moving them", 24,
	       false);
TRANSFORMS_ROW(large_device_row, "ntt-24-device", "the same on the device alone", 24, true);
