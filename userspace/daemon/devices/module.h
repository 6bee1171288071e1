/* SPDX-License-Identifier: MIT */
/* Joins the kernel module's events with the daemon's own. */
#ifndef DAEMON_MODULE_H
#define DAEMON_MODULE_H

#include <stdbool.h>

/* Listens if the module is there, and otherwise once it comes. */
void module_start(void);

/* Tries now, if it is not listening yet, and returns whether it is. */
bool module_listen(void);

void module_stop(void);

#endif
