/* SPDX-License-Identifier: MIT */
/* The devices that the probes found. One keeps its name and its index while the daemon lives. */
#ifndef DAEMON_DEVICE_H
#define DAEMON_DEVICE_H

#include "daemon/base/counters.h"
#include "daemon/base/loop.h"
#include "daemon/devices/driver.h"

struct device {
	unsigned int index;
	char name[32];
	struct driver *driver;
	struct backend_device_info info;
	/* The same hardware under the other back end, or NULL. */
	struct device *twin;

	/* Its driver no longer has it. It may come back. */
	bool has_left;
	/* When a worker last failed to start on it, and why; 0 while it works. */
	uint64_t broken_ns;
	struct error_record problem;
	struct counters counters;
	/* Those that serve a client, or are starting for one. */
	unsigned int workers_in_use;
	/* Which grant was its last, so that equals take turns. */
	uint64_t last_grant;

	/* Starts a spare for those credentials, a little later. */
	sd_event_source *spare_timer;
	struct credentials spare_credentials;
};

/* Makes the devices those that the drivers' last probes found. */
void devices_update(void);

/* Whether @info, from the device's own driver, describes it. */
bool device_is(const struct device *device, const struct backend_device_info *info);

/* NULL if there is none. Both give those that have left too. */
struct device *device_at(size_t index);
struct device *device_named(const char *name);

/* Lower for a better kind of device. */
unsigned int device_rank(const struct device *device);

/* The best of those not in @skip, a bit for each index, or NULL. Health is the caller's matter. */
struct device *device_best(uint64_t skip);

/* With this thread's error as the reason. */
void device_mark_broken(struct device *device);

/* For one that was broken. */
void device_mark_working(struct device *device);

static inline bool device_is_exclusive(const struct device *device)
{
	return device->info.flags & BACKEND_DEVICE_EXCLUSIVE;
}

enum safedma_health device_health(const struct device *device);
void device_describe(const struct device *device, struct safedma_device_info *info);
void devices_stop(void);

#endif
