/* SPDX-License-Identifier: MIT */
/* The clients that are connected, and what each is waiting for. */
#ifndef DAEMON_CLIENT_H
#define DAEMON_CLIENT_H

#include <sys/queue.h>

#include "daemon/base/loop.h"
#include "daemon/system/credentials.h"
#include "protocol/wire.h"

/* A LIST or an OPEN that cannot be answered yet. A client has one at a time. */
struct request {
	/* 0 for none. */
	uint32_t type;
	struct message_open open;
	uint64_t started_ns;
	/* Its client's. */
	struct view *view;
	/* The devices that have failed it, a bit for each index, and the first one's reason. */
	uint64_t failed;
	struct error_record failure;
	/* The worker that is starting for it. */
	struct worker *worker;
};

struct client {
	TAILQ_ENTRY(client) link;
	uint64_t id;
	int socket;
	int pidfd;
	sd_event_source *messages;
	sd_event_source *exit;
	struct ucred peer;
	struct client_user *user;
	char command[16];
	/* Its workers'. */
	struct credentials credentials;
	/* NULL unless it has settings that choose GPUs. */
	struct view *view;
	/* Of the protocol that the session speaks; 0 before its HELLO. */
	uint64_t version;
	struct request request;
	/* stream.c's. */
	struct safedma_stream_info *streams;
	size_t stream_count;
};

TAILQ_HEAD(client_list, client);
extern struct client_list clients;

/* Both end its request. A client that does not take its replies is hung up on. */
void client_reply(struct client *client, const struct message *reply);
void client_refuse(struct client *client);

/* Whether it may know what that user does. */
bool client_sees(const struct client *client, uid_t uid);

__must_check int requests_init(void (*try_again)(struct client *client));
void requests_stop(void);

/* Something has changed: each waiting request is tried again, from the event loop. */
void requests_advance(void);

/* That device cannot serve the client's request, for this thread's error. Another device may. */
void request_note_failure(struct client *client, unsigned int device_index);

#endif
