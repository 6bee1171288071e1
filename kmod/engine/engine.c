// SPDX-License-Identifier: GPL-2.0-only
/*
 * A transfer ends when it has nothing more to start and the card holds none of its pieces. Ending
 * one early therefore only dooms its leases; the ladder ends those, and the transfer follows.
 */
#include <linux/module.h>

#include "api/main.h"
#include "core/card.h"
#include "core/ladder.h"
#include "memory/mapping.h"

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

static struct safedma_channel *engine_channel(struct safedma_engine *engine)
{
	return container_of(engine, struct safedma_channel, engine);
}

void safedma_transfer_limit(struct safedma_transfer *transfer, u32 timeout_ms)
{
	transfer->timeout_ms = timeout_ms ?: READ_ONCE(default_timeout_ms);
	transfer->deadline = NO_DEADLINE;
	/* One more, since the current jiffy is partly over. */
	if (transfer->timeout_ms != SAFEDMA_FOREVER_MS)
		transfer->deadline = get_jiffies_64() + 1 +
				     DIV_ROUND_UP_ULL((u64)transfer->timeout_ms * HZ, MSEC_PER_SEC);
}

void safedma_transfer_report(struct safedma_channel *channel, const struct safedma_origin *origin,
			     const struct safedma_result *result)
{
	safedma_card_count(channel->card, SAFEDMA_A_COUNTER_TRANSFERS, 1);
	if (!result->code)
		return;
	safedma_card_count(channel->card, SAFEDMA_A_COUNTER_FAILURES, 1);
	safedma_event_send(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED, channel->card, channel->index, origin,
			   result);
}

/* Starts no more of the transfer. */
static void transfer_close(struct safedma_engine *engine, struct safedma_transfer *transfer)
{
	const u64 started = transfer->range.length - transfer->rest.length;

	if (started && transfer->rest.length)
		safedma_ladder_cut_packet(engine_channel(engine), transfer->range.direction);
	transfer->bytes = min(transfer->bytes, started);
	transfer->rest.length = 0;
	transfer->ended = !transfer->pieces;
	list_move_tail(&transfer->node, transfer->ended ? &engine->ended : &engine->running);
}

/* The first failure stands, unless a later one says that the card is gone or may still write. */
static void transfer_fail(struct safedma_transfer *transfer, const struct safedma_result *result)
{
	if (!transfer->result.code || result->code == SAFEDMA_CODE_QUARANTINED ||
	    (result->code == SAFEDMA_CODE_CARD_GONE &&
	     transfer->result.code != SAFEDMA_CODE_QUARANTINED))
		transfer->result = *result;
}

static void transfer_finish(struct safedma_engine *engine, struct safedma_transfer *transfer)
{
	struct safedma_result *result = &transfer->result;

	if (result->code == SAFEDMA_CODE_DEADLINE)
		result->asked = transfer->timeout_ms;
	safedma_result_set_progress(result, transfer->range.length, transfer->bytes);
	list_del(&transfer->node);
	safedma_mapping_put(transfer->mapping);
	if (!transfer->cyclic || result->code != SAFEDMA_CODE_CANCELLED)
		safedma_transfer_report(engine_channel(engine), &transfer->origin, result);
	transfer->finish(transfer);
}

/* False if nothing can start for now. */
static bool engine_start_piece(struct safedma_engine *engine)
{
	struct safedma_transfer *transfer =
		list_first_entry_or_null(&engine->waiting, struct safedma_transfer, node);
	struct safedma_channel *channel = engine_channel(engine);
	struct safedma_lease_request request;
	struct safedma_result result;
	long length;
	u64 ticket;

	if (!transfer || engine->pieces >= channel->limits.queue_depth ||
	    safedma_lease_must_wait(channel))
		return false;
	/* If this piece comes up short, the next one's bytes would land in the wrong place. */
	if (transfer->pieces && safedma_channel_may_be_short(channel, transfer->range.direction))
		return false;

	request = (struct safedma_lease_request){
		.mapping = transfer->mapping,
		.range = &transfer->rest,
		.more = transfer->more,
		.transfer = transfer,
		.origin = &transfer->origin,
		.start = channel->submit,
		.context = channel->card->driver_data,
	};
	length = safedma_lease_start(channel, &request, &ticket, &result);
	if (length == -EAGAIN)
		return false;
	if (length < 0) {
		transfer_fail(transfer, &result);
	} else {
		transfer->pieces++;
		engine->pieces++;
		safedma_channel_advance(channel, &transfer->rest, length);
	}
	if (length < 0 || !transfer->rest.length)
		transfer_close(engine, transfer);
	return true;
}

bool safedma_engine_idle(const struct safedma_engine *engine)
{
	return list_empty(&engine->waiting) && list_empty(&engine->running);
}

void safedma_engine_lock(struct safedma_engine *engine)
{
	mutex_lock(&engine->lock);
}

int safedma_engine_lock_as(struct safedma_engine *engine, const struct safedma_session *session,
			   struct safedma_result *result)
{
	mutex_lock(&engine->lock);
	if (engine->owner == session)
		return 0;
	mutex_unlock(&engine->lock);
	return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_NOT_CLAIMED,
				 engine_channel(engine)->index, 0);
}

int safedma_engine_lock_ringless(struct safedma_engine *engine,
				 const struct safedma_session *session,
				 struct safedma_result *result)
{
	const int ret = safedma_engine_lock_as(engine, session, result);

	if (ret || !engine->ring)
		return ret;
	mutex_unlock(&engine->lock);
	return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_IN_USE, engine_channel(engine)->index,
				 0);
}

/* Finishing here, and not where a transfer ends, lets finish() abort others while lists are walked. */
void safedma_engine_unlock(struct safedma_engine *engine)
{
	const bool was_busy = engine->busy;

	do {
		while (!list_empty(&engine->ended))
			transfer_finish(engine, list_first_entry(&engine->ended,
								 struct safedma_transfer, node));
	} while (engine_start_piece(engine));

	WRITE_ONCE(engine->busy, engine->owner || !safedma_engine_idle(engine));
	if (was_busy && !engine->busy)
		wake_up_all(&engine_channel(engine)->card->changed);
	mutex_unlock(&engine->lock);
}

void safedma_engine_kick(struct safedma_engine *engine)
{
	safedma_engine_lock(engine);
	safedma_engine_unlock(engine);
}

static void engine_watch(struct safedma_engine *engine, u64 deadline)
{
	const u64 now = get_jiffies_64();

	if (deadline >= engine->next_deadline)
		return;
	engine->next_deadline = deadline;
	mod_delayed_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &engine->deadline_work,
			 deadline > now ? min_t(u64, deadline - now, MAX_JIFFY_OFFSET) : 0);
}

void safedma_engine_add(struct safedma_engine *engine, struct safedma_transfer *transfer)
{
	lockdep_assert_held(&engine->lock);
	safedma_mapping_get(transfer->mapping);
	transfer->rest = transfer->range;
	transfer->bytes = transfer->range.length;
	list_add_tail(&transfer->node, &engine->waiting);
	/* Checked under the lock: once the card is withdrawn, the timer must stay off. */
	if (safedma_card_check(engine_channel(engine)->card, &transfer->result))
		transfer_close(engine, transfer);
	else
		engine_watch(engine, transfer->deadline);
}

void safedma_engine_abort(struct safedma_engine *engine, struct safedma_transfer *transfer,
			  enum safedma_code why)
{
	struct safedma_result result;

	lockdep_assert_held(&engine->lock);
	if (transfer->ended)
		return;
	safedma_fail(&result, why);
	transfer_fail(transfer, &result);
	transfer->deadline = NO_DEADLINE;
	/* First, or a stop() that closing asks for could come before the drain. */
	if (transfer->pieces)
		safedma_lease_doom(engine_channel(engine),
				   &(struct safedma_lease_match){ .transfer = transfer }, why);
	transfer_close(engine, transfer);
}

unsigned int safedma_engine_abort_each(struct safedma_engine *engine, enum safedma_code why,
				       bool (*wanted)(const struct safedma_transfer *transfer,
						      u64 key),
				       u64 key)
{
	struct safedma_transfer *transfer, *next;
	unsigned int count = 0;
	LIST_HEAD(picked);

	/* Aborting moves a transfer between the lists, so pick first. */
	list_for_each_entry_safe(transfer, next, &engine->running, node) {
		if (!wanted || wanted(transfer, key))
			list_move_tail(&transfer->node, &picked);
	}
	list_for_each_entry_safe(transfer, next, &engine->waiting, node) {
		if (!wanted || wanted(transfer, key))
			list_move_tail(&transfer->node, &picked);
	}
	list_for_each_entry_safe(transfer, next, &picked, node) {
		safedma_engine_abort(engine, transfer, why);
		count++;
	}
	return count;
}

void safedma_engine_fail_all(struct safedma_engine *engine, enum safedma_code why)
{
	safedma_engine_lock(engine);
	safedma_engine_abort_each(engine, why, NULL, 0);
	safedma_engine_unlock(engine);
}

/* The card failed it, and may have taken other bytes of the same packet. */
static bool piece_spoils_packet(const struct safedma_lease *lease)
{
	const struct safedma_transfer *transfer = lease->transfer;

	if (lease->result.code != SAFEDMA_CODE_CARD_ERROR && lease->result.code != SAFEDMA_CODE_SHORT)
		return false;
	return lease->bytes || lease->piece.length < transfer->range.length || transfer->more;
}

void safedma_engine_piece_ended(const struct safedma_lease *lease)
{
	struct safedma_engine *engine = &lease->channel->engine;
	struct safedma_transfer *transfer = lease->transfer;
	const bool cut_short = lease->result.code || lease->bytes < lease->piece.length;

	safedma_engine_lock(engine);
	engine->pieces--;
	transfer->pieces--;
	transfer->lost = max(transfer->lost, lease->lost);
	if (cut_short)
		transfer->bytes =
			min(transfer->bytes, lease->offset - transfer->range.offset + lease->bytes);
	if (lease->result.code)
		transfer_fail(transfer, &lease->result);
	if (piece_spoils_packet(lease))
		safedma_ladder_cut_packet(lease->channel, transfer->range.direction);
	if (cut_short || !transfer->rest.length)
		transfer_close(engine, transfer);
	safedma_engine_unlock(engine);
}

static bool transfer_overdue(const struct safedma_transfer *transfer, u64 now)
{
	return transfer->deadline <= now;
}

static void engine_deadline_work(struct work_struct *work)
{
	struct safedma_engine *engine =
		container_of(to_delayed_work(work), struct safedma_engine, deadline_work);
	const struct safedma_transfer *transfer;
	u64 earliest = NO_DEADLINE;

	safedma_engine_lock(engine);
	safedma_engine_abort_each(engine, SAFEDMA_CODE_DEADLINE, transfer_overdue, get_jiffies_64());
	list_for_each_entry(transfer, &engine->running, node)
		earliest = min(earliest, transfer->deadline);
	list_for_each_entry(transfer, &engine->waiting, node)
		earliest = min(earliest, transfer->deadline);
	engine->next_deadline = NO_DEADLINE;
	engine_watch(engine, earliest);
	safedma_engine_unlock(engine);
}

void safedma_engine_init(struct safedma_engine *engine)
{
	mutex_init(&engine->lock);
	INIT_LIST_HEAD(&engine->waiting);
	INIT_LIST_HEAD(&engine->running);
	INIT_LIST_HEAD(&engine->ended);
	INIT_DELAYED_WORK(&engine->deadline_work, engine_deadline_work);
	engine->next_deadline = NO_DEADLINE;
}

void safedma_engine_uninit(struct safedma_engine *engine)
{
	cancel_delayed_work_sync(&engine->deadline_work);
}
