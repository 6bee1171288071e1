/* SPDX-License-Identifier: MIT */
/* A stream's latencies, in a fixed amount of memory however long it runs. */
#ifndef LIB_STREAM_LATENCY_H
#define LIB_STREAM_LATENCY_H

#include "common/util.h"

/* Each doubling of the time is cut into this many buckets. */
#define LATENCY_STEP_BITS 4
#define LATENCY_BUCKETS (64 << LATENCY_STEP_BITS)

struct latencies {
	uint64_t count;
	uint64_t max_ns;
	uint64_t buckets[LATENCY_BUCKETS];
};

void latencies_add(struct latencies *latencies, uint64_t ns);

/* The time that @percent of them do not exceed; 0 if there are none. */
uint64_t latencies_percentile(const struct latencies *latencies, unsigned int percent);

#endif
