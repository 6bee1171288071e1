/* SPDX-License-Identifier: MIT */
#ifndef DAEMON_LISTENER_H
#define DAEMON_LISTENER_H

#include "common/util.h"

/* On the socket that a service manager passed, or else on one of our own. */
__must_check int listener_start(int (*accepted)(int socket));
void listener_stop(void);

/* Empty for a private daemon. */
const char *listener_path(void);

#endif
