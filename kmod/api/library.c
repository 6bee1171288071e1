// SPDX-License-Identifier: GPL-2.0-only
/* The library tier: the same regions, mappings and leases, for a driver with a node of its own. */
#include <linux/sched/signal.h>

#include "api/session.h"
#include "core/card.h"
#include "core/ladder.h"
#include "engine/slice.h"

/* Beyond the drain, how long a begin waits for the rest of a ladder or for a resume. */
#define STOP_PATIENCE_MS 30000

static void result_give(struct safedma_result *theirs, const struct safedma_result *ours)
{
	if (theirs)
		*theirs = *ours;
}

/* Ends a call whose failure no transfer has reported. */
static void call_finish(const struct safedma_card *card, const struct safedma_result *ours,
			struct safedma_result *theirs)
{
	if (ours->code)
		safedma_event_refused(card, ours);
	result_give(theirs, ours);
}

static struct safedma_region *library_pin(u64 address, u64 length, unsigned int directions,
					  u64 flags, struct safedma_result *result)
{
	struct safedma_account *account;
	int ret = safedma_region_check(address, length, flags, result) ?:
		  safedma_check_directions(directions, SAFEDMA_BOTH_WAYS, result);

	if (ret)
		return ERR_PTR(ret);
	account = safedma_account_current(result);
	if (IS_ERR(account))
		return ERR_CAST(account);
	return safedma_region_pin(address, length, directions, SAFEDMA_REGION_REGISTERED, account,
				  result);
}

struct safedma_region *safedma_pin(const void __user *address, u64 length, unsigned int directions,
				   u64 flags, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_region *region =
		library_pin((uintptr_t)address, length, directions, flags, &ours);

	call_finish(NULL, &ours, result);
	return region;
}

struct safedma_region *safedma_pin_shared(int fd, u32 id, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_region *region = safedma_session_region(fd, id, &ours);

	call_finish(NULL, &ours, result);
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
	struct safedma_mapping *mapping = ERR_PTR(safedma_card_check(card, &ours)) ?:
					  safedma_mapping_create(card, region, directions, &ours);

	call_finish(card, &ours, result);
	return mapping;
}

void safedma_unmap(struct safedma_mapping *mapping)
{
	if (IS_ERR_OR_NULL(mapping))
		return;
	safedma_for_each_channel(channel, mapping->card) {
		if (!channel->submit)
			safedma_lease_doom(channel,
					   &(struct safedma_lease_match){ .mapping = mapping },
					   SAFEDMA_CODE_OWNER_LEFT);
	}
	safedma_mapping_put_now(mapping);
}

static struct safedma_channel *library_channel(struct safedma_card *card,
					       const struct safedma_request *request, bool waits,
					       struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_channel_find(card, request->channel, result);

	if (!IS_ERR(channel) && (channel->submit || !request->start || (waits && !request->wait)))
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_UNSUITED,
						 request->channel, 0));
	return channel;
}

static struct safedma_range request_range(const struct safedma_request *request)
{
	return (struct safedma_range){
		.offset = request->offset,
		.length = request->length,
		.card_offset = request->card_offset,
		.window = request->window,
		.direction = request->direction,
	};
}

/* Starts the first piece of a checked range. */
static long library_start(struct safedma_channel *channel, struct safedma_lease_request lease,
			  const struct safedma_request *request, u64 *ticket,
			  struct safedma_result *result)
{
	struct safedma_card *card = channel->card;
	long patience = msecs_to_jiffies(card->drain_ms + STOP_PATIENCE_MS);
	struct safedma_origin origin;

	safedma_origin_capture(&origin);
	lease.origin = &origin;
	lease.start = request->start;
	lease.context = request->context;
	for (;;) {
		const long length = safedma_lease_start(channel, &lease, ticket, result);

		if (length != -EAGAIN)
			return length;
		*result = (struct safedma_result){};
		patience = wait_event_killable_timeout(card->changed,
						       !safedma_lease_must_wait(channel), patience);
		if (patience < 0)
			return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
		if (!patience)
			return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_DRAINING,
						 channel->index, 0);
	}
}

long safedma_begin(struct safedma_mapping *mapping, const struct safedma_request *request,
		   u64 *ticket, struct safedma_result *result)
{
	const struct safedma_range range = request_range(request);
	const struct safedma_lease_request lease = { .mapping = mapping, .range = &range };
	struct safedma_result ours = {};
	struct safedma_channel *channel = library_channel(mapping->card, request, false, &ours);
	const long ret = PTR_ERR_OR_ZERO(channel) ?:
			 safedma_channel_check_mapped(channel, mapping, &range, &ours) ?:
			 library_start(channel, lease, request, ticket, &ours);

	call_finish(mapping->card, &ours, result);
	return ret;
}

int safedma_end(struct safedma_card *card, u64 ticket, size_t bytes, struct safedma_result *result)
{
	struct safedma_result ours = {};
	const int ret = safedma_lease_end(card, ticket, bytes, &ours);

	result_give(result, &ours);
	return ret;
}

/* Waits until the card is done with a piece, and then says so if the card itself is lost. */
static void library_settle(struct safedma_channel *channel, u64 ticket,
			   struct safedma_result *result)
{
	struct safedma_card *card = channel->card;

	if (wait_event_killable(card->changed, !safedma_lease_open(channel, ticket)))
		safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	else if (READ_ONCE(card->quarantined))
		safedma_fail(result, SAFEDMA_CODE_QUARANTINED);
	else if (READ_ONCE(card->state) == SAFEDMA_CARD_GONE)
		safedma_fail(result, SAFEDMA_CODE_CARD_GONE);
}

static enum safedma_code code_of_wait(int error)
{
	switch (error) {
	case -ETIMEDOUT:
	case -ETIME:
		return SAFEDMA_CODE_DEADLINE;
	case -ERESTARTSYS:
	case -EINTR:
	case -ECANCELED:
		return fatal_signal_pending(current) ? SAFEDMA_CODE_OWNER_LEFT :
						       SAFEDMA_CODE_CANCELLED;
	default:
		return SAFEDMA_CODE_CARD_ERROR;
	}
}

int safedma_cancel(struct safedma_card *card, u64 ticket, int why, struct safedma_result *result)
{
	struct safedma_channel *channel = safedma_lease_channel(card, ticket);
	const struct safedma_lease_match match = { .ticket = ticket };
	const enum safedma_code code = code_of_wait(why);
	struct safedma_result ours;

	if (!channel || channel->submit) {
		safedma_fail(&ours, SAFEDMA_CODE_NO_TRANSFER);
	} else {
		/* A wait that the ladder itself ended, through stop(), was a bystander's. */
		if (safedma_lease_doom(channel, &match, code))
			safedma_fail_with(&ours, code,
					  code == SAFEDMA_CODE_CARD_ERROR ? abs(why) : 0, 0);
		else
			safedma_lease_explain_missing(channel, ticket, &ours);
		library_settle(channel, ticket, &ours);
	}
	result_give(result, &ours);
	return safedma_errno(&ours);
}

/* Moves a slice piece by piece. Stops early at a failure, or at a stream's short piece. */
static u64 library_move_slice(struct safedma_channel *channel, struct safedma_lease_request lease,
			      const struct safedma_request *request, bool *started,
			      struct safedma_result *result)
{
	struct safedma_range rest = *lease.range;

	lease.range = &rest;
	while (rest.length) {
		u64 ticket;
		const long length = library_start(channel, lease, request, &ticket, result);
		long bytes;

		if (length < 0) {
			safedma_event_refused(channel->card, result);
			break;
		}
		*started = true;
		bytes = request->wait(request->context);
		if (bytes < 0) {
			safedma_cancel(channel->card, ticket, bytes, result);
			break;
		}
		if (safedma_lease_end(channel->card, ticket, bytes, result)) {
			library_settle(channel, ticket, result);
			break;
		}
		safedma_channel_advance(channel, &rest, min(bytes, length));
		if (bytes < length)
			break;
	}
	return rest.offset;
}

ssize_t safedma_oneshot(struct safedma_card *card, const void __user *address,
			const struct safedma_request *request, struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_slicer slicer = {
		.channel = library_channel(card, request, true, &ours),
		.address = (uintptr_t)address + request->offset,
		.rest = request_range(request),
	};
	bool started = false;
	ssize_t done = 0;

	slicer.rest.offset = 0;
	if (!IS_ERR(slicer.channel) && slicer.address < request->offset)
		safedma_fail_with(&ours, SAFEDMA_CODE_RANGE_WRAPS, request->length, 0);
	if (!ours.code)
		slicer.account = safedma_account_current(&ours);
	if (ours.code || safedma_slicer_begin(&slicer, 0, &ours)) {
		call_finish(card, &ours, result);
		return safedma_errno(&ours);
	}

	while (slicer.rest.length && done == slicer.rest.offset) {
		struct safedma_range range;
		struct safedma_lease_request lease = {
			.mapping = safedma_slicer_next(&slicer, &range, &ours),
			.range = &range,
		};

		if (IS_ERR(lease.mapping)) {
			safedma_event_refused(card, &ours);
			break;
		}
		lease.more = slicer.rest.length;
		done += library_move_slice(slicer.channel, lease, request, &started, &ours);
		safedma_mapping_put_now(lease.mapping);
	}
	safedma_slicer_end(&slicer);
	if (ours.code && started)
		safedma_ladder_cut_packet(slicer.channel, request->direction);
	safedma_result_set_progress(&ours, request->length, done);
	result_give(result, &ours);
	return safedma_errno(&ours) ?: done;
}
