/* SPDX-License-Identifier: MIT */
/* Who a worker runs as. */
#ifndef DAEMON_CREDENTIALS_H
#define DAEMON_CREDENTIALS_H

#include <sys/socket.h>

#include "protocol/message.h"

__must_check int credentials_init(void);
const struct credentials *credentials_own(void);

/* Those for the workers of the client at @socket; it is refused if they would have more rights. */
__must_check int credentials_for_client(struct credentials *credentials, int socket,
					const struct ucred *peer);

bool credentials_equal(const struct credentials *a, const struct credentials *b);

#endif
