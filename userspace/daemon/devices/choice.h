/* SPDX-License-Identifier: MIT */
/* Which device an OPEN gets, or why it gets none. */
#ifndef DAEMON_CHOICE_H
#define DAEMON_CHOICE_H

#include "daemon/clients/client.h"
#include "daemon/devices/device.h"

/* Not an error: the request is tried again when something has changed. */
#define WAITING 1

/* Returns 0 with a device, WAITING, or an error. */
__must_check int choice_make(const struct request *request, struct device **chosen);

/* If its client would expect a better one than @device, sets an error that says why it is not. */
__must_check int choice_explain(const struct request *request, const struct device *device);

#endif
