/* SPDX-License-Identifier: GPL-2.0-only */
/* The device that does a card's DMA, which need not be the one that the card's driver is bound to. */
#ifndef SAFEDMA_DEVICE_H
#define SAFEDMA_DEVICE_H

#include <linux/dma-mapping.h>
#include <linux/rwsem.h>

#include "base/event.h"

struct safedma_dma_device {
	struct device *dev;
	/* Each mapping holds a reference to this, which keeps the whole struct. */
	struct device *anchor;
	const struct safedma_source *source;
	unsigned int bits;
	/* SAFEDMA_CARD_IOMMU, SAFEDMA_CARD_MAY_BOUNCE */
	unsigned int properties;
	bool coherent;
	/* The low bits of an address that a bounce must keep. */
	unsigned int align_mask;
	/* Only to compare with. */
	const struct iommu_domain *domain;
	const struct dma_map_ops *map_ops;
	/* Set by the layers above: has the ladder end every piece on a revoked mapping. It may sleep. */
	void (*evict)(struct safedma_mapping *mapping);

	struct rw_semaphore lock;
	bool revoked;
	/* In jiffies. */
	unsigned long unmapped_at;

	/* Guards the two lists. */
	struct mutex lists_lock;
	struct list_head mappings;
	struct list_head descriptors;
};

static inline enum dma_data_direction safedma_dma_direction(unsigned int directions)
{
	if (directions == SAFEDMA_BOTH_WAYS)
		return DMA_BIDIRECTIONAL;
	return directions == SAFEDMA_TO_CARD ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

void safedma_dma_init(struct safedma_dma_device *dma, struct device *dev, struct device *anchor,
		      const struct safedma_source *source, unsigned int bits);
void safedma_dma_uninit(struct safedma_dma_device *dma);

/* Learns the device's properties. If it is the driver's @own, sets its DMA parameters first. */
int __must_check safedma_dma_configure(struct safedma_dma_device *dma, bool own, u32 alignment,
				       u32 max_segment);

/* Refuses a device for which the DMA API could neither map nor bounce, and would WARN. */
int __must_check safedma_dma_check_reach(const struct safedma_dma_device *dma,
					 struct safedma_result *result);

/* The same for memory that another driver maps. It may be a peer's, and nothing would sync it. */
int __must_check safedma_dma_check_foreign(const struct safedma_dma_device *dma,
					   struct safedma_result *result);

/* Whether the DMA API can still undo a mapping from before the unbind. Needs the device's lock. */
bool safedma_dma_unchanged(const struct safedma_dma_device *dma);

/* The highest address that the device can use. */
static inline u64 safedma_dma_reach(const struct safedma_dma_device *dma)
{
	return min_not_zero(dma_get_mask(dma->dev), dma->dev->bus_dma_limit);
}

size_t safedma_dma_max_mapping(const struct safedma_dma_device *dma);
bool safedma_dma_bounced(const struct safedma_dma_device *dma, dma_addr_t address,
			 phys_addr_t memory);

/* Where to take memory that the device reaches with no bounce. */
static inline gfp_t safedma_dma_zone(const struct safedma_dma_device *dma)
{
	return dma->properties & SAFEDMA_CARD_MAY_BOUNCE ? GFP_DMA32 : 0;
}

/* Descriptor memory, in descriptor.c. */
void *__must_check safedma_dma_descriptors_alloc(struct safedma_dma_device *dma, size_t size,
						 dma_addr_t *address);

/* At unbind. With @keep the memory is unmapped but stays. Returns the bytes that this leaks. */
u64 safedma_dma_descriptors_unmap(struct safedma_dma_device *dma, bool keep);

/* Frees what has been unmapped. The card must be quiet. */
void safedma_dma_descriptors_free(struct safedma_dma_device *dma);

#endif
