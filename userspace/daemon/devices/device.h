/* SPDX-License-Identifier: MIT */
/* The devices that the probes found. One keeps its name and its index while the daemon lives. */
#ifndef DAEMON_DEVICE_H
#define DAEMON_DEVICE_H

#include "daemon/base/counters.h"
#include "daemon/base/loop.h"
#include "daemon/devices/driver.h"

#define DEVICE_NAME_SIZE 32

struct device {
	unsigned int index;
	char name[DEVICE_NAME_SIZE];
	struct driver *driver;
	struct backend_device_info info;
	/* The same hardware under the other back end, or NULL. */
	struct device *twin;
	/* NULL, unless its driver shows it only under these settings, as with most MIG instances. */
	struct visibility *visibility;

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

void device_format_name(char name[DEVICE_NAME_SIZE], enum backend_type type, unsigned int number);

/* Makes the devices those that the drivers' last probes found. */
void devices_update(void);

/*
 * The device of @driver that its copy @probe found as @info, or NULL. One that the daemon's own
 * probe does not see is added, if @may_add.
 */
struct device *device_recognise(struct driver *driver, const struct driver *probe,
				const struct backend_device_info *info, bool may_add);

/* Whether @info, from the device's own driver, describes it. */
bool device_is(const struct device *device, const struct backend_device_info *info);

/* NULL past the last one. It gives those that have left too. */
struct device *device_at(size_t index);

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

/* All but its names, which depend on the client's view. */
void device_describe(const struct device *device, struct safedma_device_info *info);
void devices_stop(void);

#endif
