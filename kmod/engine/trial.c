// SPDX-License-Identifier: GPL-2.0-only
/*
 * While a check owns a library-tier channel, the channel is on trial: it works as one of the engine
 * tier does, through the driver's own start(). The driver's requests are refused until the last of
 * the check's transfers has ended, since we cannot take a lock that it holds around them.
 *
 * If the driver does its own waiting, a work item waits in its place and completes the piece. A
 * wait() that fails proves nothing, so that piece is left to its deadline and the ladder.
 */
#include "base/locks.h"
#include "engine/trial.h"

void safedma_trial_work(struct work_struct *work)
{
	struct safedma_engine *engine = container_of(work, struct safedma_engine, trial_work);
	const struct safedma_channel *channel = engine->channel;
	const u64 ticket = engine->trial_ticket;
	const long moved = channel->check.wait(channel->check.context);

	/* A stop() may have woken it, and then the piece is no longer the driver's to complete. */
	if (moved >= 0 && READ_ONCE(channel->active))
		safedma_complete(channel->card, ticket, 0, moved);
}

int safedma_trial_start(void *context, const struct safedma_piece *piece)
{
	struct safedma_engine *engine = context;
	const struct safedma_channel *channel = engine->channel;
	const int error = channel->check.start(channel->check.context, piece);

	if (error || !channel->check.wait)
		return error;
	engine->trial_ticket = piece->ticket;
	queue_work(safedma_workqueues[SAFEDMA_WORK_RELAYS], &engine->trial_work);
	return 0;
}

void safedma_trial_settle(struct safedma_engine *engine)
{
	if (engine->channel->check.wait)
		flush_work(&engine->trial_work);
}
