// SPDX-License-Identifier: MIT
/* A ring over the pool, slot for slot. Whatever is not with the card, the stream holds. */
#include <inttypes.h>

#include "common/deadline.h"
#include "common/error.h"
#include "lib/stream/end_card.h"

static __must_check int ring_open(struct end_card *card)
{
	const struct pool *pool = card->end.pool;
	const struct safedma_ring_options options = {
		.size = sizeof(options),
		.direction = card->options.direction,
		.mappings = card->mappings,
		.slot_bytes = roundup(pool->slot_bytes, card->end.alignment),
		.card_offset = card->options.card_offset,
		.window = card->options.window,
		.slots = pool->count,
	};
	int ret = safedma_ring_new(card->channel, &options, &card->ring);

	if (ret)
		return ret;
	card->end.watch.fd = safedma_ring_fd(card->ring);
	if (safedma_ring_properties(card->ring) & SAFEDMA_RING_STEPWISE)
		card->end.flags |= SAFEDMA_STREAM_IS_STEPWISE;
	return 0;
}

/* The card has the time allowed for its oldest slot from now on. */
static void ring_restart_clock(struct end_card *card)
{
	uint64_t timeout_ns = card->on_card ? card->options.timeout_ns : 0;

	card->end.due_ns = timeout_ns ? deadline_after(timeout_ns) : 0;
}

static __must_check int ring_check_clock(const struct end_card *card, const char *verb)
{
	if (!card->end.due_ns || deadline_left(card->end.due_ns))
		return 0;
	error_set(ETIMEDOUT, "%s %s no frame for %g s", card->end.name, verb,
		  (double)card->options.timeout_ns / NS_PER_S);
	return error_remedy("check the card's signal, or allow more time (--timeout)");
}

static __must_check int ring_give(struct end_card *card, const struct slot *slot, uint64_t bytes)
{
	int ret = safedma_ring_give(card->ring, slot->index, bytes);

	if (!ret && !card->on_card++)
		ring_restart_clock(card);
	return ret;
}

static int source_start(struct end *end)
{
	struct end_card *card = end_card_of(end);

	STAILQ_INIT(&end->pool->idle);
	card->on_card = end->pool->count;
	card->wanted -= MIN(card->wanted, card->on_card);
	ring_restart_clock(card);
	return ring_open(card);
}

/* No more than the limit needs, since a card that waits would send its next data into them. */
static int source_refill(struct end *end)
{
	struct end_card *card = end_card_of(end);
	struct slot *slot;

	while (card->wanted && (slot = STAILQ_FIRST(&end->pool->idle))) {
		int ret = ring_give(card, slot, 0);

		if (ret)
			return ret;
		slot_pop(&end->pool->idle);
		card->wanted--;
	}
	return 0;
}

static int source_refuse_length(const struct end *end, uint64_t bytes)
{
	error_set(EMSGSIZE, "%s sent %" PRIu64 " bytes for a slot of %" PRIu64, end->name, bytes,
		  end->pool->slot_bytes);
	return error_remedy("make the slot a multiple of %u bytes, which the card moves at a time",
			    end->alignment);
}

static uint32_t packet_flags(uint32_t packet)
{
	return (packet & SAFEDMA_PACKET_ENDED ? SAFEDMA_STREAM_SLOT_ENDS : 0) |
	       (packet & SAFEDMA_PACKET_CONTINUES ? SAFEDMA_STREAM_SLOT_CONTINUES : 0) |
	       (packet & SAFEDMA_PACKET_TRUNCATED ? SAFEDMA_STREAM_SLOT_TRUNCATED : 0) |
	       (packet & SAFEDMA_PACKET_RESUMED ? SAFEDMA_STREAM_SLOT_RESUMES : 0);
}

/*
 * The ring tells how often the card has had no slot, but not between which two. After the last slot
 * that it had, it matters only if another one comes. Any other time is marked in the newest slot.
 */
static void source_mark_starving(struct end_card *card, struct slot *first, struct slot *newest)
{
	uint64_t between = card->starved - (!card->on_card && card->starved);

	if (card->was_empty) {
		first->facts.flags |= SAFEDMA_STREAM_SLOT_MAYBE_LOST;
		card->starved_marked++;
	}
	card->was_empty = !card->on_card && card->starved > card->starved_marked;
	/* The count may already include the wait after the limit's last slot, which is still to come. */
	if (!card->wanted && card->on_card && between == card->starved_marked + 1)
		return;
	if (between > card->starved_marked) {
		newest->facts.flags |= SAFEDMA_STREAM_SLOT_MAYBE_LOST;
		card->starved_marked = between;
	}
}

static __must_check int source_take(struct end_card *card, struct slot **newest)
{
	struct safedma_slot taken = { .size = sizeof(taken) };
	int ret = safedma_ring_take(card->ring, 0, &taken);

	if (ret)
		return ret;
	if (taken.bytes > card->end.pool->slot_bytes)
		return source_refuse_length(&card->end, taken.bytes);
	*newest = &card->end.pool->slots[taken.index];
	(*newest)->facts = (struct slot_facts){ .bytes = taken.bytes,
						.lost = taken.sequence - card->taken,
						.time_ns = taken.time_ns ?: monotonic_ns(),
						.flags = packet_flags(taken.packet) };
	card->starved = taken.starved;
	card->end.lost = taken.lost;
	card->taken++;
	card->on_card--;
	ring_restart_clock(card);
	return 0;
}

static int source_flush(struct end *end, struct slot_list *done)
{
	struct end_card *card = end_card_of(end);
	struct slot *newest = NULL;
	int ret = 0;

	while (card->taken < card->options.limit && !(ret = source_take(card, &newest)))
		slot_push(done, newest);
	if (newest && card->is_uncounted)
		source_mark_starving(card, STAILQ_FIRST(done), newest);
	return ret == -EAGAIN ? 0 : ret;
}

static int source_move(struct end *end, __maybe_unused struct slot_list *waiting,
		       struct slot_list *done)
{
	struct end_card *card = end_card_of(end);
	uint64_t before = card->taken;
	/* A ring that has failed refuses slots, but still has the good ones to take. */
	int refused = source_refill(end), ret;
	struct error_record refusal;

	if (refused)
		error_save(&refusal);
	ret = source_flush(end, done);
	if (ret || card->taken == card->options.limit)
		return ret ?: END_EXHAUSTED;
	if (refused)
		return error_restore(&refusal);
	return card->taken > before ? END_MOVED : ring_check_clock(card, "sent");
}

const struct end_ops ring_source_ops = {
	.attach = end_card_attach,
	.start = source_start,
	.move = source_move,
	.refill = source_refill,
	.flush = source_flush,
	.close = end_card_close,
};

/* Holding all the slots lets the stream send them in an order of its own. */
static int sink_start(struct end *end)
{
	struct safedma_slot taken = { .size = sizeof(taken) };
	struct end_card *card = end_card_of(end);
	int ret = ring_open(card);

	for (uint32_t i = 0; !ret && i < end->pool->count; i++)
		ret = safedma_ring_take(card->ring, 0, &taken);
	return ret;
}

static int sink_move(struct end *end, struct slot_list *waiting, struct slot_list *done)
{
	struct safedma_slot taken = { .size = sizeof(taken) };
	struct end_card *card = end_card_of(end);
	struct slot *slot;
	int ret, news = 0;

	while (!(ret = safedma_ring_take(card->ring, 0, &taken))) {
		slot_push(done, &end->pool->slots[taken.index]);
		end->lost = taken.lost;
		card->on_card--;
		ring_restart_clock(card);
		news = END_MOVED;
	}
	if (ret != -EAGAIN)
		return ret;
	while ((slot = STAILQ_FIRST(waiting))) {
		/* A ring cannot send an empty packet, and there is nothing in one to lose. */
		ret = slot->facts.bytes ? ring_give(card, slot, slot->facts.bytes) : 0;
		/* The slots before one that is refused are still to be sent. */
		if (ret && card->on_card)
			break;
		if (ret)
			return error_context("slot %" PRIu64, slot->facts.sequence);
		slot_pop(waiting);
		if (!slot->facts.bytes)
			slot_push(done, slot);
		news = END_MOVED;
	}
	return news ?: ring_check_clock(card, "took");
}

const struct end_ops ring_sink_ops = {
	.attach = end_card_attach,
	.start = sink_start,
	.move = sink_move,
	.close = end_card_close,
};
