// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>

#include "compat/compat.h"
#include "engine/manual.h"

/* Beyond the drain, how long a start waits for the rest of a ladder or for a resume. */
#define STOP_PATIENCE_MS 30000
#define MAX_WAITING_BRACKETS 16

/* One piece on its way to the driver's start(). */
struct launch {
	struct safedma_transfer *transfer;
	bool counted;
};

/*
 * A driver's start() may wait for a lock that it also holds around safedma_end(), which needs the
 * engine. So the piece is counted, and the engine unlocked, first. The manual lock keeps any other
 * starter from waiting for this start() with the engine locked.
 */
static int launch_start(void *context, const struct safedma_piece *piece)
{
	struct launch *launch = context;
	struct safedma_transfer *transfer = launch->transfer;
	int (*start)(void *context, const struct safedma_piece *piece) = transfer->start;
	void *drivers_context = transfer->context;

	launch->counted = true;
	transfer->ticket = piece->ticket;
	safedma_transfer_piece_started(transfer, piece->length);
	mutex_unlock(&transfer->engine->lock);
	return start(drivers_context, piece);
}

/* The engine is locked before and after. Returns the length, or the errno. */
static long launch_piece(struct safedma_transfer *transfer, u64 *ticket)
{
	struct safedma_lease_request request = safedma_transfer_next_piece(transfer);
	struct launch launch = { transfer };
	struct safedma_result result;
	long length;

	request.start = launch_start;
	request.context = &launch;
	safedma_transfer_clear_way(transfer);
	length = safedma_lease_start(transfer->engine->channel, &request, ticket, &result);
	if (launch.counted)
		safedma_engine_lock(transfer->engine);
	if (length > 0 || length == -EAGAIN)
		return length;
	if (launch.counted)
		safedma_transfer_piece_refused(transfer, request.position, &result);
	else
		safedma_transfer_fail(transfer, &result);
	return length;
}

long safedma_manual_start(struct safedma_transfer *transfer, u64 *ticket)
{
	struct safedma_engine *engine = transfer->engine;
	struct safedma_channel *channel = engine->channel;
	long patience = msecs_to_jiffies(channel->card->drain_ms + STOP_PATIENCE_MS);
	struct safedma_result result;
	long length;

	for (;;) {
		mutex_lock(&engine->manual_lock);
		safedma_engine_lock(engine);
		length = transfer->closed ? safedma_errno(&transfer->outcome.result) :
					    launch_piece(transfer, ticket);
		safedma_engine_unlock(engine);
		mutex_unlock(&engine->manual_lock);
		if (length != -EAGAIN)
			return length;
		patience = safedma_wait_killable_timeout(channel->card->changed,
							 !safedma_lease_must_wait(channel), patience);
		if (patience <= 0)
			break;
	}
	if (patience)
		safedma_fail(&result, SAFEDMA_CODE_INTERRUPTED);
	else
		safedma_fail_with(&result, SAFEDMA_CODE_CHANNEL_DRAINING, channel->index, 0);
	safedma_engine_lock(engine);
	safedma_transfer_abort(transfer, &result);
	safedma_engine_unlock(engine);
	return safedma_errno(&result);
}

static void result_of_wait(struct safedma_result *result, int error)
{
	switch (error) {
	case -ETIMEDOUT:
	case -ETIME:
		safedma_fail(result, SAFEDMA_CODE_DEADLINE);
		break;
	case -ERESTARTSYS:
	case -EINTR:
	case -ECANCELED:
		safedma_fail(result, fatal_signal_pending(current) ? SAFEDMA_CODE_OWNER_LEFT :
								     SAFEDMA_CODE_CANCELLED);
		break;
	default:
		safedma_fail_with(result, SAFEDMA_CODE_CARD_ERROR, abs(error), 0);
	}
}

void safedma_manual_give_up(struct safedma_transfer *transfer, int error)
{
	struct safedma_engine *engine = transfer->engine;
	struct safedma_result result;

	result_of_wait(&result, error);
	safedma_engine_lock(engine);
	if (safedma_lease_doom(engine->channel, &transfer->holder, result.code))
		safedma_transfer_abort(transfer, &result);
	safedma_engine_unlock(engine);
	safedma_lease_collect(engine->channel, transfer->ticket);
}

/*
 * A driver that loops over begin and end names its whole transfer only to the first begin, and the
 * rest to each later one. So a transfer with bytes left is kept for a begin that asks for just those.
 */
struct bracket {
	struct safedma_transfer transfer;
	/* On engine->brackets, which has a reference. */
	struct list_head node;
	/* Only to compare with. */
	const struct safedma_mapping *mapping;
	const struct task_struct *task;
	enum { BRACKET_OPEN, BRACKET_ENDING, BRACKET_WAITING } state;
};

/* The caller gets a reference, and no second end finds the bracket. */
static struct bracket *bracket_find_open(struct safedma_engine *engine, u64 ticket)
{
	struct bracket *bracket, *found = NULL;

	safedma_engine_lock(engine);
	list_for_each_entry(bracket, &engine->brackets, node) {
		if (bracket->state == BRACKET_OPEN && bracket->transfer.ticket == ticket) {
			bracket->state = BRACKET_ENDING;
			kref_get(&bracket->transfer.refs);
			found = bracket;
			break;
		}
	}
	safedma_engine_unlock(engine);
	return found;
}

/* Drops the list's reference, unless that has been done. */
static void bracket_unlist(struct bracket *bracket)
{
	lockdep_assert_held(&bracket->transfer.engine->lock);
	if (list_empty(&bracket->node))
		return;
	list_del_init(&bracket->node);
	safedma_transfer_put(&bracket->transfer);
}

static bool bracket_continues(const struct bracket *bracket, const struct safedma_range *range)
{
	const struct safedma_transfer *transfer = &bracket->transfer;
	const struct safedma_range rest =
		safedma_channel_part(transfer->engine->channel, &transfer->range, transfer->started,
				     transfer->range.length - transfer->started);

	return rest.offset == range->offset && rest.length == range->length &&
	       rest.card_offset == range->card_offset && rest.window == range->window &&
	       rest.direction == range->direction;
}

/* A driver may want only a transfer's first piece, but half a packet is a failure. */
static void bracket_give_up(struct bracket *bracket)
{
	struct safedma_transfer *transfer = &bracket->transfer;
	struct safedma_result result;

	safedma_fail(&result, SAFEDMA_CODE_CANCELLED);
	if (transfer->engine->sender == transfer)
		safedma_transfer_abort(transfer, &result);
	else
		safedma_transfer_close(transfer);
	bracket_unlist(bracket);
}

/*
 * Gives the transfer that @range continues, if any. The task has given up whatever else it left
 * waiting on @mapping; other tasks' transfers stay, up to a bound.
 */
static struct bracket *bracket_find_waiting(struct safedma_engine *engine,
					    const struct safedma_mapping *mapping,
					    const struct safedma_range *range)
{
	struct bracket *bracket, *next, *found = NULL;
	unsigned int kept = 0;

	lockdep_assert_held(&engine->lock);
	list_for_each_entry_safe_reverse(bracket, next, &engine->brackets, node) {
		if (bracket->state != BRACKET_WAITING || bracket->mapping != mapping)
			continue;
		if (!found && bracket_continues(bracket, range))
			found = bracket;
		else if (bracket->task == current || ++kept > MAX_WAITING_BRACKETS)
			bracket_give_up(bracket);
	}
	return found;
}

static struct bracket *bracket_add(struct safedma_channel *channel, struct safedma_mapping *mapping,
				   const struct safedma_range *range)
{
	struct safedma_transfer *transfer =
		safedma_transfer_new(sizeof(struct bracket), channel, range, GFP_KERNEL);
	struct bracket *bracket;

	if (!transfer)
		return NULL;
	transfer->holder.collects = true;
	safedma_transfer_add(transfer, mapping, range->offset, range->length);
	bracket = container_of(transfer, struct bracket, transfer);
	bracket->mapping = mapping;
	list_add_tail(&bracket->node, &transfer->engine->brackets);
	return bracket;
}

/* The caller gets a reference. */
static struct bracket *bracket_open(struct safedma_channel *channel, struct safedma_mapping *mapping,
				    const struct safedma_range *range,
				    const struct safedma_request *request,
				    struct safedma_result *result)
{
	struct safedma_engine *engine = safedma_engine_of(channel);
	struct bracket *bracket;

	if (safedma_engine_lock_as(engine, NULL, result))
		return NULL;
	bracket = bracket_find_waiting(engine, mapping, range) ?: bracket_add(channel, mapping, range);
	if (bracket) {
		bracket->state = BRACKET_OPEN;
		bracket->task = current;
		bracket->transfer.ticket = 0;
		bracket->transfer.start = request->start;
		bracket->transfer.context = request->context;
		kref_get(&bracket->transfer.refs);
	} else {
		safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	}
	safedma_engine_unlock(engine);
	return bracket;
}

/*
 * Gives how the transfer stands, and drops the caller's reference. If the card has yet to let go of
 * a piece, that counts as @pending.
 */
static void bracket_conclude(struct bracket *bracket, const struct safedma_result *pending,
			     struct safedma_result *result)
{
	struct safedma_transfer *transfer = &bracket->transfer;
	struct safedma_engine *engine = transfer->engine;

	safedma_engine_lock(engine);
	*result = transfer->pieces ? *pending : transfer->outcome.result;
	if (result->code || transfer->closed)
		bracket_unlist(bracket);
	else
		bracket->state = BRACKET_WAITING;
	safedma_engine_unlock(engine);
	safedma_transfer_put(transfer);
}

long safedma_bracket_begin(struct safedma_channel *channel, struct safedma_mapping *mapping,
			   const struct safedma_range *range, const struct safedma_request *request,
			   u64 *ticket, struct safedma_result *result)
{
	struct bracket *bracket = bracket_open(channel, mapping, range, request, result);
	long length;

	if (!bracket) {
		safedma_event_refused(&channel->card->source, result);
		return safedma_errno(result);
	}
	length = safedma_manual_start(&bracket->transfer, ticket);
	if (length > 0) {
		safedma_transfer_put(&bracket->transfer);
		return length;
	}
	bracket_conclude(bracket, result, result);
	return safedma_errno(result);
}

static void bracket_explain_missing(struct safedma_channel *channel, struct safedma_result *result)
{
	if (!safedma_card_check(channel->card, result))
		safedma_fail(result, SAFEDMA_CODE_NO_TRANSFER);
}

void safedma_bracket_end(struct safedma_channel *channel, u64 ticket, size_t bytes,
			 struct safedma_result *result)
{
	struct bracket *bracket = bracket_find_open(safedma_engine_of(channel), ticket);
	struct safedma_result taken;

	/* For a piece that the ladder has taken off its list, and has yet to report. */
	safedma_fail(&taken, SAFEDMA_CODE_CHANNEL_STOPPED);
	safedma_lease_end(channel, ticket, bytes, &taken);
	if (bracket)
		bracket_conclude(bracket, &taken, result);
	else
		bracket_explain_missing(channel, result);
}

void safedma_bracket_cancel(struct safedma_channel *channel, u64 ticket, int error,
			    struct safedma_result *result)
{
	struct bracket *bracket = bracket_find_open(safedma_engine_of(channel), ticket);
	struct safedma_result killed = {};

	if (!bracket) {
		bracket_explain_missing(channel, result);
		return;
	}
	safedma_manual_give_up(&bracket->transfer, error);
	if (!safedma_transfer_await(&bracket->transfer))
		safedma_fail(&killed, SAFEDMA_CODE_INTERRUPTED);
	bracket_conclude(bracket, &killed, result);
}

/* The caller gets the list's reference. */
static struct bracket *bracket_take_any(struct safedma_engine *engine,
					const struct safedma_mapping *mapping)
{
	struct bracket *bracket, *found = NULL;

	safedma_engine_lock(engine);
	list_for_each_entry(bracket, &engine->brackets, node) {
		if (bracket->mapping != mapping)
			continue;
		/* A driver may want only a transfer's first piece, but half a packet is a failure. */
		if (bracket->state == BRACKET_WAITING && engine->channel->kind != SAFEDMA_CHANNEL_STREAM)
			safedma_transfer_close(&bracket->transfer);
		list_del_init(&bracket->node);
		found = bracket;
		break;
	}
	safedma_engine_unlock(engine);
	return found;
}

void safedma_brackets_abandon(struct safedma_channel *channel, const struct safedma_mapping *mapping)
{
	struct bracket *bracket;

	while ((bracket = bracket_take_any(safedma_engine_of(channel), mapping))) {
		safedma_transfer_cancel(&bracket->transfer, SAFEDMA_CODE_OWNER_LEFT);
		safedma_lease_collect(channel, bracket->transfer.ticket);
		safedma_transfer_put(&bracket->transfer);
	}
}
