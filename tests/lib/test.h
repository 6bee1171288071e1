/* SPDX-License-Identifier: MIT */
/* cmocka, with the headers that it expects first. */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* How often to repeat, under `make test` and under `make test-full`. */
static inline unsigned long test_count(unsigned long sample, unsigned long full)
{
	const char *setting = getenv("SAFEDMA_TEST_FULL");

	return setting && *setting ? full : sample;
}

#endif
