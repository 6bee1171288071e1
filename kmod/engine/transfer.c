// SPDX-License-Identifier: GPL-2.0-only
/*
 * A transfer is the user's whole request, however many slices of memory and pieces on the card it
 * takes. It is on one of its engine's lists from its first slice to its end, also while it waits
 * for the next slice, and that is what makes success mean every byte:
 *
 *  - Where order matters, it keeps its place at the head of the line until its last piece has
 *    started, so that nothing comes between its pieces.
 *  - Each stop and reset finds it there, and fails it if it had begun and has more to start.
 *  - Each failure goes through transfer_fail(), which alone decides whether a packet is torn.
 *
 * It ends when it is closed and the card holds none of its pieces. Ending one early therefore only
 * dooms its leases; the ladder ends those, and the transfer follows.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "engine/transfer.h"
#include "engine/trial.h"

#define NO_DEADLINE U64_MAX

/* It also bounds each slice of a one-shot transfer, whose pin must stay short. */
static int default_timeout_store(const char *text, const struct kernel_param *parameter)
{
	return param_set_uint_minmax(text, parameter, 1, SAFEDMA_MAX_ONESHOT_MS);
}

static const struct kernel_param_ops default_timeout_ops = {
	.set = default_timeout_store,
	.get = param_get_uint,
};

static unsigned int default_timeout_ms = 30000;
module_param_cb(default_timeout_ms, &default_timeout_ops, &default_timeout_ms, 0644);
__MODULE_PARM_TYPE(default_timeout_ms, "uint");
MODULE_PARM_DESC(default_timeout_ms, "The deadline of a transfer that names none, 1 to 600000");

void safedma_transfer_init(struct safedma_transfer *transfer, struct safedma_channel *channel,
			   const struct safedma_range *range)
{
	transfer->engine = safedma_engine_of(channel);
	transfer->range = *range;
	transfer->start = channel->submit ?: safedma_trial_start;
	transfer->context = channel->submit ? channel->card->driver_data : transfer->engine;
	transfer->deadline = NO_DEADLINE;
	INIT_LIST_HEAD(&transfer->slices);
}

struct safedma_transfer *safedma_transfer_new(size_t size, struct safedma_channel *channel,
					      const struct safedma_range *range, gfp_t gfp)
{
	struct safedma_transfer *transfer = kzalloc(size, gfp);

	if (!transfer)
		return NULL;
	safedma_transfer_init(transfer, channel, range);
	safedma_origin_capture(&transfer->holder.origin);
	kref_init(&transfer->refs);
	init_waitqueue_head(&transfer->progress);
	return transfer;
}

void safedma_transfer_credit(struct safedma_transfer *transfer)
{
	if (transfer->charge)
		safedma_account_credit(transfer->account, transfer->quota, transfer->charge);
	transfer->charge = 0;
}

static void transfer_free(struct kref *refs)
{
	struct safedma_transfer *transfer = container_of(refs, struct safedma_transfer, refs);

	safedma_transfer_credit(transfer);
	if (transfer->release)
		transfer->release(transfer);
	kfree(transfer);
}

void safedma_transfer_put(struct safedma_transfer *transfer)
{
	kref_put(&transfer->refs, transfer_free);
}

/* One with a finish() of its own has nobody who waits for it, and need not be counted. */
static void transfer_wake(struct safedma_transfer *transfer)
{
	if (!transfer->finish && wq_has_sleeper(&transfer->progress))
		wake_up_all(&transfer->progress);
}

bool safedma_transfer_await(struct safedma_transfer *transfer)
{
	/* Pairs with safedma_transfer_finish(), and makes the outcome visible. */
	return !wait_event_state(transfer->progress, smp_load_acquire(&transfer->finished),
				 SAFEDMA_KILLABLE);
}

static u64 deadline_from_now(u32 timeout_ms)
{
	if (timeout_ms == SAFEDMA_FOREVER_MS)
		return NO_DEADLINE;
	/* One more, since the current jiffy is partly over. */
	return get_jiffies_64() + 1 + DIV_ROUND_UP_ULL((u64)timeout_ms * HZ, MSEC_PER_SEC);
}

void safedma_transfer_limit(struct safedma_transfer *transfer, u32 timeout_ms)
{
	transfer->timeout_ms = timeout_ms ?: READ_ONCE(default_timeout_ms);
	transfer->deadline = deadline_from_now(transfer->timeout_ms);
}

static void transfer_set_deadline(struct safedma_transfer *transfer, u64 deadline)
{
	transfer->deadline = deadline;
	transfer->engine->earliest_deadline = min(transfer->engine->earliest_deadline, deadline);
}

static bool transfer_keeps_order(const struct safedma_transfer *transfer)
{
	return !safedma_channel_addresses(transfer->engine->channel, &transfer->range);
}

/* A caller may take for ever over the next slice, unless the transfer holds up its channel. */
static void transfer_renew(struct safedma_transfer *transfer)
{
	if (!transfer->renews || transfer->outcome.result.code)
		return;
	if (list_empty(&transfer->slices) && (transfer->closed || !transfer_keeps_order(transfer)))
		transfer_set_deadline(transfer, NO_DEADLINE);
	else
		transfer_set_deadline(transfer, deadline_from_now(transfer->timeout_ms));
}

/* Lets go of the leading slices that the card has finished with. */
static void transfer_trim(struct safedma_transfer *transfer)
{
	struct safedma_slice *slice, *next;

	list_for_each_entry_safe(slice, next, &transfer->slices, node) {
		if (slice->pieces || (!transfer->closed && slice->end > transfer->started))
			break;
		list_del(&slice->node);
		safedma_mapping_put(slice->mapping);
		if (slice != &transfer->first_slice)
			kfree(slice);
		/* After the put, so that the supplier's own is the last, and unpins in its task. */
		smp_store_release(&transfer->slices_done, transfer->slices_done + 1);
		transfer_renew(transfer);
	}
}

/* Draws the consequences of a change: moves it to the list that it now belongs on. */
static void transfer_settle(struct safedma_transfer *transfer)
{
	struct safedma_engine *engine = transfer->engine;

	lockdep_assert_held(&engine->lock);
	if (transfer->closed && engine->sender == transfer)
		engine->sender = NULL;
	transfer_trim(transfer);
	transfer->ended = transfer->closed && !transfer->pieces;
	if (transfer->ended)
		list_move_tail(&transfer->node, &engine->ended);
	else if (transfer->closed ||
		 (transfer->started == transfer->supplied && !transfer_keeps_order(transfer)))
		list_move_tail(&transfer->node, &engine->running);
}

void safedma_transfer_close(struct safedma_transfer *transfer)
{
	if (transfer->ended)
		return;
	transfer->outcome.bytes = min(transfer->outcome.bytes, transfer->started);
	WRITE_ONCE(transfer->closed, true);
	transfer_settle(transfer);
}

static void transfer_fail(struct safedma_transfer *transfer, const struct safedma_result *result,
			  bool piece_spoilt);

/*
 * Fails the transfers that @wanted picks among those that are out of line or first in it, which are
 * all that can have begun. With @all it looks at the whole line.
 */
static void transfers_fail(struct safedma_engine *engine, enum safedma_code why, bool all,
			   bool (*wanted)(const struct safedma_transfer *transfer, u64 key), u64 key)
{
	struct safedma_transfer *transfer, *next;
	struct safedma_result result;
	LIST_HEAD(picked);

	/* Failing moves a transfer between the lists, so pick first. */
	list_for_each_entry_safe(transfer, next, &engine->running, node) {
		if (wanted(transfer, key))
			list_move_tail(&transfer->node, &picked);
	}
	list_for_each_entry_safe(transfer, next, &engine->waiting, node) {
		if (wanted(transfer, key))
			list_move_tail(&transfer->node, &picked);
		if (!all)
			break;
	}
	safedma_fail(&result, why);
	while ((transfer = list_first_entry_or_null(&picked, struct safedma_transfer, node)))
		transfer_fail(transfer, &result, false);
}

static bool transfer_began_after(const struct safedma_transfer *transfer, u64 turn)
{
	return transfer->turn > turn && !transfer->outcome.result.code;
}

/* The first failure stands, unless a later one says that the card is gone or may still write. */
static bool result_overrides(const struct safedma_result *later, const struct safedma_result *first)
{
	return !first->code || later->code == SAFEDMA_CODE_QUARANTINED ||
	       (later->code == SAFEDMA_CODE_CARD_GONE && first->code != SAFEDMA_CODE_QUARANTINED);
}

/*
 * A packet is torn if the card has had part of it and will not get the rest. Only a stop() tells
 * the card so, and until then whatever follows runs into that packet.
 */
static void transfer_fail(struct safedma_transfer *transfer, const struct safedma_result *result,
			  bool piece_spoilt)
{
	struct safedma_engine *engine = transfer->engine;
	const bool torn = engine->channel->kind == SAFEDMA_CHANNEL_STREAM && transfer->started &&
			  (piece_spoilt || !transfer->closed);

	if (result_overrides(result, &transfer->outcome.result))
		transfer->outcome.result = *result;
	safedma_transfer_close(transfer);
	transfer_wake(transfer);
	if (!torn)
		return;
	safedma_channel_rest(engine->channel);
	transfers_fail(engine, SAFEDMA_CODE_CHANNEL_STOPPED, false, transfer_began_after,
		       transfer->turn);
}

void safedma_transfer_fail(struct safedma_transfer *transfer, const struct safedma_result *result)
{
	transfer_fail(transfer, result, false);
}

void safedma_transfer_abort(struct safedma_transfer *transfer, const struct safedma_result *result)
{
	lockdep_assert_held(&transfer->engine->lock);
	if (!transfer->added) {
		transfer->outcome.result = *result;
		return;
	}
	if (transfer->ended)
		return;
	transfer_set_deadline(transfer, NO_DEADLINE);
	/* First, or a stop() for a torn packet could come before the drain. */
	if (transfer->pieces)
		safedma_lease_doom(transfer->engine->channel, &transfer->holder, result->code);
	transfer_fail(transfer, result, false);
}

void safedma_transfer_cancel(struct safedma_transfer *transfer, enum safedma_code why)
{
	struct safedma_result result;

	safedma_fail(&result, why);
	safedma_engine_lock(transfer->engine);
	safedma_transfer_abort(transfer, &result);
	safedma_engine_unlock(transfer->engine);
}

/* Each goes back to one of its engine's lists. */
static void transfers_abort(struct list_head *picked, enum safedma_code why)
{
	struct safedma_transfer *transfer;
	struct safedma_result result;

	safedma_fail(&result, why);
	while ((transfer = list_first_entry_or_null(picked, struct safedma_transfer, node)))
		safedma_transfer_abort(transfer, &result);
}

void safedma_transfers_abort_all(struct safedma_engine *engine, enum safedma_code why)
{
	LIST_HEAD(picked);

	list_splice_tail_init(&engine->running, &picked);
	list_splice_tail_init(&engine->waiting, &picked);
	transfers_abort(&picked, why);
}

static bool transfer_is_under_way(const struct safedma_transfer *transfer, u64 unused)
{
	return transfer->started && !transfer->closed;
}

/*
 * Unless it had begun, a transfer waits for the card to come back if its caller starts its own
 * pieces, or if it came after the resets: it may be the retry of one that they have ended.
 */
static bool transfer_relied_on_card(const struct safedma_transfer *transfer, u64 unused)
{
	const struct safedma_card *card = transfer->engine->channel->card;
	const bool late = transfer->climbs == card->climbs && !safedma_card_rule(card)->refusal;

	return !transfer->closed && (transfer->started || !(transfer->holder.collects || late));
}

/* A closed transfer needs no telling: each of its pieces either completed before, or was seized. */
void safedma_transfers_interrupt(struct safedma_engine *engine, enum safedma_code why,
				 bool whole_card)
{
	if (whole_card)
		transfers_fail(engine, why, true, transfer_relied_on_card, 0);
	else if (engine->channel->kind == SAFEDMA_CHANNEL_STREAM)
		transfers_fail(engine, why, false, transfer_is_under_way, 0);
}

static void transfers_pick_overdue(struct list_head *list, u64 now, struct list_head *picked)
{
	struct safedma_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, list, node) {
		if (transfer->deadline > now)
			transfer_set_deadline(transfer, transfer->deadline);
		else if (READ_ONCE(transfer->holder.completed_ticket))
			/* The card was in time, and only the caller that collects the piece is late. */
			transfer_set_deadline(transfer, NO_DEADLINE);
		else
			list_move_tail(&transfer->node, picked);
	}
}

/* Nearly all transfers end in time, so one walk in a tick at worst costs less than sorting them. */
void safedma_transfers_expire(struct safedma_engine *engine)
{
	const u64 now = get_jiffies_64();
	LIST_HEAD(picked);

	engine->earliest_deadline = NO_DEADLINE;
	transfers_pick_overdue(&engine->running, now, &picked);
	transfers_pick_overdue(&engine->waiting, now, &picked);
	transfers_abort(&picked, SAFEDMA_CODE_DEADLINE);
}

static void transfer_append(struct safedma_transfer *transfer, struct safedma_slice *slice,
			    struct safedma_mapping *mapping, u64 offset, u64 length)
{
	const bool first = list_empty(&transfer->slices);

	*slice = (struct safedma_slice){
		.mapping = safedma_mapping_get(mapping),
		.offset = offset,
		.start = transfer->supplied,
		.end = transfer->supplied + length,
	};
	list_add_tail(&slice->node, &transfer->slices);
	transfer->supplied += length;
	if (first)
		transfer_renew(transfer);
}

void safedma_transfer_add(struct safedma_transfer *transfer, struct safedma_mapping *mapping,
			  u64 offset, u64 length)
{
	struct safedma_engine *engine = transfer->engine;

	lockdep_assert_held(&engine->lock);
	if (!transfer->finish)
		kref_get(&transfer->refs);
	transfer->added = true;
	transfer->climbs = READ_ONCE(engine->channel->card->climbs);
	transfer->outcome.bytes = transfer->range.length;
	list_add_tail(&transfer->node,
		      transfer->holder.collects ? &engine->running : &engine->waiting);
	if (!transfer->renews)
		transfer_set_deadline(transfer, transfer->deadline);
	transfer_append(transfer, &transfer->first_slice, mapping, offset, length);
	/* Checked under the lock, since a card that goes fails only the transfers that it finds. */
	if (transfer->outcome.result.code ||
	    safedma_card_check(engine->channel->card, &transfer->outcome.result))
		safedma_transfer_close(transfer);
}

void safedma_transfer_supply(struct safedma_transfer *transfer, struct safedma_slice *slice,
			     struct safedma_mapping *mapping, u64 length)
{
	struct safedma_engine *engine = transfer->engine;

	lockdep_assert_held(&engine->lock);
	if (transfer->closed) {
		kfree(slice);
		return;
	}
	if (transfer->started == transfer->supplied && !transfer_keeps_order(transfer) &&
	    !transfer->holder.collects)
		list_move_tail(&transfer->node, &engine->waiting);
	transfer_append(transfer, slice, mapping, 0, length);
}

static struct safedma_slice *transfer_slice_at(const struct safedma_transfer *transfer, u64 position)
{
	struct safedma_slice *slice;

	list_for_each_entry(slice, &transfer->slices, node) {
		if (position < slice->end)
			return slice;
	}
	return NULL;
}

/* Only callers that start their own pieces are outside the line, and so can get into this. */
bool safedma_transfer_clear_way(struct safedma_transfer *transfer)
{
	struct safedma_transfer *sender = transfer->engine->sender;
	struct safedma_result result;

	if (!sender || sender == transfer || transfer->range.direction != SAFEDMA_TO_CARD)
		return false;
	safedma_fail(&result, SAFEDMA_CODE_CHANNEL_STOPPED);
	safedma_transfer_abort(sender, &result);
	return true;
}

struct safedma_lease_request safedma_transfer_next_piece(struct safedma_transfer *transfer)
{
	const u64 position = transfer->started;
	const struct safedma_slice *slice = transfer_slice_at(transfer, position);
	struct safedma_lease_request request = {
		.holder = &transfer->holder,
		.mapping = slice->mapping,
		.range = safedma_channel_part(transfer->engine->channel, &transfer->range, position,
					      slice->end - position),
		.position = position,
		.hint = transfer->hint,
		.start = transfer->start,
		.context = transfer->context,
	};

	request.range.offset = slice->offset + (position - slice->start);
	request.more = transfer->more || position + request.range.length < transfer->range.length;
	return request;
}

void safedma_transfer_piece_started(struct safedma_transfer *transfer, u32 length)
{
	transfer_slice_at(transfer, transfer->started)->pieces++;
	if (!transfer->started)
		transfer->turn = ++transfer->engine->turns;
	if (transfer->engine->channel->kind == SAFEDMA_CHANNEL_STREAM &&
	    transfer->range.direction == SAFEDMA_TO_CARD)
		transfer->engine->sender = transfer;
	transfer->started += length;
	WRITE_ONCE(transfer->pieces, transfer->pieces + 1);
	transfer->engine->pieces++;
	if (transfer->started == transfer->range.length)
		WRITE_ONCE(transfer->closed, true);
	transfer_settle(transfer);
}

static void transfer_uncount_piece(struct safedma_transfer *transfer, u64 position)
{
	transfer_slice_at(transfer, position)->pieces--;
	transfer->engine->pieces--;
	WRITE_ONCE(transfer->pieces, transfer->pieces - 1);
}

void safedma_transfer_piece_refused(struct safedma_transfer *transfer, u64 position,
				    const struct safedma_result *result)
{
	transfer_uncount_piece(transfer, position);
	transfer->started = position;
	transfer_fail(transfer, result, true);
}

static void transfer_note_packet(struct safedma_transfer *transfer,
				 const struct safedma_piece_end *end)
{
	struct safedma_engine *engine = transfer->engine;
	const unsigned int packet = end->outcome.packet;
	bool resumed = transfer->outcome.packet & SAFEDMA_PACKET_RESUMED;

	if (!end->position)
		resumed = engine->in_packet || packet & SAFEDMA_PACKET_RESUMED;
	transfer->outcome.packet =
		(packet & ~SAFEDMA_PACKET_RESUMED) | (resumed ? SAFEDMA_PACKET_RESUMED : 0);
	engine->in_packet = packet & SAFEDMA_PACKET_CONTINUES;
}

/* The card failed the piece, and its packet may have other bytes. From the card, nobody can tell. */
static bool piece_spoilt(const struct safedma_transfer *transfer, const struct safedma_piece_end *end)
{
	const enum safedma_code code = end->outcome.result.code;

	return (code == SAFEDMA_CODE_CARD_ERROR || code == SAFEDMA_CODE_SHORT) &&
	       (end->outcome.bytes || end->length < transfer->range.length || transfer->more ||
		transfer->range.direction == SAFEDMA_FROM_CARD);
}

void safedma_transfer_piece_ended(struct safedma_transfer *transfer,
				  const struct safedma_piece_end *end)
{
	const struct safedma_outcome *piece = &end->outcome;
	struct safedma_outcome *whole = &transfer->outcome;
	const bool last = piece->result.code || piece->bytes < end->length ||
			  piece->packet & (SAFEDMA_PACKET_ENDED | SAFEDMA_PACKET_TRUNCATED);

	transfer_uncount_piece(transfer, end->position);
	whole->time_ns = max(whole->time_ns, piece->time_ns);
	whole->ran_dry = piece->ran_dry;
	whole->lost = max(whole->lost, piece->lost);
	if (last)
		whole->bytes = min(whole->bytes, end->position + piece->bytes);

	if (piece->result.code) {
		transfer_fail(transfer, &piece->result, piece_spoilt(transfer, end));
		return;
	}
	if (safedma_channel_may_be_short(transfer->engine->channel, transfer->range.direction))
		transfer_note_packet(transfer, end);
	if (last)
		safedma_transfer_close(transfer);
	else
		transfer_settle(transfer);
	if (!transfer->ended)
		transfer_wake(transfer);
}

/* Counts an ended transfer, and tells the operator if it failed. */
static void transfer_report(const struct safedma_transfer *transfer)
{
	const struct safedma_channel *channel = transfer->engine->channel;

	safedma_card_count(channel->card, SAFEDMA_A_COUNTER_TRANSFERS, 1);
	if (!transfer->outcome.result.code)
		return;
	safedma_card_count(channel->card, SAFEDMA_A_COUNTER_FAILURES, 1);
	safedma_event_send(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED, &channel->card->source, channel->index,
			   &transfer->holder.origin, &transfer->outcome.result);
}

void safedma_transfer_finish(struct safedma_transfer *transfer)
{
	struct safedma_result *result = &transfer->outcome.result;

	list_del(&transfer->node);
	if (result->code == SAFEDMA_CODE_DEADLINE)
		result->asked = transfer->timeout_ms;
	if (result->code)
		safedma_result_set_progress(result, transfer->range.length, transfer->outcome.bytes);
	if (!transfer->cyclic || result->code != SAFEDMA_CODE_CANCELLED)
		transfer_report(transfer);
	if (transfer->finish) {
		transfer->finish(transfer);
		return;
	}
	/* Pairs with safedma_transfer_await(). */
	smp_store_release(&transfer->finished, true);
	transfer_wake(transfer);
	safedma_transfer_put(transfer);
}
