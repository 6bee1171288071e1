/* SPDX-License-Identifier: GPL-2.0-only */
/* A region made reachable for one DMA device. */
#ifndef SAFEDMA_MAPPING_H
#define SAFEDMA_MAPPING_H

#include <linux/slab.h>

#include "memory/device.h"
#include "memory/region.h"
#include "memory/segment.h"

struct safedma_mapping {
	struct kref refs;
	struct safedma_dma_device *dma;
	struct safedma_region *region;
	unsigned int directions;
	bool bounced;
	bool needs_sync;
	/* It is one range of addresses, and nothing of it bounces. */
	bool unbroken;
	/* The layer above's record of a standing mapping, until its owner leaves. */
	struct safedma_standing *standing;
	/* A quarantined lease points into it. Under its card's ladder lock. */
	bool quarantined;
	/* On dma->mappings from map() until unmap(), and otherwise empty. */
	struct list_head node;
	/* What the region's user is charged for its tables. */
	unsigned long kernel_kib;

	/* These four serve only a revocable region. */
	unsigned int revoked;
	/* It was quarantined at unbind, and so is still mapped, and holds the module. */
	bool stranded;
	/* One for each lease that was started, one during map(), and one until evict() has run. */
	refcount_t entered;
	struct work_struct work;

	/* They outlast the addresses that they hold. */
	struct safedma_span *spans;
	size_t nr_spans;

	/* The rest belongs to the region's kind. */
	struct scatterlist *entries;
	/* How many entries the DMA API still has. */
	size_t nr_mapped;
	/* The first entry starts this many bytes early. No span, and so no segment, has them. */
	unsigned int lead;
	/* What the region's user is charged for the bounce pool. */
	unsigned int bounced_kib;

	struct dma_buf_attachment *attachment;
	/* Written under the dma-buf's reservation lock. */
	struct sg_table *table;
};

/* If it is @patient, it waits for addresses that the IOMMU has yet to give back. */
struct safedma_mapping *__must_check safedma_mapping_create(struct safedma_dma_device *dma,
							    struct safedma_region *region,
							    unsigned int directions, bool patient,
							    struct safedma_result *result);

/* The same for a mapping that is one range of addresses, from that of its first span on. */
struct safedma_mapping *__must_check safedma_mapping_create_unbroken(struct safedma_dma_device *dma,
								     struct safedma_region *region,
								     unsigned int directions,
								     struct safedma_result *result);

/* What a table of that size takes, since kvmalloc() rounds up all but the largest. */
static inline u64 safedma_table_cost(u64 bytes)
{
	return bytes <= KMALLOC_MAX_SIZE ? roundup_pow_of_two(bytes) : bytes;
}

/* For a kind's map(): makes room for @nr_spans, and charges them and @cost bytes of its own. */
int __must_check safedma_mapping_reserve(struct safedma_mapping *mapping, size_t nr_spans, u64 cost,
					 struct safedma_result *result);

/* Whether the card may still touch bounce slots that are the mapping's. */
static inline bool safedma_mapping_must_leak(const struct safedma_mapping *mapping)
{
	return mapping->quarantined && mapping->bounced;
}

static inline struct safedma_mapping *safedma_mapping_get(struct safedma_mapping *mapping)
{
	kref_get(&mapping->refs);
	return mapping;
}

/* Any process context. If that was the region's last use too, a work item releases it. */
void safedma_mapping_put(struct safedma_mapping *mapping);

/* For the owner, with no lock held: releases the region here and now. */
void safedma_mapping_put_now(struct safedma_mapping *mapping);

/* Starts taking a revocable mapping from the card, unless that has begun. It only queues work. */
void safedma_mapping_revoke(struct safedma_mapping *mapping);

/* Brackets the time in which the card may use the mapping's addresses. False if it is revoked. */
static inline bool __must_check safedma_mapping_enter(struct safedma_mapping *mapping)
{
	return !mapping->region->ops->revocable ||
	       (!READ_ONCE(mapping->revoked) && refcount_inc_not_zero(&mapping->entered));
}

void safedma_mapping_leave(struct safedma_mapping *mapping);

/* Tells the operator, so that the slow path is never silent. */
void safedma_mapping_report_bounce(const struct safedma_mapping *mapping, u64 bytes);

enum safedma_sync {
	SAFEDMA_SYNC_FOR_CARD,
	SAFEDMA_SYNC_FOR_CPU,
};

/* False if the bytes needed a sync, and the mapping has been revoked. */
bool safedma_mapping_sync(const struct safedma_mapping *mapping, u64 offset, u32 length,
			  unsigned int direction, enum safedma_sync side);

/* At unbind: ends or strands the device's mappings, and refuses new ones. Returns the bytes leaked. */
u64 safedma_mapping_revoke_all(struct safedma_dma_device *dma);

#endif
