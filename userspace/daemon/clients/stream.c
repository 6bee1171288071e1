// SPDX-License-Identifier: MIT
#include "daemon/clients/stream.h"

/* A client's further streams run, but are not shown. */
#define MAX_STREAMS 64

void client_note_stream(struct client *client, const struct safedma_stream_info *info)
{
	struct safedma_stream_info *streams = client->streams;
	size_t place = 0;

	while (place < client->stream_count && streams[place].id != info->id)
		place++;
	if (info->flags & SAFEDMA_STREAM_IS_ENDED) {
		if (place < client->stream_count)
			streams[place] = streams[--client->stream_count];
		return;
	}
	if (place == client->stream_count) {
		streams = place < MAX_STREAMS ? reallocarray(streams, place + 1, sizeof(*info)) :
						NULL;
		if (!streams)
			return;
		client->streams = streams;
		client->stream_count++;
	}
	streams[place] = *info;
	streams[place].pid = client->peer.pid;
}
