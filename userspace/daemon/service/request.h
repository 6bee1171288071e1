/* SPDX-License-Identifier: MIT */
/* Requests that may have to wait: for a probe, for a worker to start, or for one to end. */
#ifndef DAEMON_REQUEST_H
#define DAEMON_REQUEST_H

#include "daemon/clients/client.h"

void request_start(struct client *client, const struct message *message);

/* Answers the client's request, if it has one that need wait no longer. */
void request_try(struct client *client);

#endif
