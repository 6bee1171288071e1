/* SPDX-License-Identifier: MIT */
/* Figures that only grow while the daemon lives, for each device and in all. */
#ifndef DAEMON_COUNTERS_H
#define DAEMON_COUNTERS_H

#include <stdint.h>

enum counter {
	COUNTER_WORKERS_STARTED,
	COUNTER_WORKERS_LOST,
	COUNTER_DEADLINES_MISSED,
	COUNTER_REFUSALS,
	COUNTER_JOBS_DONE,
	COUNTER_STAGED_BYTES,
	COUNTER_COUNT,
};

struct counters {
	uint64_t of[COUNTER_COUNT];
};

extern struct counters totals;

/* Adds to the totals, and to a device's @own unless that is NULL. */
void counters_add(struct counters *own, enum counter counter, uint64_t amount);

#endif
