/* SPDX-License-Identifier: MIT */
/* The daemon's log, and the events that its clients can listen to. None of it changes the error. */
#ifndef DAEMON_EVENT_H
#define DAEMON_EVENT_H

#include "daemon/client.h"

/* Writes this thread's error to stderr. */
void event_log_error(void);

/* @client may be NULL. A failure is this thread's error. */
void event_note(enum safedma_daemon_event_type type, const char *subject,
		const struct client *client, const char *format, ...) __printf(4, 5);
void event_failure(enum safedma_daemon_event_type type, const char *subject,
		   const struct client *client);

/* Gives it its size, number and, if it has none, its time. */
void event_publish(struct safedma_daemon_event *event);

/* Answers a SUBSCRIBE. */
void event_subscribe(struct client *client);
void events_release_client(const struct client *client);

#endif
