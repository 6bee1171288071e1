/* SPDX-License-Identifier: MIT */
/* Each user's workers and memory, held against the limits. */
#ifndef DAEMON_ACCOUNT_H
#define DAEMON_ACCOUNT_H

#include "daemon/worker.h"

/* A buffer, or with no bytes a free handle. */
struct charge {
	uint64_t id;
	uint64_t bytes;
	uint32_t kind;
	uint32_t flags;
};

/* 0 if the client may have another worker, 1 if it may once one has ended, or else an error. */
__must_check int account_admit_worker(const struct client *client);

/* Sets what one of the worker's handles stands for. Only growth is refused. */
__must_check int account_charge(struct worker *worker, const struct message_buffer *buffer);
void account_release(struct worker *worker);

#endif
