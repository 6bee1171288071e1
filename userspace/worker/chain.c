// SPDX-License-Identifier: MIT
/*
 * Serves a stream's chain, on the thread of the queue that its job was sent to.
 *
 * A slot passes through up to three lanes, each with a queue of the back end: upload, steps and
 * download. It enters a lane only once the one before has been seen to succeed, and nothing is
 * queued for a slot that has not come. So no step runs for a slot that failed or is missing.
 */
#include <sys/eventfd.h>

#include "worker/steps.h"

/* Slots that the device may have at once, if they need no stage. */
#define WINDOW 32

struct chain;

struct lane {
	int (*issue)(struct chain *chain, struct lane *lane, uint64_t number);
	struct backend_queue *queue;
	/* Slots that it may have at once. */
	uint32_t depth;
	uint64_t issued;
	uint64_t reached;
	struct backend_marker *markers[WINDOW];
};

struct chain {
	const struct worker *worker;
	struct backend_memory *block;
	struct shared_chain *shared;
	struct chain_plan plan;
	struct shared_queue *queue;
	struct steps *steps;
	struct backend_memory *slots[CHAIN_SIDES];
	struct backend_memory *stages[CHAIN_SIDES];
	/* NULL unless the slots arrive in the device's memory. */
	struct backend_memory *inlet;
	struct lane lanes[3];
	struct lane *last_lane;
	uint32_t window;
	bool can_signal;

	/* The last slot that has been copied to @jobs, and the last that may still be issued. */
	uint64_t fetched;
	uint64_t final;
	struct chain_job jobs[WINDOW];
	/* Why the slot after the final one could not be issued. */
	struct error_record failure;
};

static struct backend_place stage_place(const struct chain *chain, enum chain_side_index side,
					uint64_t number)
{
	return (struct backend_place){ .memory = chain->stages[side],
				       .offset = number % chain->plan.stages *
						 chain->plan.sides[side].stride };
}

static struct backend_place slot_place(const struct chain *chain, enum chain_side_index side,
				       uint64_t number)
{
	return (struct backend_place){ .memory = chain->slots[side],
				       .offset = chain->jobs[number % WINDOW].slots[side] *
						 chain->plan.sides[side].stride };
}

/* The copy from an inlet stays within the device, where it costs next to nothing. */
static struct backend_place arrival_place(const struct chain *chain, uint64_t number)
{
	uint64_t index = chain->jobs[number % WINDOW].slots[CHAIN_IN];

	if (!chain->inlet)
		return slot_place(chain, CHAIN_IN, number);
	return (struct backend_place){ .memory = chain->inlet,
				       .offset = index * chain->plan.inlet_stride };
}

static int upload_issue(struct chain *chain, struct lane *lane, uint64_t number)
{
	const struct backend_copy copy = { .to = stage_place(chain, CHAIN_IN, number),
					   .from = arrival_place(chain, number),
					   .width = chain->jobs[number % WINDOW].bytes[CHAIN_IN],
					   .height = 1 };
	uint64_t rest = chain->plan.sides[CHAIN_IN].slot_bytes - copy.width;

	return backend_queue_copy(lane->queue, &copy) ?:
		       backend_queue_fill(lane->queue, copy.to.memory, copy.to.offset + copy.width,
					  rest, 0);
}

static int kernels_issue(struct chain *chain, __maybe_unused struct lane *lane, uint64_t number)
{
	return steps_issue(chain->steps, &chain->jobs[number % WINDOW], number);
}

static int download_issue(struct chain *chain, struct lane *lane, uint64_t number)
{
	const struct backend_copy copy = { .to = slot_place(chain, CHAIN_OUT, number),
					   .from = stage_place(chain, CHAIN_OUT, number),
					   .width = chain->jobs[number % WINDOW].bytes[CHAIN_OUT],
					   .height = 1 };

	return backend_queue_copy(lane->queue, &copy);
}

static uint64_t chain_completed(const struct chain *chain)
{
	return chain->last_lane->reached;
}

static void chain_fetch(struct chain *chain)
{
	uint64_t last = atomic_load(&chain->shared->submitted);

	if (atomic_load(&chain->shared->closing))
		chain->final = MIN(chain->final, chain->lanes[0].issued);
	last = MIN(MIN(last, chain->final), chain_completed(chain) + chain->window);
	while (chain->fetched < last) {
		chain->fetched++;
		chain->jobs[chain->fetched % WINDOW] =
			chain->shared->jobs[chain->fetched % CHAIN_JOBS];
	}
}

/* The library then hears from the device itself. It costs the device time, so not in a backlog. */
static void chain_signal(struct chain *chain, struct lane *lane, uint64_t number)
{
	if (chain->can_signal && lane == chain->last_lane && number == chain->fetched &&
	    number == lane->reached + 1)
		chain->can_signal = !backend_queue_signal(lane->queue, chain->block,
							  offsetof(struct shared_chain, signalled),
							  (uint32_t)number);
}

static bool lane_issue(struct chain *chain, struct lane *lane)
{
	uint64_t ready = lane == chain->lanes ? chain->fetched : lane[-1].reached;
	uint64_t number = lane->issued + 1;

	if (number > MIN(ready, chain->final) || lane->issued - lane->reached == lane->depth)
		return false;
	if (lane->issue(chain, lane, number)) {
		if (backend_device_lost(chain->worker->device))
			worker_die();
		error_save(&chain->failure);
		chain->final = lane->issued;
		return true;
	}
	chain_signal(chain, lane, number);
	/* With no marker there is no telling when the device has let go of the slot. */
	if (backend_queue_mark(lane->queue, lane->markers[number % WINDOW]))
		worker_die();
	lane->issued = number;
	return true;
}

static void chain_wake_library(const struct chain *chain)
{
	eventfd_write(chain->worker->wake_fd, 1);
}

static bool lane_reap(struct chain *chain, struct lane *lane, bool wait)
{
	struct backend_marker *marker = lane->markers[(lane->reached + 1) % WINDOW];
	uint64_t wake_at;
	int ret;

	if (lane->reached == lane->issued)
		return false;
	ret = wait ? backend_marker_wait(marker) ?: 1 : backend_marker_poll(marker);
	if (ret < 0)
		worker_die();
	if (!ret)
		return false;
	lane->reached++;
	if (lane != chain->last_lane)
		return true;
	atomic_store(&chain->shared->completed, lane->reached);
	wake_at = atomic_load(&chain->shared->wake_at);
	if (wake_at && wake_at <= lane->reached &&
	    atomic_compare_exchange_strong(&chain->shared->wake_at, &wake_at, 0))
		chain_wake_library(chain);
	return true;
}

static void chain_expect_next(struct chain *chain)
{
	struct chain_job next = chain->jobs[chain->fetched % WINDOW];

	if (!chain->fetched)
		return;
	for (size_t side = 0; side < CHAIN_SIDES; side++)
		next.slots[side] = (next.slots[side] + 1) % chain->plan.slots;
	next.sequence++;
	steps_expect(chain->steps, &next, chain->fetched + 1);
}

static bool chain_advance(struct chain *chain)
{
	uint64_t completed = chain_completed(chain);
	bool moved = false;

	chain_fetch(chain);
	for (struct lane *lane = chain->lanes; lane <= chain->last_lane; lane++) {
		moved |= lane_issue(chain, lane);
		moved |= lane_reap(chain, lane, false);
	}
	if (chain_completed(chain) > completed &&
	    chain_completed(chain) == atomic_load(&chain->shared->submitted))
		chain_expect_next(chain);
	return moved;
}

/* Blocks until the oldest slot has come further, or with none until the library has news. */
static void chain_block(struct chain *chain)
{
	for (struct lane *lane = chain->last_lane; lane >= chain->lanes; lane--) {
		if (lane_reap(chain, lane, true))
			return;
	}
	chain_expect_next(chain);
	atomic_store(&chain->queue->asleep, 1);
	if (atomic_load(&chain->shared->submitted) <= chain->fetched &&
	    !atomic_load(&chain->shared->closing))
		shared_queue_sleep(chain->queue);
	atomic_store(&chain->queue->asleep, 0);
}

static __must_check int chain_serve(struct chain *chain)
{
	const struct backend_device_info *device = backend_device_info(chain->worker->device);
	uint64_t spin_ns = spin_budget_ns(device->kind == BACKEND_DEVICE_CPU), idle_since = 0;

	for (;;) {
		bool moved = chain_advance(chain);

		if (chain_completed(chain) >= chain->final)
			return chain->failure.errnum ? error_restore(&chain->failure) : 0;
		if (moved) {
			idle_since = 0;
		} else if (!idle_since && spin_ns) {
			idle_since = monotonic_ns();
		} else if (monotonic_ns() - idle_since < spin_ns) {
			cpu_relax();
		} else {
			chain_block(chain);
			idle_since = 0;
		}
	}
}

static __must_check int chain_import(struct chain *chain)
{
	const struct chain_plan *plan = &chain->plan;
	uint64_t size = 0;
	bool sound;
	int ret = 0;

	chain->shared = backend_memory_host(chain->block, &size);
	if (!chain->shared || size < sizeof(*chain->shared)) {
		chain->shared = NULL;
		return protocol_error("a chain lies in a buffer that cannot hold one");
	}
	chain->plan = chain->shared->plan;
	sound = plan->slots && plan->stages <= CHAIN_STAGES && plan->queue < SAFEDMA_MAX_QUEUES &&
		plan->step_count <= (size - sizeof(*chain->shared)) / sizeof(struct chain_step);
	for (size_t i = 0; sound && !ret && i < CHAIN_SIDES; i++) {
		const struct chain_side *side = &plan->sides[i];

		sound = MAX(side->buffer, side->stage_buffer) < PROTOCOL_MAX_BUFFERS;
		if (sound && plan->stages)
			ret = buffers_look_up(side->buffer, &chain->slots[i]) ?:
				      buffers_look_up(side->stage_buffer, &chain->stages[i]);
	}
	sound &= plan->inlet_buffer < PROTOCOL_MAX_BUFFERS;
	if (sound && !ret && plan->inlet_stride)
		ret = buffers_look_up(plan->inlet_buffer, &chain->inlet);
	return sound ? ret : protocol_error("a chain has a field out of range");
}

static __must_check int lane_add(struct chain *chain, typeof(upload_issue) *issue, uint32_t depth)
{
	struct backend_device *device = chain->worker->device;
	struct lane *lane = chain->last_lane ? chain->last_lane + 1 : chain->lanes;
	int ret = backend_queue_create(device, &lane->queue);

	chain->last_lane = lane;
	lane->issue = issue;
	lane->depth = depth;
	for (size_t i = 0; !ret && i < WINDOW; i++)
		ret = backend_marker_create(device, 0, &lane->markers[i]);
	return ret;
}

static __must_check int chain_init(struct chain *chain)
{
	/* CUDA runs nothing behind a fault. OpenCL may, so there a slot's steps wait for the last. */
	bool stops_at_fault = backend_device_info(chain->worker->device)->type == BACKEND_CUDA;
	int ret = chain_import(chain);

	if (ret)
		return ret;
	chain->queue = &chain->worker->shared->queues[chain->plan.queue];
	chain->window = chain->plan.stages ?: WINDOW;
	if (chain->plan.stages)
		ret = lane_add(chain, upload_issue, WINDOW);
	ret = ret ?: lane_add(chain, kernels_issue, stops_at_fault ? WINDOW : 1);
	ret = ret   ?:
		      steps_new(chain->worker, chain->last_lane->queue, &chain->plan,
				chain->shared->steps, &chain->steps);
	if (!ret && chain->plan.stages)
		ret = lane_add(chain, download_issue, WINDOW);
	return ret;
}

static void chain_uninit(struct chain *chain)
{
	struct error_record error;

	error_save(&error);
	for (size_t i = 0; i < ARRAY_SIZE(chain->lanes); i++) {
		backend_queue_free(chain->lanes[i].queue);
		for (size_t k = 0; k < WINDOW; k++)
			backend_marker_free(chain->lanes[i].markers[k]);
	}
	steps_free(chain->steps);
	error_restore(&error);
}

static void chain_announce(const struct chain *chain, enum chain_state state)
{
	if (chain->shared)
		atomic_store(&chain->shared->state, state);
	chain_wake_library(chain);
}

int chain_run(const struct worker *worker, uint32_t buffer)
{
	struct chain chain = { .worker = worker, .final = UINT64_MAX, .can_signal = true };
	int ret = buffers_look_up(buffer, &chain.block) ?: chain_init(&chain);

	if (!ret) {
		atomic_store(&chain.shared->uses_graphs, steps_use_graphs(chain.steps));
		chain_announce(&chain, CHAIN_RUNNING);
		ret = chain_serve(&chain);
	}
	chain_uninit(&chain);
	chain_announce(&chain, CHAIN_ENDED);
	return ret;
}
