/* SPDX-License-Identifier: GPL-2.0-only */
/* A region made reachable for one card. */
#ifndef SAFEDMA_MAPPING_H
#define SAFEDMA_MAPPING_H

#include "memory/region.h"
#include "memory/segment.h"

struct safedma_mapping {
	struct kref refs;
	struct safedma_card *card;
	struct safedma_region *region;
	unsigned int directions;
	bool bounced;
	bool needs_sync;
	/* What the region's user is charged for the bounce pool. */
	unsigned int bounced_kib;
	/* A quarantined lease points into it. Under card->ladder_lock. */
	bool quarantined;

	/* On card->mappings until it is unmapped. */
	struct list_head node;
	struct scatterlist *entries;
	size_t nr_entries;
	/* The first entry starts this many bytes early. No span, and so no segment, has them. */
	unsigned int lead;
	/* How many entries the DMA API still has. Under card->dma_lock. */
	size_t nr_mapped;

	struct safedma_span *spans;
	size_t nr_spans;
};

struct safedma_mapping *__must_check safedma_mapping_create(struct safedma_card *card,
							    struct safedma_region *region,
							    unsigned int directions,
							    struct safedma_result *result);

static inline struct safedma_mapping *safedma_mapping_get(struct safedma_mapping *mapping)
{
	kref_get(&mapping->refs);
	return mapping;
}

/* Any process context. If that was the region's last use too, a work item unpins it. */
void safedma_mapping_put(struct safedma_mapping *mapping);

/* For the owner, with no lock held: unpins here and now. */
void safedma_mapping_put_now(struct safedma_mapping *mapping);

/* Tells the operator, so that the slow path is never silent. */
void safedma_mapping_report_bounce(const struct safedma_mapping *mapping, u64 bytes);

enum safedma_sync {
	SAFEDMA_SYNC_FOR_CARD,
	SAFEDMA_SYNC_FOR_CPU,
};

/* False if the bytes needed a sync, and the mapping has been revoked. */
bool safedma_mapping_sync(const struct safedma_mapping *mapping, u64 offset, u32 length,
			  unsigned int direction, enum safedma_sync side);

/* At unbind: ends the card's every mapping, and refuses new ones. Returns the bytes leaked. */
u64 safedma_mapping_revoke_all(struct safedma_card *card);

#endif
