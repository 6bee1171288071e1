/* SPDX-License-Identifier: MIT */
/* What the module's rows share. They count the CPU's work, not the time that a card takes. */
#ifndef BENCH_COST_H
#define BENCH_COST_H

#include <safedma/card.h>

#include "bench/bench.h"

/* For bench_row.clock: the time that all CPUs have spent in tasks, the kernel's workers too. */
uint64_t cost_clock(void);

/* Touched private memory. */
struct cost_memory {
	uint8_t *data;
	uint64_t bytes;
};

/* These return 0, a negative errno, or bench_skip(). Without the module, each is a skip. */
__must_check int cost_memory_new(struct cost_memory *memory, uint64_t bytes, bool huge);
void cost_memory_free(struct cost_memory *memory);

/* Opens the first ready card with all of @properties whose window 0 can give @window_bytes. */
__must_check int cost_card_open(uint32_t properties, uint64_t window_bytes,
				struct safedma_card **card);

/* Checks that the kernel counts at least @bytes as pinned by this process. */
__must_check int cost_check_pinned(uint64_t bytes);

#endif
