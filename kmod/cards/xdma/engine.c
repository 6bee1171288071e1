// SPDX-License-Identifier: GPL-2.0-only
/*
 * One DMA engine. Each queued piece has a slot of descriptors, whose last leads to the next slot.
 *
 * A memory-mapped engine runs one piece and stops, as under AMD's driver and mainline's, and its
 * interrupt starts the next. A stream must not stop between pieces, so it stays in the circle of
 * slots, and a credit for each descriptor that has been filled keeps it from running ahead.
 *
 * No engine can abort. With Run cleared it is HALTING: it still finishes the descriptor in hand,
 * which on an idle stream may be never. So only a clear Busy bit ends a piece early.
 */
#include <linux/bitfield.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "xdma.h"

#define PARK_AFTER_US		(2 * USEC_PER_MSEC)
#define STOP_TIMEOUT_US		USEC_PER_SEC
#define IDLE_TIMEOUT_US		100
#define POLL_SPIN_US		200
#define POLL_NAP_US		50
#define POLL_EAGER_US		(20 * USEC_PER_MSEC)

static bool stream_credits = true;
module_param(stream_credits, bool, 0644);
MODULE_PARM_DESC(stream_credits, "Keep streams running between pieces; 0 stops them after each");

static unsigned int desc_blen_max = XDMA_DESCRIPTOR_MAX_BYTES;
module_param(desc_blen_max, uint, 0644);
MODULE_PARM_DESC(desc_blen_max, "The most bytes in one descriptor, rounded down to whole pages");

static u32 engine_events(const struct xdma_engine *engine)
{
	return XDMA_EVENT_STOPPED | XDMA_EVENT_COMPLETED | XDMA_EVENT_ERRORS |
	       (engine->to_host ? 0 : XDMA_EVENT_WRITE_ERRORS);
}

/* A card that does not answer reads as busy. */
static bool engine_busy(const struct xdma_engine *engine)
{
	return readl(engine->registers + XDMA_STATUS) & XDMA_BUSY;
}

static int engine_await_idle(const struct xdma_engine *engine, unsigned int timeout_us)
{
	bool busy;

	return read_poll_timeout(engine_busy, busy, !busy, 200, timeout_us, false, engine);
}

static dma_addr_t slot_address(const struct xdma_engine *engine, unsigned int slot)
{
	return engine->descriptors_address +
	       slot * engine->slot_descriptors * sizeof(struct xdma_descriptor);
}

/* Of @count descriptors, how many can be fetched together with the one numbered @first. */
static u32 adjacent_count(unsigned int first, unsigned int count)
{
	return min(count, round_up(first + 1, XDMA_DESCRIPTORS_PER_FETCH)) - first - 1;
}

/* With @torn, a first descriptor of zeroes ends the packet that an earlier transfer left open. */
static void slot_fill(struct xdma_engine *engine, unsigned int slot,
		      const struct safedma_piece *piece, bool torn)
{
	const struct safedma_segment zeroes = { engine->receipts_address, engine->alignment[false] };
	struct xdma_descriptor *descriptor = engine->descriptors + slot * engine->slot_descriptors;
	const unsigned int count = torn + piece->nr_segments;
	const bool to_host = engine->to_host;
	const bool advances = !engine->stream && !piece->fixed;
	u64 on_card = engine->stream ? 0 : engine->xdma->base + piece->card_offset;
	dma_addr_t next = slot_address(engine, slot);
	u32 last = XDMA_DESCRIPTOR_MAGIC;

	if (engine->stream && to_host) {
		engine->receipts[slot].status = 0;
		on_card = engine->receipts_address + slot * sizeof(*engine->receipts);
	}
	for (unsigned int i = 0; i < count; i++, descriptor++) {
		const struct safedma_segment *segment = i < torn ? &zeroes : &piece->segments[i - torn];

		next += sizeof(*descriptor);
		descriptor->control = cpu_to_le32(XDMA_DESCRIPTOR_MAGIC |
			(i < torn ? XDMA_DESCRIPTOR_ENDS_PACKET : 0) |
			FIELD_PREP(XDMA_DESCRIPTOR_ADJACENT, adjacent_count(i + 1, count)));
		descriptor->bytes = cpu_to_le32(segment->length);
		descriptor->source = cpu_to_le64(to_host ? on_card : segment->address);
		descriptor->destination = cpu_to_le64(to_host ? segment->address : on_card);
		descriptor->next = cpu_to_le64(next);
		if (advances)
			on_card += segment->length;
	}

	if (piece->hint == XDMA_HINT_REPEAT) {
		next = slot_address(engine, slot);
	} else {
		next = engine->credits ? slot_address(engine, (slot + 1) % engine->depth) : 0;
		last |= XDMA_DESCRIPTOR_INTERRUPTS | (engine->credits ? 0 : XDMA_DESCRIPTOR_STOPS);
		if (piece->last)
			last |= XDMA_DESCRIPTOR_ENDS_PACKET;
	}
	descriptor[-1].control = cpu_to_le32(last);
	descriptor[-1].next = cpu_to_le64(next);
}

static void engine_set_credit_mode(const struct xdma_engine *engine, bool on)
{
	writel(BIT(16 * engine->to_host + engine->number),
	       engine->xdma->registers + XDMA_CREDIT_MODE + (on ? XDMA_SET : XDMA_CLEAR));
}

/* Sets an idle engine going on the oldest piece. In credit mode that is the only one. */
static void engine_start(struct xdma_engine *engine)
{
	const struct xdma_slot *slot = &engine->slots[engine->oldest];
	void __iomem *registers = engine->registers;

	if (engine->credits) {
		engine_set_credit_mode(engine, !slot->repeats);
		writel(slot->descriptors, registers + XDMA_CREDITS);
	}
	if (slot->repeats) {
		writel(XDMA_MONITOR_CLEAR, registers + XDMA_MONITOR);
		writel(XDMA_MONITOR_RUN | XDMA_MONITOR_WITH_ENGINE, registers + XDMA_MONITOR);
	}
	lo_hi_writeq(slot_address(engine, engine->oldest), registers + XDMA_FIRST_DESCRIPTOR);
	writel(adjacent_count(0, slot->descriptors), registers + XDMA_FIRST_ADJACENT);
	writel(XDMA_RUN | engine_events(engine) | (slot->fixed ? XDMA_FIXED_ADDRESS : 0),
	       registers + XDMA_CONTROL);
	engine->state = XDMA_RUNNING;
	engine->retired = 0;
	engine->errors = 0;
}

/* Clears Run, and asks for an interrupt when the engine has come to rest. */
static void engine_halt(struct xdma_engine *engine)
{
	writel(XDMA_EVENT_IDLE, engine->registers + XDMA_CONTROL + XDMA_SET);
	writel(XDMA_RUN, engine->registers + XDMA_CONTROL + XDMA_CLEAR);
	engine->state = XDMA_HALTING;
}

/* A repeating piece never ends, so it can share the engine with no other. */
static int engine_make_room(struct xdma_engine *engine, bool repeats)
{
	bool busy;

	if (engine->queued)
		return repeats || engine->slots[engine->oldest].repeats ? -EBUSY : 0;
	if (repeats && engine->state == XDMA_RUNNING)
		engine_halt(engine);
	if (engine->state != XDMA_HALTING)
		return 0;
	if (read_poll_timeout_atomic(engine_busy, busy, !busy, 1, IDLE_TIMEOUT_US, false, engine))
		return -EBUSY;
	engine->state = XDMA_IDLE;
	return 0;
}

static int engine_submit(void *driver_data, const struct safedma_piece *piece)
{
	struct xdma *xdma = driver_data;
	struct xdma_engine *engine = &xdma->engines[piece->channel];
	const bool repeats = piece->hint == XDMA_HINT_REPEAT;
	unsigned int slot;
	bool torn;
	int ret;

	if (READ_ONCE(xdma->offline))
		return -EBUSY;
	spin_lock_irq(&engine->lock);
	ret = engine_make_room(engine, repeats);
	if (ret)
		goto out;
	torn = engine->stopped && engine->mid_packet && !engine->to_host && !repeats;
	engine->stopped = false;
	slot = (engine->oldest + engine->queued++) % engine->depth;
	engine->slots[slot] = (struct xdma_slot){
		.ticket = piece->ticket,
		.bytes = piece->length,
		.descriptors = torn + piece->nr_segments,
		.fixed = piece->fixed,
		.repeats = repeats,
	};
	slot_fill(engine, slot, piece, torn);
	if (engine->state == XDMA_IDLE)
		engine_start(engine);
	else if (engine->state == XDMA_RUNNING && engine->credits)
		writel(engine->slots[slot].descriptors, engine->registers + XDMA_CREDITS);
	if (xdma->polled) {
		WRITE_ONCE(engine->submit_time, ktime_get());
		mod_delayed_work(system_unbound_wq, &engine->poller, 0);
	}
out:
	spin_unlock_irq(&engine->lock);
	return ret;
}

/* A halted engine may have sent only some of the oldest piece, and one that failed an unknown part. */
static void slot_note_sent(struct xdma_engine *engine, int error)
{
	const struct xdma_slot *slot = &engine->slots[engine->oldest];
	const s32 sent = min_t(s32, engine->completed - engine->retired, slot->descriptors);
	const struct xdma_descriptor *first =
		engine->descriptors + engine->oldest * engine->slot_descriptors;

	if (error && (engine->errors || slot->repeats)) {
		engine->mid_packet = true;
		engine->stopped = true;
	} else if (sent > 0) {
		engine->mid_packet = !(le32_to_cpu(first[sent - 1].control) & XDMA_DESCRIPTOR_ENDS_PACKET);
	}
}

/* Ends the oldest piece. */
static void slot_complete(struct xdma_engine *engine, int error)
{
	const struct xdma_slot *slot = &engine->slots[engine->oldest];
	u32 bytes = slot->bytes, packet = 0;

	if (engine->stream && !engine->to_host) {
		slot_note_sent(engine, error);
	} else if (engine->stream && !error) {
		const struct xdma_receipt *receipt = &engine->receipts[engine->oldest];
		const u32 status = le32_to_cpu(READ_ONCE(receipt->status));

		error = upper_16_bits(status) == XDMA_RECEIPT_MAGIC ? 0 : -EPROTO;
		bytes = le32_to_cpu(receipt->bytes);
		engine->began_mid_packet = engine->mid_packet;
		engine->mid_packet = !(status & XDMA_RECEIPT_ENDS_PACKET);
		packet = (engine->began_mid_packet ? SAFEDMA_PACKET_RESUMED : 0) |
			 (engine->mid_packet ? SAFEDMA_PACKET_CONTINUES : SAFEDMA_PACKET_ENDED);
	}
	safedma_complete_packet(engine->xdma->card, slot->ticket, error, error ? 0 : bytes, packet);
	engine->retired += slot->descriptors;
	engine->oldest = (engine->oldest + 1) % engine->depth;
	engine->queued--;
}

/* Whether the card has counted all of the oldest piece's descriptors. */
static bool slot_finished(const struct xdma_engine *engine)
{
	const struct xdma_slot *slot = &engine->slots[engine->oldest];

	if (!engine->queued || slot->repeats)
		return false;
	/* A stream may count a descriptor before its receipt is here. Its interrupt follows that. */
	if (engine->credits && engine->to_host && !READ_ONCE(engine->receipts[engine->oldest].status))
		return false;
	/* After an error, the count may include the descriptor that failed. */
	return engine->completed - engine->retired >= slot->descriptors + !!engine->errors;
}

/* Takes the engine's events. False if the card does not answer. */
static bool engine_look(struct xdma_engine *engine, bool *busy)
{
	u32 status;

	if (pci_channel_offline(engine->xdma->pci))
		return false;
	status = readl(engine->registers + XDMA_STATUS_AND_CLEAR);
	*busy = status & XDMA_BUSY;
	engine->completed = readl(engine->registers + XDMA_COMPLETED);
	/* An error since the first read may belong to a descriptor that has been counted. */
	if (*busy || PCI_POSSIBLE_ERROR(engine->completed))
		status |= readl(engine->registers + XDMA_STATUS);
	if (PCI_POSSIBLE_ERROR(status))
		return false;
	engine->errors |= status & (XDMA_EVENT_ERRORS | XDMA_EVENT_WRITE_ERRORS);
	return true;
}

static void engine_advance(struct xdma_engine *engine)
{
	bool busy, over = false;

	if (!engine_look(engine, &busy) || engine->state == XDMA_IDLE || engine->state == XDMA_STOPPING)
		return;
	while (!over && slot_finished(engine)) {
		slot_complete(engine, 0);
		over = !engine->credits;
	}
	if (!over && engine->errors && engine->state == XDMA_RUNNING) {
		dev_warn_ratelimited(&engine->xdma->pci->dev, "%s failed with status %#x\n",
				     engine->name, engine->errors);
		engine_halt(engine);
	}
	if (!over && engine->state == XDMA_HALTING && !busy) {
		if (engine->queued)
			slot_complete(engine, -EIO);
		/* The pieces that follow on a stream would hide the gap. */
		while (engine->queued && engine->stream)
			slot_complete(engine, -EIO);
		over = true;
	}
	if (!over)
		return;
	writel(engine_events(engine), engine->registers + XDMA_CONTROL);
	engine->state = XDMA_IDLE;
	if (engine->queued)
		engine_start(engine);
}

void xdma_engine_service(struct xdma_engine *engine)
{
	unsigned long flags;

	spin_lock_irqsave(&engine->lock, flags);
	engine_advance(engine);
	spin_unlock_irqrestore(&engine->lock, flags);
}

/* Spins at first, then naps, and at last looks only once in each tick, as an idle stream needs. */
static void engine_poll(struct work_struct *work)
{
	struct xdma_engine *engine = container_of(work, struct xdma_engine, poller.work);
	s64 waited_us;

	do {
		xdma_engine_service(engine);
		if (!READ_ONCE(engine->queued))
			return;
		waited_us = ktime_us_delta(ktime_get(), READ_ONCE(engine->submit_time));
		if (waited_us > POLL_SPIN_US)
			usleep_range(POLL_NAP_US, 2 * POLL_NAP_US);
		cond_resched();
	} while (waited_us < POLL_EAGER_US);
	queue_delayed_work(system_unbound_wq, &engine->poller, 1);
}

/*
 * Keeps just the last piece that a halted stream has begun, if safedma lets it wait. One from the card
 * may have finished, unheard, since safedma took it: parked, its packet goes to the next transfer.
 */
static bool engine_park(struct xdma_engine *engine)
{
	unsigned int last;
	bool busy;

	if (!engine_look(engine, &busy))
		return false;
	while (slot_finished(engine))
		slot_complete(engine, 0);
	busy = busy && engine->queued;
	last = (engine->oldest + engine->depth - !busy) % engine->depth;
	if ((!busy && !engine->to_host) || !safedma_park(engine->xdma->card, engine->slots[last].ticket))
		return false;
	if (!busy) {
		engine->retired -= engine->slots[last].descriptors;
		engine->mid_packet = engine->began_mid_packet;
	}
	engine->oldest = last;
	engine->queued = 1;
	engine->state = XDMA_HALTING;
	engine_advance(engine);
	return true;
}

int xdma_engine_stop(void *driver_data, unsigned int channel)
{
	struct xdma *xdma = driver_data;
	struct xdma_engine *engine = &xdma->engines[channel];
	bool parked;
	int ret;

	spin_lock_irq(&engine->lock);
	engine_halt(engine);
	engine->state = XDMA_STOPPING;
	engine->stopped = true;
	spin_unlock_irq(&engine->lock);
	ret = engine_await_idle(engine, PARK_AFTER_US);

	spin_lock_irq(&engine->lock);
	parked = engine->stream && engine_park(engine);
	spin_unlock_irq(&engine->lock);
	if (parked)
		return 0;
	if (ret && pci_device_is_present(xdma->pci))
		ret = engine_await_idle(engine, STOP_TIMEOUT_US);

	spin_lock_irq(&engine->lock);
	engine->state = XDMA_HALTING;
	/* safedma ignores these completions. They tell the driver whether a packet is left open. */
	if (!ret && engine->stream)
		engine_advance(engine);
	/* The card's next driver may give no credits, and would wait for ever. */
	if (!ret && engine->credits)
		engine_set_credit_mode(engine, false);
	engine->queued = 0;
	engine->state = ret ? XDMA_HALTING : XDMA_IDLE;
	spin_unlock_irq(&engine->lock);
	return ret;
}

static bool engine_answers(const struct xdma_engine *engine, u32 identifier)
{
	return (identifier & XDMA_ID_MASK) == XDMA_ID(engine->to_host, engine->number);
}

int xdma_engine_prepare(struct xdma_engine *engine)
{
	const u32 identifier = readl(engine->registers);
	const bool was_reset = !readl(engine->registers + XDMA_EVENT_INTERRUPTS);

	if (!engine_answers(engine, identifier) || engine->stream != !!(identifier & XDMA_ID_STREAM))
		return -ENODEV;
	writel(engine_events(engine), engine->registers + XDMA_CONTROL);
	if (engine_await_idle(engine, PARK_AFTER_US))
		return -EBUSY;
	engine_set_credit_mode(engine, false);
	writel(engine_events(engine) | XDMA_EVENT_IDLE, engine->registers + XDMA_EVENT_INTERRUPTS);

	spin_lock_irq(&engine->lock);
	readl(engine->registers + XDMA_STATUS_AND_CLEAR);
	engine->queued = 0;
	engine->mid_packet &= !was_reset;
	engine->state = XDMA_IDLE;
	spin_unlock_irq(&engine->lock);
	return 0;
}

/* The register answers for the addressing mode that is set. Old cores leave it zero. */
static u32 engine_read_alignments(struct xdma_engine *engine, bool fixed)
{
	u32 value;

	writel(XDMA_FIXED_ADDRESS,
	       engine->registers + XDMA_CONTROL + (fixed ? XDMA_SET : XDMA_CLEAR));
	value = readl(engine->registers + XDMA_ALIGNMENTS);
	engine->alignment[fixed] = FIELD_GET(XDMA_ADDRESS_ALIGNMENT, value) ?: 1;
	return FIELD_GET(XDMA_LENGTH_ALIGNMENT, value);
}

static void engine_describe(struct xdma_engine *engine, struct safedma_channel_config *config)
{
	const u32 longest = clamp_t(u32, READ_ONCE(desc_blen_max), SZ_4K, XDMA_DESCRIPTOR_MAX_BYTES);

	engine_read_alignments(engine, true);
	*config = (struct safedma_channel_config){
		.name = engine->name,
		.kind = engine->stream ? SAFEDMA_CHANNEL_STREAM : SAFEDMA_CHANNEL_ADDRESSED,
		.directions = xdma_direction(engine),
		.limits.alignment = engine_read_alignments(engine, false),
		.limits.max_segment_bytes = round_down(longest, SZ_4K),
		.submit = engine_submit,
	};
	if (!engine->stream) {
		engine->slot_descriptors = 512;
		engine->depth = 4;
		config->congruence = engine->alignment[false];
		/* So that a piece drains in time, and its owner's death stops no other transfer. */
		config->limits.max_piece_bytes = SZ_16M;
	} else if (engine->to_host) {
		/* A packet's end closes only its descriptor, so the next packet would share a piece. */
		engine->slot_descriptors = 1;
		engine->depth = XDMA_MAX_DEPTH;
		config->limits.alignment = XDMA_BEAT_BYTES;
		config->properties = SAFEDMA_CHANNEL_UNCOUNTED;
	} else {
		engine->slot_descriptors = XDMA_DESCRIPTORS_PER_FETCH;
		engine->depth = XDMA_MAX_CREDITS / engine->slot_descriptors;
		config->congruence = XDMA_BEAT_BYTES;
	}
	if (engine->stream && !engine->credits)
		engine->depth = 1;
	config->limits.max_segments = engine->slot_descriptors - (engine->stream && !engine->to_host);
	config->limits.queue_depth = engine->depth;
}

/* Adds the engine to the card's, and fills @config, if the design has it. */
bool xdma_engine_find(struct xdma *xdma, bool to_host, unsigned int number,
		      struct safedma_channel_config *config)
{
	struct xdma_engine *engine = &xdma->engines[xdma->nr_engines];
	u32 identifier;

	engine->to_host = to_host;
	engine->number = number;
	engine->registers = xdma->registers + xdma_engine_offset(engine);
	identifier = readl(engine->registers);
	if (!engine_answers(engine, identifier))
		return false;

	engine->xdma = xdma;
	engine->index = xdma->nr_engines++;
	engine->stream = identifier & XDMA_ID_STREAM;
	engine->credits = engine->stream && READ_ONCE(stream_credits);
	snprintf(engine->name, sizeof(engine->name), "%s_%u", to_host ? "c2h" : "h2c", number);
	spin_lock_init(&engine->lock);
	INIT_DELAYED_WORK(&engine->poller, engine_poll);
	engine_describe(engine, config);
	return true;
}

int xdma_engine_alloc(struct xdma_engine *engine)
{
	const size_t count = engine->depth * engine->slot_descriptors;
	struct safedma_card *card = engine->xdma->card;

	engine->descriptors = safedma_descriptors_alloc(card, count * sizeof(*engine->descriptors),
							&engine->descriptors_address);
	engine->receipts = safedma_descriptors_alloc(card, engine->depth * sizeof(*engine->receipts),
						     &engine->receipts_address);
	return engine->descriptors && engine->receipts ? 0 : -ENOMEM;
}
