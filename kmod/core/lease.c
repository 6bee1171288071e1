// SPDX-License-Identifier: GPL-2.0-only
/*
 * A lease holds a reference to its mapping, and the mapping to its region. That is all that keeps
 * a page from being released under a card, so everything else (files, transfers, processes, the
 * driver) may go at any time. The reference is dropped in one place, lease_release(), which is
 * given one of three proofs and checks it:
 *
 *   NEW ─► ACTIVE ─┬─ the card completes it ─► (UNCOLLECTED ─►) COMPLETED     PROOF_COMPLETION
 *    │             └─ the ladder takes it ─► SEIZED ─┬────────────────────    PROOF_SILENCE
 *    │                                         ▲     ├─► QUARANTINED ─────    PROOF_SILENCE
 *    │                                         └─────┴─► PARKED ─► COMPLETED
 *    └─ the driver never got it, or refused it                                PROOF_UNSTARTED
 *
 * States change under channel->lock, and whoever takes a lease off its list there owns it. Drivers
 * name leases by ticket and never by pointer, so a completion that is late, repeated or made up
 * finds nothing.
 */
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "base/locks.h"
#include "base/trace.h"
#include "core/lease.h"

#define PACKET_FLAGS                                                                  \
	(SAFEDMA_PACKET_ENDED | SAFEDMA_PACKET_CONTINUES | SAFEDMA_PACKET_TRUNCATED | \
	 SAFEDMA_PACKET_RESUMED)

enum lease_state {
	LEASE_NEW,
	/* On channel->leases. */
	LEASE_ACTIVE,
	LEASE_UNCOLLECTED,
	LEASE_SEIZED,
	LEASE_PARKED,
	/* On channel->completed, or with whoever releases it. */
	LEASE_COMPLETED,
	/* On card->quarantined_leases. */
	LEASE_QUARANTINED,
	LEASE_RELEASED,
};

enum lease_proof {
	PROOF_UNSTARTED,
	PROOF_COMPLETION,
	PROOF_SILENCE,
};

struct lease {
	struct list_head node;
	/* Keeps only this struct, for the driver's start(). */
	refcount_t refs;
	enum lease_state state;
	struct safedma_channel *channel;
	struct safedma_mapping *mapping;
	u64 offset;
	/* NULL once it has been told, which for a parked or quarantined lease is before the release. */
	struct safedma_holder *holder;
	/* Why the ladder has to end it, or has taken it. */
	enum safedma_code doom;
	/* The card reported the impossible, so only silence ends it. */
	bool distrusted;
	struct safedma_piece_end end;

	struct safedma_piece piece;
	struct safedma_segment segments[];
};

static bool lease_proven(const struct lease *lease, enum lease_proof proof)
{
	switch (proof) {
	case PROOF_UNSTARTED:
		return lease->state == LEASE_NEW;
	case PROOF_COMPLETION:
		return lease->state == LEASE_COMPLETED && !lease->distrusted;
	default:
		lockdep_assert_held(&lease->channel->card->ladder_lock);
		return (lease->state == LEASE_SEIZED || lease->state == LEASE_QUARANTINED) &&
		       lease->channel->silence == SAFEDMA_SILENCE_PROVEN;
	}
}

/* Without its proof, which would be a fault in this folder, the pages stay pinned for good. */
static void lease_release(struct lease *lease, enum lease_proof proof)
{
	if (WARN_ON_ONCE(!lease_proven(lease, proof)))
		return;
	lease->state = LEASE_RELEASED;
	if (lease->piece.ticket)
		safedma_mapping_leave(lease->mapping);
	safedma_mapping_put(lease->mapping);
}

static void lease_put(struct lease *lease)
{
	if (refcount_dec_and_test(&lease->refs))
		kvfree(lease);
}

/* A segment ends at a page's end, a boundary or its longest length; this many always suffice. */
static unsigned int segments_needed(const struct safedma_limits *limits, u32 length)
{
	u64 count = 3 + length / PAGE_SIZE + length / limits->max_segment_bytes;

	if (limits->boundary)
		count += (u64)length >> __ffs64(limits->boundary);
	return min_t(u64, count, limits->max_segments);
}

static struct lease *lease_alloc(struct safedma_channel *channel,
				 const struct safedma_lease_request *request)
{
	const struct safedma_range *range = &request->range;
	struct safedma_mapping *mapping = request->mapping;
	const u32 wanted = min_t(u64, range->length, channel->limits.max_piece_bytes);
	const unsigned int capacity = segments_needed(&channel->limits, wanted);
	struct lease *lease = kvmalloc(struct_size(lease, segments, capacity), GFP_KERNEL);
	struct safedma_piece *piece;

	if (!lease)
		return NULL;
	*lease = (struct lease){
		.refs = REFCOUNT_INIT(1),
		.channel = channel,
		.mapping = safedma_mapping_get(mapping),
		.offset = range->offset,
		.holder = request->holder,
		.end.position = request->position,
		.piece = {
			.channel = channel->index,
			.direction = range->direction,
			.window = range->window,
			.card_offset = range->card_offset,
			.segments = lease->segments,
			.fixed = range->fixed || channel->kind == SAFEDMA_CHANNEL_FIXED,
			.hint = request->hint,
		},
	};
	piece = &lease->piece;
	piece->length = safedma_segments_cut(safedma_span_find(mapping->spans, mapping->nr_spans,
							       range->offset),
					     range->offset, wanted, &channel->limits,
					     lease->segments, capacity, &piece->nr_segments);
	piece->last = piece->length == range->length && !request->more;
	lease->end.length = piece->length;
	return lease;
}

long safedma_lease_measure(struct safedma_channel *channel,
			   const struct safedma_lease_request *request)
{
	struct lease *lease = lease_alloc(channel, request);
	long length;

	if (!lease)
		return -ENOMEM;
	length = lease->piece.length;
	lease_release(lease, PROOF_UNSTARTED);
	lease_put(lease);
	return length;
}

static struct lease *lease_find(struct safedma_channel *channel, u64 ticket)
{
	struct lease *lease;

	lockdep_assert_held(&channel->lock);
	list_for_each_entry(lease, &channel->leases, node) {
		if (lease->piece.ticket == ticket)
			return lease;
	}
	return NULL;
}

bool safedma_lease_must_wait(const struct safedma_channel *channel)
{
	return READ_ONCE(channel->stopping) || READ_ONCE(channel->parked_pages) ||
	       safedma_card_rule(channel->card)->shown == SAFEDMA_CARD_PAUSED;
}

/* The card has a piece for its owner, so a count that was to begin anew does. */
static void losses_begin(struct safedma_channel *channel, bool unparked)
{
	if (channel->lost_is_stale)
		channel->lost = 0;
	channel->lost_is_stale = false;
	channel->unparked = unparked;
	channel->lost_at_unparking = unparked ? channel->lost : 0;
}

static int lease_refuse(const struct safedma_channel *channel, struct safedma_result *result)
{
	return safedma_card_check(channel->card, result) ?:
	       safedma_fail(result, SAFEDMA_CODE_NOT_READY);
}

static int lease_activate(struct lease *lease, struct safedma_result *result)
{
	struct safedma_channel *channel = lease->channel;
	int ret = 0;

	lockdep_assert_held(&channel->start_lock);
	spin_lock_irq(&channel->lock);
	if (READ_ONCE(channel->card->state) != SAFEDMA_STATE_READY || channel->stopping ||
	    channel->parked_pages) {
		ret = lease_refuse(channel, result);
	} else if (!safedma_mapping_enter(lease->mapping)) {
		ret = safedma_fail(result, SAFEDMA_CODE_REVOKED);
	} else {
		lease->piece.ticket = ++channel->last_serial << SAFEDMA_CHANNEL_BITS | channel->index;
		lease->state = LEASE_ACTIVE;
		refcount_inc(&lease->refs);
		list_add_tail(&lease->node, &channel->leases);
		WRITE_ONCE(channel->active, channel->active + 1);
		channel->used = true;
		losses_begin(channel, false);
	}
	spin_unlock_irq(&channel->lock);
	return ret;
}

/* Moves an active lease on to @state, and wakes a ladder that may be waiting for that. */
static void lease_deactivate(struct lease *lease, enum lease_state state)
{
	struct safedma_channel *channel = lease->channel;

	lockdep_assert_held(&channel->lock);
	lease->state = state;
	WRITE_ONCE(channel->active, channel->active - 1);
	if (lease->doom)
		WRITE_ONCE(channel->doomed, channel->doomed - 1);
	if (channel->stopping || READ_ONCE(channel->card->state) != SAFEDMA_STATE_READY)
		wake_up_all(&channel->card->changed);
}

/* After a start() that failed. False if the driver completed the piece all the same. */
static bool lease_revoke(struct lease *lease)
{
	struct safedma_channel *channel = lease->channel;
	bool revoked;

	spin_lock_irq(&channel->lock);
	revoked = lease_find(channel, lease->piece.ticket) && lease->state == LEASE_ACTIVE &&
		  !lease->distrusted;
	if (revoked) {
		lease_deactivate(lease, LEASE_NEW);
		list_del(&lease->node);
		refcount_dec(&lease->refs);
	}
	spin_unlock_irq(&channel->lock);
	return revoked;
}

static int lease_hand_over(struct lease *lease, const struct safedma_lease_request *request,
			   u64 *ticket, struct safedma_result *result)
{
	struct safedma_card *card = lease->channel->card;
	int error;

	*ticket = lease->piece.ticket;
	trace_safedma_piece_start(card->source.index, &lease->piece);
	safedma_card_count(card, SAFEDMA_A_COUNTER_PIECES, 1);
	error = request->start(request->context, &lease->piece);
	if (error && lease_revoke(lease))
		return safedma_fail_with(result, SAFEDMA_CODE_CARD_ERROR, abs(error), 0);
	return 0;
}

/*
 * A holder that collects may end a piece, which needs its engine, under a lock that its start()
 * takes. So it must not wait for the start lock, which only the ladder can have anyway.
 */
static bool lease_lock_start(const struct lease *lease)
{
	if (lease->holder->collects)
		return mutex_trylock(&lease->channel->start_lock);
	mutex_lock(&lease->channel->start_lock);
	return true;
}

long safedma_lease_start(struct safedma_channel *channel,
			 const struct safedma_lease_request *request, u64 *ticket,
			 struct safedma_result *result)
{
	struct lease *lease = lease_alloc(channel, request);
	const struct safedma_piece *piece;
	long ret;

	if (!lease)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	piece = &lease->piece;
	if (piece->direction == SAFEDMA_FROM_CARD)
		WRITE_ONCE(request->mapping->region->written, true);
	safedma_mapping_sync(request->mapping, lease->offset, piece->length, piece->direction,
			     SAFEDMA_SYNC_FOR_CARD);

	if (lease_lock_start(lease)) {
		ret = lease_activate(lease, result) ?: lease_hand_over(lease, request, ticket, result);
		mutex_unlock(&channel->start_lock);
	} else {
		ret = lease_refuse(channel, result);
	}
	if (ret)
		lease_release(lease, PROOF_UNSTARTED);
	else
		ret = piece->length;
	lease_put(lease);
	return ret;
}

/* With a lease active under the start lock, the ladder has yet to seize it, and so to call stop(). */
void safedma_lease_ring_doorbell(struct safedma_channel *channel)
{
	if (!channel->doorbell)
		return;
	mutex_lock(&channel->start_lock);
	WRITE_ONCE(channel->rung_serial, channel->last_serial);
	if (READ_ONCE(channel->active))
		channel->doorbell(channel->card->driver_data, channel->index);
	mutex_unlock(&channel->start_lock);
}

static void lease_report(struct lease *lease)
{
	struct safedma_card *card = lease->channel->card;
	struct safedma_holder *holder = lease->holder;

	trace_safedma_piece_end(card->source.index, lease->piece.ticket, lease->end.outcome.bytes,
				lease->end.outcome.result.code);
	lease->holder = NULL;
	if (holder)
		card->hooks->piece_ended(holder, &lease->end);
}

/* Makes the card's bytes the CPU's, and counts them. */
static void lease_sync(struct lease *lease)
{
	struct safedma_outcome *outcome = &lease->end.outcome;
	const struct safedma_mapping *mapping = lease->mapping;
	const struct safedma_piece *piece = &lease->piece;
	struct safedma_card *card = lease->channel->card;

	/* Copying back more than the card wrote would bring back stale bytes. */
	if (!safedma_mapping_sync(mapping, lease->offset,
				  mapping->bounced ? outcome->bytes : piece->length,
				  piece->direction, SAFEDMA_SYNC_FOR_CPU)) {
		outcome->bytes = 0;
		safedma_fail(&outcome->result, SAFEDMA_CODE_CARD_GONE);
	}
	safedma_card_count(card,
			   piece->direction == SAFEDMA_TO_CARD ? SAFEDMA_A_COUNTER_BYTES_TO_CARD :
								 SAFEDMA_A_COUNTER_BYTES_FROM_CARD,
			   outcome->bytes);
	if (mapping->bounced)
		safedma_card_count(card, SAFEDMA_A_COUNTER_BOUNCED_BYTES, outcome->bytes);
}

/* Ends a lease that is on no list. The caller keeps the card. */
static void lease_retire(struct lease *lease, enum lease_proof proof)
{
	struct safedma_channel *channel = lease->channel;
	const struct safedma_card_hooks *hooks = channel->card->hooks;
	const bool was_parked = !lease->holder && proof == PROOF_COMPLETION;

	lease_sync(lease);
	if (was_parked && lease->piece.direction == SAFEDMA_FROM_CARD)
		hooks->parked_piece_ended(channel, lease->mapping->region, lease->offset,
					  &lease->end);
	/* Released first, so that an owner who sees the piece end finds the mapping unused. */
	lease_release(lease, proof);
	lease_report(lease);
	lease_put(lease);
	if (was_parked) {
		spin_lock_irq(&channel->lock);
		WRITE_ONCE(channel->parked_pages, 0);
		spin_unlock_irq(&channel->lock);
		hooks->resumed(channel);
	}
}

void safedma_lease_finish_work(struct work_struct *work)
{
	struct safedma_channel *channel = container_of(work, struct safedma_channel, finish_work);
	struct lease *lease, *next;
	LIST_HEAD(completed);

	spin_lock_irq(&channel->lock);
	list_splice_init(&channel->completed, &completed);
	spin_unlock_irq(&channel->lock);
	list_for_each_entry_safe(lease, next, &completed, node) {
		lease_retire(lease, PROOF_COMPLETION);
		cond_resched();
	}
}

static void lease_doom(struct lease *lease, enum safedma_code why)
{
	struct safedma_channel *channel = lease->channel;

	lockdep_assert_held(&channel->lock);
	if (lease->doom)
		return;
	lease->doom = why;
	WRITE_ONCE(channel->doomed, channel->doomed + 1);
	safedma_channel_halt(channel, why, &lease->holder->origin);
}

/* For a parked piece that has torn its packet after the stop(), or that cannot be believed. */
static void stop_again(struct safedma_channel *channel)
{
	channel->wants_stop = true;
	safedma_channel_halt(channel, SAFEDMA_CODE_OK, NULL);
}

/* Takes the card's word for an active or parked lease, if it can be true. */
static bool lease_accept(struct lease *lease, int error, size_t bytes, unsigned int packet)
{
	struct safedma_outcome *outcome = &lease->end.outcome;
	const struct safedma_piece *piece = &lease->piece;
	struct safedma_channel *channel = lease->channel;

	if (lease->distrusted || channel->derailed ||
	    (lease->state != LEASE_ACTIVE && lease->state != LEASE_PARKED))
		return false;
	if (lease->state == LEASE_PARKED)
		losses_begin(channel, piece->direction == SAFEDMA_FROM_CARD);
	if (bytes > piece->length) {
		lease->distrusted = true;
		channel->derailed = channel->kind == SAFEDMA_CHANNEL_STREAM;
		safedma_fail_with(&outcome->result, SAFEDMA_CODE_OVERLONG, piece->length, bytes);
		if (lease->state == LEASE_ACTIVE) {
			lease_doom(lease, SAFEDMA_CODE_OVERLONG);
			return false;
		}
		/* No holder is left to hear that this packet is gone. */
		channel->lost++;
		safedma_card_count(channel->card, SAFEDMA_A_COUNTER_LOST, 1);
		stop_again(channel);
		return false;
	}
	*outcome = (struct safedma_outcome){
		.bytes = bytes,
		.time_ns = ktime_get_ns(),
		.lost = channel->lost,
	};
	if (error)
		safedma_fail_with(&outcome->result, SAFEDMA_CODE_CARD_ERROR, abs(error), bytes);
	else if (safedma_channel_may_be_short(channel, piece->direction))
		outcome->packet = packet & PACKET_FLAGS;
	else if (bytes < piece->length)
		safedma_fail_with(&outcome->result, SAFEDMA_CODE_SHORT, piece->length, bytes);
	if (lease->state == LEASE_ACTIVE)
		lease_deactivate(lease, LEASE_UNCOLLECTED);
	else if (outcome->result.code || (piece->direction == SAFEDMA_TO_CARD && !piece->last))
		stop_again(channel);
	/* The card knows nothing yet of pieces that wait for the doorbell. */
	outcome->ran_dry = !channel->active ||
			   piece->ticket >> SAFEDMA_CHANNEL_BITS == READ_ONCE(channel->rung_serial);
	return true;
}

static void lease_hand_to_work(struct lease *lease)
{
	struct safedma_channel *channel = lease->channel;

	lease->state = LEASE_COMPLETED;
	list_move_tail(&lease->node, &channel->completed);
	/* Under the lock, so that withdrawing cannot flush the work too early. */
	queue_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &channel->finish_work);
}

struct safedma_channel *safedma_lease_channel(struct safedma_card *card, u64 ticket)
{
	const unsigned int index = ticket & (SAFEDMA_MAX_CHANNELS - 1);

	return ticket >> SAFEDMA_CHANNEL_BITS && index < card->nr_channels ? &card->channels[index] :
									     NULL;
}

void safedma_lease_report_stray(struct safedma_card *card, const struct safedma_channel *channel)
{
	safedma_card_count(card, SAFEDMA_A_COUNTER_STRAY_COMPLETIONS, 1);
	safedma_event_send(SAFEDMA_EVENT_TYPE_STRAY_COMPLETION, &card->source,
			   channel ? channel->index : SAFEDMA_NO_CHANNEL, NULL, NULL);
}

/*
 * A doomed lease does not wait for a holder who may have gone. A waiter may be frozen or starved, so
 * it gets only a channel's sole lease, and only where that leaves others a place in the queue.
 */
static bool lease_leave_to_holder(const struct lease *lease)
{
	const struct safedma_channel *channel = lease->channel;
	struct safedma_holder *holder = lease->holder;

	if (lease->doom)
		return false;
	if (!holder->waiter || lease->end.position || !lease->piece.last ||
	    !list_is_singular(&channel->leases) || channel->limits.queue_depth == 1)
		return holder->collects;
	WRITE_ONCE(holder->completed_ticket, lease->piece.ticket);
	wake_up_process(holder->waiter);
	return true;
}

void safedma_complete_packet(struct safedma_card *card, u64 ticket, int error, size_t bytes,
			     unsigned int packet)
{
	struct safedma_channel *channel = safedma_lease_channel(card, ticket);
	struct lease *lease;
	unsigned long flags;
	bool known;

	if (!channel) {
		safedma_lease_report_stray(card, NULL);
		return;
	}
	spin_lock_irqsave(&channel->lock, flags);
	lease = lease_find(channel, ticket);
	known = lease && lease->state != LEASE_UNCOLLECTED;
	if (lease && lease_accept(lease, error, bytes, packet) && !lease_leave_to_holder(lease))
		lease_hand_to_work(lease);
	spin_unlock_irqrestore(&channel->lock, flags);
	if (!known)
		safedma_lease_report_stray(card, channel);
}

void safedma_complete(struct safedma_card *card, u64 ticket, int error, size_t bytes)
{
	safedma_complete_packet(card, ticket, error, bytes, 0);
}

/* Unlocks the channel. */
static void lease_collect(struct safedma_channel *channel, struct lease *lease)
	__releases(&channel->lock)
{
	const bool ready = lease && lease->state == LEASE_UNCOLLECTED;

	if (ready) {
		lease->state = LEASE_COMPLETED;
		list_del(&lease->node);
	}
	spin_unlock_irq(&channel->lock);
	if (ready)
		lease_retire(lease, PROOF_COMPLETION);
}

void safedma_lease_collect(struct safedma_channel *channel, u64 ticket)
{
	spin_lock_irq(&channel->lock);
	lease_collect(channel, lease_find(channel, ticket));
}

void safedma_lease_end_wait(struct safedma_channel *channel, struct safedma_holder *holder)
{
	u64 ticket;

	spin_lock_irq(&channel->lock);
	holder->waiter = NULL;
	ticket = holder->completed_ticket;
	WRITE_ONCE(holder->completed_ticket, 0);
	lease_collect(channel, lease_find(channel, ticket));
}

void safedma_lease_end(struct safedma_channel *channel, u64 ticket, size_t bytes,
		       struct safedma_result *taken)
{
	struct lease *lease;

	spin_lock_irq(&channel->lock);
	lease = lease_find(channel, ticket);
	if (lease && !lease_accept(lease, 0, bytes, 0) && lease->end.outcome.result.code)
		*taken = lease->end.outcome.result;
	lease_collect(channel, lease);
}

bool safedma_lease_doom(struct safedma_channel *channel, const struct safedma_holder *holder,
			enum safedma_code why)
{
	struct lease *lease;
	bool any = false;

	spin_lock_irq(&channel->lock);
	list_for_each_entry(lease, &channel->leases, node) {
		if (lease->holder != holder || lease->state == LEASE_SEIZED || lease->distrusted)
			continue;
		if (lease->state == LEASE_ACTIVE)
			lease_doom(lease, why);
		any = true;
	}
	spin_unlock_irq(&channel->lock);
	return any;
}

void safedma_lease_evict(struct safedma_channel *channel, const struct safedma_mapping *mapping)
{
	struct lease *lease, *next;

	spin_lock_irq(&channel->lock);
	list_for_each_entry_safe(lease, next, &channel->leases, node) {
		if (lease->mapping != mapping)
			continue;
		if (lease->state == LEASE_PARKED) {
			/* It cannot be parked again, so this climbs on to a reset. */
			channel->wants_stop = true;
			safedma_channel_halt(channel, SAFEDMA_CODE_REVOKED, &(struct safedma_origin){});
		} else if (lease->state == LEASE_UNCOLLECTED) {
			lease_hand_to_work(lease);
		}
	}
	spin_unlock_irq(&channel->lock);
	/* The card may have been shut, and then only our caller keeps it. */
	flush_work(&channel->finish_work);
}

bool safedma_lease_seize_all(struct safedma_channel *channel, enum safedma_code bystanders)
{
	struct lease *lease;
	bool any = false;

	lockdep_assert_held(&channel->card->ladder_lock);
	if (channel->silence == SAFEDMA_SILENCE_PROVEN)
		channel->silence = SAFEDMA_SILENCE_UNASKED;
	mutex_lock(&channel->start_lock);
	spin_lock_irq(&channel->lock);
	list_for_each_entry(lease, &channel->leases, node) {
		struct safedma_result *result = &lease->end.outcome.result;

		if (lease->state == LEASE_PARKED)
			WRITE_ONCE(channel->parked_pages, 0);
		else if (lease->state != LEASE_ACTIVE)
			continue;
		lease->state = LEASE_SEIZED;
		lease->doom = lease->doom ?: bystanders;
		if (!result->code)
			safedma_fail_with(result, lease->doom, lease->piece.length, 0);
		any = true;
	}
	WRITE_ONCE(channel->active, 0);
	WRITE_ONCE(channel->doomed, 0);
	channel->used = false;
	channel->derailed = false;
	channel->unparked = false;
	channel->wants_stop = false;
	spin_unlock_irq(&channel->lock);
	mutex_unlock(&channel->start_lock);
	wake_up_all(&channel->card->changed);
	return any;
}

void safedma_lease_allow_parking(struct safedma_channel *channel)
{
	spin_lock_irq(&channel->lock);
	channel->may_park = channel->submit && !channel->parked_pages;
	spin_unlock_irq(&channel->lock);
}

/*
 * Parking releases nothing. It only lets the holder go, which its memory's owner has agreed to, and
 * takes the lease out of what the stop() that is running has to answer for.
 */
bool safedma_park(struct safedma_card *card, u64 ticket)
{
	struct safedma_channel *channel = safedma_lease_channel(card, ticket);
	struct lease *lease;
	unsigned long flags;
	bool parked;

	if (!channel)
		return false;
	spin_lock_irqsave(&channel->lock, flags);
	lease = lease_find(channel, ticket);
	parked = channel->may_park && lease && lease->state == LEASE_SEIZED && !lease->distrusted &&
		 lease->mapping->region->expendable && !READ_ONCE(lease->mapping->revoked);
	if (parked) {
		const struct safedma_region *region = lease->mapping->region;

		lease->state = LEASE_PARKED;
		channel->may_park = false;
		channel->parked_holder = lease->holder;
		channel->parked_end = lease->end;
		lease->holder = NULL;
		WRITE_ONCE(channel->parked_pages,
			   safedma_range_pages(region->page_offset, region->length));
	}
	spin_unlock_irqrestore(&channel->lock, flags);
	return parked;
}

bool safedma_lease_end_parking(struct safedma_channel *channel)
{
	struct safedma_holder *holder;

	spin_lock_irq(&channel->lock);
	channel->may_park = false;
	holder = channel->parked_holder;
	channel->parked_holder = NULL;
	spin_unlock_irq(&channel->lock);
	if (holder)
		channel->card->hooks->piece_ended(holder, &channel->parked_end);
	return holder;
}

static void leases_take_seized(struct safedma_channel *channel, struct list_head *target)
{
	struct lease *lease, *next;

	lockdep_assert_held(&channel->card->ladder_lock);
	spin_lock_irq(&channel->lock);
	list_for_each_entry_safe(lease, next, &channel->leases, node) {
		if (lease->state == LEASE_SEIZED)
			list_move_tail(&lease->node, target);
	}
	spin_unlock_irq(&channel->lock);
}

void safedma_lease_release_seized(struct safedma_channel *channel, enum safedma_code verdict)
{
	struct lease *lease, *next;
	LIST_HEAD(seized);

	/* Holders hear of their pieces in the order in which those ended. */
	flush_work(&channel->finish_work);
	leases_take_seized(channel, &seized);
	list_for_each_entry_safe(lease, next, &seized, node) {
		if (verdict)
			safedma_fail_with(&lease->end.outcome.result, verdict, lease->piece.length, 0);
		lease_retire(lease, PROOF_SILENCE);
	}
}

void safedma_lease_quarantine_seized(struct safedma_card *card)
{
	struct lease *lease;

	lockdep_assert_held_write(&card->ladder_lock);
	safedma_for_each_channel(channel, card)
		leases_take_seized(channel, &card->quarantined_leases);
	list_for_each_entry(lease, &card->quarantined_leases, node) {
		lease->state = LEASE_QUARANTINED;
		safedma_card_quarantine_mapping(card, lease->mapping);
	}
}

void safedma_lease_report_quarantined(struct safedma_card *card)
{
	struct lease *lease;

	list_for_each_entry(lease, &card->quarantined_leases, node) {
		safedma_fail_with(&lease->end.outcome.result, SAFEDMA_CODE_QUARANTINED,
				  lease->piece.length, 0);
		if (lease->holder)
			lease_report(lease);
	}
}

void safedma_lease_release_quarantined(struct safedma_card *card)
{
	struct lease *lease, *next;

	lockdep_assert_held_write(&card->ladder_lock);
	list_for_each_entry_safe(lease, next, &card->quarantined_leases, node) {
		lease->mapping->quarantined = false;
		lease_release(lease, PROOF_SILENCE);
		lease_put(lease);
	}
	INIT_LIST_HEAD(&card->quarantined_leases);
	atomic64_set(&card->quarantined_bytes, 0);
}
