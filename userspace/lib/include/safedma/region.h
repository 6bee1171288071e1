/* SPDX-License-Identifier: MIT */
/* Regions and mappings: safedma_region(3). */
#ifndef SAFEDMA_REGION_H
#define SAFEDMA_REGION_H

#include <linux/safedma.h>
#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_card;
struct safedma_mapping;
struct safedma_region;

struct safedma_region_info {
	uint32_t size;
	uint32_t directions;
	uint64_t bytes;
	/* What counts against RLIMIT_MEMLOCK: whole pages, and whole huge pages. */
	uint64_t charged_bytes;
	/* How many physically contiguous runs it has. */
	uint64_t runs;
	/* What names it to a driver with ioctls of its own. The region keeps the descriptor. */
	int32_t fd;
	uint32_t id;
};

/*
 * Pins the pages that are at @data now, for @directions. @flags: SAFEDMA_WHOLE_PAGES,
 * SAFEDMA_EXPENDABLE. For a buffer that jobs use too, see safedma_buffer_region().
 */
SAFEDMA_MUST_CHECK int safedma_region_new(void *data, uint64_t bytes, uint32_t directions,
					  uint64_t flags, struct safedma_region **region);

/*
 * The same for part of the dma-buf @fd, such as a GPU's memory. The caller may then close @fd. The
 * region's data, and that of a ring's slots in it, is NULL. Fences and caches are the caller's.
 */
SAFEDMA_MUST_CHECK int safedma_region_new_dmabuf(int fd, uint64_t offset, uint64_t bytes,
						 uint32_t directions, uint64_t flags,
						 struct safedma_region **region);

/* The pages are released, and their charge credited, now or with the last mapping. */
void safedma_region_free(struct safedma_region *region);

void *safedma_region_data(const struct safedma_region *region);
SAFEDMA_MUST_CHECK int safedma_region_get_info(const struct safedma_region *region,
					       struct safedma_region_info *info);

/* Makes @region reachable for @card, in some or all of the region's directions. */
SAFEDMA_MUST_CHECK int safedma_mapping_new(struct safedma_card *card, struct safedma_region *region,
					   uint32_t directions, struct safedma_mapping **mapping);

/* It ends now, or with its last transfer or ring. */
void safedma_mapping_free(struct safedma_mapping *mapping);

/* SAFEDMA_BOUNCED: the card cannot reach the pages, so the CPU copies each transfer's bytes. */
uint32_t safedma_mapping_properties(const struct safedma_mapping *mapping);

SAFEDMA_END_DECLS

#endif
