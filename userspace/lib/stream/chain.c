// SPDX-License-Identifier: MIT
#include "lib/stream/chain.h"

#include <inttypes.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/compute/output.h"
#include "lib/compute/tether.h"

/* Up to here a kernel reads a slot across the link sooner than a copy could be started. */
#define IN_PLACE_MAX_BYTES (128 * KIB)
#define SPIN_PAUSES 64

int chain_new(const struct safedma_stream_options *options, struct pool *in, struct pool *out,
	      struct chain **made)
{
	struct safedma_device *device = options->device;
	struct chain *chain = calloc(1, sizeof(*chain));
	int ret;

	*made = chain;
	if (!chain)
		return error_no_memory();
	chain->device = device;
	chain->pools[CHAIN_IN] = in;
	chain->pools[CHAIN_OUT] = out;
	chain->out_slot_bytes = options->out_slot_bytes;
	chain->timeout_ns = options->timeout_ns;
	chain->wants_copies = options->flags & SAFEDMA_STREAM_COPY;
	STAILQ_INIT(&chain->running);
	ret = session_require(device->session, 2, "a stream with kernels") ?: tether_ensure(device);
	ret = ret ?: safedma_queue_new(device, 0, &chain->queue);
	if (ret)
		return ret;
	chain->generation = device->tether.generation;
	chain->spin_ns = device->spin_ns;
	chain_start_recording(chain);
	if (options->flags & SAFEDMA_STREAM_RESERVE) {
		ret = tether_reserve(device, true);
		chain->is_reserved = !ret;
	}
	return ret;
}

static bool chain_has_worker(const struct chain *chain)
{
	return tether_is_current(chain->device, chain->generation) &&
	       !session_is_inherited(chain->device->session);
}

int chain_check_worker(struct chain *chain)
{
	int ret = session_check_owner(chain->device->session);

	if (ret)
		return ret;
	tether_refresh(chain->device);
	return chain_has_worker(chain) ? 0 : error_restore(&chain->device->tether.loss);
}

int chain_add_buffer(struct chain *chain, bool shared, uint64_t bytes,
		     struct safedma_buffer **buffer)
{
	struct owned_buffer *owned = calloc(1, sizeof(*owned));
	int ret;

	if (!owned) {
		error_no_memory();
		return -ENOMEM;
	}
	SLIST_INSERT_HEAD(&chain->buffers, owned, link);
	ret = shared ? safedma_buffer_new_shared(chain->device, bytes, &owned->buffer) :
		       safedma_buffer_new_resident(chain->device, bytes, &owned->buffer);
	*buffer = owned->buffer;
	return ret;
}

static struct shared_queue *chain_queue(const struct chain *chain)
{
	return &chain->device->tether.shared->queues[chain->queue->index];
}

/* The chain's job has no deadline until a slot is late. Then the supervisor ends the worker. */
static void chain_set_deadline(struct chain *chain, uint64_t at_ns)
{
	struct shared_deadline *deadline =
		&chain_queue(chain)->deadlines[chain->job->number % QUEUE_SLOTS];

	atomic_store(&deadline->timeout_ns, chain->timeout_ns);
	atomic_store(&deadline->at_ns, at_ns);
	tether_watch(chain->device, at_ns);
}

static void chain_close(struct chain *chain)
{
	if (!chain_has_worker(chain))
		return;
	if (chain->job) {
		if (chain->timeout_ns)
			chain_set_deadline(chain, deadline_after(chain->timeout_ns));
		atomic_store(&chain->shared->closing, 1);
		shared_queue_wake(chain_queue(chain));
	}
	if (chain->is_reserved && !tether_reserve(chain->device, false))
		chain->is_reserved = false;
}

void chain_free(struct chain *chain)
{
	struct owned_buffer *owned;

	if (!chain)
		return;
	chain_close(chain);
	if (chain->queue)
		chain->queue->recorder = NULL;
	safedma_queue_free(chain->queue);
	safedma_job_free(chain->job);
	while ((owned = SLIST_FIRST(&chain->buffers))) {
		SLIST_REMOVE_HEAD(&chain->buffers, link);
		safedma_buffer_free(owned->buffer);
		free(owned);
	}
	safedma_buffer_free(chain->inlet);
	free(chain->steps);
	free(chain);
}

static bool pool_is_unregistered(const struct pool *pool)
{
	return pool->buffer->flags & SAFEDMA_BUFFER_IS_UNREGISTERED;
}

bool chain_reads_in_place(const struct chain *chain, const struct pool *pool)
{
	bool is_near = chain->device->info.flags & SAFEDMA_DEVICE_HOST_MEMORY;

	return !chain->wants_copies && !pool_is_unregistered(pool) &&
	       (is_near || pool->slot_bytes <= IN_PLACE_MAX_BYTES);
}

static __must_check int plan_side(struct chain *chain, struct chain_plan *plan,
				  enum chain_side_index side)
{
	const struct pool *pool = chain->pools[side];
	struct safedma_buffer *stage;
	int ret;

	if (side == CHAIN_OUT && pool == chain->pools[CHAIN_IN]) {
		plan->sides[side] = plan->sides[CHAIN_IN];
		return 0;
	}
	plan->sides[side] = (struct chain_side){ .buffer = pool->buffer->handle,
						 .slot_bytes = pool->slot_bytes,
						 .stride = pool->stride };
	if (!plan->stages)
		return 0;
	ret = chain_add_buffer(chain, false, plan->stages * pool->stride, &stage);
	if (!ret)
		plan->sides[side].stage_buffer = stage->handle;
	return ret;
}

static __must_check int chain_plan(struct chain *chain, struct chain_plan *plan)
{
	const struct pool *in = chain->pools[CHAIN_IN];

	if (!chain->pools[CHAIN_OUT]->slots)
		chain->pools[CHAIN_OUT] = chain->pools[CHAIN_IN];
	if (chain->out_slot_bytes > chain->pools[CHAIN_OUT]->slot_bytes) {
		error_set(EINVAL,
			  "no kernel writes the output slot, and the input's %" PRIu64
			  " bytes cannot stand for its %" PRIu64,
			  in->slot_bytes, chain->out_slot_bytes);
		return error_remedy("give a kernel the output slot (slot:out) as an argument");
	}
	chain->is_in_place = chain_reads_in_place(chain, in) &&
			     chain_reads_in_place(chain, chain->pools[CHAIN_OUT]);
	*plan = (struct chain_plan){ .slots = in->count,
				     .stages =
					     chain->is_in_place ? 0 : MIN(in->count, CHAIN_STAGES),
				     .queue = chain->queue->index,
				     .step_count = chain->step_count,
				     .inlet_buffer = chain->inlet ? chain->inlet->handle : 0,
				     .inlet_stride = chain->inlet_stride };
	return plan_side(chain, plan, CHAIN_IN) ?: plan_side(chain, plan, CHAIN_OUT);
}

static __must_check int chain_submit(struct chain *chain, struct safedma_buffer *block)
{
	struct submission submission;
	int ret;

	submission_init(&submission, COMMAND_CHAIN);
	submission_use(&submission, block, &submission.command.chain);
	chain->queue->recorder = NULL;
	ret = queue_submit(chain->queue, &submission, &chain->job);
	chain_start_recording(chain);
	return ret;
}

/* Why the chain's job has ended, which it does by itself only when it fails. */
static __must_check int chain_await_failure(struct chain *chain)
{
	chain->has_failed = true;
	return safedma_job_wait(chain->job, SAFEDMA_FOREVER) ?:
		       protocol_error("a chain ended before it was closed");
}

static __must_check int chain_await_ready(struct chain *chain)
{
	struct safedma_device *device = chain->device;
	eventfd_t count;

	while (!chain->job->done && atomic_load(&chain->shared->state) == CHAIN_STARTING) {
		int ret = tether_wait(device, device->wake_fd, SAFEDMA_FOREVER);

		if (ret)
			return ret;
		eventfd_read(device->wake_fd, &count);
	}
	return atomic_load(&chain->shared->state) == CHAIN_RUNNING ? 0 : chain_await_failure(chain);
}

int chain_start(struct chain *chain)
{
	size_t step_bytes = chain->step_count * sizeof(*chain->steps);
	struct safedma_buffer *block;
	struct chain_plan plan;
	int ret = chain_check_worker(chain) ?: chain_plan(chain, &plan);

	chain->is_sealed = true;
	/* Its jobs may still be filling the chain's tables and state. */
	ret = ret ?: safedma_queue_wait(safedma_device_queue(chain->device), SAFEDMA_FOREVER);
	ret = ret ?: chain_add_buffer(chain, true, sizeof(*chain->shared) + step_bytes, &block);
	/* A worker that was lost meanwhile has been replaced by one that knows none of this. */
	ret = ret ?: chain_check_worker(chain);
	if (ret)
		return ret;
	chain->shared = safedma_buffer_data(block);
	chain->shared->plan = plan;
	if (step_bytes)
		memcpy(chain->shared->steps, chain->steps, step_bytes);
	return chain_submit(chain, block) ?: chain_await_ready(chain);
}

/* The last slot that is known to be finished, from the worker or from the device. */
static uint64_t chain_progress(const struct chain *chain)
{
	uint64_t completed = atomic_load(&chain->shared->completed);
	uint32_t ahead = atomic_load(&chain->shared->signalled) - (uint32_t)completed;

	return completed + (ahead <= CHAIN_JOBS ? ahead : 0);
}

static bool chain_collect(struct chain *chain, struct slot_list *finished)
{
	uint64_t reached = MIN(chain_progress(chain), chain->submitted);

	if (reached <= chain->collected)
		return false;
	for (; chain->collected < reached; chain->collected++) {
		struct slot *slot = slot_pop(&chain->running);

		if (slot->input != slot)
			slot_recycle(slot->input);
		slot_push(finished, slot);
	}
	chain->due_ns = 0;
	return true;
}

static void chain_write_job(struct chain *chain, struct slot *in, struct slot *out)
{
	uint64_t bytes = in->facts.bytes;

	if (chain->is_in_place)
		memset(in->data + bytes, 0, in->pool->slot_bytes - bytes);
	out->input = in;
	out->facts = in->facts;
	out->facts.bytes = chain->out_slot_bytes ?: bytes;
	slot_push(&chain->running, out);
	chain->shared->jobs[++chain->submitted % CHAIN_JOBS] =
		(struct chain_job){ .slots = { in->index, out->index },
				    .bytes = { bytes, out->facts.bytes },
				    .sequence = in->facts.sequence };
}

static bool chain_feed(struct chain *chain, struct slot_list *arrived)
{
	struct pool *outputs = chain->pools[CHAIN_OUT];
	uint64_t before = chain->submitted;
	struct slot *in;

	while (chain->submitted - chain->collected < CHAIN_JOBS && (in = STAILQ_FIRST(arrived))) {
		struct slot *out = outputs == in->pool ? in : slot_pop(&outputs->idle);

		if (!out)
			break;
		slot_pop(arrived);
		chain_write_job(chain, in, out);
	}
	if (chain->submitted == before)
		return false;
	atomic_store(&chain->shared->submitted, chain->submitted);
	shared_queue_wake(chain_queue(chain));
	return true;
}

static void chain_watch_time(struct chain *chain)
{
	if (!chain->timeout_ns || !chain_is_running(chain))
		return;
	if (!chain->due_ns) {
		chain->due_ns = deadline_after(chain->timeout_ns);
	} else if (!deadline_left(chain->due_ns)) {
		chain_set_deadline(chain, chain->due_ns);
		chain->due_ns = SAFEDMA_FOREVER;
	}
}

static bool chain_has_ended(const struct chain *chain)
{
	return !chain_has_worker(chain) || chain->supervisor_spoke ||
	       atomic_load(&chain->device->tether.shared->lost) ||
	       atomic_load(&chain->shared->state) == CHAIN_ENDED;
}

int chain_move(struct chain *chain, struct slot_list *arrived, struct slot_list *finished)
{
	bool ended, moved;
	int ret;

	if (chain->has_failed)
		return 0;
	/* In this order, so that no slot that was finished before the end is missed. */
	ended = chain_has_ended(chain);
	moved = chain_collect(chain, finished);
	if (!ended) {
		moved |= chain_feed(chain, arrived);
		chain_watch_time(chain);
		return moved;
	}
	ret = chain_await_failure(chain);
	if (!chain_is_running(chain))
		return ret;
	return error_context("slot %" PRIu64, STAILQ_FIRST(&chain->running)->facts.sequence);
}

uint32_t chain_drop(struct chain *chain, struct slot_list *arrived)
{
	uint32_t count = 0;

	STAILQ_CONCAT(&chain->running, arrived);
	while (slot_pop(&chain->running))
		count++;
	chain->collected = chain->submitted;
	return count;
}

void chain_pause(const struct chain *chain, uint64_t seen)
{
	for (int i = 0; i < SPIN_PAUSES && chain_progress(chain) <= seen; i++)
		cpu_relax();
}

bool chain_before_sleep(struct chain *chain, struct pollfd watches[CHAIN_WATCHES],
			uint64_t *deadline)
{
	const struct safedma_device *device = chain->device;

	watches[0] = watches[1] = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (chain->has_failed)
		return true;
	watches[0].fd = device->wake_fd;
	watches[1].fd = device->tether.supervisor;
	if (chain->due_ns)
		*deadline = MIN(*deadline, chain->due_ns);
	atomic_store(&chain->shared->wake_at, chain->collected + 1);
	return chain_progress(chain) <= chain->collected && !chain_has_ended(chain);
}

void chain_after_sleep(struct chain *chain, const struct pollfd watches[CHAIN_WATCHES])
{
	eventfd_t count;

	if (watches[0].revents)
		eventfd_read(watches[0].fd, &count);
	chain->supervisor_spoke |= watches[1].revents;
}

void chain_forward_output(const struct chain *chain)
{
	if (chain_has_worker(chain))
		output_forward(chain->device);
}

void chain_describe(const struct chain *chain, struct safedma_stream_info *info)
{
	TEXT_COPY(info->device, chain->device->info.name);
	if (chain_has_worker(chain))
		info->neighbours = atomic_load(&chain->device->tether.shared->neighbours);
	if (chain->is_reserved)
		info->flags |= SAFEDMA_STREAM_IS_RESERVED;
	if (chain->is_in_place)
		info->flags |= SAFEDMA_STREAM_IS_IN_PLACE;
	if (chain->shared && atomic_load(&chain->shared->uses_graphs))
		info->flags |= SAFEDMA_STREAM_IS_GRAPH;
	if (chain->pools[CHAIN_IN]->buffer && pool_is_unregistered(chain->pools[CHAIN_IN]))
		info->flags |= SAFEDMA_STREAM_IS_UNREGISTERED;
}
