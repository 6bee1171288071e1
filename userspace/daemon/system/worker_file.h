/* SPDX-License-Identifier: MIT */
/* The worker's program is held open, so that an upgrade leaves this daemon the one of its release. */
#ifndef DAEMON_WORKER_FILE_H
#define DAEMON_WORKER_FILE_H

#include <stdbool.h>

#include "common/util.h"

__must_check int worker_file_open(void);
void worker_file_close(void);

/* What to start. */
char *worker_file_path(void);

/* Whether that is no longer what the daemon began with, as after a copy onto it. */
bool worker_file_has_changed(void);

#endif
