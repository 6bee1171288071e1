/* SPDX-License-Identifier: GPL-2.0-only */
/* The cheapest way that this kernel has to unpin a page. */
#ifndef SAFEDMA_COMPAT_UNPIN_H
#define SAFEDMA_COMPAT_UNPIN_H

#include <linux/mm.h>

#include "compat/probed.h"

/* For a page that is not part of a compound one. */
static inline void safedma_compat_unpin_small(struct page *page)
{
#ifdef SAFEDMA_HAVE_UNPIN_FOLIO
	unpin_user_folio((struct folio *)page, 1);
#else
	unpin_user_page(page);
#endif
}

#ifndef SAFEDMA_HAVE_UNPIN_RANGE
static inline void unpin_user_page_range_dirty_lock(struct page *first, unsigned long pages,
						    bool dirty)
{
	for (unsigned long i = 0; i < pages; i++) {
		struct page *page = nth_page(first, i);

		unpin_user_pages_dirty_lock(&page, 1, dirty);
	}
}
#endif

#endif
