/* SPDX-License-Identifier: MIT */
/* Stands in for the kernel header, so that parts of the module compile in a test. */
#ifndef TESTS_LINUX_MM_H
#define TESTS_LINUX_MM_H

#include <linux/compiler.h>

#define PAGE_SHIFT 12
#define PAGE_SIZE (1UL << PAGE_SHIFT)
#define offset_in_page(address) ((unsigned long)(address) % PAGE_SIZE)

struct page {
	/* Its place in its folio, and that folio's size. */
	uint8_t index;
	uint8_t folio_pages;
	bool swapbacked;
	bool dirty;
	int pins;
};

struct folio {
	struct page page;
};

#define PageCompound(page) ((page)->folio_pages > 1)
#define page_folio(page) ((struct folio *)((page) - (page)->index))
#define folio_page_idx(folio, within) ((within) - &(folio)->page)
#define folio_nr_pages(folio) ((folio)->page.folio_pages)
#define folio_test_swapbacked(folio) ((folio)->page.swapbacked)

/* The test supplies these. */
unsigned long page_to_pfn(const struct page *page);
struct page *pfn_to_page(unsigned long pfn);
void unpin_user_page_range_dirty_lock(struct page *page, unsigned long count, bool dirty);
void unpin_user_folio(struct folio *folio, unsigned long count);

#endif
