/* SPDX-License-Identifier: MIT */
/* Who a worker runs as, and where that user's compile cache is. */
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

/* Fills in the user and the cache folder, which it makes for another user than our own. */
void credentials_set_up(struct message_setup *setup, const struct credentials *credentials);

#endif
