/* SPDX-License-Identifier: MIT */
/* Rings, the cyclic transfers of a stream or fixed channel: safedma_ring(3). */
#ifndef SAFEDMA_RING_H
#define SAFEDMA_RING_H

#include <linux/safedma.h>
#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_channel;
struct safedma_mapping;
struct safedma_ring;

struct safedma_ring_options {
	uint32_t size;
	uint32_t direction; /* SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD */
	/* Made for the same open card as the channel. */
	struct safedma_mapping *mapping;
	/* Of slot 0, in the mapping's region. */
	uint64_t offset;
	uint64_t slot_bytes;
	/* From one slot to the next; 0 for slot_bytes. */
	uint64_t slot_stride;
	/* Both 0 on a stream. */
	uint64_t card_offset;
	uint32_t window;
	/* 1 to SAFEDMA_MAX_SLOTS. */
	uint32_t slots;
	/*
	 * Optional: a mapping for each slot, which then lies at @offset of that mapping's region.
	 * Leave @mapping and @slot_stride 0.
	 */
	struct safedma_mapping *const *mappings;
};

struct safedma_slot {
	uint32_t size;
	uint32_t index;
	/* Where it lies: in memory, and in the mapping's region. */
	void *data;
	uint64_t offset;
	/* The bytes that moved; 0 for a slot that has not been sent yet. */
	uint64_t bytes;
	/* How many slots were taken before it; from the card, plus what the card lost. */
	uint64_t sequence;
	/* So far: overruns or underruns as the card counts them, and how often it had no slot. */
	uint64_t lost;
	uint64_t starved;
	/* When the card completed it, by CLOCK_MONOTONIC. */
	uint64_t time_ns;
	uint32_t packet; /* SAFEDMA_PACKET_ flags */
	uint32_t reserved;
};

/* Starts a ring on an idle channel, which then takes no other transfers. */
SAFEDMA_MUST_CHECK int safedma_ring_new(struct safedma_channel *channel,
					const struct safedma_ring_options *options,
					struct safedma_ring **ring);

/* Waits until the card is quiet. */
void safedma_ring_free(struct safedma_ring *ring);

/*
 * Takes slots in the order in which they were given, or returns -EAGAIN if none is ready after
 * @timeout_ns. After a failure the good slots come first, and then the error.
 */
SAFEDMA_MUST_CHECK int safedma_ring_take(struct safedma_ring *ring, uint64_t timeout_ns,
					 struct safedma_slot *slot);

/* Gives a slot back, in any order. @bytes is how much to send to the card; from the card, 0. */
SAFEDMA_MUST_CHECK int safedma_ring_give(struct safedma_ring *ring, uint32_t index, uint64_t bytes);

/* SAFEDMA_RING_STEPWISE, if the card has to wait for the host within each slot. */
uint32_t safedma_ring_properties(const struct safedma_ring *ring);

/* For poll(), in either direction. When it is readable, take slots until that fails. */
int safedma_ring_fd(const struct safedma_ring *ring);

SAFEDMA_END_DECLS

#endif
