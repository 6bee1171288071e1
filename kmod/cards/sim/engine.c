// SPDX-License-Identifier: GPL-2.0-only
/* A DMA engine: a queue of commands, which a work item carries out in order. */
#include <linux/device.h>
#include <linux/highmem.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "sim.h"

#define IDLE		(-1)
#define BURST_STEPS	16
#define HOLD_POLL_NS	(10 * NSEC_PER_MSEC)
/* A lie about stopping shows only if there is time to ask for the stop. */
#define LIAR_PIECE_MS	20

static unsigned int piece_ms;
module_param(piece_ms, uint, 0644);
MODULE_PARM_DESC(piece_ms, "How long each piece waits before its data moves");

static unsigned long sim_command_faults(const struct sim_command *command)
{
	return sim_faults_of(command->serial, command->piece.length);
}

static void sim_engine_retire(struct sim_engine *engine, struct sim_command *command)
{
	list_del(&command->link);
	engine->nr_commands--;
	engine->nr_queued -= command->queued;
	engine->started = ktime_get();
	kvfree(command);
}

static void sim_engine_drop_all(struct sim_engine *engine)
{
	struct sim_command *command, *next;

	list_for_each_entry_safe(command, next, &engine->commands, link)
		sim_engine_retire(engine, command);
	engine->clock = (struct sim_clock) {};
	engine->packet = (struct sim_packet) {};
}

static bool sim_engine_is_stream(const struct sim_engine *engine)
{
	return engine->channel == SIM_CHANNEL_SOURCE || engine->channel == SIM_CHANNEL_SINK;
}

/* Gives -EINPROGRESS if the piece has room for the next frame too. */
static int sim_engine_move(struct sim_engine *engine, struct sim_command *command,
			   unsigned long faults)
{
	if (engine->channel == SIM_CHANNEL_SOURCE)
		return sim_frames_send(engine, command, faults);
	if (engine->channel == SIM_CHANNEL_SINK)
		return sim_frames_receive(engine, command, faults);
	return sim_memory_move(engine->sim, command);
}

/* The faults that spoil host memory stay within the piece's last page, which is still pinned. */
static void sim_engine_spoil(struct sim *sim, const struct safedma_piece *piece, u32 moved,
			     unsigned long faults)
{
	struct sim_span tail;
	unsigned int end;
	u8 *host;

	if (!sim_bus_find_tail(sim, piece, moved, &tail))
		return;
	end = tail.offset + tail.length;
	host = kmap_local_page(tail.page);
	if (faults & BIT(SIM_CORRUPTS_DATA))
		host[end - 1] ^= 1;
	if (faults & BIT(SIM_WRITES_PAST_END) && end < PAGE_SIZE)
		host[end] ^= U8_MAX;
	kunmap_local(host);
	if (faults & BIT(SIM_WRITES_AFTER_COMPLETION))
		sim_ghosts_add_writer(sim, piece, moved);
}

static void sim_engine_record(struct sim_engine *engine, struct sim_command *command)
{
	struct sim_entry *done = &command->done;

	done->checksum = sim_record_checksum(engine->sim, &command->piece, done->length, 0);
	sim_record_add(engine->sim, done);
	if (sim_engine_is_stream(engine))
		sim_frames_record(engine, command);
}

static void sim_engine_report(struct sim_engine *engine, const struct sim_command *command,
			      int error, unsigned long faults)
{
	const struct safedma_piece *piece = &command->piece;
	unsigned int packet = engine->channel == SIM_CHANNEL_SOURCE ? command->done.packet : 0;
	size_t bytes = error ? 0 : command->done.length;

	/* Only then does a packet go on across a stop. */
	if (packet && command->done.offset && sim_fault_is_set(SIM_CANNOT_ABORT))
		packet |= SAFEDMA_PACKET_RESUMED;
	/* A stream that completes short has really moved less. */
	if (faults & BIT(SIM_COMPLETES_SHORT) && !sim_engine_is_stream(engine))
		bytes /= 2;
	if (faults & BIT(SIM_TOO_MANY_BYTES))
		bytes = piece->length + PAGE_SIZE;
	sim_bus_interrupt(engine->sim, piece->ticket, error, bytes, packet);
	if (faults & BIT(SIM_COMPLETES_TWICE))
		sim_bus_interrupt(engine->sim, piece->ticket, error, bytes, packet);
}

static void sim_engine_execute(struct sim_engine *engine, struct sim_command *command)
{
	const unsigned long faults = sim_command_faults(command);
	int error = sim_engine_move(engine, command, faults);

	if (error == -EINPROGRESS)
		return;
	if (faults && !error && command->done.length)
		sim_engine_spoil(engine->sim, &command->piece, command->done.length, faults);
	if (faults & BIT(SIM_COMPLETES_WITH_ERROR))
		error = -EREMOTEIO;
	command->done.failed = error || faults & BIT(SIM_TOO_MANY_BYTES);
	command->done.halved = !!(faults & BIT(SIM_COMPLETES_SHORT));
	if (sim_record_is_open(engine->sim))
		sim_engine_record(engine, command);
	if (command->piece.ticket)
		sim_engine_report(engine, command, error, faults);
	sim_engine_retire(engine, command);
}

static s64 sim_engine_delay(const struct sim_engine *engine, const struct sim_command *command)
{
	const unsigned long faults = sim_command_faults(command);
	unsigned int ms = READ_ONCE(piece_ms);

	if (faults & (BIT(SIM_NEVER_COMPLETES) | BIT(SIM_COMPLETES_LATE)))
		return HOLD_POLL_NS;
	if (faults & BIT(SIM_STOP_LIES) && command->piece.direction == SAFEDMA_FROM_CARD)
		ms = max_t(unsigned int, ms, LIAR_PIECE_MS);
	return ms ? max_t(s64, ktime_add_ms(engine->started, ms) - ktime_get(), 0) : 0;
}

/* Does what is due. Returns the nanoseconds until there may be more, or IDLE. */
static s64 sim_engine_step(struct sim_engine *engine)
{
	bool stream = sim_engine_is_stream(engine);
	struct sim_command *command;
	s64 delay = 0;

	if (sim_fault_is_set(SIM_VANISHES))
		sim_engine_drop_all(engine);
	if (stream ? sim_frames_ended(engine) : !engine->nr_commands)
		return IDLE;

	command = list_first_entry_or_null(&engine->commands, struct sim_command, link);
	if (command)
		delay = sim_engine_delay(engine, command);
	/* The rest of a packet waits for no tick. */
	if (!delay && stream && !(command && engine->packet.position))
		delay = sim_frames_tick(engine, command);
	if (!delay && command)
		sim_engine_execute(engine, command);
	return delay;
}

static void sim_engine_work(struct work_struct *work)
{
	struct sim_engine *engine = container_of(work, struct sim_engine, work.work);
	s64 delay = 0;

	mutex_lock(&engine->lock);
	for (unsigned int i = 0; i < BURST_STEPS && !delay; i++)
		delay = sim_engine_step(engine);
	if (delay != IDLE)
		queue_delayed_work(engine->sim->workqueue, &engine->work,
				   DIV_ROUND_UP_ULL(delay, TICK_NSEC));
	mutex_unlock(&engine->lock);
}

static int sim_engine_accept(struct sim_engine *engine, const struct safedma_piece *piece,
			     u64 serial, bool queued)
{
	const u32 depth = engine->sim->channels[engine->channel].limits.queue_depth;
	const char *violation = sim_layout_find_violation(engine->sim, piece);
	struct sim_command *command;

	if (queued && engine->nr_queued >= depth)
		violation = "the queue's depth";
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
	command->serial = serial;
	command->queued = queued;
	command->done = (struct sim_entry) { .type = SIM_ENTRY_PIECE, .channel = engine->channel };

	engine->nr_queued += queued;
	list_add_tail(&command->link, &engine->commands);
	if (!engine->nr_commands++) {
		engine->started = ktime_get();
		WRITE_ONCE(engine->unrung, true);
	}
	return 0;
}

void sim_engine_doorbell(void *data, unsigned int channel)
{
	struct sim *sim = data;
	struct sim_engine *engine = &sim->engines[channel];

	if (xchg(&engine->unrung, false))
		mod_delayed_work(sim->workqueue, &engine->work, 0);
}

int sim_engine_start(struct sim *sim, const struct safedma_piece *piece, bool queued)
{
	struct sim_engine *engine = &sim->engines[piece->channel];
	const u64 serial = sim_fault_count_piece();
	int error;

	if (sim_faults_of(serial, piece->length) & BIT(SIM_SUBMIT_FAILS))
		return -EREMOTEIO;
	mutex_lock(&engine->lock);
	error = sim_engine_accept(engine, piece, serial, queued);
	mutex_unlock(&engine->lock);
	if (!SIM_HAS_DOORBELL || piece->channel == SIM_CHANNEL_LIBRARY)
		sim_engine_doorbell(sim, piece->channel);
	return error;
}

int sim_engine_submit(void *sim, const struct safedma_piece *piece)
{
	return sim_engine_start(sim, piece, true);
}

/* The driver lets go of its pieces. The card does not: until it is halted, it carries them out. */
void sim_engine_forget(struct sim_engine *engine)
{
	struct sim *sim = engine->sim;
	struct sim_command *command;

	mutex_lock(&engine->lock);
	list_for_each_entry(command, &engine->commands, link) {
		if (command->piece.ticket && sim_command_faults(command) & BIT(SIM_COMPLETES_LATE))
			sim_ghosts_add_completion(sim, &command->piece);
		command->piece.ticket = 0;
	}
	mutex_unlock(&engine->lock);
	if (engine->channel == SIM_CHANNEL_LIBRARY)
		sim_node_wake_all(sim);
}

void sim_engine_halt(struct sim_engine *engine)
{
	mutex_lock(&engine->lock);
	sim_engine_drop_all(engine);
	mutex_unlock(&engine->lock);
}

static void sim_engine_stop_locked(struct sim_engine *engine)
{
	struct sim_command *command;

	list_for_each_entry(command, &engine->commands, link) {
		if (sim_command_faults(command) & BIT(SIM_STOP_LIES))
			sim_ghosts_add_writer(engine->sim, &command->piece, command->piece.length);
	}
	sim_record_add(engine->sim, &(struct sim_entry) {
		.type = SIM_ENTRY_STOP,
		.channel = engine->channel,
		.length = engine->packet.position,
	});
	sim_engine_drop_all(engine);
}

void sim_engine_stop(struct sim_engine *engine)
{
	mutex_lock(&engine->lock);
	sim_engine_stop_locked(engine);
	mutex_unlock(&engine->lock);
}

/* The stop of an engine that cannot abort: it drops all but its first piece, and goes on. */
int sim_engine_park(struct sim_engine *engine)
{
	struct sim_command *first;
	int error = 0;

	mutex_lock(&engine->lock);
	first = list_first_entry_or_null(&engine->commands, struct sim_command, link);
	if (!first) {
		sim_engine_stop_locked(engine);
	} else if (first->piece.ticket && sim_bus_park(engine->sim, first->piece.ticket)) {
		while (engine->nr_commands > 1)
			sim_engine_retire(engine, list_next_entry(first, link));
		sim_engine_doorbell(engine->sim, engine->channel);
	} else {
		error = -EBUSY;
	}
	mutex_unlock(&engine->lock);
	return error;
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
	sim_engine_halt(engine);
	cancel_delayed_work_sync(&engine->work);
}
