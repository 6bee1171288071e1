/* SPDX-License-Identifier: MIT */
/*
 * A worker serves one client on one device. Its main thread answers the client's messages, and
 * each queue has a thread of its own. It runs the client's code, so its checks guard only against
 * mistakes; and it ends by being killed, so it frees only what the client asks it to.
 */
#ifndef WORKER_WORKER_H
#define WORKER_WORKER_H

#include "protocol/queues.h"
#include "protocol/wire.h"
#include "worker/backend.h"

struct worker_kernel {
	struct backend_kernel *backend;
	char name[];
};

struct worker {
	struct message_setup setup;
	struct backend_device *device;
	struct launch_limits limits;
	int client;
	int wake_fd;
	int notify_fd;
	/* The client has said where to print, so it speaks version 2. */
	bool has_output;
	struct shared_queues *shared;
};

/* Tells the supervisor this thread's error, as the reason why the worker ends. */
_Noreturn void worker_die(void);

/* confine.c: takes on the client's identity, and gives up what no kernel needs. */
__must_check int confine_self(const struct message_setup *setup);

/* serve.c: returns when the client has gone. */
void serve_client(struct worker *worker);

/* Each request of these two replaces the message with its reply. Any thread may look up. */

/* buffers.c */
__must_check int buffers_new(struct worker *worker, struct message *message);
__must_check int buffers_adopt(struct backend_memory *memory, uint64_t size,
			       struct message *message);
__must_check int buffers_mark_pinned(struct message *message);
__must_check int buffers_export(struct message *message);
__must_check int buffers_free(struct message *message);
__must_check int buffers_look_up(uint32_t handle, struct backend_memory **memory);

/* programs.c */
__must_check int programs_fit(struct worker *worker, struct message *message);
__must_check int programs_build(struct worker *worker, struct message *message);
__must_check int programs_find_kernel(struct message *message);
__must_check int programs_get_types(struct message *message);
__must_check int programs_find_variable(struct message *message);
__must_check int programs_look_up_kernel(uint32_t handle, struct worker_kernel **kernel);

/* runner.c: starts the thread of a queue. */
__must_check int runner_start(struct worker *worker, unsigned int index);

/* chain.c: serves the chain in that buffer, and returns when it is closed or has failed. */
__must_check int chain_run(const struct worker *worker, uint32_t buffer);

/* issue.c: hands a launch, a copy or a fill to the back end. */
__must_check int issue_command(const struct worker *worker, struct backend_queue *queue,
			       const struct command *command);

#endif
