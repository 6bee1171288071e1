// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves a descriptor's bytes between the host and the card's memory or streams. */
#include "card.h"

#include "qemu/units.h"

#define BURST_BYTES (32 * KiB)

static uint8_t burst[BURST_BYTES];

/* NULL if no memory answers there. */
static uint8_t *card_memory(struct card *card, uint64_t address, uint64_t offset, uint32_t bytes)
{
	if (address > XDMA_MEMORY_BYTES || offset + bytes > XDMA_MEMORY_BYTES - address)
		return NULL;
	return (uint8_t *)memory_region_get_ram_ptr(&card->memory) + address + offset;
}

/* At a fixed address, each beat goes to the same 64 bytes. */
static uint32_t card_offset(const struct engine_state *state, uint32_t *bytes)
{
	if (!(state->control & CONTROL_FIXED_ADDRESS))
		return state->moved;
	*bytes = MIN(*bytes, BEAT_BYTES - state->moved % BEAT_BYTES);
	return state->moved % BEAT_BYTES;
}

static uint32_t move_to_memory(struct engine *engine, uint32_t *bytes)
{
	const struct engine_state *state = &engine->state;
	uint32_t offset = card_offset(state, bytes);
	uint8_t *memory = card_memory(engine->card, state->current.destination, offset, *bytes);

	if (!card_read_host(engine->card, state->current.source + state->moved, burst, *bytes))
		return STATUS_READ_ERROR;
	if (!memory)
		return STATUS_WRITE_ERROR;
	memcpy(memory, burst, *bytes);
	return 0;
}

static uint32_t move_from_memory(struct engine *engine, uint32_t *bytes)
{
	const struct engine_state *state = &engine->state;
	uint32_t offset = card_offset(state, bytes);
	uint8_t *memory = card_memory(engine->card, state->current.source, offset, *bytes);

	if (!memory)
		return STATUS_READ_ERROR;
	card_write_host(engine->card, state->current.destination + state->moved, memory, *bytes);
	return 0;
}

static uint32_t move_to_stream(struct engine *engine, uint32_t *bytes)
{
	struct engine_state *state = &engine->state;
	struct engine *reader = card_engine(engine->card, true, engine->channel);
	bool looped = engine_exists(reader) && !engine->knobs[XDMA_DISCARD];

	if (looped)
		*bytes = MIN(*bytes, XDMA_LOOP_BYTES - reader->stream.looped_bytes);
	if (!*bytes)
		return 0;
	if (!card_read_host(engine->card, state->current.source + state->moved, burst, *bytes))
		return STATUS_READ_ERROR;
	state->packet_ended = state->current.flags & DESCRIPTOR_END_OF_PACKET &&
			      state->moved + *bytes == state->current.bytes;
	if (looped) {
		stream_loop_back(&reader->stream, burst, *bytes, state->packet_ended);
		engine_wake(reader);
	}
	return 0;
}

static uint32_t move_from_stream(struct engine *engine, uint32_t *bytes)
{
	struct engine_state *state = &engine->state;

	*bytes = stream_take(engine, burst, *bytes, &state->packet_ended);
	if (!*bytes)
		return 0;
	card_write_host(engine->card, state->current.destination + state->moved, burst, *bytes);
	/* A beat is never split between descriptors, so what does not fit of it is lost. */
	if (state->moved + *bytes == state->current.bytes && !state->packet_ended)
		stream_take(engine, burst, -state->current.bytes % BEAT_BYTES,
			    &state->packet_ended);
	engine_wake(card_engine(engine->card, false, engine->channel));
	return 0;
}

uint32_t mover_move(struct engine *engine, uint32_t limit, uint32_t *moved)
{
	*moved = MIN(limit, BURST_BYTES);
	if (engine->card->design.stream)
		return engine->c2h ? move_from_stream(engine, moved) :
				     move_to_stream(engine, moved);
	return engine->c2h ? move_from_memory(engine, moved) : move_to_memory(engine, moved);
}
