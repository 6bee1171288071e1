// SPDX-License-Identifier: MIT
#include "lib/stream/latency.h"

#define STEPS (1U << LATENCY_STEP_BITS)

void latencies_add(struct latencies *latencies, uint64_t ns)
{
	unsigned int shift = 63 - __builtin_clzll(ns | STEPS) - LATENCY_STEP_BITS;

	latencies->buckets[(shift << LATENCY_STEP_BITS) + (ns >> shift)]++;
	latencies->count++;
	latencies->max_ns = MAX(latencies->max_ns, ns);
}

static uint64_t bucket_middle(unsigned int bucket)
{
	unsigned int shift = MAX(bucket / STEPS, 1) - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

uint64_t latencies_percentile(const struct latencies *latencies, unsigned int percent)
{
	uint64_t rank = howmany(latencies->count * percent, 100), seen = 0;
	unsigned int bucket = 0;

	while ((seen += latencies->buckets[bucket]) < rank)
		bucket++;
	return MIN(bucket_middle(bucket), latencies->max_ns);
}
