/* SPDX-License-Identifier: MIT */
/* Stands in for the kernel header, so that kmod/segment.c compiles as part of a test. */
#include <stdbool.h>
#include <sys/types.h>

#include "common/util.h"

#define __user

typedef uint32_t u32;
typedef uint64_t u64;
typedef uint64_t dma_addr_t;
