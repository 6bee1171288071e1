/* SPDX-License-Identifier: MIT */
/* The CUDA driver and each OpenCL driver, each probed in a process of its own. */
#ifndef DAEMON_DRIVER_H
#define DAEMON_DRIVER_H

#include "daemon/system/process.h"

#define MAX_DRIVERS 32
#define PROBE_AGAIN_NS (2 * NS_PER_S)

struct driver {
	struct backend_driver spec;
	/* NULL, except in a view's copy of a driver: as whom it is probed, and with what settings. */
	const struct credentials *credentials;
	const struct visibility *visibility;
	enum safedma_health health;
	struct error_record problem;
	/* When its last probe ended; 0 before the first has. */
	uint64_t probed_ns;
	bool probing;
	/* The probe; or, in a private daemon, one that has ended well and can become a worker. */
	struct process *process;
	struct backend_device_info *found;
	size_t found_count;
	/* What it found has yet to be given names. */
	bool has_news;
};

/* The first two leave out a driver that has just been probed. */
enum refresh {
	REFRESH_LACKING, /* those that gave no device */
	REFRESH_ALL,
	REFRESH_ALL_NOW,
};

/* Starts the first probes. @probed is called whenever one has ended. */
void drivers_start(void (*probed)(void));

/* Looks for new drivers, and probes them and some of the known ones. */
void drivers_refresh(enum refresh which);

/* Unless a probe is under way. */
void driver_probe(struct driver *driver);

/* Whether a probe is under way that is worth waiting for, of a driver of that type or of any. */
bool drivers_probing(enum backend_type type);
bool drivers_probing_any(void);

/* NULL past the last one. */
struct driver *driver_at(size_t index);

/* A process that has the driver loaded already, now the caller's; or NULL. */
struct process *driver_take_process(struct driver *driver);

void driver_describe(const struct driver *driver, struct safedma_driver_info *info);

/* Ends its probe too. */
void driver_free(struct driver *driver);
void drivers_stop(void);

#endif
