// SPDX-License-Identifier: MIT
/*
 * The rows that run the NTT. No other library for it is at hand on most machines, so the peer is a
 * floor under them all: only moving the elements.
 */
#include <safedma/ntt.h>
#include <string.h>

#include "bench/bench.h"
#include "common/error.h"

#define WORDS_PER_ELEMENT (SAFEDMA_NTT_ELEMENT_BYTES / sizeof(uint64_t))
/* A sample repeats a short call until it has done this many elements. */
#define ELEMENTS_PER_SAMPLE (1 << 24)
#define MAX_REPEATS 256

struct workload {
	unsigned int size_bits;
	uint64_t batch;
	/* There a sample waits only for its last transform. */
	bool on_device;
};

struct transforms {
	struct workload workload;
	uint64_t bytes;
	uint64_t repeats;
	struct safedma_device *device;
	struct safedma_queue *queue;
	struct safedma_ntt *ntt;
	struct safedma_buffer *shared;
	struct safedma_buffer *resident;
	/* One of those two, which is transformed in place. */
	struct safedma_buffer *data;
	/* For the peer: where it copies to, and the queue that downloads during its upload. */
	struct safedma_buffer *spare;
	struct safedma_queue *downloads;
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
		.batch = transforms->workload.batch,
	};
	int ret = 0;

	for (uint64_t left = transforms->repeats; !ret && left--;) {
		ret = safedma_queue_ntt(transforms->queue, transforms->ntt, &transform, NULL);
		if (!ret && (!transforms->workload.on_device || !left))
			ret = safedma_ntt_wait(transforms->ntt, transforms->queue, SAFEDMA_FOREVER);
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

/* Only a batch can use the link both ways at once: each output depends on all of its input. */
static __must_check int peer_move(const struct transforms *transforms)
{
	struct safedma_queue *downloads =
		transforms->workload.batch > 1 ? transforms->downloads : transforms->queue;
	int ret = transforms_move(transforms, transforms->spare, transforms->data);

	if (ret || transforms->workload.on_device)
		return ret;
	ret = safedma_queue_copy(downloads, transforms->shared, 0, transforms->resident, 0,
				 transforms->bytes, NULL);
	ret = ret ?: safedma_queue_wait(downloads, SAFEDMA_FOREVER);
	return ret ?: safedma_queue_wait(transforms->queue, SAFEDMA_FOREVER);
}

static int peer_work(void *context)
{
	const struct transforms *transforms = context;
	int ret = 0;

	for (uint64_t i = 0; !ret && i < transforms->repeats; i++)
		ret = peer_move(transforms);
	return ret ?: safedma_queue_wait(transforms->queue, SAFEDMA_FOREVER);
}

static int peer_finish(void *context, bool checked)
{
	const struct transforms *transforms = context;
	int ret;

	if (!checked)
		return 0;
	ret = transforms_check_unchanged(transforms);
	ret = ret ?: transforms_move(transforms, transforms->shared, transforms->spare);
	ret = ret ?: safedma_queue_wait(transforms->queue, SAFEDMA_FOREVER);
	return ret ?: transforms_check_unchanged(transforms);
}

static __must_check int transforms_init(struct transforms *transforms, struct bench *bench,
					uint64_t count)
{
	struct safedma_program *program = NULL;
	struct safedma_device *device;
	int ret = safedma_ntt_program(&program);

	ret = ret   ?:
		      job_device_open_in(bench->session, &bench->options, program,
					 &transforms->device, NULL);
	device = transforms->device;
	ret = ret ?: safedma_ntt_new(device, program, count, &transforms->ntt);
	ret = ret ?: job_buffer_new_shared(device, transforms->bytes, &transforms->shared);
	ret = ret ?: safedma_buffer_new_resident(device, transforms->bytes, &transforms->resident);
	ret = ret ?: safedma_buffer_new_resident(device, transforms->bytes, &transforms->spare);
	ret = ret ?: safedma_queue_new(device, 0, &transforms->downloads);
	safedma_program_free(program);
	if (ret)
		return ret;
	transforms->queue = safedma_device_queue(device);
	transforms->data =
		transforms->workload.on_device ? transforms->resident : transforms->shared;
	return transforms_fill(transforms);
}

static int transforms_compare(struct bench *bench, struct workload workload)
{
	uint64_t count = bench_scale(bench, 1ULL << workload.size_bits);
	const char *peer = workload.on_device ? "only one copy on the device" :
			   workload.batch > 1 ? "only uploading and downloading, both at once" :
						"only uploading and downloading";
	struct transforms transforms = {
		.workload = workload,
		.bytes = workload.batch * count * SAFEDMA_NTT_ELEMENT_BYTES,
		.repeats = bench_scale(
			bench, MIN((ELEMENTS_PER_SAMPLE >> workload.size_bits) / workload.batch,
				   MAX_REPEATS)),
	};
	const struct bench_side sides[] = {
		{ NULL, &transforms, transforms_prepare, ours_work, ours_finish },
		{ peer, &transforms, transforms_prepare, peer_work, peer_finish },
	};
	int ret = transforms_init(&transforms, bench, count);

	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), transforms.repeats);
	safedma_ntt_free(transforms.ntt);
	safedma_device_close(transforms.device);
	return ret;
}

#define TRANSFORMS_ROW(id, name, summary, target, ...) \
	BENCH_DEVICE_ROW(id, name, summary, target,    \
			 transforms_compare(bench, (struct workload){ __VA_ARGS__ }))

#define HOST_ROW(bits)                                                                            \
	TRANSFORMS_ROW(host_row_##bits, "ntt-" #bits,                                             \
		       "2^" #bits " elements, host to host, against only moving them", 1.6, bits, \
		       1, false)
#define DEVICE_ROW(bits)                                                                         \
	TRANSFORMS_ROW(device_row_##bits, "ntt-" #bits "-device",                                \
		       "2^" #bits " elements on the device, against one copy there", 0, bits, 1, \
		       true)

HOST_ROW(20);
HOST_ROW(24);
DEVICE_ROW(12);
DEVICE_ROW(16);
DEVICE_ROW(20);
DEVICE_ROW(24);
TRANSFORMS_ROW(batch_row, "ntt-20-batch",
	       "16 transforms of 2^20, host to host, against the link both ways at once", 1.1, 20,
	       16, false);
