/* SPDX-License-Identifier: MIT */
/* Puts a changed configuration in force. Sessions and the workers in use stay as they are. */
#ifndef DAEMON_RELOAD_H
#define DAEMON_RELOAD_H

#include <safedma/status.h>

void reload(void);

/* Adds what it knows to the daemon's record. */
void reloads_describe(struct safedma_status_daemon *daemon);

#endif
