/* SPDX-License-Identifier: MIT */
/* Requests that may have to wait: for a probe, for a worker to start, or for one to end. */
#ifndef DAEMON_REQUEST_H
#define DAEMON_REQUEST_H

#include "daemon/client.h"
#include "daemon/device.h"

__must_check int requests_init(void);
void requests_stop(void);

void request_start(struct client *client, const struct message *message);

/* Something has changed: each waiting request is tried again, from the event loop. */
void requests_advance(void);

/* @device cannot serve the client's request, for this thread's error. Another device may. */
void request_note_failure(struct client *client, const struct device *device);

#endif
