/* SPDX-License-Identifier: MIT */
/* Starts workers, answers what they send, and frees them when their processes end. */
#ifndef DAEMON_SUPERVISOR_H
#define DAEMON_SUPERVISOR_H

#include "daemon/workers/worker.h"

__must_check int worker_start(struct worker **worker, struct device *device,
			      const struct credentials *credentials);

/* A spare counts as starting again until it has answered. One that does not is replaced. */
void worker_wake(struct worker *worker);

void workers_stop(void);

#endif
