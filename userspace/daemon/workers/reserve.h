/* SPDX-License-Identifier: MIT */
/* A client may keep all others off the device of one of its workers, until that worker ends. */
#ifndef DAEMON_RESERVE_H
#define DAEMON_RESERVE_H

#include "daemon/workers/worker.h"

/* Answers the client's RESERVE. */
void reserve_serve(struct client *client, const struct message_reserve *request);

/* Refuses a device that another client has reserved. */
__must_check int reserve_admit(const struct client *client, const struct device *device);

#endif
