/* SPDX-License-Identifier: MIT */
/* Moves messages and their descriptors over a socket. A peer that has gone is -ECONNRESET. */
#ifndef PROTOCOL_WIRE_H
#define PROTOCOL_WIRE_H

#include <sys/un.h>

#include "protocol/message.h"

enum wire_flags {
	/* -EAGAIN instead of waiting. */
	WIRE_NO_WAIT = 1 << 0,
	/* Descriptors are an error, and never enter this process: closing one can block. */
	WIRE_NO_FDS = 1 << 1,
};

__must_check int wire_address(struct sockaddr_un *address, const char *path);
__must_check int wire_pair(int fds[2]);

/* The sender keeps its descriptors. */
int wire_send(int socket, const struct message *message, unsigned int flags);

/* Sends the calling thread's error, with its log. */
int wire_send_error(int socket, unsigned int flags);

__must_check int wire_receive(int socket, struct message *message, unsigned int flags);

/* 0 if @reply is of @type. Otherwise it is released, and an ERROR becomes this thread's error. */
__must_check int wire_expect(struct message *reply, enum message_type type);

/* Sends @message and replaces it with the reply, which must be of @reply_type. */
__must_check int wire_call(int socket, struct message *message, enum message_type reply_type);

int wire_take_fd(struct message *message, unsigned int index);

/* Closes the descriptors that were not taken. */
void wire_release(struct message *message);

#endif
