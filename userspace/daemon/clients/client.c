// SPDX-License-Identifier: MIT
#include "daemon/clients/client.h"

struct client_list clients = TAILQ_HEAD_INITIALIZER(clients);

static sd_event_source *advance;
static void (*retry)(struct client *client);

void client_reply(struct client *client, const struct message *reply)
{
	client->request.type = 0;
	if (wire_send(client->socket, reply, WIRE_NO_WAIT))
		shutdown(client->socket, SHUT_RDWR);
}

void client_refuse(struct client *client)
{
	struct message reply = { .type = MESSAGE_ERROR };

	error_save(&reply.error);
	client_reply(client, &reply);
}

bool client_sees(const struct client *client, uid_t uid)
{
	return client->peer.uid == uid || client->credentials.uid == credentials_own()->uid;
}

void request_note_failure(struct client *client, unsigned int device_index)
{
	if (!client->request.failed)
		error_save(&client->request.failure);
	client->request.failed |= 1ULL << device_index;
}

static int on_advance(__maybe_unused sd_event_source *source, __maybe_unused void *context)
{
	struct client *client;

	TAILQ_FOREACH(client, &clients, link)
		retry(client);
	return 0;
}

void requests_advance(void)
{
	sd_event_source_set_enabled(advance, SD_EVENT_ONESHOT);
}

int requests_init(void (*try_again)(struct client *client))
{
	int ret = sd_event_add_defer(loop, &advance, on_advance, NULL);

	retry = try_again;
	return ret < 0 ? error_system(-ret, "cannot add to the event loop") : 0;
}

void requests_stop(void)
{
	loop_remove(&advance);
}
