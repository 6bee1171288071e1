// SPDX-License-Identifier: GPL-2.0-only
/* 6.2 made long-term read-only pins break copy-on-write, and so gave this helper the VMA. */
#include <linux/mm.h>

bool probe(struct page *page)
{
	return gup_must_unshare(FOLL_PIN, page);
}
