// SPDX-License-Identifier: MIT
#include "lib/compute/gate.h"

#include "common/team.h"
#include "lib/card/hold.h"

/* A wait for a transfer cannot be interrupted, so this is how long stopping can take. */
#define WAIT_SLICE_NS (50 * NS_PER_MS)

struct gate {
	struct safedma_transfer *transfer;
	struct shared_queue *queue;
	size_t slot;
	pthread_t thread;
	bool has_thread;
	_Atomic bool stopping;
	_Atomic bool failed;
	struct error_record error;
};

struct gate *gate_new(struct safedma_transfer *transfer)
{
	struct gate *gate = calloc(1, sizeof(*gate));

	if (gate) {
		gate->transfer = transfer;
		transfer_hold(transfer);
	}
	return gate;
}

static void *gate_keep(void *context)
{
	struct gate *gate = context;
	int ret;

	do
		ret = safedma_transfer_wait(gate->transfer, WAIT_SLICE_NS);
	while (ret == -EAGAIN && !gate->stopping);
	if (ret == -EAGAIN)
		return NULL;
	if (ret) {
		error_dependency("the transfer before it");
		error_save(&gate->error);
		gate->failed = true;
	}
	atomic_store(&gate->queue->gates[gate->slot], ret ? GATE_FAILED : GATE_OPEN);
	shared_queue_wake(gate->queue);
	return NULL;
}

void gate_start(struct gate *gate, struct shared_queue *queue, size_t slot)
{
	gate->queue = queue;
	gate->slot = slot;
	gate->has_thread = !thread_start(&gate->thread, gate_keep, gate);
	if (!gate->has_thread)
		gate_keep(gate);
}

const struct error_record *gate_failure(const struct gate *gate)
{
	return gate && gate->failed ? &gate->error : NULL;
}

void gate_free(struct gate *gate, bool inherited)
{
	if (!gate)
		return;
	gate->stopping = true;
	if (gate->has_thread && !inherited)
		pthread_join(gate->thread, NULL);
	if (gate->queue && !inherited)
		atomic_store(&gate->queue->gates[gate->slot], GATE_CLOSED);
	transfer_drop(gate->transfer);
	free(gate);
}
