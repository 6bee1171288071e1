// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One channel's engine. It works from a timer, never inside a register access, and sleeps while it
 * has nothing to do. It cannot abort: with Run cleared, and even with Run set anew, it first
 * finishes the descriptor in hand, which on an idle stream is never.
 */
#include "card.h"

#include "qemu/units.h"

#define LENGTH_BITS 28
#define STREAM_WRITE_BACK_MAGIC 0x52b40000
#define POLL_WRITE_BACK_ERROR BIT(31)

/* These keep a list without an end from taking a whole core of the host. */
#define TICK_BYTES (128 * KiB)
#define MIN_TICK_NS (250 * SCALE_US)
#define MAX_TICK_NS (2 * SCALE_MS)
#define MAX_PACED_BYTES (4 * MiB)
#define MAX_PACED_DESCRIPTORS 128
#define MAX_UNPACED_BYTES (64 * MiB)
#define MAX_UNPACED_DESCRIPTORS 16384

bool engine_is_busy(const struct engine *engine)
{
	const struct engine_state *state = &engine->state;

	return state->holding || state->fetcher.active || state->fetcher.count;
}

static bool is_c2h_stream(const struct engine *engine)
{
	return engine->c2h && engine->card->design.stream;
}

static void log_status(struct engine *engine, uint32_t events)
{
	engine->state.status |= events & engine->state.control;
}

static void write_back_count(struct engine *engine)
{
	struct engine_state *state = &engine->state;
	uint32_t word = cpu_to_le32(extract32(state->completed, 0, 24) |
				    (state->status & STATUS_ERRORS ? POLL_WRITE_BACK_ERROR : 0));

	if (state->control & CONTROL_POLL_WRITE_BACK)
		card_write_host(engine->card, state->write_back, &word, sizeof(word));
}

static void note_if_stopped(struct engine *engine)
{
	if (engine_is_busy(engine))
		return;
	engine->knobs[XDMA_STOPS]++;
	if (!(engine->state.control & CONTROL_RUN))
		log_status(engine, STATUS_IDLE);
}

/* A data error that is not enabled stops nothing: the bytes are lost, and count as moved. */
static void suffer(struct engine *engine, uint32_t error)
{
	if (!(error & (engine->state.control | ~STATUS_DATA_ERRORS)))
		return;
	log_status(engine, error);
	fetcher_stop(&engine->state.fetcher);
	engine->state.holding = false;
	write_back_count(engine);
	note_if_stopped(engine);
}

static void check_length(struct engine *engine)
{
	struct descriptor *current = &engine->state.current;
	bool ragged = engine->card->design.stream && current->bytes % BEAT_BYTES;

	if (!current->bytes || current->bytes >> LENGTH_BITS || (ragged && engine->c2h))
		card_note_misuse(engine->card, XDMA_MISUSE_LENGTH);
	current->bytes = extract32(current->bytes, 0, LENGTH_BITS);
	if (ragged && (engine->c2h || !(current->flags & DESCRIPTOR_END_OF_PACKET))) {
		engine->knobs[XDMA_SHORT_BEATS] += !engine->c2h;
		log_status(engine, STATUS_BAD_LENGTH);
	}
}

static bool is_aligned(const struct engine *engine)
{
	const struct descriptor *current = &engine->state.current;
	uint64_t bits = current->source ^ current->destination;

	if (engine->card->design.stream)
		bits = engine->c2h ? current->destination : current->source;
	else if (engine->state.control & CONTROL_FIXED_ADDRESS)
		bits = current->source | current->destination | current->bytes;
	return !(bits % engine->card->design.alignment);
}

static uint32_t take_planted_fault(struct engine *engine)
{
	uint32_t fault = engine->knobs[XDMA_FAULT] & STATUS_ERRORS;

	if (!fault)
		return 0;
	if (engine->knobs[XDMA_FAULT_AFTER]) {
		engine->knobs[XDMA_FAULT_AFTER]--;
		return 0;
	}
	engine->knobs[XDMA_FAULT] = 0;
	return fault;
}

static void take_descriptor(struct engine *engine)
{
	struct engine_state *state = &engine->state;
	uint32_t error;

	if (!fetcher_take(&state->fetcher, &state->current))
		return;
	state->holding = true;
	state->moved = 0;
	state->packet_ended = state->from_earlier_run = state->starved = false;

	error = state->current.error ?: take_planted_fault(engine);
	if (!error && !is_aligned(engine)) {
		card_note_misuse(engine->card, XDMA_MISUSE_ALIGNMENT);
		error = STATUS_MISALIGNED;
	}
	if (!state->current.error)
		check_length(engine);
	if (error) {
		state->moved = state->current.bytes;
		suffer(engine, error);
	}
}

static void write_back_length(struct engine *engine)
{
	struct engine_state *state = &engine->state;
	uint32_t words[] = { cpu_to_le32(STREAM_WRITE_BACK_MAGIC | state->packet_ended),
			     cpu_to_le32(state->moved) };

	if (!(state->control & CONTROL_NO_STREAM_WRITE_BACK))
		card_write_host(engine->card, state->current.source, words, sizeof(words));
}

static void complete_descriptor(struct engine *engine)
{
	struct engine_state *state = &engine->state;

	state->holding = false;
	engine->knobs[XDMA_COMPLETED_DESCRIPTORS]++;
	engine->knobs[XDMA_ENDED_PACKETS] += state->packet_ended;
	if (is_c2h_stream(engine))
		write_back_length(engine);
	if (!state->from_earlier_run) {
		state->completed++;
		if (state->current.flags & DESCRIPTOR_STOP) {
			log_status(engine, STATUS_STOPPED);
			monitor_list_ended(&state->monitor);
		}
		if (state->current.flags & DESCRIPTOR_COMPLETED) {
			log_status(engine, STATUS_COMPLETED);
			write_back_count(engine);
		}
	}
	note_if_stopped(engine);
}

static bool descriptor_is_done(const struct engine_state *state)
{
	return state->moved == state->current.bytes || state->packet_ended;
}

/* Returns false if the engine must wait for something other than time. */
static bool advance(struct engine *engine, uint32_t *budget)
{
	struct engine_state *state = &engine->state;
	uint32_t *allowance = &engine->knobs[XDMA_STALL_AFTER];

	while (state->holding && !descriptor_is_done(state)) {
		uint32_t limit = MIN(state->current.bytes - state->moved, *allowance);
		uint32_t moved, error;

		if (!limit || !*budget)
			return limit;
		error = mover_move(engine, MIN(limit, *budget), &moved);
		if (!moved)
			return false;
		state->moved += moved;
		state->monitor.bytes += state->monitor.counting ? moved : 0;
		engine->knobs[XDMA_MOVED_BYTES] += moved;
		*budget -= moved;
		if (*allowance != XDMA_UNLIMITED)
			*allowance -= moved;
		suffer(engine, error);
	}
	if (state->holding)
		complete_descriptor(engine);
	return true;
}

static bool hold_descriptor(struct engine *engine)
{
	struct engine_state *state = &engine->state;

	fetcher_fill(engine);
	if (!state->holding)
		take_descriptor(engine);
	if (!state->holding && !state->starved && engine->stream.segments.length) {
		state->starved = true;
		engine->knobs[XDMA_STARVATIONS]++;
	}
	return state->holding;
}

static uint32_t earn_budget(struct engine *engine, int64_t now)
{
	uint32_t rate = engine->knobs[XDMA_BYTES_PER_SECOND];
	int64_t *paid_until = &engine->state.paid_until_ns;
	uint64_t bytes;

	if (!rate) {
		*paid_until = now;
		return MAX_UNPACED_BYTES;
	}
	bytes = muldiv64(now - *paid_until, rate, NANOSECONDS_PER_SECOND);
	*paid_until += muldiv64(bytes, NANOSECONDS_PER_SECOND, rate);
	return MIN(bytes, MAX_PACED_BYTES);
}

static int64_t latency_ns(const struct engine *engine)
{
	return MAX(engine->card->knobs[XDMA_LATENCY_NS], 1);
}

static int64_t tick_ns(const struct engine *engine)
{
	uint32_t rate = engine->knobs[XDMA_BYTES_PER_SECOND];

	if (!rate)
		return latency_ns(engine);
	return CLAMP(muldiv64(TICK_BYTES, NANOSECONDS_PER_SECOND, rate), MIN_TICK_NS, MAX_TICK_NS);
}

void engine_tick(void *opaque)
{
	struct engine *engine = opaque;
	uint32_t budget = earn_budget(engine, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL));
	int turns = engine->knobs[XDMA_BYTES_PER_SECOND] ? MAX_PACED_DESCRIPTORS :
							   MAX_UNPACED_DESCRIPTORS;

	/* Without bus mastering the engine only waits, and goes on when that comes back. */
	if (!(pci_get_word(engine->card->pci.config + PCI_COMMAND) & PCI_COMMAND_MASTER))
		return;
	while (hold_descriptor(engine)) {
		if (!budget || !turns--) {
			timer_mod(engine->timer,
				  qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + tick_ns(engine));
			break;
		}
		if (!advance(engine, &budget))
			break;
	}
	interrupts_update(engine->card);
}

void engine_wake(struct engine *engine)
{
	if (timer_pending(engine->timer) ||
	    !(engine_is_busy(engine) || engine->stream.segments.length))
		return;
	engine->state.paid_until_ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
	timer_mod(engine->timer, engine->state.paid_until_ns + latency_ns(engine));
}

static void start(struct engine *engine)
{
	struct engine_state *state = &engine->state;

	if (state->holding)
		card_note_misuse(engine->card, XDMA_MISUSE_RUN_WHILE_BUSY);
	state->from_earlier_run = state->holding;
	state->status = state->completed = 0;
	engine->knobs[XDMA_STARTS]++;
	fetcher_start(&state->fetcher);
	monitor_engine_started(&state->monitor);
	engine_wake(engine);
}

static void stop(struct engine *engine)
{
	bool was_busy = engine_is_busy(engine);

	fetcher_stop(&engine->state.fetcher);
	engine->state.fetcher.credits = 0;
	if (was_busy)
		note_if_stopped(engine);
	else
		log_status(engine, STATUS_IDLE);
}

void engine_set_control(struct engine *engine, uint32_t control)
{
	bool run_changed = (engine->state.control ^ control) & CONTROL_RUN;

	engine->state.control = control;
	if (run_changed && control & CONTROL_RUN)
		start(engine);
	else if (run_changed)
		stop(engine);
}

void engine_reset(struct engine *engine)
{
	timer_del(engine->timer);
	stream_clear(&engine->stream);
	memset(&engine->state, 0, sizeof(engine->state));
	memset(engine->knobs, 0, XDMA_BYTES_PER_SECOND * sizeof(*engine->knobs));
	engine->knobs[XDMA_STALL_AFTER] = XDMA_UNLIMITED;
}
