// SPDX-License-Identifier: GPL-2.0-or-later
/* The design's own registers: scratch, the knobs, and a JTAG bridge whose TDO echoes its TDI. */
#include "card.h"

#define JTAG_BRIDGE 0x40000

enum {
	JTAG_BITS,
	JTAG_TMS,
	JTAG_TDI,
	JTAG_TDO,
	JTAG_SHIFT
};

static struct engine *find_engine(struct card *card, hwaddr address)
{
	hwaddr index = (address - XDMA_ENGINE_KNOBS(0, 0)) >> 8;

	return index < MAX_ENGINES ? &card->engines[index] : NULL;
}

/* NULL where there is no 32-bit register. */
static uint32_t *find_register(struct card *card, hwaddr address)
{
	struct engine *engine = find_engine(card, address);
	unsigned int index = extract32(address, 2, 6);

	if (engine && index < XDMA_ENGINE_KNOB_COUNT)
		return &engine->knobs[index];
	if (address - XDMA_CARD_KNOBS < sizeof(card->knobs))
		return &card->knobs[index];
	if (address - JTAG_BRIDGE < sizeof(card->state.jtag))
		return &card->state.jtag[index];
	return NULL;
}

static uint64_t user_bar_read(void *opaque, hwaddr address, unsigned int size)
{
	struct card *card = opaque;
	uint32_t *word = find_register(card, address);

	if (address < XDMA_SCRATCH_BYTES)
		return ldn_le_p(card->state.scratch + address, size);
	return word && size == 4 ? *word : 0;
}

static void send_packets(struct engine *engine, uint32_t packets, bool ends)
{
	if (!packets)
		stream_clear(&engine->stream);
	else if (engine->c2h && engine->card->design.stream)
		stream_generate(&engine->stream, engine->knobs[XDMA_PACKET_BYTES], packets, ends);
}

static void shift_jtag(uint32_t *jtag)
{
	jtag[JTAG_TDO] = jtag[JTAG_TDI];
	jtag[JTAG_SHIFT] = 0;
}

static void write_register(struct card *card, hwaddr address, uint32_t value)
{
	struct engine *engine = find_engine(card, address);
	uint32_t *word = find_register(card, address);

	if (!word)
		return;
	*word = word == &card->knobs[XDMA_USER_PULSES] ? *word | value : value;
	if (engine && word == &engine->knobs[XDMA_SEND_PACKETS])
		send_packets(engine, value, true);
	else if (engine && word == &engine->knobs[XDMA_SEND_UNENDED])
		send_packets(engine, value, false);
	else if (word == &card->knobs[XDMA_LOAD_DESIGN])
		qemu_bh_schedule(card->load_design);
	else if (word == &card->state.jtag[JTAG_SHIFT])
		shift_jtag(card->state.jtag);
	card_wake_engines(card);
	interrupts_update(card);
}

static void user_bar_write(void *opaque, hwaddr address, uint64_t value, unsigned int size)
{
	struct card *card = opaque;

	if (address < XDMA_SCRATCH_BYTES)
		stn_le_p(card->state.scratch + address, size, value);
	else if (size == 4)
		write_register(card, address, value);
}

const MemoryRegionOps user_bar_ops = {
	.read = user_bar_read,
	.write = user_bar_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 1, .max_access_size = 8 },
	.impl = { .min_access_size = 1, .max_access_size = 4 },
};
