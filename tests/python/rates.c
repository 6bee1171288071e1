// SPDX-License-Identifier: MIT
/* The loop of rates.py in C: takes and gives every slot of a stream that is full. */
#include <safedma.h>
#include <stdlib.h>

#include "common/util.h"

double seconds_a_slot(uint32_t count, bool on_gpu, uint32_t work_ns, bool all_streams);

/* Returns the time that it took. */
static uint64_t work(uint32_t ns)
{
	uint64_t start = monotonic_ns(), now;

	do
		now = monotonic_ns();
	while (now - start < ns);
	return now - start;
}

/* The work on each slot is not counted. */
double seconds_a_slot(uint32_t count, bool on_gpu, uint32_t work_ns, bool all_streams)
{
	struct safedma_stream_options options = { .size = sizeof(options),
						  .slot_bytes = 256,
						  .slots = count };
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	struct safedma_stream *stream;
	uint64_t start, elapsed;

	if (on_gpu ? safedma_cuda_stream_new(&options, 0, &stream) :
		     safedma_stream_new(&options, &stream))
		abort();
	for (uint32_t i = 0; i < count; i++) {
		if (safedma_stream_acquire(stream, 0, &slot) || safedma_stream_send(stream, &slot))
			abort();
	}
	start = monotonic_ns();
	for (uint32_t i = 0; i < count; i++) {
		if (on_gpu ? safedma_cuda_take(stream, NULL, 0, &slot) :
			     safedma_stream_take(stream, 0, &slot))
			abort();
		if (work_ns)
			start += work(work_ns);
		if (on_gpu)
			safedma_cuda_give(&slot, all_streams ? SAFEDMA_CUDA_ALL_STREAMS : NULL);
		else
			safedma_stream_give(&slot);
	}
	elapsed = monotonic_ns() - start;
	safedma_stream_free(stream);
	return (double)elapsed / NS_PER_S / count;
}
