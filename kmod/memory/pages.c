// SPDX-License-Identifier: GPL-2.0-only
/*
 * What all regions that are made of pages share. Their runs are cut to what the DMA API takes and
 * mapped in batches. A channel's limits are applied later, to the DMA addresses, since only those
 * show what an IOMMU merged or a bounce moved.
 */
#include <linux/delay.h>
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "memory/checker.h"
#include "memory/pages.h"

#define MAPPING_ATTRS (DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)
#define TABLE_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* The DMA API cannot be preempted, so one call gets this much at most. */
#define BATCH_ENTRIES 4096
#define BATCH_BYTES SZ_256M
/* Only mapping shows what bounces, so each thread can pass its user's limit by one batch. */
#define BOUNCED_BATCH_BYTES SZ_256K

/* A lazy IOMMU gives addresses back 10 ms after their unmapping, or in some guests after 1 s. */
#define LAZY_FLUSH_MS 10
#define LAZY_FLUSH_MAX_MS 1100

/*
 * Cuts the region into entries that end on page boundaries, and never cross the device's own
 * boundary, which is 4 GiB on PCI. Nor do they cross a multiple of it within the region, or an IOMMU
 * would leave a gap there. With no @entries, only counts.
 */
static size_t entries_cut(const struct safedma_mapping *mapping, unsigned long max_pages,
			  struct scatterlist *entries)
{
	const unsigned long boundary_mask = dma_get_seg_boundary(mapping->dma->dev) >> PAGE_SHIFT;
	const struct safedma_region *region = mapping->region;
	unsigned int offset = region->page_offset - mapping->lead;
	u64 left = mapping->lead + region->length;
	unsigned long position = 0;
	size_t count = 0;

	for (unsigned long i = 0; i < region->runs.count; i++) {
		const struct safedma_run run = region->runs.array[i];

		for (unsigned long done = 0; done < run.pages;) {
			const unsigned long pfn = run.pfn + done;
			const unsigned long room = min(~pfn & boundary_mask, ~position & boundary_mask);
			const unsigned long pages = min3(run.pages - done, max_pages, room + 1);
			const u32 length = min_t(u64, (pages << PAGE_SHIFT) - offset, left);

			if (entries)
				sg_set_page(&entries[count], pfn_to_page(pfn), length, offset);
			count++;
			done += pages;
			position += pages;
			left -= length;
			offset = 0;
		}
		if (i % BATCH_ENTRIES == BATCH_ENTRIES - 1)
			cond_resched();
	}
	return count;
}

/* Ends a batch that starts at @first, and returns its number of entries. */
static unsigned int batch_close(const struct safedma_mapping *mapping, struct scatterlist *first,
				size_t available)
{
	const struct safedma_dma_device *dma = mapping->dma;
	const u64 enough =
		dma->properties & SAFEDMA_CARD_MAY_BOUNCE ? BOUNCED_BATCH_BYTES : BATCH_BYTES;
	unsigned int count = 0;
	u64 bytes = 0;

	/* An IOMMU gives each batch a range of its own. */
	if (mapping->unbroken && dma->properties & SAFEDMA_CARD_IOMMU)
		count = available;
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
	const struct safedma_dma_device *dma = mapping->dma;
	struct scatterlist *entry = batch;
	unsigned int bounced_kib = 0;

	for (int i = 0; i < segments; i++) {
		dma_addr_t address = sg_dma_address(&batch[i]);
		const dma_addr_t end = address + sg_dma_len(&batch[i]);
		const bool syncs = dma_need_sync(dma->dev, address);

		if (!syncs)
			span_add(mapping, address, sg_dma_len(&batch[i]));
		mapping->needs_sync |= syncs;
		for (; address != end; address += entry++->length) {
			if (!syncs)
				continue;
			if (safedma_dma_bounced(dma, address, sg_phys(entry)))
				bounced_kib += PAGE_ALIGN(entry->offset + entry->length) / SZ_1K;
			span_add(mapping, address, entry->length);
		}
	}
	return bounced_kib;
}

static int mapping_charge_bounced(struct safedma_mapping *mapping, unsigned int kib,
				  struct safedma_result *result)
{
	struct safedma_account *account = mapping->region->account;

	if (kib && mapping->unbroken)
		return safedma_fail_with(result, SAFEDMA_CODE_STANDING_BOUNCES, mapping->region->length,
					 mapping->dma->bits);
	mapping->bounced |= kib;
	if (!kib || !account)
		return 0;
	if (safedma_account_charge(account, SAFEDMA_QUOTA_BOUNCED_KIB, kib, result))
		return safedma_errno(result);
	mapping->bounced_kib += kib;
	return 0;
}

void safedma_pages_unmap(struct safedma_mapping *mapping)
{
	const enum dma_data_direction direction = safedma_dma_direction(mapping->directions);
	/* Unmapping would hand the bounce slots, which the card may still write, to others. */
	const size_t to_unmap = safedma_mapping_must_leak(mapping) ? 0 : mapping->nr_mapped;

	for (size_t done = 0; done < to_unmap;) {
		struct scatterlist *batch = &mapping->entries[done];
		const int count = sg_nents(batch);

		dma_unmap_sg_attrs(mapping->dma->dev, batch, count, direction, MAPPING_ATTRS);
		WRITE_ONCE(mapping->dma->unmapped_at, jiffies);
		safedma_checker_forget(batch, count, direction);
		done += count;
		cond_resched();
	}
	mapping->nr_mapped = 0;
	kvfree(mapping->entries);
	mapping->entries = NULL;
	if (mapping->bounced_kib)
		safedma_account_credit(mapping->region->account, SAFEDMA_QUOTA_BOUNCED_KIB,
				       mapping->bounced_kib);
	mapping->bounced_kib = 0;
}

/* Returns the number of segments, or 0. */
static int batch_map(const struct safedma_mapping *mapping, struct scatterlist *batch, int count,
		     bool patient)
{
	const struct safedma_dma_device *dma = mapping->dma;
	const unsigned long unmapped_at = READ_ONCE(dma->unmapped_at);

	for (;;) {
		const int segments = dma_map_sg_attrs(dma->dev, batch, count,
						      safedma_dma_direction(mapping->directions),
						      MAPPING_ATTRS);

		if (segments || !patient || !(dma->properties & SAFEDMA_CARD_IOMMU) ||
		    jiffies - unmapped_at > msecs_to_jiffies(LAZY_FLUSH_MAX_MS) ||
		    fatal_signal_pending(current))
			return segments;
		msleep(LAZY_FLUSH_MS);
	}
}

static int entries_map(struct safedma_mapping *mapping, size_t nr_entries, bool patient,
		       struct safedma_result *result)
{
	const enum dma_data_direction direction = safedma_dma_direction(mapping->directions);
	const struct safedma_dma_device *dma = mapping->dma;

	while (mapping->nr_mapped < nr_entries) {
		struct scatterlist *batch = &mapping->entries[mapping->nr_mapped];
		const int count = batch_close(mapping, batch, nr_entries - mapping->nr_mapped);
		int segments;

		if (fatal_signal_pending(current))
			return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
		if (safedma_checker_admit(batch, count, direction, result))
			return safedma_errno(result);
		segments = batch_map(mapping, batch, count, patient);
		if (!segments) {
			safedma_checker_forget(batch, count, direction);
			return safedma_fail_with(result,
						 dma->properties & SAFEDMA_CARD_MAY_BOUNCE ?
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

/*
 * An IOMMU takes 8 bytes for each page, and as much again where it rounds a batch's addresses up.
 * Each batch may also be all that keeps one page table in use.
 */
static u64 iommu_cost(const struct safedma_mapping *mapping, size_t nr_entries)
{
	const struct safedma_region *region = mapping->region;
	const u64 batches = 1 + nr_entries / BATCH_ENTRIES + region->length / BATCH_BYTES;

	if (!(mapping->dma->properties & SAFEDMA_CARD_IOMMU))
		return 0;
	return 2 * sizeof(u64) * (u64)region->runs.pages + batches * PAGE_SIZE;
}

static int pages_map_cut(struct safedma_mapping *mapping, unsigned long max_pages, bool patient,
			 struct safedma_result *result)
{
	const size_t count = entries_cut(mapping, max_pages, NULL);
	const u64 cost = safedma_table_cost((u64)count * sizeof(*mapping->entries)) +
			 iommu_cost(mapping, count);

	if (safedma_mapping_reserve(mapping, count, cost, result))
		return safedma_errno(result);
	mapping->entries = kvcalloc(count, sizeof(*mapping->entries), TABLE_GFP);
	if (!mapping->entries)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	entries_cut(mapping, max_pages, mapping->entries);
	return entries_map(mapping, count, patient, result);
}

int safedma_pages_map(struct safedma_mapping *mapping, bool patient, struct safedma_result *result)
{
	unsigned long max_pages =
		clamp_t(size_t, safedma_dma_max_mapping(mapping->dma), PAGE_SIZE, BATCH_BYTES) >>
		PAGE_SHIFT;

	/* Linux 6.1 refuses, with a WARN, some partial syncs of a bounced range that starts unaligned. */
	mapping->lead = mapping->region->page_offset & mapping->dma->align_mask;
	while (pages_map_cut(mapping, max_pages, patient, result)) {
		/* An entry needs unbroken room in the bounce pool, which others may have cut up. */
		if (result->code != SAFEDMA_CODE_BOUNCE_FULL || max_pages == 1 ||
		    mapping->region->runs.count == mapping->region->runs.pages)
			return safedma_errno(result);
		safedma_pages_unmap(mapping);
		max_pages = DIV_ROUND_UP(max_pages, 4);
		*result = (struct safedma_result){};
	}
	return 0;
}

void safedma_pages_copy(struct safedma_region *region, u64 offset, void *buffer, size_t length,
			bool to_region)
{
	const struct safedma_run *run = region->runs.array;

	offset += region->page_offset;
	while (length) {
		const size_t step = min_t(size_t, length, PAGE_SIZE - offset_in_page(offset));
		struct page *page;

		for (; offset >> PAGE_SHIFT >= run->pages; run++)
			offset -= (u64)run->pages << PAGE_SHIFT;
		page = pfn_to_page((unsigned long)(run->pfn + (offset >> PAGE_SHIFT)));
		if (to_region)
			memcpy_to_page(page, offset_in_page(offset), buffer, step);
		else
			memcpy_from_page(buffer, page, offset_in_page(offset), step);
		offset += step;
		buffer += step;
		length -= step;
		cond_resched();
	}
	if (to_region)
		WRITE_ONCE(region->written, true);
}
