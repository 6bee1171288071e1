/* SPDX-License-Identifier: MIT */
/* Stands in for the kernel header, so that kmod/segment.c compiles as part of a test. */
#include <linux/compiler.h>

#define min MIN
#define min_t(type, a, b) MIN((type)(a), (type)(b))
