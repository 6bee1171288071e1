// SPDX-License-Identifier: GPL-2.0-only
#include <linux/minmax.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "compat/unpin.h"
#include "memory/run.h"

/* Release reschedules between runs, so a run must not be endless. */
#define RUN_PAGES_MAX (1UL << 18)

static noinline bool runs_grow(struct safedma_runs *runs)
{
	const unsigned long capacity = runs->capacity * 2 ?: 1;
	struct safedma_run *array =
		kvmalloc_array(capacity, sizeof(*array), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	if (!array)
		return false;
	if (runs->array)
		memcpy(array, runs->array, runs->count * sizeof(*array));
	kvfree(runs->array);
	runs->array = array;
	runs->capacity = capacity;
	return true;
}

/* Without a virtual memory map, neighbours in the page array need not be neighbours in memory. */
static bool page_continues(struct page *page, struct page *expected)
{
	return page == expected && (IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP) ||
				    page_to_pfn(page) == page_to_pfn(page - 1) + 1);
}

static struct safedma_run run_of(struct page *first, unsigned long pages)
{
	return (struct safedma_run){ .pages = pages, .pfn = page_to_pfn(first) };
}

static bool runs_add(struct safedma_runs *runs, struct page *first, unsigned long pages)
{
	if (page_continues(first, runs->next) && runs->array[runs->count - 1].pages < RUN_PAGES_MAX)
		runs->array[runs->count - 1].pages += pages;
	else if (runs->count < runs->capacity || runs_grow(runs))
		runs->array[runs->count++] = run_of(first, pages);
	else
		return false;
	runs->pages += pages;
	runs->next = first + pages;
	return true;
}

static __always_inline bool page_is_plain(struct page *page)
{
	return !PageCompound(page) && folio_test_swapbacked((struct folio *)page);
}

/* How many of the leading @pages are plain and follow each other. */
static __always_inline unsigned long plain_stretch(struct page **pages, struct page **end)
{
	unsigned long length = 1;

	if (pages == end || !page_is_plain(*pages))
		return 0;
	while (pages + length != end && page_continues(pages[length], *pages + length) &&
	       page_is_plain(pages[length]))
		length++;
	return length;
}

unsigned long safedma_runs_add_plain(struct safedma_runs *runs, struct page **pages,
				     unsigned long count)
{
	const unsigned long opening = plain_stretch(pages, pages + count);
	struct page **rest = pages + opening;
	struct safedma_run *run, *end;

	if (!opening || !runs_add(runs, *pages, opening))
		return 0;

	/* Each further stretch is a new run. Scattered memory comes by here once for each page. */
	end = runs->array + runs->capacity;
	for (run = runs->array + runs->count; run != end; run++) {
		const unsigned long length = plain_stretch(rest, pages + count);

		if (!length)
			break;
		*run = run_of(*rest, length);
		rest += length;
	}
	runs->count = run - runs->array;
	runs->pages += rest - pages - opening;
	runs->next = rest[-1] + 1;
	return rest - pages;
}

unsigned long safedma_runs_add_folio(struct safedma_runs *runs, struct page **pages,
				     unsigned long count)
{
	struct page *const first = *pages;
	struct folio *folio = page_folio(first);
	unsigned long length = 1;

	count = min_t(unsigned long, count, folio_nr_pages(folio) - folio_page_idx(folio, first));
	while (length < count && page_continues(pages[length], first + length))
		length++;
	runs->mixed = true;
	return runs_add(runs, first, length) ? length : 0;
}

/* A pinned page cannot join a larger folio, so each of these is still a folio of its own. */
static __always_inline void plain_unpin(struct page *page, unsigned long pages)
{
	do
		safedma_compat_unpin_small(page++);
	while (--pages);
}

void safedma_runs_release(const struct safedma_runs *runs, bool dirty)
{
	const struct safedma_run *run = runs->array, *const end = run + runs->count;
	const bool clean_and_plain = !dirty && !runs->mixed;
	long until_break = SAFEDMA_RUNS_BATCH;

	for (; run != end; run++) {
		struct page *first = pfn_to_page((unsigned long)run->pfn);
		const unsigned long pages = run->pages;

		until_break -= (long)pages;
		if (likely(clean_and_plain))
			plain_unpin(first, pages);
		else
			unpin_user_page_range_dirty_lock(first, pages, dirty);
		if (unlikely(until_break <= 0)) {
			until_break = SAFEDMA_RUNS_BATCH;
			cond_resched();
		}
	}
	kvfree(runs->array);
}
