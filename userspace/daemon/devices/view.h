/* SPDX-License-Identifier: MIT */
/*
 * A view is the devices as a client with CUDA_VISIBLE_DEVICES or its like sees and names them. The
 * drivers are probed again with those settings, so that they mean just what they would mean in the
 * client's own process. A client without such settings has the NULL view, which is the daemon's.
 */
#ifndef DAEMON_VIEW_H
#define DAEMON_VIEW_H

#include "daemon/devices/device.h"

struct view;

void views_init(void);
void views_stop(void);

/* Clients with the same credentials and settings share one, which is kept for a while after them. */
__must_check int view_get(struct view **view, const struct credentials *credentials,
			  const struct visibility *visibility);
void view_put(struct view *view);

/* Brings it up to date for a request of that time. False while a probe must still end. */
bool view_refresh(struct view *view, uint64_t request_ns);

/* NULL if the device is hidden. */
const char *view_name(const struct view *view, const struct device *device);

/* A bit for each hidden device's index. */
uint64_t view_hidden(const struct view *view);

/* NULL if there is none. Neither gives a hidden one. */
struct device *view_device_named(const struct view *view, const char *name);
struct device *view_device_numbered(const struct view *view, enum backend_type type,
				    unsigned int number);

/* As the view's own probes found them. */
const struct driver *view_driver_at(const struct view *view, size_t index);
void view_describe(const struct view *view, const struct device *device,
		   struct safedma_device_info *info);

/* One of the client's settings, as NAME=value; empty if it has none. */
const char *view_setting(const struct view *view);

#endif
