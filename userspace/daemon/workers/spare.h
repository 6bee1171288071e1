/* SPDX-License-Identifier: MIT */
/*
 * Workers that are started ahead, to hide a driver's start-up. A worker takes on its user before
 * it loads the driver, so a spare suits only clients of the same credentials.
 */
#ifndef DAEMON_SPARE_H
#define DAEMON_SPARE_H

#include "daemon/workers/worker.h"

/* One that nobody has claimed, ready or still starting; or NULL. */
struct worker *spare_find(const struct device *device, const struct credentials *credentials);

/* Starts one shortly, except in a private daemon: most of those never need a second worker. */
void spare_schedule(struct device *device, const struct credentials *credentials);

/* Starts one now, in any daemon. */
void spare_replace(const struct worker *lost);

/* For the best device, once. */
void spares_start_first(void);

void spares_end(const struct device *device);

/* After a change of the settings: ends them all, and starts the first again. */
void spares_renew(void);

#endif
