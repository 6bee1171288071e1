/* SPDX-License-Identifier: MIT */
/*
 * A client's hold on a worker: a socket whose closing ends the worker, on which the client asks
 * for its deadlines to be watched, and is told why the worker was lost.
 */
#ifndef DAEMON_TETHER_H
#define DAEMON_TETHER_H

#include "daemon/workers/worker.h"

/* @lost is called for each worker that is lost while it serves. */
void tethers_init(void (*lost)(const struct worker *worker));

/* Hands a spare over, and answers the client's request. On failure the worker ends. */
__must_check int tether_grant(struct worker *worker, struct client *client,
			      const char *passed_over);

/* Whether the client has closed it, though the event loop has not come to that yet. */
bool tether_is_given_up(const struct worker *worker);

/* Ends all such workers now, so that closing and then asking again is never refused. */
void tethers_sweep(void);

/* Ends the client's workers. */
void tethers_release_client(const struct client *client);

/* Ends the worker for this thread's error, which is told when it has gone, or very soon anyway. */
void tether_lose(struct worker *worker, enum safedma_daemon_event_type event);

/* Brings the counters up to date with its queues, and returns how many jobs are unfinished. */
uint64_t tether_count(struct worker *worker);

/* Tells the verdict, if there is one. */
void tether_close(struct worker *worker);

#endif
