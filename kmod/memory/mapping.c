// SPDX-License-Identifier: GPL-2.0-only
/*
 * A mapping is made once and serves many transfers, so neither mapping nor unmapping syncs: each
 * transfer syncs its own bytes. Otherwise unmapping a bounced range would copy stale bytes over
 * what the CPU has written since.
 *
 * Runs are cut to what the DMA API takes and mapped in batches. A channel's limits are applied
 * later, to the DMA addresses, since only those show what an IOMMU merged or a bounce moved.
 */
#include <linux/dma-mapping.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/trace.h"
#include "core/bus.h"
#include "core/card.h"
#include "memory/checker.h"
#include "memory/mapping.h"

#define MAPPING_ATTRS (DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)
#define TABLE_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* The DMA API cannot be preempted, so one call gets this much at most. */
#define BATCH_ENTRIES 4096
#define BATCH_BYTES SZ_256M
/* Only mapping shows what bounces, so each thread can pass its user's limit by one batch. */
#define BOUNCED_BATCH_BYTES SZ_256K

static enum dma_data_direction dma_direction(unsigned int directions)
{
	if (directions == SAFEDMA_BOTH_WAYS)
		return DMA_BIDIRECTIONAL;
	return directions == SAFEDMA_TO_CARD ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

/*
 * Cuts the region into entries that end on page boundaries, and never cross the device's own
 * boundary, which is 4 GiB on PCI. With no @entries, only counts.
 */
static size_t entries_cut(const struct safedma_mapping *mapping, unsigned long max_pages,
			  struct scatterlist *entries)
{
	const unsigned long boundary_mask = dma_get_seg_boundary(mapping->card->parent) >> PAGE_SHIFT;
	const struct safedma_region *region = mapping->region;
	unsigned int offset = region->page_offset - mapping->lead;
	u64 left = mapping->lead + region->length;
	size_t count = 0;

	for (unsigned long i = 0; i < region->runs.count; i++) {
		const struct safedma_run run = region->runs.array[i];

		for (unsigned long done = 0; done < run.pages;) {
			const unsigned long pfn = run.pfn + done;
			const unsigned long pages =
				min3(run.pages - done, max_pages, (~pfn & boundary_mask) + 1);
			const u32 length = min_t(u64, (pages << PAGE_SHIFT) - offset, left);

			if (entries)
				sg_set_page(&entries[count], pfn_to_page(pfn), length, offset);
			count++;
			done += pages;
			left -= length;
			offset = 0;
		}
		if (i % BATCH_ENTRIES == BATCH_ENTRIES - 1)
			cond_resched();
	}
	return count;
}

/* Ends a batch that starts at @first, and returns its number of entries. */
static unsigned int batch_close(const struct safedma_card *card, struct scatterlist *first,
				size_t available)
{
	const u64 enough =
		card->properties & SAFEDMA_CARD_MAY_BOUNCE ? BOUNCED_BATCH_BYTES : BATCH_BYTES;
	unsigned int count = 0;
	u64 bytes = 0;

	available = min_t(size_t, available, BATCH_ENTRIES);
	while (count < available && bytes < enough)
		bytes += first[count++].length;
	sg_mark_end(&first[count - 1]);
	return count;
}

static void span_add(struct safedma_mapping *mapping, dma_addr_t address, u32 length)
{
	const unsigned int skipped = mapping->nr_spans ? 0 : mapping->lead;
	struct safedma_span *span = &mapping->spans[mapping->nr_spans++];

	span->address = address + skipped;
	span[1].offset = span->offset + length - skipped;
}

/*
 * The mapped segments hold the entries' bytes in order, but an IOMMU may have merged them. A sync
 * works on one physical range, so where syncs are needed each entry keeps a span of its own.
 * Returns the KiB that bounce.
 */
static unsigned int batch_index(struct safedma_mapping *mapping, struct scatterlist *batch,
				int segments)
{
	const struct safedma_card *card = mapping->card;
	struct scatterlist *entry = batch;
	unsigned int bounced_kib = 0;

	for (int i = 0; i < segments; i++) {
		dma_addr_t address = sg_dma_address(&batch[i]);
		const dma_addr_t end = address + sg_dma_len(&batch[i]);
		const bool syncs = safedma_bus_needs_sync(card, address);

		if (!syncs)
			span_add(mapping, address, sg_dma_len(&batch[i]));
		mapping->needs_sync |= syncs;
		for (; address != end; address += entry++->length) {
			if (!syncs)
				continue;
			if (safedma_bus_bounced(card, address, sg_phys(entry)))
				bounced_kib += PAGE_ALIGN(entry->offset + entry->length) / SZ_1K;
			span_add(mapping, address, entry->length);
		}
	}
	return bounced_kib;
}

static int mapping_charge_bounced(struct safedma_mapping *mapping, unsigned int kib,
				  struct safedma_result *result)
{
	if (!kib)
		return 0;
	mapping->bounced = true;
	if (safedma_account_charge(mapping->region->account, SAFEDMA_QUOTA_BOUNCED_KIB, kib, result))
		return safedma_errno(result);
	mapping->bounced_kib += kib;
	return 0;
}

static void mapping_unmap(struct safedma_mapping *mapping)
{
	const enum dma_data_direction direction = dma_direction(mapping->directions);

	lockdep_assert_held(&mapping->card->dma_lock);
	for (size_t done = 0; done < mapping->nr_mapped;) {
		struct scatterlist *batch = &mapping->entries[done];
		const int count = sg_nents(batch);

		dma_unmap_sg_attrs(mapping->card->parent, batch, count, direction, MAPPING_ATTRS);
		safedma_checker_forget(batch, count, direction);
		done += count;
		cond_resched();
	}
	mapping->nr_mapped = 0;
	if (mapping->bounced_kib)
		safedma_account_credit(mapping->region->account, SAFEDMA_QUOTA_BOUNCED_KIB,
				       mapping->bounced_kib);
	mapping->bounced_kib = 0;
}

static int mapping_map(struct safedma_mapping *mapping, struct safedma_result *result)
{
	const enum dma_data_direction direction = dma_direction(mapping->directions);
	const struct safedma_card *card = mapping->card;

	mapping->spans[0].offset = 0;
	while (mapping->nr_mapped < mapping->nr_entries) {
		struct scatterlist *batch = &mapping->entries[mapping->nr_mapped];
		const int count = batch_close(card, batch, mapping->nr_entries - mapping->nr_mapped);
		int segments;

		if (fatal_signal_pending(current))
			return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
		if (safedma_checker_admit(batch, count, direction, result))
			return safedma_errno(result);
		segments = dma_map_sg_attrs(card->parent, batch, count, direction, MAPPING_ATTRS);
		if (!segments) {
			safedma_checker_forget(batch, count, direction);
			return safedma_fail_with(result,
						 card->properties & SAFEDMA_CARD_MAY_BOUNCE ?
							 SAFEDMA_CODE_BOUNCE_FULL :
							 SAFEDMA_CODE_ADDRESSES_FULL,
						 mapping->region->length,
						 mapping->spans[mapping->nr_spans].offset);
		}
		mapping->nr_mapped += count;
		if (mapping_charge_bounced(mapping, batch_index(mapping, batch, segments), result))
			return safedma_errno(result);
		cond_resched();
	}
	return 0;
}

static int mapping_build(struct safedma_mapping *mapping, struct safedma_result *result)
{
	struct safedma_card *card = mapping->card;
	unsigned long max_pages;
	int ret;

	lockdep_assert_held_read(&card->dma_lock);
	if (card->dma_revoked)
		return safedma_fail(result, SAFEDMA_CODE_CARD_GONE);
	ret = safedma_bus_check_reach(card, result);
	if (ret)
		return ret;

	max_pages = clamp_t(size_t, safedma_bus_max_mapping(card), PAGE_SIZE, BATCH_BYTES) >>
		    PAGE_SHIFT;
	mapping->lead = safedma_bus_lead(card, mapping->region->page_offset);
	mapping->nr_entries = entries_cut(mapping, max_pages, NULL);
	mapping->entries = kvcalloc(mapping->nr_entries, sizeof(*mapping->entries), TABLE_GFP);
	mapping->spans = kvmalloc_array(mapping->nr_entries + 1, sizeof(*mapping->spans), TABLE_GFP);
	if (!mapping->entries || !mapping->spans)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	entries_cut(mapping, max_pages, mapping->entries);

	/* Listed before it is mapped, so that unbind also finds a mapping that failed halfway. */
	mutex_lock(&card->lists_lock);
	list_add(&mapping->node, &card->mappings);
	mutex_unlock(&card->lists_lock);
	return mapping_map(mapping, result);
}

static void mapping_free(struct kref *refs)
{
	struct safedma_mapping *mapping = container_of(refs, struct safedma_mapping, refs);
	struct safedma_region *region = mapping->region;
	struct safedma_card *card = mapping->card;

	trace_safedma_unmap(card->index, region->length, mapping->nr_spans, mapping->bounced);
	down_read(&card->dma_lock);
	mapping_unmap(mapping);
	mutex_lock(&card->lists_lock);
	list_del(&mapping->node);
	mutex_unlock(&card->lists_lock);
	up_read(&card->dma_lock);

	if (region->kind == SAFEDMA_REGION_REGISTERED)
		safedma_account_credit(region->account, SAFEDMA_QUOTA_MAPPINGS, 1);
	safedma_region_put_later(region);
	safedma_card_put(card);
	kvfree(mapping->spans);
	kvfree(mapping->entries);
	kfree(mapping);
}

void safedma_mapping_put(struct safedma_mapping *mapping)
{
	kref_put(&mapping->refs, mapping_free);
}

void safedma_mapping_put_now(struct safedma_mapping *mapping)
{
	struct safedma_region *region = mapping->region;

	kref_get(&region->refs);
	safedma_mapping_put(mapping);
	safedma_region_put(region);
}

void safedma_mapping_report_bounce(const struct safedma_mapping *mapping, u64 bytes)
{
	struct safedma_origin origin;

	safedma_origin_capture(&origin);
	safedma_event_send(SAFEDMA_EVENT_TYPE_BOUNCED, mapping->card, SAFEDMA_NO_CHANNEL, &origin,
			   &(struct safedma_result){ .asked = bytes });
}

struct safedma_mapping *safedma_mapping_create(struct safedma_card *card,
					       struct safedma_region *region,
					       unsigned int directions,
					       struct safedma_result *result)
{
	struct safedma_mapping *mapping;
	int ret = safedma_check_directions(directions, region->directions, result);

	if (ret)
		return ERR_PTR(ret);
	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	if (region->kind == SAFEDMA_REGION_REGISTERED &&
	    safedma_account_charge(region->account, SAFEDMA_QUOTA_MAPPINGS, 1, result)) {
		kfree(mapping);
		return ERR_PTR(safedma_errno(result));
	}
	kref_init(&mapping->refs);
	INIT_LIST_HEAD(&mapping->node);
	kref_get(&region->refs);
	mapping->region = region;
	mapping->card = safedma_card_get(card);
	mapping->directions = directions;

	down_read(&card->dma_lock);
	ret = mapping_build(mapping, result);
	up_read(&card->dma_lock);
	if (ret) {
		safedma_mapping_put(mapping);
		return ERR_PTR(ret);
	}
	trace_safedma_map(card->index, region->length, mapping->nr_spans, mapping->bounced);
	if (mapping->bounced && region->kind == SAFEDMA_REGION_REGISTERED)
		safedma_mapping_report_bounce(mapping, region->length);
	return mapping;
}

bool safedma_mapping_sync(const struct safedma_mapping *mapping, u64 offset, u32 length,
			  unsigned int direction, enum safedma_sync side)
{
	const struct safedma_span *span;
	struct safedma_card *card = mapping->card;

	if (!mapping->needs_sync)
		return true;
	span = safedma_span_find(mapping->spans, mapping->nr_spans, offset);
	down_read(&card->dma_lock);
	for (; length && mapping->nr_mapped; span++) {
		const dma_addr_t address = span->address + (offset - span->offset);
		const u32 step = min_t(u64, length, span[1].offset - offset);

		if (side == SAFEDMA_SYNC_FOR_CARD)
			dma_sync_single_for_device(card->parent, address, step,
						   dma_direction(direction));
		else
			dma_sync_single_for_cpu(card->parent, address, step,
						dma_direction(direction));
		offset += step;
		length -= step;
	}
	up_read(&card->dma_lock);
	return !length;
}

u64 safedma_mapping_revoke_all(struct safedma_card *card)
{
	struct safedma_mapping *mapping;
	u64 leaked = 0;

	lockdep_assert_held_write(&card->ladder_lock);
	/* The list changes only with this lock held for reading. */
	down_write(&card->dma_lock);
	card->dma_revoked = true;
	list_for_each_entry(mapping, &card->mappings, node) {
		/* Unmapping would hand the bounce slots, which the card may still write, to others. */
		if (mapping->quarantined && mapping->bounced) {
			leaked += mapping->region->length;
			mapping->nr_mapped = 0;
		}
		mapping_unmap(mapping);
	}
	up_write(&card->dma_lock);
	return leaked;
}
