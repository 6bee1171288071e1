/* SPDX-License-Identifier: MIT */
/* A client's connection, from its greeting to its end. */
#ifndef DAEMON_SESSION_H
#define DAEMON_SESSION_H

/* Takes @socket. A client that is refused is told why. */
int session_start(int socket);

void sessions_stop(void);

#endif
