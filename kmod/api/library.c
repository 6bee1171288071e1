// SPDX-License-Identifier: GPL-2.0-only
/* The vendor API's calls for memory, and those of the library tier. */
#include "api/node.h"
#include "core/standing.h"
#include "engine/manual.h"
#include "engine/oneshot.h"

static int result_give(struct safedma_result *theirs, const struct safedma_result *ours)
{
	if (theirs)
		*theirs = *ours;
	return safedma_errno(ours);
}

int safedma_vendor_finish(const struct safedma_card *card, const struct safedma_result *ours,
			  struct safedma_result *theirs)
{
	if (ours->code)
		safedma_card_refused(card, ours);
	return result_give(theirs, ours);
}

struct safedma_region *safedma_pin(const void __user *address, u64 length, unsigned int directions,
				   u64 flags, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_account *account = safedma_account_current(&ours);
	struct safedma_region *region =
		IS_ERR(account) ? ERR_CAST(account) :
				  safedma_region_register((uintptr_t)address, length, directions,
							  flags, account, &ours);

	safedma_vendor_finish(NULL, &ours, result);
	return region;
}

struct safedma_region *safedma_pin_dmabuf(int fd, u64 offset, u64 length, unsigned int directions,
					  u64 flags, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_account *account = safedma_account_current(&ours);
	struct safedma_region *region =
		IS_ERR(account) ? ERR_CAST(account) :
				  safedma_region_import(fd, offset, length, directions, flags,
							account, &ours);

	safedma_vendor_finish(NULL, &ours, result);
	return region;
}

struct safedma_region *safedma_pin_shared(int fd, u32 id, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_region *region = safedma_session_region(fd, id, &ours);

	safedma_vendor_finish(NULL, &ours, result);
	return region;
}

struct safedma_region *safedma_region_alloc(struct safedma_card *card, size_t size, void **memory,
					    struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_region *region =
		safedma_region_allocate(size, dev_to_node(card->dma.dev),
					GFP_KERNEL | safedma_dma_zone(&card->dma), memory, &ours);

	safedma_vendor_finish(card, &ours, result);
	return region;
}

void safedma_unpin(struct safedma_region *region)
{
	if (!IS_ERR_OR_NULL(region))
		safedma_region_put(region);
}

struct safedma_mapping *safedma_map(struct safedma_card *card, struct safedma_region *region,
				    unsigned int directions, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_mapping *mapping =
		ERR_PTR(safedma_card_check_mapping(card, &ours)) ?:
		safedma_mapping_create(&card->dma, region, directions, true, &ours);

	safedma_vendor_finish(card, &ours, result);
	return mapping;
}

void safedma_unmap(struct safedma_mapping *mapping)
{
	if (IS_ERR_OR_NULL(mapping))
		return;
	safedma_for_each_channel(channel, safedma_card_of_mapping(mapping)) {
		if (!channel->submit)
			safedma_brackets_abandon(channel, mapping);
	}
	if (mapping->standing)
		safedma_standing_abandon(mapping);
	safedma_mapping_put_now(mapping);
}

static struct safedma_channel *library_channel(struct safedma_card *card,
					       const struct safedma_request *request,
					       struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_channel_find(card, request->channel, result);

	if (!IS_ERR(channel) && (channel->submit || !request->start))
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_UNSUITED,
						 request->channel, 0));
	return channel;
}

static struct safedma_range request_range(const struct safedma_request *request, u64 offset)
{
	return (struct safedma_range){
		.offset = offset,
		.length = request->length,
		.card_offset = request->card_offset,
		.window = request->window,
		.direction = request->direction,
	};
}

long safedma_begin(struct safedma_mapping *mapping, const struct safedma_request *request,
		   u64 *ticket, struct safedma_result *result)
{
	const struct safedma_range range = request_range(request, request->offset);
	struct safedma_card *card = safedma_card_of_mapping(mapping);
	struct safedma_result ours = {};
	struct safedma_channel *channel = library_channel(card, request, &ours);
	long length;

	if (IS_ERR(channel) || safedma_channel_check_mapped(channel, mapping, &range, &ours))
		return safedma_vendor_finish(card, &ours, result);
	length = safedma_bracket_begin(channel, mapping, &range, request, ticket, &ours);
	return result_give(result, &ours) ?: length;
}

static struct safedma_channel *ticket_channel(struct safedma_card *card, u64 ticket,
					      struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_lease_channel(card, ticket);

	if (channel && !channel->submit)
		return channel;
	safedma_fail(result, SAFEDMA_CODE_NO_TRANSFER);
	return NULL;
}

int safedma_end(struct safedma_card *card, u64 ticket, size_t bytes, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_channel *channel = ticket_channel(card, ticket, &ours);

	if (channel)
		safedma_bracket_end(channel, ticket, bytes, &ours);
	else
		safedma_lease_report_stray(card, safedma_lease_channel(card, ticket));
	return result_give(result, &ours);
}

int safedma_cancel(struct safedma_card *card, u64 ticket, int why, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_channel *channel = ticket_channel(card, ticket, &ours);

	if (channel)
		safedma_bracket_cancel(channel, ticket, why, &ours);
	return result_give(result, &ours);
}

/* @oneshot names its memory, or has been refused already. */
static ssize_t library_run(struct safedma_card *card, struct safedma_oneshot *oneshot,
			   const struct safedma_request *request, struct safedma_result *result)
{
	const struct safedma_range range = request_range(request, oneshot->mapping ? request->offset : 0);
	struct safedma_result *ours = &oneshot->outcome.result;
	struct safedma_result refusal = *ours;
	struct safedma_channel *channel = library_channel(card, request, &refusal);
	struct safedma_transfer *transfer;

	if (refusal.code)
		return safedma_vendor_finish(card, &refusal, result);
	transfer = safedma_transfer_new(sizeof(*transfer), channel, &range, GFP_KERNEL_ACCOUNT);
	if (!transfer) {
		safedma_fail(ours, SAFEDMA_CODE_NO_MEMORY);
		return safedma_vendor_finish(card, ours, result);
	}
	transfer->start = request->start;
	transfer->context = request->context;
	transfer->holder.collects = request->wait;
	if (!request->wait) {
		const u32 timeout_ms = safedma_node_of(card)->api_version > 1 ? request->timeout_ms : 0;

		transfer->renews = true;
		safedma_transfer_limit(transfer, min_t(u32, timeout_ms, SAFEDMA_MAX_ONESHOT_MS));
	}
	oneshot->transfer = transfer;
	oneshot->wait = request->wait;
	safedma_oneshot_run(oneshot);
	safedma_transfer_put(transfer);
	if (!oneshot->added)
		return safedma_vendor_finish(card, ours, result);
	return result_give(result, ours) ?: (ssize_t)oneshot->outcome.bytes;
}

ssize_t safedma_oneshot(struct safedma_card *card, const void __user *address,
			const struct safedma_request *request, struct safedma_result *result)
{
	const u64 first = (uintptr_t)address + request->offset;
	struct iov_iter iter;
	struct safedma_oneshot oneshot = { .iter = &iter };
	struct safedma_result *refusal = &oneshot.outcome.result;

	if (first < request->offset)
		safedma_fail_with(refusal, SAFEDMA_CODE_RANGE_WRAPS, request->length, 0);
	else if (!safedma_oneshot_user_range(&iter, first, request->length, refusal))
		oneshot.account = safedma_account_current(refusal);
	return library_run(card, &oneshot, request, result);
}

ssize_t safedma_move(struct safedma_mapping *mapping, const struct safedma_request *request,
		     struct safedma_result *result)
{
	struct safedma_oneshot oneshot = { .mapping = mapping };

	return library_run(safedma_card_of_mapping(mapping), &oneshot, request, result);
}
