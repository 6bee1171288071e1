/* SPDX-License-Identifier: MIT */
/* Points in monotonic time. UINT64_MAX, as a timeout or as a deadline, never comes. */
#ifndef COMMON_DEADLINE_H
#define COMMON_DEADLINE_H

#include "common/util.h"

static inline uint64_t deadline_after(uint64_t timeout_ns)
{
	uint64_t deadline;

	if (timeout_ns == UINT64_MAX ||
	    __builtin_add_overflow(monotonic_ns(), timeout_ns, &deadline))
		return UINT64_MAX;
	return deadline;
}

/* 0 once it has passed. */
static inline uint64_t deadline_left(uint64_t deadline)
{
	uint64_t now;

	if (deadline == UINT64_MAX)
		return UINT64_MAX;
	now = monotonic_ns();
	return deadline > now ? deadline - now : 0;
}

#endif
