/* SPDX-License-Identifier: MIT */
/* An empty current folder for each test. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include "lib/test.h"

int scratch_enter(void **state);
int scratch_leave(void **state);

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

void scratch_write(const char *path, const char *text);

#endif
