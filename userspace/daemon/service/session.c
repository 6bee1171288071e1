// SPDX-License-Identifier: MIT
#include "daemon/service/session.h"

#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>

#include "daemon/base/settings.h"
#include "daemon/clients/event.h"
#include "daemon/clients/stream.h"
#include "daemon/devices/module.h"
#include "daemon/devices/view.h"
#include "daemon/service/request.h"
#include "daemon/service/status.h"
#include "daemon/system/descriptors.h"
#include "daemon/workers/reserve.h"
#include "daemon/workers/tether.h"

#define MAX_CLIENTS_PER_USER 1024

/* A user who has sessions. */
struct client_user {
	LIST_ENTRY(client_user) link;
	uid_t uid;
	unsigned int sessions;
};

static LIST_HEAD(, client_user) users;

static void client_free(struct client *client)
{
	if (client->user && !--client->user->sessions) {
		LIST_REMOVE(client->user, link);
		free(client->user);
	}
	tethers_release_client(client);
	events_release_client(client);
	view_put(client->view);
	TAILQ_REMOVE(&clients, client, link);
	loop_remove(&client->messages);
	loop_remove(&client->exit);
	fd_close(&client->socket);
	fd_close(&client->pidfd);
	free(client->streams);
	free(client);
	if (settings.is_private)
		sd_event_exit(loop, 0);
}

static int client_greet(struct client *client, const struct message *hello)
{
	struct message reply = { .type = MESSAGE_HELLO };

	if (hello->type != MESSAGE_HELLO || !hello->number)
		return protocol_error("a client must start with its version");
	reply.number = client->version = MIN(hello->number, PROTOCOL_VERSION);
	client_reply(client, &reply);
	return 0;
}

static int client_set_view(struct client *client, const struct visibility *visibility)
{
	static const struct message done = { .type = MESSAGE_DONE };
	int ret;

	if (client->version < 2 || client->view || settings.is_private)
		return protocol_error("a client told which devices it sees out of turn");
	ret = view_get(&client->view, &client->credentials, visibility);
	if (!ret)
		client_reply(client, &done);
	return ret;
}

/* An error ends the session. */
static int client_serve(struct client *client, const struct message *message)
{
	if (!client->version)
		return client_greet(client, message);
	if (message->type == MESSAGE_FIGURES) {
		client_note_stream(client, &message->figures);
		return 0;
	}
	if (client->request.type)
		return protocol_error("a client asked again before it was answered");
	switch (message->type) {
	case MESSAGE_LIST:
	case MESSAGE_OPEN:
		request_start(client, message);
		return 0;
	case MESSAGE_VISIBILITY:
		return client_set_view(client, &message->visibility);
	case MESSAGE_RESERVE:
		reserve_serve(client, &message->reserve);
		return 0;
	case MESSAGE_STATUS:
		status_send(client);
		return 0;
	case MESSAGE_SUBSCRIBE:
		module_listen();
		event_subscribe(client);
		return 0;
	default:
		return protocol_error("the daemon takes no message of type %u", message->type);
	}
}

static void client_expel(struct client *client)
{
	event_refusal("", NULL, client);
	client_refuse(client);
	client_free(client);
}

static int on_message(sd_event_source *source, int fd, __maybe_unused uint32_t events,
		      void *context)
{
	struct client *client = context;
	struct message message;
	int ret = wire_receive(fd, &message, WIRE_NO_WAIT | WIRE_NO_FDS);

	if (!ret)
		ret = client_serve(client, &message);
	if (ret == -ECONNRESET)
		client_free(client);
	else if (ret && ret != -EAGAIN)
		client_expel(client);
	else
		loop_watch_next(source);
	return 0;
}

static int on_exit_seen(__maybe_unused sd_event_source *source, __maybe_unused int fd,
			__maybe_unused uint32_t events, void *context)
{
	client_free(context);
	return 0;
}

static void client_read_command(struct client *client)
{
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", client->peer.pid);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(client->command, sizeof(client->command), file))
		client->command[strcspn(client->command, "\n")] = '\0';
	fclose(file);
}

static int client_count(struct client *client)
{
	struct client_user *user;

	LIST_FOREACH(user, &users, link) {
		if (user->uid == client->peer.uid)
			break;
	}
	if (!user) {
		user = calloc(1, sizeof(*user));
		if (!user)
			return error_no_memory();
		user->uid = client->peer.uid;
		LIST_INSERT_HEAD(&users, user, link);
	}
	client->user = user;
	if (++user->sessions <= MAX_CLIENTS_PER_USER)
		return 0;
	error_set(EDQUOT, "user %u has %d sessions, which is the limit", client->peer.uid,
		  MAX_CLIENTS_PER_USER);
	return error_remedy("disconnect some: one session can open many devices");
}

static int client_admit(struct client *client)
{
	socklen_t size = sizeof(client->peer);
	int ret;

	if (getsockopt(client->socket, SOL_SOCKET, SO_PEERCRED, &client->peer, &size))
		return error_system(errno, "cannot learn who the client is");
	client_read_command(client);
	ret = client_count(client)	  ?:
		      descriptors_check() ?:
		      credentials_for_client(&client->credentials, client->socket, &client->peer);
	if (!ret)
		ret = loop_watch(&client->messages, client->socket, PRIORITY_REQUEST, on_message,
				 client);
	if (ret)
		return ret;

	/* A forked child may keep the socket open. From another pid namespace there is no pid. */
	client->pidfd = pidfd_open(client->peer.pid, 0);
	if (client->pidfd < 0)
		return 0;
	ret = loop_watch(&client->exit, client->pidfd, PRIORITY_END, on_exit_seen, client);
	if (!ret)
		loop_watch_next(client->exit);
	return ret;
}

int session_start(int socket)
{
	static uint64_t last_id;
	struct client *client = calloc(1, sizeof(*client));
	int ret;

	if (!client) {
		close(socket);
		return error_no_memory();
	}
	client->id = ++last_id;
	client->socket = socket;
	client->pidfd = -1;
	TAILQ_INSERT_TAIL(&clients, client, link);
	ret = client_admit(client);
	if (ret)
		client_expel(client);
	return ret;
}

void sessions_stop(void)
{
	struct client *client, *next;

	for (client = TAILQ_FIRST(&clients); client; client = next) {
		next = TAILQ_NEXT(client, link);
		client_free(client);
	}
}
