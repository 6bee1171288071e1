/* SPDX-License-Identifier: MIT */
/* Threads of the library's own, which take none of the application's signals. */
#ifndef COMMON_TEAM_H
#define COMMON_TEAM_H

#include <pthread.h>

#include "common/util.h"

/* More than this gain nothing on memory's bandwidth. */
#define TEAM_MAX 14

/* Helpers for one piece of work, which the caller must be able to finish without them. */
struct team {
	pthread_t threads[TEAM_MAX];
	unsigned int count;
};

/* Of the CPUs that this process may run on. */
unsigned int cpu_count(void);

__must_check int thread_start(pthread_t *thread, void *(*work)(void *), void *context);

/* Starts up to @wanted threads, and leaves a CPU or two for the caller and the worker. */
void team_start(struct team *team, size_t wanted, void *(*work)(void *), void *context);
void team_join(struct team *team);

#endif
