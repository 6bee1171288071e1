/* SPDX-License-Identifier: MIT */
/*
 * How much more memory this process can fill. The kernel does not refuse shared or untouched memory
 * when it is asked for, so too much of it would wake the OOM killer.
 */
#ifndef COMMON_MEMORY_H
#define COMMON_MEMORY_H

#include <stdbool.h>

#include "common/util.h"

struct memory_room {
	/* With the free swap; UINT64_MAX if nothing tells. */
	uint64_t bytes;
	/* The limit of the control group that leaves the least room; 0 if the host leaves less. */
	uint64_t group_limit;
};

struct memory_room memory_room(void);

/* Refuses @bytes for @what, such as "a shared buffer", if there is no room. Small sizes pass unasked. */
__must_check int memory_check(uint64_t bytes, const char *what);

#endif
