/* SPDX-License-Identifier: MIT */
/* Stands in for the kernel header, so that parts of the module compile in a test. */
#include <stdbool.h>
#include <sys/types.h>

#include "common/util.h"

#define __user
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define IS_ENABLED(option) 0

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef uint64_t dma_addr_t;
typedef uint64_t phys_addr_t;
typedef int64_t s64;
typedef struct atomic64 atomic64_t;
