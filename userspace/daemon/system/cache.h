/* SPDX-License-Identifier: MIT */
/* Where each user's compile cache is. */
#ifndef DAEMON_CACHE_H
#define DAEMON_CACHE_H

#include "protocol/message.h"

/* For the user in @setup. It makes the folder, unless that is the usual one of our own user. */
void cache_set_up(struct message_setup *setup);

/* Makes that user's folder again if it was deleted, which the user's workers have no right to do. */
void cache_restore(const struct credentials *credentials);

#endif
