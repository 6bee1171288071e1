// SPDX-License-Identifier: GPL-2.0-only
/*
 * The caller's task supplies its transfer with slices: it pins the next while the card works on one,
 * and unpins each that the card has finished with. It does both with no lock held, so a page fault
 * that stalls holds up nobody else, unless the transfer has begun on a channel that keeps order.
 *
 * The pins are short-term and uncharged, so their number and size are bounded instead. A slice
 * that cannot be had while the card has others is asked for again once it has none: a packet may
 * end before it is needed, and there may be room for only one slice at a time.
 */
#include <linux/bvec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "engine/manual.h"
#include "engine/oneshot.h"

#define SLICE_BYTES (SAFEDMA_ONESHOT_BYTES / 2)
/* The bounce pool is small, and the whole machine shares it. */
#define BOUNCED_SLICE_BYTES SZ_512K
/* Where there is no room for a slice, smaller ones are tried down to this. */
#define LEAST_SLICE_BYTES SZ_64K
/* Each segment of a vector is a slice of its own, however small. */
#define MAX_SLICES 16U

struct supplier {
	struct safedma_oneshot *oneshot;
	struct safedma_transfer *transfer;
	/* What has yet to be pinned. */
	struct iov_iter rest;
	size_t slice_bytes;
	/* Slice number N lies at N % MAX_SLICES, from its supply until its release. */
	struct safedma_mapping *slices[MAX_SLICES];
	unsigned int supplied;
	unsigned int released;
	size_t held_bytes;
	bool one_at_a_time;
	/* The driver's wait() has yet to be called for the piece that the caller started. */
	bool piece_open;
	bool interrupted;
};

int safedma_oneshot_user_range(struct iov_iter *iter, u64 address, u64 length,
			       struct safedma_result *result)
{
	const int ret = safedma_region_check(address, length, 0, result);

	if (!ret)
		iov_iter_ubuf(iter, READ, u64_to_user_ptr(address), length);
	return ret;
}

/* Of a bvec, only the place in its page matters. */
static u64 segment_address(const struct iov_iter *iter)
{
	if (iov_iter_is_bvec(iter))
		return iter->bvec->bv_offset + iter->iov_offset;
	return (uintptr_t)safedma_compat_iter_address(iter);
}

/* Checks the whole transfer, so that no slice needs a check of its own. */
static int oneshot_check(const struct safedma_oneshot *oneshot, struct safedma_result *result)
{
	const struct safedma_range *range = &oneshot->transfer->range;
	const struct safedma_channel *channel = oneshot->transfer->engine->channel;
	struct iov_iter iter = *oneshot->iter;
	int ret = safedma_range_check(0, range->length, result);

	if (!ret && !user_backed_iter(&iter) && !iov_iter_is_bvec(&iter))
		return safedma_fail_with(result, SAFEDMA_CODE_NOT_USER_MEMORY, range->length, 0);
	for (iov_iter_advance(&iter, 0); !ret && iov_iter_count(&iter);) {
		const u64 position = range->length - iov_iter_count(&iter);
		const size_t length = iov_iter_single_seg_count(&iter);
		const u64 address = segment_address(&iter);
		struct safedma_range part = safedma_channel_part(channel, range, position, length);

		if (user_backed_iter(&iter))
			ret = safedma_region_check(address, length, oneshot->flags, result);
		if (!position)
			ret = ret ?: safedma_channel_check(channel, range, address, result);
		if (length < range->length)
			ret = ret ?: safedma_channel_check(channel, &part, address, result);
		iov_iter_advance(&iter, length);
	}
	return ret;
}

static int oneshot_charge(const struct safedma_oneshot *oneshot, struct safedma_result *result)
{
	/* Each slice may begin and end within a page. */
	const u64 most = oneshot->transfer->range.length +
			 2 * PAGE_SIZE * clamp_t(unsigned long, oneshot->iter->nr_segs, 1, MAX_SLICES);
	struct safedma_transfer *transfer = oneshot->transfer;
	unsigned int kib = SAFEDMA_ONESHOT_KIB;
	int ret;

	if (oneshot->shares) {
		kib = min_t(u64, kib, most / SZ_1K);
		ret = safedma_account_await_oneshot(oneshot->account, kib, result);
	} else {
		ret = safedma_account_charge(oneshot->account, SAFEDMA_QUOTA_ONESHOT_KIB, kib, result);
	}
	if (!ret) {
		transfer->account = oneshot->account;
		transfer->quota = SAFEDMA_QUOTA_ONESHOT_KIB;
		transfer->charge = kib;
	}
	return ret;
}

static int oneshot_add(struct safedma_oneshot *oneshot, struct safedma_mapping *mapping, u64 offset,
		       u64 length, struct safedma_result *result)
{
	struct safedma_engine *engine = oneshot->transfer->engine;
	const int ret = safedma_engine_lock_ringless(engine, oneshot->client, result);

	if (ret)
		return ret;
	oneshot->added = true;
	safedma_transfer_add(oneshot->transfer, mapping, offset, length);
	safedma_engine_unlock(engine);
	return 0;
}

static struct safedma_region *slice_pin(struct supplier *supplier, struct safedma_result *result)
{
	const struct safedma_range *range = &supplier->transfer->range;
	struct safedma_account *account = supplier->oneshot->account;
	const struct iov_iter *rest = &supplier->rest;
	const u64 address = segment_address(rest);
	struct safedma_region *region;

	if (iov_iter_is_bvec(rest))
		return safedma_region_borrow(rest, supplier->slice_bytes, range->direction, account,
					     result);
	region = safedma_region_pin_slice(address,
					  safedma_range_slice(address, iov_iter_single_seg_count(rest),
							      supplier->slice_bytes),
					  range->direction, account, result);
	if (IS_ERR(region) && result->error == EFAULT)
		safedma_fail_with(result, result->code, range->length,
				  range->length - iov_iter_count(rest) + result->allowed);
	return region;
}

static bool refused_for_room(const struct safedma_result *refusal)
{
	return refusal->code == SAFEDMA_CODE_MAX_BOUNCED || refusal->code == SAFEDMA_CODE_BOUNCE_FULL ||
	       refusal->code == SAFEDMA_CODE_ADDRESSES_FULL;
}

static struct safedma_mapping *slice_map(struct supplier *supplier, struct safedma_result *result)
{
	struct safedma_dma_device *dma = &supplier->transfer->engine->channel->card->dma;
	const bool alone = supplier->supplied == supplier->released;

	for (;;) {
		struct safedma_region *region = slice_pin(supplier, result);
		struct safedma_mapping *mapping;
		u64 length;

		if (IS_ERR(region))
			return ERR_CAST(region);
		length = region->length;
		mapping = safedma_mapping_create(dma, region, region->directions, alone, result);
		safedma_region_put(region);
		if (!IS_ERR(mapping) || !alone || !refused_for_room(result) ||
		    length <= LEAST_SLICE_BYTES)
			return mapping;
		supplier->slice_bytes = max_t(size_t, roundup_pow_of_two(length) / 2, LEAST_SLICE_BYTES);
		*result = (struct safedma_result){};
	}
}

static int slice_hand_over(struct supplier *supplier, struct safedma_mapping *mapping,
			   struct safedma_result *result)
{
	struct safedma_transfer *transfer = supplier->transfer;
	struct safedma_slice *slice;

	if (!supplier->oneshot->added)
		return oneshot_add(supplier->oneshot, mapping, 0, mapping->region->length, result);
	slice = kmalloc(sizeof(*slice), GFP_KERNEL_ACCOUNT);
	if (!slice)
		return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
	safedma_engine_lock(transfer->engine);
	safedma_transfer_supply(transfer, slice, mapping, mapping->region->length);
	safedma_engine_unlock(transfer->engine);
	return 0;
}

static int supplier_supply(struct supplier *supplier, struct safedma_result *result)
{
	struct safedma_mapping *mapping = slice_map(supplier, result);
	struct safedma_oneshot *oneshot = supplier->oneshot;

	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	if (mapping->bounced && !oneshot->bounced)
		safedma_mapping_report_bounce(mapping, iov_iter_count(&supplier->rest));
	oneshot->bounced |= mapping->bounced;
	if (slice_hand_over(supplier, mapping, result)) {
		safedma_mapping_put_now(mapping);
		return safedma_errno(result);
	}
	supplier->slices[supplier->supplied++ % MAX_SLICES] = mapping;
	supplier->held_bytes += mapping->region->length;
	iov_iter_advance(&supplier->rest, mapping->region->length);
	return 0;
}

static void supplier_supply_more(struct supplier *supplier)
{
	struct safedma_transfer *transfer = supplier->transfer;
	struct safedma_result refusal = {};

	if (!supplier_supply(supplier, &refusal))
		return;
	if (supplier->supplied != supplier->released) {
		supplier->one_at_a_time = true;
		return;
	}
	if (refusal.code == SAFEDMA_CODE_INTERRUPTED)
		safedma_fail(&refusal, SAFEDMA_CODE_OWNER_LEFT);
	safedma_engine_lock(transfer->engine);
	safedma_transfer_abort(transfer, &refusal);
	safedma_engine_unlock(transfer->engine);
}

static void supplier_release(struct supplier *supplier)
{
	struct safedma_mapping *mapping = supplier->slices[supplier->released++ % MAX_SLICES];

	supplier->held_bytes -= mapping->region->length;
	safedma_mapping_put_now(mapping);
}

static bool supplier_may_release(const struct supplier *supplier)
{
	/* Pairs with the release in transfer_trim(). */
	const unsigned int done = smp_load_acquire(&supplier->transfer->slices_done);

	return supplier->released != supplier->supplied && supplier->released != done;
}

static bool supplier_is_needed(const struct supplier *supplier)
{
	return iov_iter_count(&supplier->rest) && !READ_ONCE(supplier->transfer->closed);
}

static bool supplier_may_supply(const struct supplier *supplier)
{
	const unsigned int held = supplier->supplied - supplier->released;

	return supplier_is_needed(supplier) &&
	       (!held || (!supplier->one_at_a_time && held < MAX_SLICES &&
			  supplier->held_bytes <= supplier->slice_bytes));
}

static bool supplier_may_leave(const struct supplier *supplier)
{
	if (supplier->oneshot->detaches)
		return !supplier_is_needed(supplier);
	/* Pairs with safedma_transfer_finish(), and makes the outcome visible. */
	return smp_load_acquire(&supplier->transfer->finished);
}

/* Only the caller's task changes how much of such a transfer has been supplied and started. */
static bool supplier_may_start(const struct supplier *supplier)
{
	const struct safedma_transfer *transfer = supplier->transfer;

	return transfer->holder.collects && !supplier->piece_open && !READ_ONCE(transfer->pieces) &&
	       transfer->started < transfer->supplied && !READ_ONCE(transfer->closed);
}

static void supplier_end_piece(struct supplier *supplier)
{
	struct safedma_transfer *transfer = supplier->transfer;
	const long bytes = supplier->oneshot->wait(transfer->context);
	struct safedma_result taken;

	supplier->piece_open = false;
	if (bytes < 0)
		safedma_manual_give_up(transfer, bytes);
	else
		safedma_lease_end(transfer->engine->channel, transfer->ticket, bytes, &taken);
}

static bool supplier_may_collect(const struct supplier *supplier)
{
	return READ_ONCE(supplier->transfer->holder.completed_ticket);
}

static bool supplier_has_work(const struct supplier *supplier)
{
	return supplier_may_leave(supplier) || supplier_may_release(supplier) ||
	       supplier_may_supply(supplier) || supplier_may_start(supplier) ||
	       supplier_may_collect(supplier);
}

/* False if the caller has been killed. */
static bool supplier_sleep(struct supplier *supplier)
{
	struct safedma_transfer *transfer = supplier->transfer;
	const bool any_signal = supplier->oneshot->interruptible && !supplier->interrupted;

	if (!wait_event_state(transfer->progress, supplier_has_work(supplier),
			      (any_signal ? SAFEDMA_INTERRUPTIBLE : SAFEDMA_KILLABLE)))
		return true;
	supplier->interrupted = true;
	safedma_lease_end_wait(transfer->engine->channel, &transfer->holder);
	if (fatal_signal_pending(current)) {
		safedma_transfer_cancel(transfer, SAFEDMA_CODE_OWNER_LEFT);
		return false;
	}
	safedma_transfer_cancel(transfer, SAFEDMA_CODE_CANCELLED);
	return true;
}

/* The card comes first, and then whatever can be done while it works. False if killed. */
static bool supplier_run(struct supplier *supplier)
{
	for (;;) {
		u64 ticket;

		if (supplier_may_start(supplier))
			supplier->piece_open = safedma_manual_start(supplier->transfer, &ticket) > 0;
		else if (supplier_may_collect(supplier))
			safedma_lease_end_wait(supplier->transfer->engine->channel,
					       &supplier->transfer->holder);
		else if (supplier_may_release(supplier))
			supplier_release(supplier);
		else if (supplier_may_supply(supplier))
			supplier_supply_more(supplier);
		else if (supplier->piece_open)
			supplier_end_piece(supplier);
		else if (supplier_may_leave(supplier))
			return true;
		else if (!supplier_sleep(supplier))
			return false;
	}
}

static int supplier_begin(struct supplier *supplier, struct safedma_result *result)
{
	struct safedma_oneshot *oneshot = supplier->oneshot;
	const struct safedma_range *range = &supplier->transfer->range;
	const struct safedma_channel *channel = supplier->transfer->engine->channel;

	if (oneshot->mapping) {
		iov_iter_discard(&supplier->rest, READ, 0);
		return safedma_channel_check_mapped(channel, oneshot->mapping, range, result) ?:
		       oneshot_add(oneshot, oneshot->mapping, range->offset, range->length, result);
	}
	if (oneshot_check(oneshot, result) || oneshot_charge(oneshot, result))
		return safedma_errno(result);
	supplier->rest = *oneshot->iter;
	iov_iter_advance(&supplier->rest, 0);
	supplier->slice_bytes = channel->card->dma.properties & SAFEDMA_CARD_MAY_BOUNCE ?
					BOUNCED_SLICE_BYTES : SLICE_BYTES;
	/* Most packets end within the first slice, and would only wait for a second to be pinned. */
	supplier->one_at_a_time = safedma_channel_may_be_short(channel, range->direction);
	return supplier_supply(supplier, result);
}

int safedma_oneshot_run(struct safedma_oneshot *oneshot)
{
	struct supplier supplier = { .oneshot = oneshot, .transfer = oneshot->transfer };
	struct safedma_result *result = &oneshot->outcome.result;
	bool alive;

	if (supplier_begin(&supplier, result))
		return safedma_errno(result);
	alive = supplier_run(&supplier);
	/* What the card still has is kept by the transfer, and counted until its end. */
	while (supplier.released != supplier.supplied)
		supplier_release(&supplier);
	if (oneshot->detaches)
		return 0;
	if (alive) {
		oneshot->outcome = oneshot->transfer->outcome;
		safedma_transfer_credit(oneshot->transfer);
	}
	if (!alive || (supplier.interrupted && result->code == SAFEDMA_CODE_CANCELLED))
		safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	return safedma_errno(result);
}
