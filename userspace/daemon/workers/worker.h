/* SPDX-License-Identifier: MIT */
/*
 * A worker starts, is a spare once it has passed its self-test, serves one client, and ends. It is
 * never handed on: whatever one client's code did to it, the next does not inherit.
 */
#ifndef DAEMON_WORKER_H
#define DAEMON_WORKER_H

#include "daemon/clients/client.h"
#include "daemon/devices/device.h"
#include "protocol/queues.h"

/* A buffer, or with no bytes a free handle. */
struct charge {
	uint64_t id;
	uint64_t bytes;
	uint32_t kind;
	uint32_t flags;
};

struct worker {
	TAILQ_ENTRY(worker) link;
	uint64_t id;
	enum safedma_worker_state state;
	struct device *device;
	struct credentials credentials;
	struct process *process;
	/* Whom it serves or is starting for; the user stays on while it ends. */
	struct client *client;
	/* It was a spare, and has been asked whether it still works. */
	bool is_waking;
	bool has_user;
	uid_t uid;

	/* reserve.c's: how often its client has reserved the device. */
	unsigned int reservations;

	/* tether.c's. */
	int tether;
	sd_event_source *tether_messages;
	sd_event_source *timer;
	struct shared_queues *shared;
	/* What the counters hold of the queues' figures. */
	uint64_t jobs_counted;
	uint64_t staged_counted;
	/* Why it is lost, to be told once it has stopped. */
	struct error_record verdict;

	/* account.c's: its buffers, by handle. */
	struct charge *charges;
	size_t charge_count;
	uint64_t charged_bytes;
};

TAILQ_HEAD(worker_list, worker);
extern struct worker_list workers;

/* Keeps it for the client's request. */
void worker_claim(struct worker *worker, struct client *client);

static inline bool worker_is_in_use(const struct worker *worker)
{
	return worker->client && worker->state != SAFEDMA_WORKER_ENDING;
}

/* On that hardware, through either back end. */
static inline bool worker_runs_on(const struct worker *worker, const struct device *device)
{
	return worker->device == device || worker->device == device->twin;
}

/* Tells each client on that hardware how many other workers share it. */
void workers_tell_neighbours(const struct device *device);

/* Kills it and takes it from its client. It is freed once its process has gone. */
void worker_end(struct worker *worker);

/* Its buffers no longer count against its user. */
void worker_drop_charges(struct worker *worker);

#endif
