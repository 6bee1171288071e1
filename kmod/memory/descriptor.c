// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory that a driver shares with its card. It comes from here so that a quarantine covers it.
 *
 * dma_alloc_coherent() ties the mapping to the memory, and the mapping must end at unbind, even if
 * the card is not quiet. So where the platform is coherent anyway, the two are made separately.
 */
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "memory/device.h"

#define DESCRIPTOR_ATTRS (DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)

struct descriptors {
	struct list_head node;
	void *memory;
	size_t size;
	dma_addr_t address;
	/* NULL if it came from dma_alloc_coherent(). */
	struct page *pages;
	bool unmapped;
};

static void descriptors_unmap_pages(const struct safedma_dma_device *dma,
				    struct descriptors *block)
{
	dma_unmap_page_attrs(dma->dev, block->address, block->size, DMA_BIDIRECTIONAL,
			     DESCRIPTOR_ATTRS);
}

static bool descriptors_map_pages(const struct safedma_dma_device *dma, struct descriptors *block)
{
	const gfp_t zone = safedma_dma_zone(dma);
	struct safedma_result ignored;
	struct page *pages;

	if (!dma->coherent || safedma_dma_check_reach(dma, &ignored))
		return false;
	pages = alloc_pages_node(dev_to_node(dma->dev),
				 GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | zone,
				 get_order(block->size));
	if (!pages)
		return false;
	block->address = dma_map_page_attrs(dma->dev, pages, 0, block->size, DMA_BIDIRECTIONAL,
					    DESCRIPTOR_ATTRS);
	if (!dma_mapping_error(dma->dev, block->address)) {
		if (!safedma_dma_bounced(dma, block->address, PFN_PHYS(page_to_pfn(pages)))) {
			block->pages = pages;
			block->memory = page_address(pages);
			return true;
		}
		descriptors_unmap_pages(dma, block);
	}
	__free_pages(pages, get_order(block->size));
	return false;
}

void *safedma_dma_descriptors_alloc(struct safedma_dma_device *dma, size_t size,
				    dma_addr_t *address)
{
	struct descriptors *block;

	if (!size || size > SZ_1G)
		return NULL;
	block = kzalloc(sizeof(*block), GFP_KERNEL);
	if (!block)
		return NULL;
	block->size = PAGE_ALIGN(size);
	if (!descriptors_map_pages(dma, block))
		block->memory = dma_alloc_coherent(dma->dev, block->size, &block->address,
						   GFP_KERNEL | __GFP_NOWARN);
	if (!block->memory) {
		kfree(block);
		return NULL;
	}
	mutex_lock(&dma->lists_lock);
	list_add(&block->node, &dma->descriptors);
	mutex_unlock(&dma->lists_lock);
	*address = block->address;
	return block->memory;
}

u64 safedma_dma_descriptors_unmap(struct safedma_dma_device *dma, bool keep)
{
	struct descriptors *block, *next;
	u64 leaked = 0;

	mutex_lock(&dma->lists_lock);
	list_for_each_entry_safe(block, next, &dma->descriptors, node) {
		if (block->pages) {
			descriptors_unmap_pages(dma, block);
			block->unmapped = true;
			continue;
		}
		if (keep)
			leaked += block->size;
		else
			dma_free_coherent(dma->dev, block->size, block->memory, block->address);
		list_del(&block->node);
		kfree(block);
	}
	mutex_unlock(&dma->lists_lock);
	return leaked;
}

void safedma_dma_descriptors_free(struct safedma_dma_device *dma)
{
	struct descriptors *block, *next;

	mutex_lock(&dma->lists_lock);
	list_for_each_entry_safe(block, next, &dma->descriptors, node) {
		if (!block->unmapped)
			continue;
		__free_pages(block->pages, get_order(block->size));
		list_del(&block->node);
		kfree(block);
	}
	mutex_unlock(&dma->lists_lock);
}
