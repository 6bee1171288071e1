// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "base/locks.h"
#include "memory/region.h"

struct safedma_region *safedma_region_new(const struct safedma_region_ops *ops,
					  unsigned int directions, struct safedma_account *account,
					  struct safedma_result *result)
{
	struct safedma_region *region = kzalloc(sizeof(*region), GFP_KERNEL_ACCOUNT);

	if (!region)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	kref_init(&region->refs);
	region->ops = ops;
	region->directions = directions;
	region->account = account;
	return region;
}

static void region_release(struct kref *refs)
{
	struct safedma_region *region = container_of(refs, struct safedma_region, refs);

	region->ops->release(region);
	kfree(region);
}

/* A slice that outlives its one-shot is counted anew, or a stalled release would let them pile up. */
static unsigned long region_overstay_kib(const struct safedma_region *region)
{
	return region->account && !region->registered ? region->runs.pages * (PAGE_SIZE / SZ_1K) : 0;
}

static void region_release_work(struct work_struct *work)
{
	struct safedma_region *region = container_of(work, struct safedma_region, release_work);
	const unsigned long kib = region_overstay_kib(region);
	struct safedma_account *account = region->account;

	region_release(&region->refs);
	if (kib)
		safedma_account_credit(account, SAFEDMA_QUOTA_ONESHOT_KIB, kib);
}

static void region_release_later(struct kref *refs)
{
	struct safedma_region *region = container_of(refs, struct safedma_region, refs);
	const unsigned long kib = region_overstay_kib(region);

	if (kib)
		safedma_account_overdraw(region->account, SAFEDMA_QUOTA_ONESHOT_KIB, kib);
	INIT_WORK(&region->release_work, region_release_work);
	queue_work(safedma_workqueues[SAFEDMA_WORK_RELEASES], &region->release_work);
}

void safedma_region_put(struct safedma_region *region)
{
	kref_put(&region->refs, region_release);
}

void safedma_region_put_later(struct safedma_region *region)
{
	kref_put(&region->refs, region_release_later);
}
