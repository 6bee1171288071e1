/* SPDX-License-Identifier: MIT */
/* The kernel's tracepoints, as a witness. */
#ifndef TESTS_TRACING_H
#define TESTS_TRACING_H

#include "guest.h"

/* Of one field, over an event's records. */
struct tracing_total {
	uint64_t count;
	uint64_t first;
	uint64_t sum;
	uint64_t max;
};

/* @event is "system/name" or "system". A @filter of "0" takes every record. */
void tracing_start(const char *event, const char *filter);
/* Turns every event off, and forgets the records. */
void tracing_stop(void);

struct tracing_total tracing_total(const char *name, const char *field);

#endif
