/* SPDX-License-Identifier: MIT */
/*
 * The daemon's log: entries with fields where stderr is the journal, and otherwise lines on stderr.
 * It never waits for its reader, and never changes this thread's error.
 */
#ifndef DAEMON_LOG_H
#define DAEMON_LOG_H

#include <safedma/status.h>
#include <stdbool.h>

/* What an event has for the log alone. The strings may be NULL. */
struct log_details {
	const char *remedy;
	const char *module_event;
	/* An operator must act, though its type does not say so. */
	bool is_grave;
};

void log_event(const struct safedma_daemon_event *event, const struct log_details *details);

/* Logs this thread's error. */
void log_error(void);

#endif
