/* SPDX-License-Identifier: MIT */
/* The CUDA driver and each OpenCL driver, each probed in a process of its own. */
#ifndef DAEMON_DRIVER_H
#define DAEMON_DRIVER_H

#include "daemon/process.h"

struct driver {
	struct backend_driver spec;
	enum safedma_health health;
	struct error_record problem;
	/* When its last probe ended; 0 before the first has. */
	uint64_t probed_ns;
	bool probing;
	/* The probe; or, in a private daemon, one that has ended well and can become a worker. */
	struct process *process;
	struct backend_device_info *found;
	size_t found_count;
	/* What it found has been given names. */
	bool published;
};

/* Looks for new drivers, and probes again those that gave no device, unless it has just done so. */
void drivers_refresh(void);

/* Whether a probe is under way that is worth waiting for, of a driver of that type or of any. */
bool drivers_probing(enum backend_type type);
bool drivers_probing_any(void);

/* NULL past the last one. */
const struct driver *driver_at(size_t index);

/* A process that has the driver loaded already, now the caller's; or NULL. */
struct process *driver_take_process(struct driver *driver);

void driver_describe(const struct driver *driver, struct safedma_driver_info *info);
void drivers_stop(void);

#endif
