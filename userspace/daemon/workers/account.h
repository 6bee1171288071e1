/* SPDX-License-Identifier: MIT */
/* Each user's workers and memory, held against the limits. */
#ifndef DAEMON_ACCOUNT_H
#define DAEMON_ACCOUNT_H

#include "daemon/workers/worker.h"

/* 0 if the client may have another worker, 1 if it may once one has ended, or else an error. */
__must_check int account_admit_worker(const struct client *client);

/* Sets what one of the worker's handles stands for. Only growth is refused. */
__must_check int account_charge(struct worker *worker, const struct message_buffer *buffer);

#endif
