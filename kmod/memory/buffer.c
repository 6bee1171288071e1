// SPDX-License-Identifier: GPL-2.0-only
/*
 * Buffers that a driver allocates for a process, and the mmap() of any buffer of a driver's.
 *
 * They are regions like any other, so a lease or a standing mapping keeps them until their card is
 * quiet. So does each of their VMAs, which keeps the charge for as long as a process has the pages.
 */
#include <linux/sched/signal.h>

#include "base/range.h"
#include "compat/compat.h"
#include "memory/pages.h"

/* The largest block that is tried where an IOMMU can join blocks. It suits the IOMMU's large pages. */
#define BLOCK_BYTES SZ_2M

#define for_each_run(run, region)                                 \
	for (const struct safedma_run *run = (region)->runs.array; \
	     run != (region)->runs.array + (region)->runs.count; run++)

static struct page *run_page(const struct safedma_run *run, unsigned long index)
{
	return pfn_to_page((unsigned long)run->pfn + index);
}

static void buffer_release(struct safedma_region *region)
{
	for_each_run(run, region) {
		for (unsigned long i = 0; i < run->pages; i++)
			put_page(run_page(run, i));
		cond_resched();
	}
	kvfree(region->runs.array);
	safedma_region_credit(region);
}

static const struct safedma_region_ops buffer_ops = {
	SAFEDMA_PAGES_OPS,
	.release = buffer_release,
};

/* Adds one block of @count pages. After a failure the region may have some of them. */
static bool buffer_grow(struct safedma_region *region, int node, gfp_t gfp, unsigned long count)
{
	const unsigned int order = order_base_2(count);
	struct page *block = alloc_pages_node(node, gfp, order);
	bool added = true;

	if (!block)
		return false;
	split_page(block, order);
	for (unsigned long i = 0; i < 1UL << order; i++) {
		struct page *page = block + i;

		if (i < count && added)
			added = safedma_runs_add_folio(&region->runs, &page, 1);
		if (i >= count || !added)
			put_page(page);
	}
	return added;
}

/* A large block is not worth a struggle, and a small one is never worth killing a process for. */
static int buffer_gather(struct safedma_region *region, int node, gfp_t gfp, unsigned long pages,
			 struct safedma_result *result)
{
	unsigned long block = max(BLOCK_BYTES >> PAGE_SHIFT, 1);

	while (region->runs.pages < pages) {
		block = min(block, rounddown_pow_of_two(pages - region->runs.pages));
		if (fatal_signal_pending(current))
			return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
		if (!buffer_grow(region, node, gfp | (block > 1 ? __GFP_NORETRY : __GFP_RETRY_MAYFAIL),
				 block))
			block /= 2;
		if (!block)
			return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
		cond_resched();
	}
	return 0;
}

static int buffer_fill(struct safedma_region *region, const struct safedma_dma_device *dma,
		       struct safedma_result *result)
{
	const gfp_t gfp = SAFEDMA_GFP_MAPPABLE | __GFP_ZERO | __GFP_NOWARN;
	const gfp_t zone = region->low ? GFP_DMA32 : safedma_dma_zone(dma);
	const u64 pages = safedma_range_pages(0, region->length);
	const bool joins = dma->properties & SAFEDMA_CARD_IOMMU;
	const int node = dev_to_node(dma->dev);

	if (!joins && region->length > KMALLOC_MAX_SIZE)
		return safedma_fail_with(result, SAFEDMA_CODE_SCATTERED, region->length,
					 KMALLOC_MAX_SIZE);
	if (pages > totalram_pages())
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	if (safedma_region_charge(region, pages, result))
		return safedma_errno(result);
	if (joins)
		return buffer_gather(region, node, gfp, pages, result);
	return buffer_grow(region, node, gfp | zone | __GFP_RETRY_MAYFAIL, pages) ?
		       0 : safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
}

struct safedma_region *safedma_region_provide(const struct safedma_dma_device *dma, u64 length,
					      u64 flags, struct safedma_account *account,
					      struct safedma_result *result)
{
	struct safedma_region *region;

	if (safedma_check_flags(flags, SAFEDMA_BELOW_4_GIB, result) ||
	    safedma_range_check(0, length, result))
		return ERR_PTR(safedma_errno(result));
	if (!current->mm)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NOT_USER_MEMORY, length, 0));
	region = safedma_region_new_charged(&buffer_ops, SAFEDMA_BOTH_WAYS, account, result);
	if (IS_ERR(region))
		return region;
	region->length = length;
	region->mappable = true;
	region->low = flags & SAFEDMA_BELOW_4_GIB;
	if (!buffer_fill(region, dma, result))
		return region;
	safedma_region_put(region);
	return ERR_PTR(safedma_errno(result));
}

static void buffer_vma_open(struct vm_area_struct *vma)
{
	kref_get(&((struct safedma_region *)vma->vm_private_data)->refs);
}

/* A large buffer takes a while to free, and our caller holds mmap_lock. */
static void buffer_vma_close(struct vm_area_struct *vma)
{
	safedma_region_put_later(vma->vm_private_data);
}

/* The VMA's file holds the driver's module, and that holds ours. */
static const struct vm_operations_struct buffer_vma_operations = {
	.open = buffer_vma_open,
	.close = buffer_vma_close,
};

static int buffer_insert(const struct safedma_region *region, unsigned long skip,
			 struct vm_area_struct *vma)
{
	unsigned long address = vma->vm_start;

	for_each_run(run, region) {
		for (unsigned long i = skip; i < run->pages; i++) {
			const int ret = vm_insert_page(vma, address, run_page(run, i));

			address += PAGE_SIZE;
			if (ret || address == vma->vm_end)
				return ret;
			cond_resched();
		}
		skip -= min_t(unsigned long, skip, run->pages);
	}
	return 0;
}

int safedma_mmap(const struct safedma_mapping *mapping, unsigned long page, struct vm_area_struct *vma)
{
	struct safedma_region *region = mapping->region;
	int ret;

	if (!region->mappable || !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (page >= region->runs.pages || vma_pages(vma) > region->runs.pages - page)
		return -ERANGE;
	safedma_compat_vma_change(vma, VM_DONTEXPAND | VM_DONTDUMP, 0);
	ret = buffer_insert(region, page, vma);
	if (ret)
		return ret;
	vma->vm_private_data = region;
	vma->vm_ops = &buffer_vma_operations;
	buffer_vma_open(vma);
	return 0;
}
