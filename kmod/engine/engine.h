/* SPDX-License-Identifier: GPL-2.0-only */
/* A channel's owner, and the queue that turns its transfers into pieces. */
#ifndef SAFEDMA_ENGINE_H
#define SAFEDMA_ENGINE_H

#include <linux/rbtree.h>

#include "core/lease.h"

struct safedma_client;
struct safedma_ring;
struct safedma_transfer;

/* What a parked piece received after its own transfer had ended. */
struct safedma_leftover {
	void *data;
	size_t taken;
	struct safedma_piece_end end;
};

struct safedma_engine {
	struct safedma_channel *channel;

	/* Taken before the next by a caller that starts its own piece. manual.c says why. */
	struct mutex manual_lock;
	/* Guards the rest, the ring, and the transfers on the lists. */
	struct mutex lock;
	/* In the library tier it can only be a check. */
	struct safedma_client *owner;
	struct pid *owner_pid;
	struct safedma_ring *ring;
	/* It has an owner or transfers. May be peeked at. */
	bool busy;
	/* It is busy on behalf of a check of the library tier, and that check's wait(). */
	bool on_trial;
	u64 trial_ticket;
	struct work_struct trial_work;

	/* Transfers in line for the card; those out of line; and those yet to finish(). */
	struct list_head waiting;
	struct list_head running;
	struct list_head ended;
	unsigned int pieces;
	/* How many transfers have begun, which orders them. */
	u64 turns;
	/* The transfer whose packet to a stream is half sent, if any. */
	struct safedma_transfer *sender;
	/* The latest piece from the card did not end its packet. */
	bool in_packet;
	struct safedma_leftover leftover;

	/* The library tier's transfers between a begin and their last end. */
	struct list_head brackets;
	/* An open file's submitted transfers. Only a cancel sorts them by their user_data. */
	struct list_head unsorted;
	struct rb_root named;
	/* In jiffies. No transfer is due before it, though the one that was may have ended. */
	u64 earliest_deadline;
	struct delayed_work timer_work;
	u64 timer_due;
};

/* A card and its engines, in one allocation that the layer above makes. */
struct safedma_engines {
	struct safedma_card card;
	struct safedma_engine *array;
};

static inline struct safedma_engine *safedma_engine_of(const struct safedma_channel *channel)
{
	return &container_of(channel->card, struct safedma_engines, card)->array[channel->index];
}

int __must_check safedma_engines_init(struct safedma_engines *engines);
/* Once the card has been shut. */
void safedma_engines_stop(struct safedma_engines *engines);
void safedma_engines_uninit(struct safedma_engines *engines);

/* Unlocking does the work that has become due: it finishes transfers, and starts pieces. */
void safedma_engine_lock(struct safedma_engine *engine);
void safedma_engine_unlock(struct safedma_engine *engine);

/* Locks, if @client is the owner. NULL stands for the driver's requests in the library tier. */
int __must_check safedma_engine_lock_as(struct safedma_engine *engine,
					const struct safedma_client *client,
					struct safedma_result *result);

/* The same, but only if there is no ring, which has its channel to itself. */
int __must_check safedma_engine_lock_ringless(struct safedma_engine *engine,
					      const struct safedma_client *client,
					      struct safedma_result *result);

static inline bool safedma_engine_idle(const struct safedma_engine *engine)
{
	return list_empty(&engine->waiting) && list_empty(&engine->running);
}

/* For struct safedma_dma_device: fails the mapping's transfers, and has the ladder end its pieces. */
void safedma_engines_revoke(struct safedma_mapping *mapping);

/* For struct safedma_card_hooks. */
void safedma_engine_piece_ended(struct safedma_holder *holder, const struct safedma_piece_end *end);
void safedma_engine_parked_piece_ended(struct safedma_channel *channel,
				       struct safedma_region *region, u64 offset,
				       const struct safedma_piece_end *end);
void safedma_engine_interrupted(struct safedma_channel *channel, enum safedma_code why,
				bool whole_card);
void safedma_engine_resumed(struct safedma_channel *channel);

#endif
