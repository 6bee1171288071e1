/* SPDX-License-Identifier: MIT */
/* Tells a service manager the daemon's state. Without one, these do nothing. */
#ifndef DAEMON_NOTIFY_H
#define DAEMON_NOTIFY_H

/* Takes the manager's socket out of the environment, which workers inherit. */
void notify_init(void);

/* @status is shown beside the service, and may be empty. */
void notify_ready(const char *status);
void notify_reloading(void);
void notify_stopping(void);

#endif
