// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's DMA checker notes the first cache line of each entry that a device may write, over
 * all devices, and keeps the number of repeats in a radix tree's tags. One more than those can hold
 * is a WARN. So this keeps the same count, a step ahead of it.
 *
 * Where an IOMMU merges entries the checker notes fewer, but that shows only once they are mapped,
 * so all are counted here. Nor can a module learn that the checker was turned off at boot.
 */
#include <linux/mutex.h>
#include <linux/radix-tree.h>
#include <linux/xarray.h>

#include "memory/checker.h"

#define MAX_USES (1U << RADIX_TREE_MAX_TAGS)

/* By cache line, the number of entries that start in it. */
static DEFINE_XARRAY(lines);
static DEFINE_MUTEX(lines_lock);

static unsigned long line_of(struct scatterlist *entry)
{
	return sg_phys(entry) >> L1_CACHE_SHIFT;
}

static int line_use(unsigned long line, struct safedma_result *result)
{
	const unsigned long uses = xa_to_value(xa_load(&lines, line)) + 1;

	if (uses > MAX_USES)
		return safedma_fail_with(result, SAFEDMA_CODE_CHECKER_FULL, uses, MAX_USES);
	if (xa_is_err(xa_store(&lines, line, xa_mk_value(uses), GFP_KERNEL)))
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	return 0;
}

/* Storing over an entry allocates nothing. */
static void lines_leave(struct scatterlist *entries, unsigned int count)
{
	lockdep_assert_held(&lines_lock);
	for (unsigned int i = 0; i < count; i++) {
		const unsigned long line = line_of(&entries[i]);
		const unsigned long uses = xa_to_value(xa_load(&lines, line)) - 1;

		xa_store(&lines, line, uses ? xa_mk_value(uses) : NULL, GFP_NOWAIT);
	}
}

int safedma_checker_admit(struct scatterlist *entries, unsigned int count,
			  enum dma_data_direction direction, struct safedma_result *result)
{
	int ret = 0;

	if (direction == DMA_TO_DEVICE)
		return 0;
	mutex_lock(&lines_lock);
	for (unsigned int i = 0; i < count && !ret; i++) {
		ret = line_use(line_of(&entries[i]), result);
		if (ret)
			lines_leave(entries, i);
	}
	mutex_unlock(&lines_lock);
	return ret;
}

void safedma_checker_forget(struct scatterlist *entries, unsigned int count,
			    enum dma_data_direction direction)
{
	if (direction == DMA_TO_DEVICE)
		return;
	mutex_lock(&lines_lock);
	lines_leave(entries, count);
	mutex_unlock(&lines_lock);
}

/* What is left belongs to mappings that were leaked. */
void safedma_checker_uninit(void)
{
	xa_destroy(&lines);
}
