/* SPDX-License-Identifier: MIT */
/* Slots of one size in one piece of memory, laid out to suit the cards and the device. */
#ifndef LIB_STREAM_POOL_H
#define LIB_STREAM_POOL_H

#include <safedma/region.h>
#include <safedma/stream.h>
#include <sys/queue.h>

#include "protocol/memfd.h"

/* What travels with the data, from a slot to the slot that holds its result. */
struct slot_facts {
	uint64_t bytes;
	uint64_t sequence;
	uint64_t lost;
	uint64_t time_ns;
	uint32_t flags; /* enum safedma_stream_slot_flags */
};

/* It is on one list at a time, or with a card, or lent to the caller. */
struct slot {
	STAILQ_ENTRY(slot) link;
	struct pool *pool;
	uint32_t index;
	char *data;
	/* Once the pool is pinned. */
	struct safedma_region *region;
	/* Of its place in a GPU's memory, if a card reaches that. */
	struct safedma_region *peer_region;
	struct slot_facts facts;
	/* The caller holds it as a result. */
	bool is_taken;
	/* The caller holds its place in a GPU's memory, so only the lender can take it back. */
	bool is_on_gpu;
	/* While the chain runs: the slot that this one is the result of, which may be itself. */
	struct slot *input;
	/* While an addressed channel fills it. */
	struct safedma_transfer *transfer;
};

STAILQ_HEAD(slot_list, slot);

struct pool_layout {
	uint64_t slot_bytes;
	uint32_t count;
	/* What a card needs of each slot's start; 0 if no card will reach the pool. */
	uint32_t card_alignment;
};

struct pool {
	struct safedma_stream *stream;
	uint64_t slot_bytes;
	uint64_t stride;
	uint32_t count;
	struct slot *slots;
	/* Those that hold nothing. */
	struct slot_list idle;

	/* The memory is a device's shared buffer, or else a map of our own. */
	struct safedma_buffer *buffer;
	struct memfd_map map;
};

/* With a @device, in memory that it can reach. */
__must_check int pool_init(struct pool *pool, struct safedma_stream *stream,
			   const struct pool_layout *layout, struct safedma_device *device);

/*
 * Gives each slot a region of its own. An engine that cannot abort then keeps only the one slot that
 * it is waiting to fill, and needs no reset. So a slot that a card had at the end is never used again.
 */
__must_check int pool_pin(struct pool *pool);

void pool_drop_peer_regions(struct pool *pool);

/* Takes the memory out of the reach of cards and the device. The slots stay readable. */
void pool_detach(struct pool *pool);
void pool_uninit(struct pool *pool);

static inline void slot_push(struct slot_list *list, struct slot *slot)
{
	STAILQ_INSERT_TAIL(list, slot, link);
}

/* NULL if the list is empty. */
static inline struct slot *slot_pop(struct slot_list *list)
{
	struct slot *slot = STAILQ_FIRST(list);

	if (slot)
		STAILQ_REMOVE_HEAD(list, link);
	return slot;
}

static inline void slot_recycle(struct slot *slot)
{
	slot_push(&slot->pool->idle, slot);
}

#endif
