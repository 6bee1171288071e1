/* SPDX-License-Identifier: GPL-2.0-only */
/* The operations of every kind of region that keeps its memory as runs of pages. */
#ifndef SAFEDMA_PAGES_H
#define SAFEDMA_PAGES_H

#include "memory/mapping.h"

int __must_check safedma_pages_map(struct safedma_mapping *mapping, bool patient,
				   struct safedma_result *result);
void safedma_pages_unmap(struct safedma_mapping *mapping);
void safedma_pages_copy(struct safedma_region *region, u64 offset, void *buffer, size_t length,
			bool to_region);

#define SAFEDMA_PAGES_OPS \
	.map = safedma_pages_map, .unmap = safedma_pages_unmap, .copy = safedma_pages_copy

#endif
