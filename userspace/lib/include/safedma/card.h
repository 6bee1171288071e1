/* SPDX-License-Identifier: MIT */
/*
 * Cards, through the module. libsafedma(7) has the rules. Directions, kinds, states and properties
 * are the module's, from <linux/safedma.h>.
 */
#ifndef SAFEDMA_CARD_H
#define SAFEDMA_CARD_H

#include <linux/safedma.h>
#include <safedma/api.h>
#include <safedma/error.h>
#include <safedma/event.h>
#include <safedma/module.h>
#include <safedma/region.h>
#include <safedma/registers.h>
#include <safedma/ring.h>
#include <safedma/transfer.h>
#include <safedma/version.h>

SAFEDMA_BEGIN_DECLS

struct safedma_card;
struct safedma_channel;

struct safedma_card_info {
	uint32_t size;
	/* N of cardN. */
	uint32_t index;
	uint32_t state; /* enum safedma_card_state */
	uint32_t properties; /* SAFEDMA_CARD_IOMMU, SAFEDMA_CARD_MAY_BOUNCE */
	uint32_t dma_bits;
	uint32_t channel_count;
	uint32_t window_count;
	/* -1 if it has none. */
	int32_t numa_node;
	/* How long a channel may drain before it is stopped. */
	uint64_t drain_ns;
	/* The driver's name for the card, and its bus device, such as 0000:01:00.0. */
	char name[SAFEDMA_NAME_SIZE];
	char device[SAFEDMA_DEVICE_SIZE];
	uint32_t register_window_count;
	uint32_t interrupt_count;
};

struct safedma_channel_info {
	uint32_t size;
	uint32_t kind; /* enum safedma_channel_kind */
	uint32_t directions;
	/* SAFEDMA_CHANNEL_ENGINE, _BUSY, _UNCOUNTED and _CHECKABLE */
	uint32_t properties;
	/* Host address, card offset and length must be multiples of this. */
	uint32_t alignment;
	/* The module cuts transfers into pieces that fit the rest. A boundary of 0 is none. */
	uint32_t queue_depth;
	uint32_t max_piece_bytes;
	uint32_t max_segments;
	uint64_t max_segment_bytes;
	uint64_t boundary;
	char name[SAFEDMA_NAME_SIZE];
	/* Host address and card offset must be equal modulo this. */
	uint32_t congruence;
	/* From the card, host address and length must be multiples of this too. */
	uint32_t from_card_alignment;
};

struct safedma_window_info {
	uint32_t size;
	uint32_t directions;
	uint64_t bytes;
	char name[SAFEDMA_NAME_SIZE];
};

/* @name is "card0" or "0", a bus device such as "0000:01:00.0", or the path of a node. */
SAFEDMA_MUST_CHECK int safedma_card_open(const char *name, struct safedma_card **card);
void safedma_card_close(struct safedma_card *card);

SAFEDMA_MUST_CHECK int safedma_card_get_info(struct safedma_card *card,
					     struct safedma_card_info *info);
SAFEDMA_MUST_CHECK int safedma_card_get_channel(struct safedma_card *card, uint32_t index,
						struct safedma_channel_info *info);
SAFEDMA_MUST_CHECK int safedma_card_get_window(struct safedma_card *card, uint32_t index,
					       struct safedma_window_info *info);

/* "ready", "quarantined"; "addressed", "stream"; and so on. */
const char *safedma_card_state_name(uint32_t state);
const char *safedma_channel_kind_name(uint32_t kind);

/* Sets of kinds. A ring runs on a fixed or a stream channel. */
#define SAFEDMA_KIND(kind) (1U << (kind))
#define SAFEDMA_KINDS_RING \
	(SAFEDMA_KIND(SAFEDMA_CHANNEL_FIXED) | SAFEDMA_KIND(SAFEDMA_CHANNEL_STREAM))

/* The first channel of one of @kinds that can be claimed and has all of @directions. */
SAFEDMA_MUST_CHECK int safedma_card_find_channel(struct safedma_card *card, uint32_t kinds,
						 uint32_t directions, uint32_t *index);

/* The channel with that number or name. Of two with one name, the one that has @direction. */
SAFEDMA_MUST_CHECK int safedma_card_find_named_channel(struct safedma_card *card, const char *name,
						       uint32_t direction, uint32_t *index);

/* Refuses a length or a card's range that the module would, before the first of its parts moves. */
SAFEDMA_MUST_CHECK int safedma_card_check_range(struct safedma_card *card, uint32_t channel,
						uint32_t direction, uint32_t window,
						uint64_t card_offset, uint64_t bytes);

/* A wait for a claim that outlasts a few other users' transfers and any card's drain. */
#define SAFEDMA_CLAIM_WAIT_NS UINT64_C(70000000000)

/*
 * Becomes the channel's only owner, waiting for another to leave and for its transfers to drain.
 * @flags: SAFEDMA_CLAIM_ALIKE takes any free channel with the same kind, directions and limits.
 *	SAFEDMA_CLAIM_CHECK lets root take a channel that is SAFEDMA_CHANNEL_CHECKABLE.
 */
SAFEDMA_MUST_CHECK int safedma_channel_claim(struct safedma_card *card, uint32_t index,
					     uint64_t flags, uint64_t timeout_ns,
					     struct safedma_channel **channel);

/* Cancels its transfers, and waits for them to end. Their handles stay good. */
void safedma_channel_release(struct safedma_channel *channel);

uint32_t safedma_channel_index(const struct safedma_channel *channel);

/* Claim an addressed channel, run one one-shot transfer on window 0, and release the channel. */
SAFEDMA_MUST_CHECK int safedma_card_write(struct safedma_card *card, uint64_t card_offset,
					  const void *data, uint64_t bytes);
SAFEDMA_MUST_CHECK int safedma_card_read(struct safedma_card *card, uint64_t card_offset,
					 void *data, uint64_t bytes);

SAFEDMA_END_DECLS

#endif
