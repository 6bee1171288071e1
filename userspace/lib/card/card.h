/* SPDX-License-Identifier: MIT */
/* The insides of the objects that the card half's files share. */
#ifndef LIB_CARD_CARD_H
#define LIB_CARD_CARD_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "lib/card/node.h"

struct safedma_card {
	struct node node;
	/* The caller's handle, and each channel, mapping and transfer handle. */
	atomic_uint references;
	/* Guards the rest, and what channels and transfers say that it guards. */
	pthread_mutex_t lock;
	/* One waiter at a time takes completions from the module, for all. The others sleep here. */
	bool reaping;
	pthread_cond_t reaped;
	/* Completions taken so far, and running transfers that have no handle. */
	size_t completions;
	size_t freed_early;
	/* Transfers that have ended, and that safedma_card_next_transfer() has yet to give. */
	TAILQ_HEAD(, safedma_transfer) ended;
	/* -1 until safedma_card_fd(). The eventfd tells of completions that a waiter has taken. */
	int watch_fd;
	int event_fd;
};

struct safedma_channel {
	struct safedma_card *card;
	uint32_t index;
	/* The caller's handle, and a ring. */
	atomic_uint references;
	/* Under the card's lock: transfers whose completion has not been taken. */
	size_t running;
};

struct safedma_mapping {
	struct safedma_card *card;
	void *data;
	uint32_t id;
	uint32_t properties;
};

/* safedma_card_close() drops the reference. */
struct safedma_card *card_hold(struct safedma_card *card);

struct safedma_channel *channel_hold(struct safedma_channel *channel);
void channel_drop(struct safedma_channel *channel);

/* Ids are for one open card, so another's mapping would name the wrong memory. */
__must_check int mapping_check(const struct safedma_mapping *mapping,
			       const struct safedma_card *card);

/* Cancels the channel's transfers and waits for them to end. Leaves the thread's error alone. */
void transfers_end(struct safedma_channel *channel);

#endif
