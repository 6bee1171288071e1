/* SPDX-License-Identifier: MIT */
/* The snapshots that answer STATUS and LIST. */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include "daemon/clients/client.h"

void status_init(void);
void status_send(struct client *client);
void status_send_list(struct client *client);

#endif
