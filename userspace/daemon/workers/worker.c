// SPDX-License-Identifier: MIT
#include "daemon/workers/worker.h"

#include "daemon/clients/event.h"

struct worker_list workers = TAILQ_HEAD_INITIALIZER(workers);

void worker_claim(struct worker *worker, struct client *client)
{
	static uint64_t grants;

	worker->client = client;
	worker->has_user = true;
	worker->uid = client->peer.uid;
	worker->device->last_grant = ++grants;
	worker->device->workers_in_use++;
	client->request.worker = worker;
}

void workers_tell_neighbours(const struct device *device)
{
	unsigned int in_use =
		device->workers_in_use + (device->twin ? device->twin->workers_in_use : 0);
	struct worker *worker;

	TAILQ_FOREACH(worker, &workers, link) {
		if (worker->shared && worker_is_in_use(worker) && worker_runs_on(worker, device))
			atomic_store(&worker->shared->neighbours, in_use - 1);
	}
}

void worker_drop_charges(struct worker *worker)
{
	free(worker->charges);
	worker->charges = NULL;
	worker->charge_count = 0;
	worker->charged_bytes = 0;
}

void worker_end(struct worker *worker)
{
	if (worker->state == SAFEDMA_WORKER_ENDING)
		return;
	if (worker->state == SAFEDMA_WORKER_SERVING && !worker->verdict.errnum)
		event_note(SAFEDMA_DAEMON_EVENT_WORKER_ENDED, worker->device->name, worker->client,
			   "the client has finished with its worker");
	if (worker->client && worker->client->request.worker == worker)
		worker->client->request.worker = NULL;
	if (worker->client)
		worker->device->workers_in_use--;
	worker->client = NULL;
	worker->state = SAFEDMA_WORKER_ENDING;
	workers_tell_neighbours(worker->device);
	worker_drop_charges(worker);
	if (worker->process) {
		process_kill(worker->process);
		process_watch(worker->process, true);
	}
	requests_advance();
}
