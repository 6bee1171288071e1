// SPDX-License-Identifier: GPL-2.0-only
/*
 * A lease holds a reference to its mapping, and the mapping to its region. That is all that keeps
 * a page from being released under a card, so everything else (files, transfers, processes, the
 * driver) may go at any time. The reference is dropped in one place, lease_release(), which is
 * reached only when the card is known to be done:
 *
 *   start ─► active ─┬─ completed by the card ─► finished ──(work)─────────────► released
 *                    ├─ the same, library tier ► unclaimed ─(safedma_end)──────► released
 *                    └─ taken by the ladder ───► seized ─┬─ proven quiet ──────► released
 *                                                        └─ quarantine ─ reset ► released
 *
 * Whoever takes a lease off a list, under channel->lock, owns it. Drivers name leases by ticket and
 * never by pointer, so a completion that is late, repeated or made up finds nothing.
 */
#include <linux/slab.h>

#include "api/main.h"
#include "base/trace.h"
#include "core/card.h"
#include "core/ladder.h"
#include "memory/mapping.h"

static void lease_put(struct safedma_lease *lease)
{
	if (refcount_dec_and_test(&lease->refs))
		kvfree(lease);
}

static void lease_release(struct safedma_lease *lease)
{
	safedma_mapping_put(lease->mapping);
	lease->mapping = NULL;
}

void safedma_lease_free(struct safedma_lease *lease)
{
	lease_release(lease);
	lease_put(lease);
}

/* A segment ends at a page's end, a boundary or its longest length; this many always suffice. */
static unsigned int segments_needed(const struct safedma_limits *limits, u32 length)
{
	u64 count = 3 + length / PAGE_SIZE + length / limits->max_segment_bytes;

	if (limits->boundary)
		count += (u64)length >> __ffs64(limits->boundary);
	return min_t(u64, count, limits->max_segments);
}

static struct safedma_lease *lease_alloc(struct safedma_channel *channel,
					 const struct safedma_lease_request *request)
{
	const struct safedma_range *range = request->range;
	struct safedma_mapping *mapping = request->mapping;
	const u32 wanted = min_t(u64, range->length, channel->limits.max_piece_bytes);
	const unsigned int capacity = segments_needed(&channel->limits, wanted);
	struct safedma_lease *lease = kvmalloc(struct_size(lease, segments, capacity), GFP_KERNEL);
	struct safedma_piece *piece;

	if (!lease)
		return NULL;
	*lease = (struct safedma_lease){
		.refs = REFCOUNT_INIT(1),
		.channel = channel,
		.mapping = safedma_mapping_get(mapping),
		.transfer = request->transfer,
		.origin = *request->origin,
		.offset = range->offset,
		.piece = {
			.channel = channel->index,
			.direction = range->direction,
			.window = range->window,
			.card_offset = range->card_offset,
			.segments = lease->segments,
		},
	};
	piece = &lease->piece;
	piece->length = safedma_segments_cut(safedma_span_find(mapping->spans, mapping->nr_spans,
							       range->offset),
					     range->offset, wanted, &channel->limits,
					     lease->segments, capacity, &piece->nr_segments);
	piece->last = piece->length == range->length && !request->more;
	return lease;
}

static struct safedma_lease *lease_find(struct list_head *list, u64 ticket)
{
	struct safedma_lease *lease;

	list_for_each_entry(lease, list, node) {
		if (lease->piece.ticket == ticket)
			return lease;
	}
	return NULL;
}

/* Takes a lease off the active list, and wakes a ladder that may be waiting for that. */
static void lease_deactivate(struct safedma_lease *lease)
{
	struct safedma_channel *channel = lease->channel;

	lockdep_assert_held(&channel->lock);
	list_del(&lease->node);
	if (lease->doom)
		WRITE_ONCE(channel->doomed, channel->doomed - 1);
	if (safedma_lease_must_wait(channel) || READ_ONCE(channel->card->withdrawn))
		wake_up_all(&channel->card->changed);
}

bool safedma_lease_must_wait(const struct safedma_channel *channel)
{
	return READ_ONCE(channel->stopping) || READ_ONCE(channel->card->state) == SAFEDMA_CARD_PAUSED;
}

static int lease_activate(struct safedma_lease *lease, struct safedma_result *result)
{
	struct safedma_channel *channel = lease->channel;
	int ret = 0;

	lockdep_assert_held(&channel->start_lock);
	spin_lock_irq(&channel->lock);
	if (READ_ONCE(channel->card->state) != SAFEDMA_CARD_READY || channel->stopping) {
		ret = safedma_card_check(channel->card, result) ?:
		      safedma_fail(result, SAFEDMA_CODE_NOT_READY);
	} else {
		lease->piece.ticket = ++channel->last_serial << SAFEDMA_CHANNEL_BITS | channel->index;
		refcount_inc(&lease->refs);
		list_add_tail(&lease->node, &channel->active);
		channel->used = true;
		if (channel->lost_is_stale)
			channel->lost = 0;
		channel->lost_is_stale = false;
	}
	spin_unlock_irq(&channel->lock);
	return ret;
}

/* After a start() that failed. False if the driver completed the piece all the same. */
static bool lease_revoke(struct safedma_lease *lease)
{
	struct safedma_channel *channel = lease->channel;
	bool revoked;

	spin_lock_irq(&channel->lock);
	revoked = lease_find(&channel->active, lease->piece.ticket) && !lease->distrusted;
	if (revoked) {
		lease_deactivate(lease);
		refcount_dec(&lease->refs);
	}
	spin_unlock_irq(&channel->lock);
	return revoked;
}

long safedma_lease_start(struct safedma_channel *channel,
			 const struct safedma_lease_request *request, u64 *ticket,
			 struct safedma_result *result)
{
	struct safedma_lease *lease = lease_alloc(channel, request);
	const struct safedma_piece *piece;
	long ret;

	if (!lease)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	piece = &lease->piece;
	if (piece->direction == SAFEDMA_FROM_CARD)
		WRITE_ONCE(request->mapping->region->written, true);
	safedma_mapping_sync(request->mapping, lease->offset, piece->length, piece->direction,
			     SAFEDMA_SYNC_FOR_CARD);

	mutex_lock(&channel->start_lock);
	ret = lease_activate(lease, result);
	if (!ret) {
		int error;

		*ticket = piece->ticket;
		trace_safedma_piece_start(channel->card->index, piece);
		safedma_card_count(channel->card, SAFEDMA_A_COUNTER_PIECES, 1);
		error = request->start(request->context, piece);
		if (error && lease_revoke(lease))
			ret = safedma_fail_with(result, SAFEDMA_CODE_CARD_ERROR, abs(error), 0);
	}
	mutex_unlock(&channel->start_lock);

	if (ret)
		lease_release(lease);
	else
		ret = piece->length;
	lease_put(lease);
	return ret;
}

static void lease_report(struct safedma_lease *lease)
{
	struct safedma_channel *channel = lease->channel;

	trace_safedma_piece_end(channel->card->index, lease->piece.ticket, lease->bytes,
				lease->result.code);
	if (lease->transfer)
		safedma_engine_piece_ended(lease);
	else
		safedma_transfer_report(channel, &lease->origin, &lease->result);
}

/* The card is done with the lease. It is on the retiring list until the CPU has synced it. */
static void lease_retire(struct safedma_lease *lease, struct safedma_result *outcome)
{
	const struct safedma_mapping *mapping = lease->mapping;
	const struct safedma_piece *piece = &lease->piece;
	struct safedma_card *card = lease->channel->card;

	/* Copying back more than the card wrote would bring back stale bytes. */
	if (!safedma_mapping_sync(mapping, lease->offset,
				  mapping->bounced ? lease->bytes : piece->length, piece->direction,
				  SAFEDMA_SYNC_FOR_CPU)) {
		lease->bytes = 0;
		safedma_fail(&lease->result, SAFEDMA_CODE_CARD_GONE);
	}
	safedma_card_count(card,
			   piece->direction == SAFEDMA_TO_CARD ? SAFEDMA_A_COUNTER_BYTES_TO_CARD :
								 SAFEDMA_A_COUNTER_BYTES_FROM_CARD,
			   lease->bytes);
	if (mapping->bounced)
		safedma_card_count(card, SAFEDMA_A_COUNTER_BOUNCED_BYTES, lease->bytes);
	if (outcome)
		*outcome = lease->result;

	/* Released first, so that an owner who sees the piece end finds the mapping unused. */
	lease_release(lease);
	spin_lock_irq(&lease->channel->lock);
	list_del(&lease->node);
	spin_unlock_irq(&lease->channel->lock);
	if (!lease->transfer)
		wake_up_all(&card->changed);
	lease_report(lease);
	lease_put(lease);
}

/* Moves the first lease of one list to the end of another. */
static struct safedma_lease *lease_pop(struct safedma_channel *channel, struct list_head *list,
				       struct list_head *target)
{
	struct safedma_lease *lease;

	spin_lock_irq(&channel->lock);
	lease = list_first_entry_or_null(list, struct safedma_lease, node);
	if (lease)
		list_move_tail(&lease->node, target);
	spin_unlock_irq(&channel->lock);
	return lease;
}

void safedma_lease_finish_work(struct work_struct *work)
{
	struct safedma_channel *channel = container_of(work, struct safedma_channel, finish_work);
	struct safedma_lease *lease;

	while ((lease = lease_pop(channel, &channel->finished, &channel->retiring))) {
		lease_retire(lease, NULL);
		cond_resched();
	}
}

static void lease_fail(struct safedma_lease *lease, enum safedma_code why)
{
	if (!lease->result.code)
		safedma_fail_with(&lease->result, why, lease->piece.length, lease->bytes);
}

static void lease_doom(struct safedma_lease *lease, enum safedma_code why)
{
	struct safedma_channel *channel = lease->channel;

	lockdep_assert_held(&channel->lock);
	if (lease->doom)
		return;
	lease->doom = why;
	WRITE_ONCE(channel->doomed, channel->doomed + 1);
	safedma_ladder_start(channel, why, &lease->origin);
}

/* Takes the card's word for an active lease, if it can be true. The caller then owns the lease. */
static bool lease_accept(struct safedma_lease *lease, int error, size_t bytes)
{
	const struct safedma_piece *piece = &lease->piece;
	struct safedma_channel *channel = lease->channel;

	if (lease->distrusted)
		return false;
	if (bytes > piece->length) {
		lease->distrusted = true;
		safedma_fail_with(&lease->result, SAFEDMA_CODE_OVERLONG, piece->length, bytes);
		channel->distrusted_ticket = piece->ticket;
		channel->distrusted_result = lease->result;
		lease_doom(lease, SAFEDMA_CODE_OVERLONG);
		return false;
	}
	lease->bytes = bytes;
	lease->lost = channel->lost;
	if (error)
		safedma_fail_with(&lease->result, SAFEDMA_CODE_CARD_ERROR, abs(error), bytes);
	else if (bytes < piece->length && !safedma_channel_may_be_short(channel, piece->direction))
		safedma_fail_with(&lease->result, SAFEDMA_CODE_SHORT, piece->length, bytes);
	lease_deactivate(lease);
	return true;
}

struct safedma_channel *safedma_lease_channel(struct safedma_card *card, u64 ticket)
{
	const unsigned int index = ticket & (SAFEDMA_MAX_CHANNELS - 1);

	return ticket >> SAFEDMA_CHANNEL_BITS && index < card->nr_channels ? &card->channels[index] :
									     NULL;
}

static void report_stray(struct safedma_card *card, const struct safedma_channel *channel)
{
	safedma_card_count(card, SAFEDMA_A_COUNTER_STRAY_COMPLETIONS, 1);
	safedma_event_send(SAFEDMA_EVENT_TYPE_STRAY_COMPLETION, card,
			   channel ? channel->index : SAFEDMA_NO_CHANNEL, NULL, NULL);
}

void safedma_complete(struct safedma_card *card, u64 ticket, int error, size_t bytes)
{
	struct safedma_channel *channel = safedma_lease_channel(card, ticket);
	struct safedma_lease *lease;
	unsigned long flags;
	bool known;

	if (!channel) {
		report_stray(card, NULL);
		return;
	}
	spin_lock_irqsave(&channel->lock, flags);
	lease = lease_find(&channel->active, ticket);
	known = lease || lease_find(&channel->seized, ticket);
	if (lease && lease_accept(lease, error, bytes)) {
		if (lease->transfer || lease->doom) {
			if (lease->doom && !lease->transfer)
				lease_fail(lease, lease->doom);
			list_add_tail(&lease->node, &channel->finished);
			/* Under the lock, so that withdrawing cannot flush the work too early. */
			queue_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &channel->finish_work);
		} else {
			list_add_tail(&lease->node, &channel->unclaimed);
		}
	}
	spin_unlock_irqrestore(&channel->lock, flags);
	if (!known)
		report_stray(card, channel);
}

void safedma_lease_explain_missing(struct safedma_channel *channel, u64 ticket,
				   struct safedma_result *result)
{
	if (safedma_card_check(channel->card, result))
		return;
	spin_lock_irq(&channel->lock);
	if (ticket == channel->distrusted_ticket)
		*result = channel->distrusted_result;
	else
		safedma_fail(result, channel->seized_for ?: SAFEDMA_CODE_NO_TRANSFER);
	spin_unlock_irq(&channel->lock);
}

int safedma_lease_end(struct safedma_card *card, u64 ticket, size_t bytes,
		      struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_lease_channel(card, ticket);
	struct safedma_lease *lease;

	if (!channel || channel->submit) {
		report_stray(card, channel);
		return safedma_fail(result, SAFEDMA_CODE_NO_TRANSFER);
	}
	spin_lock_irq(&channel->lock);
	lease = lease_find(&channel->unclaimed, ticket);
	if (lease) {
		list_move_tail(&lease->node, &channel->retiring);
	} else {
		lease = lease_find(&channel->active, ticket);
		if (lease && lease_accept(lease, 0, bytes))
			list_add_tail(&lease->node, &channel->retiring);
		else
			lease = NULL;
	}
	spin_unlock_irq(&channel->lock);
	if (lease)
		lease_retire(lease, result);
	else
		safedma_lease_explain_missing(channel, ticket, result);
	return safedma_errno(result);
}

static bool lease_matches(const struct safedma_lease *lease, const struct safedma_lease_match *match)
{
	return (match->transfer && lease->transfer == match->transfer) ||
	       lease->mapping == match->mapping || lease->piece.ticket == match->ticket;
}

static struct safedma_lease *lease_find_unclaimed(struct safedma_channel *channel,
						  const struct safedma_lease_match *match)
{
	struct safedma_lease *lease;

	list_for_each_entry(lease, &channel->unclaimed, node) {
		if (lease_matches(lease, match))
			return lease;
	}
	return NULL;
}

bool safedma_lease_doom(struct safedma_channel *channel, const struct safedma_lease_match *match,
			enum safedma_code why)
{
	struct safedma_lease *lease;
	bool any = false;

	spin_lock_irq(&channel->lock);
	list_for_each_entry(lease, &channel->active, node) {
		if (lease_matches(lease, match)) {
			lease_doom(lease, why);
			any = true;
		}
	}
	while ((lease = lease_find_unclaimed(channel, match))) {
		list_move_tail(&lease->node, &channel->retiring);
		spin_unlock_irq(&channel->lock);
		lease_fail(lease, why);
		lease_retire(lease, NULL);
		any = true;
		spin_lock_irq(&channel->lock);
	}
	spin_unlock_irq(&channel->lock);
	return any;
}

bool safedma_lease_open(struct safedma_channel *channel, u64 ticket)
{
	bool open;

	spin_lock_irq(&channel->lock);
	open = lease_find(&channel->active, ticket) || lease_find(&channel->seized, ticket) ||
	       lease_find(&channel->finished, ticket) || lease_find(&channel->retiring, ticket);
	spin_unlock_irq(&channel->lock);
	return open;
}

bool safedma_lease_seize_all(struct safedma_channel *channel, enum safedma_code bystanders)
{
	struct safedma_lease *lease;
	bool any;

	lockdep_assert_held(&channel->card->ladder_lock);
	mutex_lock(&channel->start_lock);
	spin_lock_irq(&channel->lock);
	any = !list_empty(&channel->active);
	if (any)
		channel->seized_for = bystanders;
	list_for_each_entry(lease, &channel->active, node)
		lease_fail(lease, lease->doom ?: bystanders);
	list_splice_tail_init(&channel->active, &channel->seized);
	WRITE_ONCE(channel->doomed, 0);
	channel->used = false;
	channel->wants_stop = false;
	spin_unlock_irq(&channel->lock);
	mutex_unlock(&channel->start_lock);
	wake_up_all(&channel->card->changed);
	return any;
}

void safedma_lease_release_seized(struct safedma_channel *channel, enum safedma_code verdict)
{
	struct safedma_lease *lease;

	lockdep_assert_held(&channel->card->ladder_lock);
	while ((lease = lease_pop(channel, &channel->seized, &channel->retiring))) {
		if (verdict)
			safedma_fail_with(&lease->result, verdict, lease->piece.length, 0);
		lease_retire(lease, NULL);
	}
	wake_up_all(&channel->card->changed);
}

void safedma_lease_quarantine_seized(struct safedma_channel *channel, struct list_head *quarantine)
{
	struct safedma_lease *lease;

	lockdep_assert_held_write(&channel->card->ladder_lock);
	while ((lease = lease_pop(channel, &channel->seized, quarantine))) {
		safedma_fail_with(&lease->result, SAFEDMA_CODE_QUARANTINED, lease->piece.length, 0);
		lease_report(lease);
		lease->transfer = NULL;
	}
	wake_up_all(&channel->card->changed);
}
