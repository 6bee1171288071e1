// SPDX-License-Identifier: GPL-2.0-only
/* A DMA engine: a queue of commands, which a work item carries out in order. */
#include <linux/device.h>
#include <linux/highmem.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "sim.h"

#define IDLE		(-1)
#define HOLD_POLL_NS	(10 * NSEC_PER_MSEC)
/* A lie about stopping shows only if there is time to ask for the stop. */
#define LIAR_PIECE_MS	20

static unsigned int piece_ms;
module_param(piece_ms, uint, 0644);
MODULE_PARM_DESC(piece_ms, "How long each piece waits before its data moves");

static void sim_engine_retire(struct sim_engine *engine, struct sim_command *command)
{
	list_del(&command->link);
	kvfree(command);
	engine->nr_commands--;
	engine->started = ktime_get();
}

static void sim_engine_drop_all(struct sim_engine *engine)
{
	struct sim_command *command, *next;

	list_for_each_entry_safe(command, next, &engine->commands, link)
		sim_engine_retire(engine, command);
	engine->clock = (struct sim_clock) {};
}

static long sim_engine_move(struct sim_engine *engine, const struct safedma_piece *piece)
{
	if (engine->channel == SIM_CHANNEL_SOURCE)
		return sim_frames_send(engine, piece);
	if (engine->channel == SIM_CHANNEL_SINK)
		return sim_frames_receive(engine, piece);
	return sim_memory_move(engine->sim, piece);
}

/* The faults that spoil host memory stay within the piece's last page, which is still pinned. */
static void sim_engine_spoil(struct sim *sim, const struct safedma_piece *piece, u32 moved)
{
	struct sim_span tail;
	unsigned int end;
	u8 *host;

	if (!sim_bus_find_tail(sim, piece, moved, &tail))
		return;
	end = tail.offset + tail.length;
	host = kmap_local_page(tail.page);
	if (sim_fault_is_set(SIM_CORRUPTS_DATA))
		host[end - 1] ^= 1;
	if (sim_fault_is_set(SIM_WRITES_PAST_END) && end < PAGE_SIZE)
		host[end] ^= U8_MAX;
	kunmap_local(host);
	if (sim_fault_is_set(SIM_WRITES_AFTER_COMPLETION))
		sim_ghosts_add_writer(sim, piece, moved);
}

static void sim_engine_report(struct sim *sim, const struct safedma_piece *piece, long moved)
{
	int error = sim_fault_is_set(SIM_COMPLETES_WITH_ERROR) ? -EREMOTEIO : min(moved, 0L);
	size_t bytes = error ? 0 : moved;

	if (sim_fault_is_set(SIM_COMPLETES_SHORT))
		bytes /= 2;
	if (sim_fault_is_set(SIM_TOO_MANY_BYTES))
		bytes = piece->length + PAGE_SIZE;
	sim_bus_interrupt(sim, piece->ticket, error, bytes);
	if (sim_fault_is_set(SIM_COMPLETES_TWICE))
		sim_bus_interrupt(sim, piece->ticket, error, bytes);
}

static void sim_engine_execute(struct sim_engine *engine, struct sim_command *command)
{
	const struct safedma_piece *piece = &command->piece;
	long moved = sim_engine_move(engine, piece);

	if (moved > 0)
		sim_engine_spoil(engine->sim, piece, moved);
	if (piece->ticket)
		sim_engine_report(engine->sim, piece, moved);
	sim_engine_retire(engine, command);
}

static s64 sim_engine_delay(const struct sim_engine *engine, const struct safedma_piece *piece)
{
	unsigned int ms = READ_ONCE(piece_ms);

	if (sim_fault_is_set(SIM_NEVER_COMPLETES) || sim_fault_is_set(SIM_COMPLETES_LATE))
		return HOLD_POLL_NS;
	if (sim_fault_is_set(SIM_STOP_LIES) && piece->direction == SAFEDMA_FROM_CARD)
		ms = max_t(unsigned int, ms, LIAR_PIECE_MS);
	return max_t(s64, ktime_add_ms(engine->started, ms) - ktime_get(), 0);
}

/* Does what is due. Returns the nanoseconds until there may be more, or IDLE. */
static s64 sim_engine_step(struct sim_engine *engine)
{
	bool stream = sim_channels[engine->channel].kind == SAFEDMA_CHANNEL_STREAM;
	struct sim_command *command;
	s64 delay = 0;

	if (sim_fault_is_set(SIM_VANISHES))
		sim_engine_drop_all(engine);
	if (stream ? sim_frames_ended(engine) : !engine->nr_commands)
		return IDLE;

	command = list_first_entry_or_null(&engine->commands, struct sim_command, link);
	if (command)
		delay = sim_engine_delay(engine, &command->piece);
	if (!delay && stream)
		delay = sim_frames_tick(engine, command);
	if (!delay && command)
		sim_engine_execute(engine, command);
	return delay;
}

static void sim_engine_work(struct work_struct *work)
{
	struct sim_engine *engine = container_of(work, struct sim_engine, work.work);
	s64 delay;

	mutex_lock(&engine->lock);
	delay = sim_engine_step(engine);
	if (delay != IDLE)
		queue_delayed_work(engine->sim->workqueue, &engine->work,
				   DIV_ROUND_UP_ULL(delay, TICK_NSEC));
	mutex_unlock(&engine->lock);
}

static int sim_engine_accept(struct sim_engine *engine, const struct safedma_piece *piece)
{
	const char *violation = sim_layout_find_violation(engine->sim, piece);
	struct sim_command *command;

	if (violation) {
		atomic64_inc(&engine->sim->counters[SIM_VIOLATIONS]);
		dev_err_ratelimited(engine->sim->dev, "a piece on channel %u ignores %s\n",
				    engine->channel, violation);
		return -EINVAL;
	}
	command = kvmalloc(struct_size(command, segments, piece->nr_segments), GFP_KERNEL);
	if (!command)
		return -ENOMEM;
	memcpy(command->segments, piece->segments,
	       flex_array_size(command, segments, piece->nr_segments));
	command->piece = *piece;
	command->piece.segments = command->segments;

	list_add_tail(&command->link, &engine->commands);
	if (!engine->nr_commands++) {
		engine->started = ktime_get();
		mod_delayed_work(engine->sim->workqueue, &engine->work, 0);
	}
	return 0;
}

int sim_engine_submit(void *data, const struct safedma_piece *piece)
{
	struct sim *sim = data;
	struct sim_engine *engine = &sim->engines[piece->channel];
	int error;

	if (sim_fault_is_set(SIM_SUBMIT_FAILS))
		return -EREMOTEIO;
	mutex_lock(&engine->lock);
	error = sim_engine_accept(engine, piece);
	mutex_unlock(&engine->lock);
	return error;
}

/* The driver lets go of its pieces. The card does not: until it is halted, it carries them out. */
void sim_engine_forget(struct sim_engine *engine)
{
	struct sim *sim = engine->sim;
	struct sim_command *command;

	mutex_lock(&engine->lock);
	list_for_each_entry(command, &engine->commands, link) {
		if (command->piece.ticket && sim_fault_is_set(SIM_COMPLETES_LATE))
			sim_ghosts_add_completion(sim, &command->piece);
		command->piece.ticket = 0;
	}
	mutex_unlock(&engine->lock);
	if (engine->channel == SIM_CHANNEL_LIBRARY)
		sim_node_wake_all(sim);
}

void sim_engine_halt(struct sim_engine *engine, bool lie)
{
	struct sim_command *command;

	mutex_lock(&engine->lock);
	if (lie)
		list_for_each_entry(command, &engine->commands, link)
			sim_ghosts_add_writer(engine->sim, &command->piece, command->piece.length);
	sim_engine_drop_all(engine);
	mutex_unlock(&engine->lock);
}

void sim_engine_init(struct sim *sim, unsigned int channel)
{
	struct sim_engine *engine = &sim->engines[channel];

	engine->sim = sim;
	engine->channel = channel;
	INIT_DELAYED_WORK(&engine->work, sim_engine_work);
	mutex_init(&engine->lock);
	INIT_LIST_HEAD(&engine->commands);
}

void sim_engine_uninit(struct sim_engine *engine)
{
	sim_engine_halt(engine, false);
	cancel_delayed_work_sync(&engine->work);
}
