// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid.h>

#include "core/card.h"
#include "core/ladder.h"
#include "engine/claim.h"
#include "engine/ring.h"

struct safedma_channel *safedma_claim_lock(struct safedma_call *call, unsigned int index)
{
	struct safedma_channel *channel =
		safedma_channel_find(call->session->card, index, call->result);
	int ret;

	if (IS_ERR(channel))
		return channel;
	ret = safedma_engine_lock_as(&channel->engine, call->session, call->result);
	return ret ? ERR_PTR(ret) : channel;
}

struct safedma_channel *safedma_claim_find(struct safedma_call *call, unsigned int index)
{
	struct safedma_channel *channel =
		safedma_channel_find(call->session->card, index, call->result);

	if (IS_ERR(channel) || READ_ONCE(channel->engine.owner) == call->session)
		return channel;
	return ERR_PTR(safedma_fail_with(call->result, SAFEDMA_CODE_CHANNEL_NOT_CLAIMED, index, 0));
}

/* The channel stays busy until its transfers have ended. Unlocks the engine. */
static void claim_drop(struct safedma_channel *channel, enum safedma_code why)
{
	struct safedma_engine *engine = &channel->engine;

	if (engine->ring)
		safedma_ring_detach(engine->ring, why);
	safedma_engine_abort_each(engine, why, NULL, 0);
	safedma_ladder_rest_stream(channel);
	put_pid(engine->owner_pid);
	engine->owner_pid = NULL;
	WRITE_ONCE(engine->owner, NULL);
	safedma_engine_unlock(engine);
}

static struct safedma_channel *claim_find_free(struct safedma_channel *wanted, bool alike)
{
	if (!READ_ONCE(wanted->engine.busy))
		return wanted;
	if (!alike)
		return NULL;
	safedma_for_each_channel(channel, wanted->card) {
		if (!READ_ONCE(channel->engine.busy) && safedma_channel_alike(channel, wanted))
			return channel;
	}
	return NULL;
}

static bool claim_try(struct safedma_channel *channel, struct safedma_session *session)
{
	struct safedma_engine *engine = &channel->engine;
	bool free;

	safedma_engine_lock(engine);
	free = !engine->busy;
	if (free) {
		WRITE_ONCE(engine->owner, session);
		engine->owner_pid = get_pid(task_tgid(current));
	}
	safedma_engine_unlock(engine);
	return free;
}

static int claim_refuse(struct safedma_channel *channel, struct safedma_result *result)
{
	struct safedma_engine *engine = &channel->engine;
	int ret;

	safedma_engine_lock(engine);
	ret = safedma_fail_with(result,
				engine->owner ? SAFEDMA_CODE_CHANNEL_OWNED :
						SAFEDMA_CODE_CHANNEL_DRAINING,
				channel->index, pid_vnr(engine->owner_pid));
	safedma_engine_unlock(engine);
	return ret;
}

static struct safedma_channel *claim_wait(struct safedma_call *call, struct safedma_channel *wanted)
{
	const bool alike = call->args.header.flags & SAFEDMA_CLAIM_ALIKE;
	long left = safedma_wait_jiffies(call->args.claim.wait_ms);
	struct safedma_card *card = wanted->card;

	for (;;) {
		struct safedma_channel *channel = claim_find_free(wanted, alike);

		if (safedma_card_check(card, call->result))
			return ERR_PTR(safedma_errno(call->result));
		if (channel && claim_try(channel, call->session))
			return channel;
		if (channel)
			continue;
		if (!left)
			return ERR_PTR(claim_refuse(wanted, call->result));
		left = wait_event_interruptible_timeout(card->changed,
							claim_find_free(wanted, alike) ||
							safedma_card_check(card, call->result),
							left);
		if (left < 0)
			return ERR_PTR(safedma_fail(call->result, SAFEDMA_CODE_INTERRUPTED));
	}
}

int safedma_claim_take(struct safedma_call *call)
{
	struct safedma_ioc_claim *args = &call->args.claim;
	struct safedma_channel *channel =
		safedma_channel_find(call->session->card, args->channel, call->result);
	struct safedma_result ignored;
	int ret;

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	if (!channel->submit)
		return safedma_fail_with(call->result, SAFEDMA_CODE_CHANNEL_UNSUITED, args->channel,
					 0);
	channel = claim_wait(call, channel);
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	args->channel = channel->index;
	*call->result = (struct safedma_result){};
	ret = safedma_call_respond(call);
	if (ret && !safedma_engine_lock_as(&channel->engine, call->session, &ignored))
		claim_drop(channel, SAFEDMA_CODE_CANCELLED);
	return ret;
}

int safedma_claim_release(struct safedma_call *call)
{
	struct safedma_channel *channel = safedma_claim_lock(call, call->args.channel.channel);

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	claim_drop(channel, SAFEDMA_CODE_CANCELLED);
	return 0;
}

void safedma_claim_drop_all(struct safedma_session *session)
{
	/* No ioctl of the session's is running any more, so what it owns cannot change. */
	safedma_for_each_channel(channel, session->card) {
		if (READ_ONCE(channel->engine.owner) != session)
			continue;
		safedma_engine_lock(&channel->engine);
		claim_drop(channel, SAFEDMA_CODE_OWNER_LEFT);
	}
}
