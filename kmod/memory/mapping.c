// SPDX-License-Identifier: GPL-2.0-only
/*
 * A mapping is made once and serves many transfers, so neither mapping nor unmapping syncs: each
 * transfer syncs its own bytes. Otherwise unmapping a bounced range would copy stale bytes over
 * what the CPU has written since.
 *
 * A revocable mapping is all that keeps its memory in place, so unmapping it is the release that
 * needs proof. When its exporter wants it back:
 *
 *   revoked ─► no lease can enter ─► evict() dooms those that have ─► the last leaves ─► unmap
 *
 * Nothing waits along the way. A lease leaves only as it is released, so a quarantine simply holds
 * up the last step, and the exporter with it. The revocation has a reference throughout.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "base/locks.h"
#include "base/trace.h"
#include "memory/mapping.h"

/* One range takes one call of the DMA API, which does not reschedule. This keeps that to seconds. */
#define MAX_UNBROKEN_BYTES (64ULL << 30)

static void mapping_unreserve(struct safedma_mapping *mapping)
{
	kvfree(mapping->spans);
	mapping->spans = NULL;
	mapping->nr_spans = 0;
	if (mapping->kernel_kib)
		safedma_account_credit(mapping->region->account, SAFEDMA_QUOTA_KERNEL_KIB,
				       mapping->kernel_kib);
	mapping->kernel_kib = 0;
}

int safedma_mapping_reserve(struct safedma_mapping *mapping, size_t nr_spans, u64 cost,
			    struct safedma_result *result)
{
	const u64 bytes = sizeof(*mapping) + cost +
			  safedma_table_cost(((u64)nr_spans + 1) * sizeof(*mapping->spans));
	const unsigned long kib = DIV_ROUND_UP_ULL(bytes, SZ_1K);

	mapping_unreserve(mapping);
	/* A slice's tables are bounded by its size, and their number by max_oneshots. */
	if (mapping->region->registered) {
		if (safedma_account_charge(mapping->region->account, SAFEDMA_QUOTA_KERNEL_KIB, kib,
					   result))
			return safedma_errno(result);
		mapping->kernel_kib = kib;
	}
	mapping->spans = kvmalloc_array(nr_spans + 1, sizeof(*mapping->spans),
					GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mapping->spans)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	mapping->spans[0].offset = 0;
	return 0;
}

static int mapping_map(struct safedma_mapping *mapping, bool patient, struct safedma_result *result)
{
	struct safedma_dma_device *dma = mapping->dma;

	lockdep_assert_held_read(&dma->lock);
	if (dma->revoked)
		return safedma_fail(result, SAFEDMA_CODE_CARD_GONE);
	if (safedma_dma_check_reach(dma, result))
		return safedma_errno(result);
	/* Listed before it is mapped, so that unbind also finds a mapping that failed halfway. */
	mutex_lock(&dma->lists_lock);
	list_add(&mapping->node, &dma->mappings);
	mutex_unlock(&dma->lists_lock);
	return mapping->region->ops->map(mapping, patient, result);
}

static void mapping_unmap(struct safedma_mapping *mapping)
{
	struct safedma_dma_device *dma = mapping->dma;

	lockdep_assert_held(&dma->lock);
	if (list_empty(&mapping->node))
		return;
	mapping->region->ops->unmap(mapping);
	mutex_lock(&dma->lists_lock);
	list_del_init(&mapping->node);
	mutex_unlock(&dma->lists_lock);
}

static void mapping_free(struct kref *refs)
{
	struct safedma_mapping *mapping = container_of(refs, struct safedma_mapping, refs);
	struct safedma_region *region = mapping->region;
	struct safedma_dma_device *dma = mapping->dma;

	trace_safedma_unmap(dma->source->index, region->length, mapping->nr_spans, mapping->bounced);
	down_read(&dma->lock);
	mapping_unmap(mapping);
	up_read(&dma->lock);

	mapping_unreserve(mapping);
	if (region->registered)
		safedma_account_credit(region->account, SAFEDMA_QUOTA_MAPPINGS, 1);
	safedma_region_put_later(region);
	put_device(dma->anchor);
	kfree(mapping);
}

/* One work item serves the steps of a revocation and the freeing, each of which follows the last. */
static void mapping_queue(struct safedma_mapping *mapping, work_func_t step)
{
	INIT_WORK(&mapping->work, step);
	queue_work(safedma_workqueues[SAFEDMA_WORK_DMABUFS], &mapping->work);
}

static void mapping_free_work(struct work_struct *work)
{
	mapping_free(&container_of(work, struct safedma_mapping, work)->refs);
}

static void mapping_free_later(struct kref *refs)
{
	mapping_queue(container_of(refs, struct safedma_mapping, refs), mapping_free_work);
}

void safedma_mapping_put(struct safedma_mapping *mapping)
{
	kref_put(&mapping->refs, mapping->region->ops->revocable ? mapping_free_later : mapping_free);
}

static void mapping_give_back(struct safedma_mapping *mapping)
{
	down_read(&mapping->dma->lock);
	mapping_unmap(mapping);
	up_read(&mapping->dma->lock);
}

/* False if the device has left its IOMMU's domain, since the exporter's unmapping would oops. */
static bool mapping_give_back_stranded(struct safedma_mapping *mapping)
{
	struct safedma_dma_device *dma = mapping->dma;
	bool possible;

	device_lock(dma->dev);
	possible = safedma_dma_unchanged(dma);
	if (possible)
		mapping_give_back(mapping);
	device_unlock(dma->dev);
	return possible;
}

/* The exporter keeps pointers to the mapping and to our code, so neither reference is dropped. */
static void mapping_leak(struct safedma_mapping *mapping)
{
	const u64 bytes = mapping->region->length;

	dev_err(mapping->dma->dev,
		"safedma: removed in quarantine: %llu bytes of a dma-buf are held until reboot\n", bytes);
	safedma_event_send(SAFEDMA_EVENT_TYPE_LEAKED, mapping->dma->source, SAFEDMA_NO_CHANNEL, NULL,
			   &(struct safedma_result){ .asked = bytes });
}

static void mapping_give_back_work(struct work_struct *work)
{
	struct safedma_mapping *mapping = container_of(work, struct safedma_mapping, work);

	if (!mapping->stranded) {
		mapping_give_back(mapping);
	} else if (mapping_give_back_stranded(mapping)) {
		/* Our code stays meanwhile: unloading waits for this work. */
		module_put(THIS_MODULE);
	} else {
		mapping_leak(mapping);
		return;
	}
	kref_put(&mapping->refs, mapping_free);
}

void safedma_mapping_leave(struct safedma_mapping *mapping)
{
	if (mapping->region->ops->revocable && refcount_dec_and_test(&mapping->entered))
		mapping_queue(mapping, mapping_give_back_work);
}

static void mapping_evict_work(struct work_struct *work)
{
	struct safedma_mapping *mapping = container_of(work, struct safedma_mapping, work);

	mapping->dma->evict(mapping);
	safedma_mapping_leave(mapping);
}

void safedma_mapping_revoke(struct safedma_mapping *mapping)
{
	/* With no reference left it is being unmapped anyway. */
	if (!xchg(&mapping->revoked, true) && kref_get_unless_zero(&mapping->refs))
		mapping_queue(mapping, mapping_evict_work);
}

void safedma_mapping_put_now(struct safedma_mapping *mapping)
{
	struct safedma_region *region = mapping->region;

	kref_get(&region->refs);
	kref_put(&mapping->refs, mapping_free);
	safedma_region_put(region);
}

void safedma_mapping_report_bounce(const struct safedma_mapping *mapping, u64 bytes)
{
	struct safedma_origin origin;

	safedma_origin_capture(&origin);
	safedma_event_send(SAFEDMA_EVENT_TYPE_BOUNCED, mapping->dma->source, SAFEDMA_NO_CHANNEL,
			   &origin, &(struct safedma_result){ .asked = bytes });
}

static struct safedma_mapping *mapping_create(struct safedma_dma_device *dma,
					      struct safedma_region *region, unsigned int directions,
					      bool patient, bool unbroken,
					      struct safedma_result *result)
{
	struct safedma_mapping *mapping;
	int ret = safedma_check_directions(directions, region->directions, result);

	if (ret)
		return ERR_PTR(ret);
	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	if (region->registered &&
	    safedma_account_charge(region->account, SAFEDMA_QUOTA_MAPPINGS, 1, result)) {
		kfree(mapping);
		return ERR_PTR(safedma_errno(result));
	}
	kref_init(&mapping->refs);
	refcount_set(&mapping->entered, 2);
	INIT_LIST_HEAD(&mapping->node);
	kref_get(&region->refs);
	mapping->region = region;
	get_device(dma->anchor);
	mapping->dma = dma;
	mapping->directions = directions;
	mapping->unbroken = unbroken;

	down_read(&dma->lock);
	ret = mapping_map(mapping, patient, result);
	up_read(&dma->lock);
	safedma_mapping_leave(mapping);
	if (ret) {
		kref_put(&mapping->refs, mapping_free);
		return ERR_PTR(ret);
	}
	trace_safedma_map(dma->source->index, region->length, mapping->nr_spans, mapping->bounced);
	/* A one-shot reports once for all its slices. */
	if (mapping->bounced && (region->registered || !region->account))
		safedma_mapping_report_bounce(mapping, region->length);
	return mapping;
}

struct safedma_mapping *safedma_mapping_create(struct safedma_dma_device *dma,
					       struct safedma_region *region,
					       unsigned int directions, bool patient,
					       struct safedma_result *result)
{
	return mapping_create(dma, region, directions, patient, false, result);
}

/* How many of the leading bytes follow each other in the device's addresses. */
static u64 mapping_unbroken_bytes(const struct safedma_mapping *mapping)
{
	const struct safedma_span *first = mapping->spans, *span = first;

	while (span != first + mapping->nr_spans && span->address == first->address + span->offset)
		span++;
	return span->offset;
}

static int mapping_check_unbroken(const struct safedma_mapping *mapping, struct safedma_result *result)
{
	const struct safedma_region *region = mapping->region;
	const u64 bytes = mapping_unbroken_bytes(mapping);

	if (bytes != region->length)
		return safedma_fail_with(result, SAFEDMA_CODE_SCATTERED, region->length, bytes);
	/* An IOMMU hands out low addresses first, but cannot be told to. */
	if (region->low && mapping->spans->address + bytes - 1 > U32_MAX)
		return safedma_fail_with(result, SAFEDMA_CODE_ADDRESSES_FULL, region->length, 0);
	return 0;
}

struct safedma_mapping *safedma_mapping_create_unbroken(struct safedma_dma_device *dma,
							struct safedma_region *region,
							unsigned int directions,
							struct safedma_result *result)
{
	struct safedma_mapping *mapping;

	if (region->length > MAX_UNBROKEN_BYTES)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_SCATTERED, region->length,
						 MAX_UNBROKEN_BYTES));
	mapping = mapping_create(dma, region, directions, true, true, result);
	if (IS_ERR(mapping) || !mapping_check_unbroken(mapping, result))
		return mapping;
	safedma_mapping_put_now(mapping);
	return ERR_PTR(safedma_errno(result));
}

bool safedma_mapping_sync(const struct safedma_mapping *mapping, u64 offset, u32 length,
			  unsigned int direction, enum safedma_sync side)
{
	struct safedma_dma_device *dma = mapping->dma;
	const struct safedma_span *span;

	if (!mapping->needs_sync)
		return true;
	span = safedma_span_find(mapping->spans, mapping->nr_spans, offset);
	down_read(&dma->lock);
	for (; length && !dma->revoked; span++) {
		const dma_addr_t address = span->address + (offset - span->offset);
		const u32 step = min_t(u64, length, span[1].offset - offset);

		if (side == SAFEDMA_SYNC_FOR_CARD)
			dma_sync_single_for_device(dma->dev, address, step,
						   safedma_dma_direction(direction));
		else
			dma_sync_single_for_cpu(dma->dev, address, step,
						safedma_dma_direction(direction));
		offset += step;
		length -= step;
	}
	up_read(&dma->lock);
	return !length;
}

u64 safedma_mapping_revoke_all(struct safedma_dma_device *dma)
{
	struct safedma_mapping *mapping, *next;
	u64 leaked = 0;

	/* Others change the list only with this lock held for reading. */
	down_write(&dma->lock);
	dma->revoked = true;
	list_for_each_entry_safe(mapping, next, &dma->mappings, node) {
		if (mapping->quarantined && mapping->region->ops->revocable) {
			/* Now, while the quarantine's own reference keeps an unload from starting. */
			__module_get(THIS_MODULE);
			mapping->stranded = true;
			safedma_mapping_revoke(mapping);
			continue;
		}
		if (safedma_mapping_must_leak(mapping))
			leaked += mapping->region->length;
		mapping_unmap(mapping);
	}
	up_write(&dma->lock);
	return leaked;
}
