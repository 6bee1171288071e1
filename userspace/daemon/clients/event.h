/* SPDX-License-Identifier: MIT */
/* Events, for the log and for the clients that listen. None of it changes the error. */
#ifndef DAEMON_EVENT_H
#define DAEMON_EVENT_H

#include "daemon/base/counters.h"
#include "daemon/base/log.h"
#include "daemon/clients/client.h"

/* @client may be NULL. A failure is this thread's error. */
void event_note(enum safedma_daemon_event_type type, const char *subject,
		const struct client *client, const char *format, ...) __printf(4, 5);
void event_failure(enum safedma_daemon_event_type type, const char *subject,
		   const struct client *client);

/* A failure that is counted too, in the totals and in @counters unless that is NULL. */
void event_refusal(const char *subject, struct counters *counters, const struct client *client);

/* Gives it its size, number and, if it has none, its time. */
void event_publish(struct safedma_daemon_event *event, const struct log_details *details);

/* Answers a SUBSCRIBE. */
void event_subscribe(struct client *client);
void events_release_client(const struct client *client);

#endif
