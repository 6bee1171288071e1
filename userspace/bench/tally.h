/* SPDX-License-Identifier: MIT */
/* A counter on the device that each job raises by one, so that even the smallest has a result. */
#ifndef BENCH_TALLY_H
#define BENCH_TALLY_H

#include "bench/engine.h"

struct tally {
	struct memory host;
	struct memory device;
};

/* It starts at 0. Free it after a failure too. */
__must_check int tally_new(struct tally *tally, struct engine *engine);
void tally_free(struct tally *tally);

__must_check int tally_reset(struct tally *tally);

/* Queues @jobs jobs, and waits once. */
__must_check int tally_run(struct tally *tally, uint32_t jobs);
__must_check int tally_check(struct tally *tally, uint32_t expected);

#endif
