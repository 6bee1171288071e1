/* SPDX-License-Identifier: GPL-2.0-only */
/* Before there were folios, the head of a compound page stood for all of it. */
#ifndef SAFEDMA_COMPAT_OLD_FOLIOS_H
#define SAFEDMA_COMPAT_OLD_FOLIOS_H

#include <linux/mm.h>

#define folio_test_large(folio) PageHead(&(folio)->page)
#define folio_is_zone_device(folio) is_zone_device_page(&(folio)->page)

#ifndef page_folio
struct folio {
	union {
		struct page page;
		struct {
			u8 before_mapping[offsetof(struct page, mapping)];
			struct address_space *mapping;
		};
	};
};

#define page_folio(any_page) ((struct folio *)compound_head(any_page))
#define folio_nr_pages(folio) compound_nr(&(folio)->page)
#define folio_page_idx(folio, any_page) (page_to_pfn(any_page) - page_to_pfn(&(folio)->page))
#define folio_test_anon(folio) PageAnon(&(folio)->page)
#define folio_test_hugetlb(folio) PageHuge(&(folio)->page)
#define folio_test_swapbacked(folio) PageSwapBacked(&(folio)->page)
#endif

#endif
