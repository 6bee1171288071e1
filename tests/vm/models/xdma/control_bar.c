// SPDX-License-Identifier: GPL-2.0-or-later
/* The core's own registers. An address is a target (4 bits), a channel (4) and an offset (8). */
#include "card.h"

#include "hw/pci/msi.h"
#include "hw/pci/msix.h"

#define CORE_IDENTIFIER 0x1fc00006
#define IDENTIFIER_STREAM BIT(15)
#define ADDRESS_BITS 64
#define CONTROL_BITS (CONTROL_RUN | STATUS_EVENTS | MAKE_64BIT_MASK(25, 3))
#define FETCHER_BITS 0x000f000f
#define VECTOR_BITS 0x1f1f1f1f

enum target {
	H2C,
	C2H,
	IRQ,
	CONFIG,
	H2C_FETCHER,
	C2H_FETCHER,
	ALL_FETCHERS
};

/* A register marked as a triple is followed by one that sets bits and one that clears them. */
enum {
	CHANNEL_CONTROL = 0x04, /* Triple */
	CHANNEL_STATUS = 0x40,
	CHANNEL_STATUS_CLEARING = 0x44,
	CHANNEL_COMPLETED = 0x48,
	CHANNEL_ALIGNMENTS = 0x4c,
	CHANNEL_WRITE_BACK = 0x88,
	CHANNEL_INTERRUPT_MASK = 0x90, /* Triple */
	CHANNEL_MONITOR = 0xc0,
	CHANNEL_CYCLES = 0xc4,
	CHANNEL_DATA_CYCLES = 0xcc,

	IRQ_USER_ENABLE = 0x04, /* Triple */
	IRQ_CHANNEL_ENABLE = 0x10, /* Triple */
	IRQ_USER_REQUESTS = 0x40,
	IRQ_CHANNEL_REQUESTS = 0x44,
	IRQ_USER_PENDING = 0x48,
	IRQ_CHANNEL_PENDING = 0x4c,
	IRQ_USER_VECTORS = 0x80,
	IRQ_CHANNEL_VECTORS = 0xa0,

	CONFIG_BUS_ADDRESS = 0x04,
	CONFIG_MESSAGES_ENABLED = 0x14,
	CONFIG_DATA_WIDTH = 0x18,

	FETCHER_FIRST = 0x80,
	FETCHER_ADJACENT = 0x88,
	FETCHER_CREDITS = 0x8c,

	FETCHERS_HALTED = 0x10, /* Triple */
	FETCHERS_CREDIT_MODE = 0x20, /* Triple */
};

static uint32_t write_triple(uint32_t old, unsigned int distance, uint32_t value)
{
	return distance == 0 ? value : distance == 4 ? old | value : old & ~value;
}

static uint32_t read_half(uint64_t whole, unsigned int distance)
{
	return extract64(whole, 8 * distance, 32);
}

static void write_half(uint64_t *whole, unsigned int distance, uint32_t value)
{
	*whole = deposit64(*whole, 8 * distance, 32, value);
}

static uint32_t read_channel(struct engine *engine, unsigned int offset)
{
	struct engine_state *state = &engine->state;
	uint32_t status = state->status | (engine_is_busy(engine) ? STATUS_BUSY : 0);
	uint32_t alignment = engine->card->design.alignment;

	switch (offset) {
	case CHANNEL_CONTROL ... CHANNEL_CONTROL + 8:
		return state->control;
	case CHANNEL_STATUS:
		return status;
	case CHANNEL_STATUS_CLEARING:
		state->status = 0;
		return status;
	case CHANNEL_COMPLETED:
		return state->completed;
	case CHANNEL_ALIGNMENTS:
		return alignment << 16 |
		       (state->control & CONTROL_FIXED_ADDRESS ? alignment : 1) << 8 | ADDRESS_BITS;
	case CHANNEL_WRITE_BACK ... CHANNEL_WRITE_BACK + 4:
		return read_half(state->write_back, offset - CHANNEL_WRITE_BACK);
	case CHANNEL_INTERRUPT_MASK ... CHANNEL_INTERRUPT_MASK + 8:
		return state->interrupt_mask;
	case CHANNEL_MONITOR:
		return state->monitor.control;
	case CHANNEL_CYCLES ... CHANNEL_CYCLES + 4:
		return read_half(monitor_cycles(&state->monitor), offset - CHANNEL_CYCLES);
	case CHANNEL_DATA_CYCLES ... CHANNEL_DATA_CYCLES + 4:
		return read_half(state->monitor.bytes / BEAT_BYTES, offset - CHANNEL_DATA_CYCLES);
	}
	return 0;
}

static void write_channel(struct engine *engine, unsigned int offset, uint32_t value)
{
	struct engine_state *state = &engine->state;

	switch (offset) {
	case CHANNEL_CONTROL ... CHANNEL_CONTROL + 8:
		value = write_triple(state->control, offset - CHANNEL_CONTROL, value);
		engine_set_control(engine, value & CONTROL_BITS);
		break;
	case CHANNEL_STATUS:
		state->status &= ~value;
		break;
	case CHANNEL_WRITE_BACK ... CHANNEL_WRITE_BACK + 4:
		write_half(&state->write_back, offset - CHANNEL_WRITE_BACK, value);
		break;
	case CHANNEL_INTERRUPT_MASK ... CHANNEL_INTERRUPT_MASK + 8:
		value = write_triple(state->interrupt_mask, offset - CHANNEL_INTERRUPT_MASK, value);
		state->interrupt_mask = value & STATUS_EVENTS;
		break;
	case CHANNEL_MONITOR:
		monitor_set_control(&state->monitor, value);
		break;
	}
}

static uint32_t read_fetcher(const struct fetcher *fetcher, unsigned int offset)
{
	switch (offset) {
	case FETCHER_FIRST ... FETCHER_FIRST + 4:
		return read_half(fetcher->first, offset - FETCHER_FIRST);
	case FETCHER_ADJACENT:
		return fetcher->first_adjacent;
	case FETCHER_CREDITS:
		return fetcher->credits;
	}
	return 0;
}

static void write_fetcher(struct engine *engine, unsigned int offset, uint32_t value)
{
	switch (offset) {
	case FETCHER_FIRST ... FETCHER_FIRST + 4:
		write_half(&engine->state.fetcher.first, offset - FETCHER_FIRST, value);
		break;
	case FETCHER_ADJACENT:
		engine->state.fetcher.first_adjacent = extract32(value, 0, 6);
		break;
	case FETCHER_CREDITS:
		fetcher_add_credits(engine, value);
		engine_wake(engine);
		break;
	}
}

static uint32_t read_all_fetchers(const struct card_state *state, unsigned int offset)
{
	switch (offset) {
	case FETCHERS_HALTED ... FETCHERS_HALTED + 8:
		return state->halted;
	case FETCHERS_CREDIT_MODE ... FETCHERS_CREDIT_MODE + 8:
		return state->credit_mode;
	}
	return 0;
}

static void write_all_fetchers(struct card *card, unsigned int offset, uint32_t value)
{
	struct card_state *state = &card->state;

	value &= FETCHER_BITS;
	switch (offset) {
	case FETCHERS_HALTED ... FETCHERS_HALTED + 8:
		state->halted = write_triple(state->halted, offset - FETCHERS_HALTED, value);
		break;
	case FETCHERS_CREDIT_MODE ... FETCHERS_CREDIT_MODE + 8:
		state->credit_mode =
			write_triple(state->credit_mode, offset - FETCHERS_CREDIT_MODE, value);
		for (int i = 0; i < MAX_ENGINES; i++)
			if (!(state->credit_mode & engine_fetch_bit(&card->engines[i])))
				card->engines[i].state.fetcher.credits = 0;
		break;
	}
	card_wake_engines(card);
}

static uint32_t read_irq(struct card *card, unsigned int offset)
{
	const struct card_state *state = &card->state;
	uint32_t users = interrupts_pending_users(card);

	switch (offset) {
	case IRQ_USER_ENABLE ... IRQ_USER_ENABLE + 8:
		return state->user.enabled;
	case IRQ_CHANNEL_ENABLE ... IRQ_CHANNEL_ENABLE + 8:
		return state->channel.enabled;
	case IRQ_USER_REQUESTS:
		card->knobs[XDMA_USER_PULSES] &= ~state->user.enabled;
		return users & state->user.enabled;
	case IRQ_CHANNEL_REQUESTS:
		return interrupts_pending_channels(card) & state->channel.enabled;
	case IRQ_USER_PENDING:
		return users;
	case IRQ_CHANNEL_PENDING:
		return interrupts_pending_channels(card);
	case IRQ_USER_VECTORS ... IRQ_USER_VECTORS + 12:
		return state->user.vectors[(offset - IRQ_USER_VECTORS) / 4];
	case IRQ_CHANNEL_VECTORS ... IRQ_CHANNEL_VECTORS + 4:
		return state->channel.vectors[(offset - IRQ_CHANNEL_VECTORS) / 4];
	}
	return 0;
}

static void write_irq(struct card *card, unsigned int offset, uint32_t value)
{
	struct interrupt_group *user = &card->state.user, *channel = &card->state.channel;
	unsigned int engines = card->design.channels[0] + card->design.channels[1];

	switch (offset) {
	case IRQ_USER_ENABLE ... IRQ_USER_ENABLE + 8:
		value = write_triple(user->enabled, offset - IRQ_USER_ENABLE, value);
		user->enabled = value & (BIT(USER_INTERRUPTS) - 1);
		break;
	case IRQ_CHANNEL_ENABLE ... IRQ_CHANNEL_ENABLE + 8:
		value = write_triple(channel->enabled, offset - IRQ_CHANNEL_ENABLE, value);
		channel->enabled = value & (BIT(engines) - 1);
		break;
	case IRQ_USER_VECTORS ... IRQ_USER_VECTORS + 12:
		user->vectors[(offset - IRQ_USER_VECTORS) / 4] = value & VECTOR_BITS;
		break;
	case IRQ_CHANNEL_VECTORS ... IRQ_CHANNEL_VECTORS + 4:
		channel->vectors[(offset - IRQ_CHANNEL_VECTORS) / 4] = value & VECTOR_BITS;
		break;
	}
}

static uint32_t read_config(struct card *card, unsigned int offset)
{
	switch (offset) {
	case CONFIG_BUS_ADDRESS:
		return pci_get_bdf(&card->pci);
	case CONFIG_MESSAGES_ENABLED:
		return msi_enabled(&card->pci) | !!msix_enabled(&card->pci) << 1;
	case CONFIG_DATA_WIDTH:
		return ctz32(BEAT_BYTES / 8);
	}
	return 0;
}

/* NULL unless the address belongs to a channel that the design has. */
static struct engine *find_engine(struct card *card, hwaddr address)
{
	unsigned int target = address >> 12, channel = extract32(address, 8, 4);
	bool c2h = target == C2H || target == C2H_FETCHER;

	if ((!c2h && target != H2C && target != H2C_FETCHER) ||
	    channel >= card->design.channels[c2h])
		return NULL;
	return card_engine(card, c2h, channel);
}

static uint32_t read_register(struct card *card, hwaddr address)
{
	unsigned int target = address >> 12, offset = extract32(address, 0, 8);
	struct engine *engine = find_engine(card, address);
	uint32_t identifier = CORE_IDENTIFIER | target << 16;

	if (engine && !offset)
		return identifier | engine->channel << 8 |
		       (card->design.stream ? IDENTIFIER_STREAM : 0);
	if (engine)
		return target <= C2H ? read_channel(engine, offset) :
				       read_fetcher(&engine->state.fetcher, offset);
	switch (address - offset) {
	case IRQ << 12:
		return offset ? read_irq(card, offset) : identifier;
	case CONFIG << 12:
		return offset ? read_config(card, offset) : identifier;
	case ALL_FETCHERS << 12:
		return offset ? read_all_fetchers(&card->state, offset) : identifier;
	}
	return 0;
}

static uint64_t control_bar_read(void *opaque, hwaddr address, unsigned int size)
{
	struct card *card = opaque;
	uint32_t value;

	card->knobs[XDMA_CONTROL_READS]++;
	if (card->knobs[XDMA_DEAF])
		return UINT32_MAX;
	value = read_register(card, address & ~3);
	interrupts_update(card);
	return value >> 8 * (address % 4);
}

static void control_bar_write(void *opaque, hwaddr address, uint64_t value, unsigned int size)
{
	unsigned int target = address >> 12, offset = extract32(address, 0, 8);
	struct card *card = opaque;
	struct engine *engine = find_engine(card, address);

	card->knobs[XDMA_CONTROL_WRITES]++;
	if (card->knobs[XDMA_DEAF] || size != 4)
		return;
	if (engine && target <= C2H)
		write_channel(engine, offset, value);
	else if (engine)
		write_fetcher(engine, offset, value);
	else if (address - offset == IRQ << 12)
		write_irq(card, offset, value);
	else if (address - offset == ALL_FETCHERS << 12)
		write_all_fetchers(card, offset, value);
	interrupts_update(card);
}

const MemoryRegionOps control_bar_ops = {
	.read = control_bar_read,
	.write = control_bar_write,
	.endianness = DEVICE_LITTLE_ENDIAN,
	.valid = { .min_access_size = 1, .max_access_size = 8 },
	.impl = { .min_access_size = 1, .max_access_size = 4 },
};
