// SPDX-License-Identifier: GPL-2.0-only
/* 5.12 made fork copy a pinned hugetlb page, with this helper. */
#include <linux/mm.h>

void *const probe = page_needs_cow_for_dma;
