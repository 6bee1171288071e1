// SPDX-License-Identifier: GPL-2.0-only
/*
 * dma_alloc_coherent() ties the mapping to the memory, and the mapping must end at unbind, even if
 * the card is not quiet. So where the platform is coherent anyway, the two are made separately.
 */
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "core/bus.h"
#include "core/card.h"
#include "memory/descriptor.h"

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

static void descriptors_unmap_pages(const struct safedma_card *card, struct descriptors *block)
{
	dma_unmap_page_attrs(card->parent, block->address, block->size, DMA_BIDIRECTIONAL,
			     DESCRIPTOR_ATTRS);
}

static bool descriptors_map_pages(const struct safedma_card *card, struct descriptors *block)
{
	const gfp_t zone = card->properties & SAFEDMA_CARD_MAY_BOUNCE ? GFP_DMA32 : 0;
	struct safedma_result ignored;
	struct page *pages;

	if (!safedma_bus_coherent(card) || safedma_bus_check_reach(card, &ignored))
		return false;
	pages = alloc_pages_node(dev_to_node(card->parent),
				 GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN | zone,
				 get_order(block->size));
	if (!pages)
		return false;
	block->address = dma_map_page_attrs(card->parent, pages, 0, block->size, DMA_BIDIRECTIONAL,
					    DESCRIPTOR_ATTRS);
	if (!dma_mapping_error(card->parent, block->address)) {
		if (!safedma_bus_bounced(card, block->address, PFN_PHYS(page_to_pfn(pages)))) {
			block->pages = pages;
			block->memory = page_address(pages);
			return true;
		}
		descriptors_unmap_pages(card, block);
	}
	__free_pages(pages, get_order(block->size));
	return false;
}

void *safedma_descriptors_alloc(struct safedma_card *card, size_t size, dma_addr_t *address)
{
	struct descriptors *block;

	if (!size || size > SZ_1G || READ_ONCE(card->withdrawn))
		return NULL;
	block = kzalloc(sizeof(*block), GFP_KERNEL);
	if (!block)
		return NULL;
	block->size = PAGE_ALIGN(size);
	if (!descriptors_map_pages(card, block))
		block->memory = dma_alloc_coherent(card->parent, block->size, &block->address,
						   GFP_KERNEL | __GFP_NOWARN);
	if (!block->memory) {
		kfree(block);
		return NULL;
	}
	mutex_lock(&card->lists_lock);
	list_add(&block->node, &card->descriptors);
	mutex_unlock(&card->lists_lock);
	*address = block->address;
	return block->memory;
}

u64 safedma_descriptors_unmap(struct safedma_card *card)
{
	struct descriptors *block, *next;
	u64 leaked = 0;

	lockdep_assert_held_write(&card->ladder_lock);
	mutex_lock(&card->lists_lock);
	list_for_each_entry_safe(block, next, &card->descriptors, node) {
		if (block->pages) {
			descriptors_unmap_pages(card, block);
			block->unmapped = true;
			continue;
		}
		if (card->quarantined)
			leaked += block->size;
		else
			dma_free_coherent(card->parent, block->size, block->memory, block->address);
		list_del(&block->node);
		kfree(block);
	}
	mutex_unlock(&card->lists_lock);
	return leaked;
}

void safedma_descriptors_free(struct safedma_card *card)
{
	struct descriptors *block, *next;

	mutex_lock(&card->lists_lock);
	list_for_each_entry_safe(block, next, &card->descriptors, node) {
		if (!block->unmapped)
			continue;
		__free_pages(block->pages, get_order(block->size));
		list_del(&block->node);
		kfree(block);
	}
	mutex_unlock(&card->lists_lock);
}
