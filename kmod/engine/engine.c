// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whoever changes anything under an engine's lock gets the channel going again as they unlock, so
 * a piece is started by a submitter, a completion, a deadline or the ladder, and by no thread of
 * its own.
 */
#include <linux/slab.h>

#include "base/locks.h"
#include "engine/transfer.h"
#include "engine/trial.h"

#define MEMORY_RETRY_MS 10
/* The kernel keeps no more than this of a packet that came with no transfer to take it. */
#define MAX_LEFTOVER_BYTES SZ_16M

void safedma_engine_lock(struct safedma_engine *engine)
{
	mutex_lock(&engine->lock);
}

int safedma_engine_lock_as(struct safedma_engine *engine, const struct safedma_client *client,
			   struct safedma_result *result)
{
	mutex_lock(&engine->lock);
	if (client ? engine->owner == client : !engine->on_trial)
		return 0;
	mutex_unlock(&engine->lock);
	return safedma_fail_with(result,
				 client ? SAFEDMA_CODE_CHANNEL_NOT_CLAIMED : SAFEDMA_CODE_CHANNEL_OWNED,
				 engine->channel->index, 0);
}

int safedma_engine_lock_ringless(struct safedma_engine *engine, const struct safedma_client *client,
				 struct safedma_result *result)
{
	const int ret = safedma_engine_lock_as(engine, client, result);

	if (ret || !engine->ring)
		return ret;
	mutex_unlock(&engine->lock);
	return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_IN_USE, engine->channel->index, 0);
}

/* Once the card is withdrawn the timer must stay off, and no transfer is left that needs it. */
static void engine_set_timer(struct safedma_engine *engine, u64 due)
{
	u64 now, delay;

	lockdep_assert_held(&engine->lock);
	if (due >= engine->timer_due || safedma_card_rule(engine->channel->card)->withdrawn)
		return;
	now = get_jiffies_64();
	engine->timer_due = due;
	delay = due > now ? min_t(u64, due - now, MAX_JIFFY_OFFSET) : 0;
	/* The kernel's timers can be an eighth late, and later deadlines rely on this one. */
	mod_delayed_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &engine->timer_work,
			 delay - delay / 8);
}

static void engine_timer_work(struct work_struct *work)
{
	struct safedma_engine *engine =
		container_of(to_delayed_work(work), struct safedma_engine, timer_work);

	safedma_engine_lock(engine);
	engine->timer_due = U64_MAX;
	safedma_transfers_expire(engine);
	safedma_engine_unlock(engine);
}

static bool for_want_of_memory(const struct safedma_result *result)
{
	return result->code == SAFEDMA_CODE_NO_MEMORY ||
	       (result->code == SAFEDMA_CODE_CARD_ERROR && result->asked == ENOMEM);
}

/* False if the transfer has to wait. */
static bool engine_start_piece(struct safedma_transfer *transfer)
{
	const struct safedma_lease_request request = safedma_transfer_next_piece(transfer);
	struct safedma_engine *engine = transfer->engine;
	struct safedma_result result;
	u64 ticket;
	const long length = safedma_lease_start(engine->channel, &request, &ticket, &result);

	if (length > 0) {
		safedma_transfer_piece_started(transfer, length);
	} else if (transfer->cyclic && for_want_of_memory(&result)) {
		engine_set_timer(engine, get_jiffies_64() + msecs_to_jiffies(MEMORY_RETRY_MS));
		return false;
	} else if (length != -EAGAIN) {
		safedma_transfer_fail(transfer, &result);
	}
	return length != -EAGAIN;
}

static void leftover_drop(struct safedma_engine *engine, bool lost)
{
	if (lost)
		safedma_report_lost(engine->channel->card, engine->channel->index, 1);
	kvfree(engine->leftover.data);
	engine->leftover = (struct safedma_leftover){};
}

/* The CPU plays the card for one piece. The kind of memory that it cannot write loses the packet. */
static void leftover_deliver(struct safedma_transfer *transfer)
{
	const struct safedma_lease_request piece = safedma_transfer_next_piece(transfer);
	struct safedma_channel *channel = transfer->engine->channel;
	struct safedma_leftover *leftover = &transfer->engine->leftover;
	const size_t left = leftover->end.outcome.bytes - leftover->taken;
	const bool was_short = leftover->end.outcome.bytes < leftover->end.length;
	struct safedma_region *region = piece.mapping->region;
	struct safedma_piece_end end = {
		.position = piece.position,
		.length = min_t(u64, left, piece.range.length),
		.outcome = leftover->end.outcome,
	};

	if (!region->ops->copy) {
		leftover_drop(transfer->engine, true);
		return;
	}
	region->ops->copy(region, piece.range.offset, leftover->data + leftover->taken, end.length,
			  true);
	end.outcome.bytes = end.length;
	end.outcome.lost = safedma_channel_lost_at_unparking(channel);
	leftover->taken += end.length;
	if (end.length == left)
		leftover_drop(transfer->engine, false);
	else if (end.outcome.packet)
		end.outcome.packet = SAFEDMA_PACKET_CONTINUES |
				     (end.outcome.packet & SAFEDMA_PACKET_RESUMED);
	safedma_transfer_piece_started(transfer, end.length);
	safedma_transfer_piece_ended(transfer, &end);
	/* A short piece ends its transfer, here as it would have there. */
	if (was_short && end.length == left)
		safedma_transfer_close(transfer);
}

/* False if nothing can start for now. */
static bool engine_advance(struct safedma_engine *engine)
{
	struct safedma_transfer *transfer =
		list_first_entry_or_null(&engine->waiting, struct safedma_transfer, node);
	const struct safedma_channel *channel = engine->channel;

	/* One that waits for its next slice here holds up the line on purpose. */
	if (!transfer || transfer->started == transfer->supplied ||
	    engine->pieces >= channel->limits.queue_depth || safedma_lease_must_wait(channel))
		return false;
	if (safedma_channel_may_be_short(channel, transfer->range.direction)) {
		/* If its last piece comes up short, the next one's bytes would land in the wrong place. */
		if (transfer->pieces)
			return false;
		if (engine->leftover.data) {
			leftover_deliver(transfer);
			return true;
		}
	}
	return safedma_transfer_clear_way(transfer) || engine_start_piece(transfer);
}

/* Finishing here, and not where a transfer ends, lets finish() abort others while lists are walked. */
void safedma_engine_unlock(struct safedma_engine *engine)
{
	const unsigned int pieces_before = engine->pieces;
	const bool was_busy = engine->busy;
	bool started;

	do {
		while (!list_empty(&engine->ended))
			safedma_transfer_finish(list_first_entry(&engine->ended,
								 struct safedma_transfer, node));
	} while (engine_advance(engine));
	engine_set_timer(engine, engine->earliest_deadline);

	WRITE_ONCE(engine->busy, engine->owner || !safedma_engine_idle(engine));
	engine->on_trial &= engine->busy;
	if (was_busy && !engine->busy)
		wake_up_all(&engine->channel->card->changed);
	started = engine->pieces != pieces_before;
	mutex_unlock(&engine->lock);
	if (started)
		safedma_lease_ring_doorbell(engine->channel);
}

void safedma_engine_piece_ended(struct safedma_holder *holder, const struct safedma_piece_end *end)
{
	struct safedma_transfer *transfer = container_of(holder, struct safedma_transfer, holder);
	struct safedma_engine *engine = transfer->engine;

	safedma_engine_lock(engine);
	safedma_transfer_piece_ended(transfer, end);
	safedma_engine_unlock(engine);
}

/* No piece starts while there is a leftover, so none can be parked, and there is never a second. */
void safedma_engine_parked_piece_ended(struct safedma_channel *channel,
				       struct safedma_region *region, u64 offset,
				       const struct safedma_piece_end *end)
{
	const struct safedma_outcome *outcome = &end->outcome;
	struct safedma_engine *engine = safedma_engine_of(channel);
	void *data = NULL;

	if (!safedma_channel_may_be_short(channel, SAFEDMA_FROM_CARD) ||
	    (!outcome->bytes && !outcome->result.code))
		return;
	if (!outcome->result.code && region->ops->copy && outcome->bytes <= MAX_LEFTOVER_BYTES)
		data = kvmalloc(outcome->bytes, GFP_KERNEL | __GFP_NOWARN);
	if (data)
		region->ops->copy(region, offset, data, outcome->bytes, false);

	safedma_engine_lock(engine);
	if (data)
		engine->leftover = (struct safedma_leftover){ .data = data, .end = *end };
	else
		leftover_drop(engine, true);
	safedma_engine_unlock(engine);
}

void safedma_engine_interrupted(struct safedma_channel *channel, enum safedma_code why,
				bool whole_card)
{
	struct safedma_engine *engine = safedma_engine_of(channel);

	safedma_trial_settle(engine);
	safedma_engine_lock(engine);
	safedma_transfers_interrupt(engine, why, whole_card);
	if (whole_card && engine->leftover.data)
		leftover_drop(engine, true);
	engine->in_packet &= !!engine->leftover.taken;
	safedma_engine_unlock(engine);
}

void safedma_engine_resumed(struct safedma_channel *channel)
{
	safedma_engine_lock(safedma_engine_of(channel));
	safedma_engine_unlock(safedma_engine_of(channel));
}

int safedma_engines_init(struct safedma_engines *engines)
{
	engines->array = kvcalloc(engines->card.nr_channels, sizeof(*engines->array), GFP_KERNEL);
	if (!engines->array)
		return -ENOMEM;
	engines->card.dma.evict = safedma_engines_revoke;
	safedma_for_each_channel(channel, &engines->card) {
		struct safedma_engine *engine = safedma_engine_of(channel);

		engine->channel = channel;
		mutex_init(&engine->manual_lock);
		mutex_init(&engine->lock);
		INIT_LIST_HEAD(&engine->waiting);
		INIT_LIST_HEAD(&engine->running);
		INIT_LIST_HEAD(&engine->ended);
		INIT_LIST_HEAD(&engine->brackets);
		INIT_LIST_HEAD(&engine->unsorted);
		INIT_DELAYED_WORK(&engine->timer_work, engine_timer_work);
		INIT_WORK(&engine->trial_work, safedma_trial_work);
		engine->earliest_deadline = U64_MAX;
		engine->timer_due = U64_MAX;
	}
	return 0;
}

void safedma_engines_stop(struct safedma_engines *engines)
{
	safedma_for_each_channel(channel, &engines->card)
		cancel_delayed_work_sync(&safedma_engine_of(channel)->timer_work);
}

void safedma_engines_uninit(struct safedma_engines *engines)
{
	kvfree(engines->array);
}
