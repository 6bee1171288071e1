/* SPDX-License-Identifier: GPL-2.0-only */
/* Whoever can own channels: an open file, or a driver's own code. */
#ifndef SAFEDMA_CLIENT_H
#define SAFEDMA_CLIENT_H

#include "engine/transfer.h"

struct safedma_client {
	/* Its user holds one, and so does each submitted transfer and ring until it has ended. */
	struct kref refs;
	void (*free)(struct safedma_client *client);
	/* NULL on the control node. */
	struct safedma_card *card;
	/* NULL for a driver, whose transfers are charged to whoever asks for each. */
	struct safedma_account *account;

	/* Guards the rest. */
	spinlock_t lock;
	/* Submitted transfers that wait to be reaped, and the number that have not ended. */
	struct list_head completed;
	unsigned int pending;
	struct list_head rings;
	wait_queue_head_t wait;
};

void safedma_client_init(struct safedma_client *client, struct safedma_card *card,
			 struct safedma_account *account, void (*free)(struct safedma_client *client));
void safedma_client_put(struct safedma_client *client);

static inline struct safedma_client *safedma_client_get(struct safedma_client *client)
{
	kref_get(&client->refs);
	return client;
}

/*
 * Submits a transfer on a mapping, which ends up among the client's completed ones. The channel may
 * have been released meanwhile, by another thread.
 */
int __must_check safedma_client_submit(struct safedma_client *client,
				       struct safedma_channel *channel,
				       struct safedma_mapping *mapping,
				       const struct safedma_transfer_spec *spec,
				       struct safedma_result *result);

/* Takes the oldest completion, or gives NULL. It is then either put, or given back. */
struct safedma_transfer *safedma_client_reap(struct safedma_client *client,
					     struct safedma_completion *completion);
void safedma_client_unreap(struct safedma_client *client, struct safedma_transfer *transfer);

/* Aborts the submitted transfers that have @user_data, and counts them. The engine is locked. */
unsigned int safedma_client_cancel(struct safedma_engine *engine, u64 user_data);

/* Claims, in claim.c. A channel has one owner at a time, so that stopping it hurts no one else. */

/* The timeout, in jiffies, that @wait_ms stands for. */
static inline long safedma_wait_jiffies(u32 wait_ms)
{
	return wait_ms == SAFEDMA_FOREVER_MS ? MAX_SCHEDULE_TIMEOUT : msecs_to_jiffies(wait_ms);
}

/* @flags: SAFEDMA_CLAIM_ALIKE, SAFEDMA_CLAIM_CHECK */
struct safedma_channel *__must_check safedma_claim_take(struct safedma_client *client,
							unsigned int index, u64 flags, u32 wait_ms,
							struct safedma_result *result);

/* The client's own channel of that index. It may be released meanwhile, by another thread. */
struct safedma_channel *__must_check safedma_claim_find(const struct safedma_client *client,
							unsigned int index,
							struct safedma_result *result);

/* The same, as its engine, locked. */
struct safedma_engine *__must_check safedma_claim_lock(const struct safedma_client *client,
						       unsigned int index,
						       struct safedma_result *result);

/* Ends the ring and every transfer of a locked engine, and returns the number of those. */
unsigned int safedma_claim_cancel_all(struct safedma_engine *engine);

/* Gives up a locked engine's channel, and unlocks it. It never waits for the ladder. */
void safedma_claim_drop(struct safedma_engine *engine, enum safedma_code why);

#endif
