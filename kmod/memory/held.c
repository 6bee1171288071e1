// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regions of pages that the kernel has at hand: io_uring's fixed buffers, and a driver's own. They
 * hold a plain reference to each page, so a page outlasts whoever lent it until its card is quiet.
 */
#include <linux/bvec.h>
#include <linux/uio.h>

#include "memory/pages.h"

static void held_release(struct safedma_region *region)
{
	const struct safedma_runs *runs = &region->runs;

	for (const struct safedma_run *run = runs->array; run != runs->array + runs->count; run++) {
		for (unsigned long i = 0; i < run->pages; i++) {
			struct page *page = pfn_to_page((unsigned long)run->pfn + i);

			if (region->written && region->account)
				set_page_dirty_lock(page);
			put_page(page);
		}
		cond_resched();
	}
	kvfree(runs->array);
}

static const struct safedma_region_ops held_ops = {
	SAFEDMA_PAGES_OPS,
	.release = held_release,
};

/* Takes a reference to each page of @length bytes that continue the region, from a page's start. */
static bool held_add(struct safedma_region *region, unsigned long pfn, size_t length)
{
	region->length += length;
	for (; (u64)region->runs.pages << PAGE_SHIFT < region->page_offset + region->length; pfn++) {
		struct page *page = pfn_to_page(pfn);

		if (!safedma_runs_add_folio(&region->runs, &page, 1))
			return false;
		get_page(page);
	}
	return true;
}

static struct safedma_region *held_abandon(struct safedma_region *region,
					   struct safedma_result *result)
{
	safedma_region_put(region);
	return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
}

struct safedma_region *safedma_region_borrow(const struct iov_iter *iter, size_t most,
					     unsigned int direction, struct safedma_account *account,
					     struct safedma_result *result)
{
	struct safedma_region *region = safedma_region_new(&held_ops, direction, account, result);
	const struct bio_vec *vector = iter->bvec;
	size_t skip = iter->iov_offset;

	if (IS_ERR(region))
		return region;
	region->page_offset = offset_in_page(vector->bv_offset + skip);
	most = min(most - region->page_offset, iov_iter_count(iter));
	/* A region has no gaps, so it ends where two vectors do not meet at a page's boundary. */
	do {
		const size_t start = vector->bv_offset + skip;

		if (!held_add(region, page_to_pfn(vector->bv_page) + (start >> PAGE_SHIFT),
			      min_t(size_t, vector->bv_len - skip, most - region->length)))
			return held_abandon(region, result);
		vector++;
		skip = 0;
	} while (region->length < most && PAGE_ALIGNED(region->page_offset + region->length) &&
		 PAGE_ALIGNED(vector->bv_offset));
	return region;
}

struct safedma_region *safedma_region_allocate(size_t size, int node, gfp_t gfp, void **memory,
					       struct safedma_result *result)
{
	struct safedma_region *region;
	struct page *pages;
	bool added;

	if (!size)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_ZERO_LENGTH));
	region = safedma_region_new(&held_ops, SAFEDMA_BOTH_WAYS, NULL, result);
	if (IS_ERR(region))
		return region;
	region->expendable = true;
	region->mappable = true;
	pages = alloc_pages_node(node, gfp | __GFP_COMP | __GFP_ZERO | __GFP_NOWARN, get_order(size));
	if (!pages)
		return held_abandon(region, result);
	*memory = page_address(pages);
	added = held_add(region, page_to_pfn(pages), size);
	put_page(pages);
	return added ? region : held_abandon(region, result);
}
