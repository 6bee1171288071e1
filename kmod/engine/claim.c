// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/pid.h>

#include "engine/client.h"
#include "engine/ring.h"

struct safedma_engine *safedma_claim_lock(const struct safedma_client *client, unsigned int index,
					  struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_channel_find(client->card, index, result);

	if (IS_ERR(channel))
		return ERR_CAST(channel);
	return ERR_PTR(safedma_engine_lock_as(safedma_engine_of(channel), client, result)) ?:
	       safedma_engine_of(channel);
}

struct safedma_channel *safedma_claim_find(const struct safedma_client *client, unsigned int index,
					   struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_channel_find(client->card, index, result);

	if (IS_ERR(channel) || READ_ONCE(safedma_engine_of(channel)->owner) == client)
		return channel;
	return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_NOT_CLAIMED, index, 0));
}

unsigned int safedma_claim_cancel_all(struct safedma_engine *engine)
{
	struct list_head *node;
	unsigned int count = 0;

	list_for_each(node, &engine->running)
		count++;
	list_for_each(node, &engine->waiting)
		count++;
	if (engine->ring)
		safedma_ring_abort(engine->ring, SAFEDMA_CODE_CANCELLED);
	else
		safedma_transfers_abort_all(engine, SAFEDMA_CODE_CANCELLED);
	return count;
}

/* The channel stays busy until its transfers have ended. */
void safedma_claim_drop(struct safedma_engine *engine, enum safedma_code why)
{
	if (engine->ring)
		safedma_ring_detach(engine->ring, why);
	safedma_transfers_abort_all(engine, why);
	/* A stream runs on its own clock, and must be told when nobody listens any more. */
	safedma_channel_rest(engine->channel);
	put_pid(engine->owner_pid);
	engine->owner_pid = NULL;
	WRITE_ONCE(engine->owner, NULL);
	safedma_engine_unlock(engine);
}

static bool channel_is_free(const struct safedma_channel *channel)
{
	return !READ_ONCE(safedma_engine_of(channel)->busy);
}

static struct safedma_channel *claim_find_free(struct safedma_channel *wanted, bool alike)
{
	if (channel_is_free(wanted))
		return wanted;
	if (!alike)
		return NULL;
	safedma_for_each_channel(channel, wanted->card) {
		if (channel_is_free(channel) && safedma_channel_alike(channel, wanted))
			return channel;
	}
	return NULL;
}

static bool claim_try(struct safedma_engine *engine, struct safedma_client *client)
{
	bool free;

	safedma_engine_lock(engine);
	free = !engine->busy;
	if (free) {
		WRITE_ONCE(engine->owner, client);
		engine->on_trial = !engine->channel->submit;
		engine->owner_pid = get_pid(task_tgid(current));
		safedma_channel_restart_lost(engine->channel, engine->leftover.data);
	}
	safedma_engine_unlock(engine);
	return free;
}

static int claim_refuse(struct safedma_engine *engine, struct safedma_result *result)
{
	int ret;

	safedma_engine_lock(engine);
	ret = safedma_fail_with(result,
				engine->owner ? SAFEDMA_CODE_CHANNEL_OWNED :
						SAFEDMA_CODE_CHANNEL_DRAINING,
				engine->channel->index, pid_vnr(engine->owner_pid));
	safedma_engine_unlock(engine);
	return ret;
}

/* Whoever may open cardN has not thereby been let into the driver's own node. */
static int claim_check_tier(const struct safedma_channel *channel, u64 flags,
			    struct safedma_result *result)
{
	if (channel->submit)
		return 0;
	if (!(flags & SAFEDMA_CLAIM_CHECK) || !channel->check.start)
		return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_UNSUITED, channel->index, 0);
	if (!capable(CAP_SYS_ADMIN))
		return safedma_fail_with(result, SAFEDMA_CODE_CHECK_PRIVILEGED, channel->index, 0);
	return 0;
}

struct safedma_channel *safedma_claim_take(struct safedma_client *client, unsigned int index,
					   u64 flags, u32 wait_ms, struct safedma_result *result)
{
	struct safedma_channel *wanted = safedma_channel_find(client->card, index, result);
	struct safedma_card *card = client->card;
	long left = safedma_wait_jiffies(wait_ms);
	bool alike;

	if (IS_ERR(wanted))
		return wanted;
	if (claim_check_tier(wanted, flags, result))
		return ERR_PTR(safedma_errno(result));
	alike = flags & SAFEDMA_CLAIM_ALIKE && wanted->submit;
	for (;;) {
		struct safedma_channel *channel = claim_find_free(wanted, alike);

		if (safedma_card_check(card, result))
			return ERR_PTR(safedma_errno(result));
		if (channel && claim_try(safedma_engine_of(channel), client))
			return channel;
		if (channel)
			continue;
		if (!left)
			return ERR_PTR(claim_refuse(safedma_engine_of(wanted), result));
		left = wait_event_interruptible_timeout(card->changed,
							claim_find_free(wanted, alike) ||
							safedma_card_rule(card)->refusal,
							left);
		if (left < 0)
			return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_INTERRUPTED));
	}
}
