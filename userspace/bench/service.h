/* SPDX-License-Identifier: MIT */
/* A daemon that other processes can reach: the session's, or else one started for a while. */
#ifndef BENCH_SERVICE_H
#define BENCH_SERVICE_H

#include <safedma/compute.h>

#include "common/util.h"

/* All zero is closed. */
struct service {
	char socket[sizeof(((struct safedma_status_daemon *)NULL)->socket)];
	/* 0 unless it is our own. */
	pid_t pid;
};

/* The first always starts one. Close it after a failure too. */
__must_check int service_start(struct service *service, bool spares);
__must_check int service_open(struct service *service, struct safedma_session *session);
void service_close(struct service *service);

__must_check int service_connect(const char *socket, struct safedma_session **session);
__must_check int service_describe(struct safedma_session *session,
				  struct safedma_status_daemon *daemon);

/* Waits until it answers and no worker is starting or ending, as between two users' programs. */
__must_check int service_settle(const struct service *service);

#endif
