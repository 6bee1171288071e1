/* SPDX-License-Identifier: MIT */
/* What it takes to launch kernels/vadd.cl. */
#ifndef LIB_BUILTIN_VADD_H
#define LIB_BUILTIN_VADD_H

#include "lib/builtin/load.h"

#define VADD_FLOATS_PER_ITEM 4

extern const struct builtin_program builtin_program_vadd;

#endif
