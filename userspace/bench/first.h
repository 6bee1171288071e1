/* SPDX-License-Identifier: MIT */
/* The row first-result times new processes, which are safedma bench again with words of its own. */
#ifndef BENCH_FIRST_H
#define BENCH_FIRST_H

#include <stdbool.h>

#include "common/util.h"

bool first_result_is_child(int argc, char *const *argv);
__must_check int first_result_child(char *const *argv);

#endif
