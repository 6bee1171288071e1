/* SPDX-License-Identifier: MIT */
/* The figures that clients tell of their running streams. They are shown, and never acted on. */
#ifndef DAEMON_STREAM_H
#define DAEMON_STREAM_H

#include "daemon/clients/client.h"

/* Keeps the latest figures of a stream, or forgets one that has ended. */
void client_note_stream(struct client *client, const struct safedma_stream_info *info);

#endif
