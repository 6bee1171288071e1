/* SPDX-License-Identifier: MIT */
/* Starts workers, answers what they send, and frees them when their processes end. */
#ifndef DAEMON_SUPERVISOR_H
#define DAEMON_SUPERVISOR_H

#include "daemon/workers/worker.h"

__must_check int worker_start(struct worker **worker, struct device *device,
			      const struct credentials *credentials);

void workers_stop(void);

#endif
