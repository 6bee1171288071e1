/* SPDX-License-Identifier: MIT */
/* Random choices that a seed repeats. */
#ifndef TESTS_SEED_H
#define TESTS_SEED_H

#include "lib/test.h"

/* SAFEDMA_TEST_SEED, or else 1 under `make test` and a fresh one under `make test-full`. */
static inline unsigned int seed_choose(void)
{
	const char *setting = getenv("SAFEDMA_TEST_SEED");
	unsigned int seed = setting ? strtoul(setting, NULL, 0) : test_count(1, arc4random());

	print_message("# SAFEDMA_TEST_SEED=%u\n", seed);
	return seed;
}

static inline uint32_t seed_below(unsigned int *seed, uint32_t bound)
{
	return (uint32_t)((uint64_t)rand_r(seed) * bound / ((uint64_t)RAND_MAX + 1));
}

#define seed_pick(seed, array) ((array)[seed_below(seed, sizeof(array) / sizeof((array)[0]))])

#endif
