// SPDX-License-Identifier: GPL-2.0-only
/* The ioctls that work on a channel: its claim, its transfers and its ring. */
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "api/ioctl.h"
#include "base/locks.h"
#include "engine/oneshot.h"
#include "engine/ring.h"

/* The elements' sizes in the first release. */
#define SPEC_MIN_SIZE offsetofend(struct safedma_transfer_spec, timeout_ms)
#define COMPLETION_MIN_SIZE offsetofend(struct safedma_completion, reserved)

int safedma_ioctl_claim(struct safedma_call *call)
{
	struct safedma_ioc_claim *args = &call->args.claim;
	struct safedma_channel *channel =
		safedma_claim_take(call->client, args->channel, args->header.flags, args->wait_ms,
				   call->result);
	struct safedma_result ignored;
	int ret;

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	args->channel = channel->index;
	ret = safedma_call_respond(call);
	if (ret && !safedma_engine_lock_as(safedma_engine_of(channel), call->client, &ignored))
		safedma_claim_drop(safedma_engine_of(channel), SAFEDMA_CODE_CANCELLED);
	return ret;
}

int safedma_ioctl_release_channel(struct safedma_call *call)
{
	struct safedma_engine *engine =
		safedma_claim_lock(call->client, call->args.channel.channel, call->result);

	if (IS_ERR(engine))
		return PTR_ERR(engine);
	safedma_claim_drop(engine, SAFEDMA_CODE_CANCELLED);
	return 0;
}

static int submit_one(struct safedma_call *call, struct safedma_channel *channel,
		      const void __user *element)
{
	struct safedma_transfer_spec spec;
	struct safedma_mapping *mapping;
	int ret = safedma_struct_read(&spec, sizeof(spec), SPEC_MIN_SIZE, element,
				      call->args.submit.stride, call->result) ?:
		  safedma_check_flags(spec.flags, 0, call->result);

	if (ret)
		return ret;
	mapping = safedma_session_mapping(call->session, spec.mapping, call->result);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	ret = safedma_client_submit(call->client, channel, mapping, &spec, call->result);
	safedma_mapping_put(mapping);
	return ret;
}

static int batch_check(u32 count, struct safedma_result *result)
{
	if (!count || count > SAFEDMA_MAX_BATCH)
		return safedma_fail_with(result, SAFEDMA_CODE_BAD_COUNT, count, SAFEDMA_MAX_BATCH);
	return 0;
}

int safedma_ioctl_submit(struct safedma_call *call)
{
	struct safedma_ioc_submit *args = &call->args.submit;
	const u8 __user *element = u64_to_user_ptr(args->transfers);
	struct safedma_channel *channel = safedma_claim_find(call->client, args->channel, call->result);
	int ret = PTR_ERR_OR_ZERO(channel) ?: batch_check(args->count, call->result);

	args->submitted = 0;
	while (!ret && args->submitted < args->count) {
		ret = submit_one(call, channel, element);
		if (!ret)
			args->submitted++;
		element += args->stride;
	}
	return ret;
}

/* Frees the transfer, or gives it back if its completion cannot be delivered. */
static bool completion_deliver(struct safedma_call *call, struct safedma_transfer *transfer,
			       const struct safedma_completion *completion)
{
	struct safedma_ioc_reap *args = &call->args.reap;
	u8 __user *element = u64_to_user_ptr(args->completions + (u64)args->reaped * args->stride);
	const size_t size = min_t(size_t, args->stride, sizeof(*completion));

	safedma_locks_assert_none();
	if (copy_to_user(element, completion, size) ||
	    (size < args->stride && clear_user(element + size, args->stride - size))) {
		safedma_client_unreap(call->client, transfer);
		return false;
	}
	safedma_transfer_put(transfer);
	return true;
}

static bool session_hung_up(struct safedma_session *session)
{
	return safedma_card_rule(session->client.card)->refusal &&
	       safedma_session_events(session) & EPOLLHUP;
}

int safedma_ioctl_reap(struct safedma_call *call)
{
	struct safedma_ioc_reap *args = &call->args.reap;
	struct safedma_client *client = call->client;
	struct safedma_completion completion;
	struct safedma_transfer *transfer;
	long left;
	int ret;

	args->reaped = 0;
	ret = batch_check(args->count, call->result) ?:
	      safedma_struct_check_size(args->stride, COMPLETION_MIN_SIZE, sizeof(completion),
					call->result);
	if (ret)
		return ret;
	left = wait_event_interruptible_timeout(client->wait,
						(transfer = safedma_client_reap(client, &completion)) ||
						session_hung_up(call->session),
						safedma_wait_jiffies(args->wait_ms));
	if (left < 0)
		return safedma_fail(call->result, SAFEDMA_CODE_INTERRUPTED);
	if (!transfer)
		return safedma_fail(call->result,
				    left ? SAFEDMA_CODE_CARD_GONE : SAFEDMA_CODE_NOT_READY);

	while (transfer && completion_deliver(call, transfer, &completion) &&
	       ++args->reaped < args->count)
		transfer = safedma_client_reap(client, &completion);
	return args->reaped ? 0 : safedma_fail(call->result, SAFEDMA_CODE_BAD_POINTER);
}

int safedma_ioctl_cancel(struct safedma_call *call)
{
	struct safedma_ioc_cancel *args = &call->args.cancel;
	const bool all = args->header.flags & SAFEDMA_CANCEL_ALL;
	struct safedma_engine *engine = safedma_claim_lock(call->client, args->channel, call->result);

	args->cancelled = 0;
	if (IS_ERR(engine))
		return PTR_ERR(engine);
	args->cancelled = all ? safedma_claim_cancel_all(engine) :
				safedma_client_cancel(engine, args->user_data);
	safedma_engine_unlock(engine);
	return all || args->cancelled ? 0 : safedma_fail(call->result, SAFEDMA_CODE_NO_TRANSFER);
}

static int oneshot_prepare(struct safedma_call *call, struct safedma_oneshot *oneshot,
			   struct iov_iter *iter)
{
	const struct safedma_ioc_oneshot *args = &call->args.oneshot;
	struct safedma_channel *channel = safedma_claim_find(call->client, args->channel, call->result);
	const struct safedma_range range = {
		.length = args->length,
		.card_offset = args->card_offset,
		.window = args->window,
		.direction = args->direction,
	};

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	/* A short-term pin keeps memory from being moved or unplugged, so it must stay short. */
	if (args->timeout_ms > SAFEDMA_MAX_ONESHOT_MS)
		return safedma_fail_with(call->result, SAFEDMA_CODE_TIMEOUT_TOO_LONG,
					 args->timeout_ms, SAFEDMA_MAX_ONESHOT_MS);
	if (safedma_oneshot_user_range(iter, args->address, args->length, call->result))
		return safedma_errno(call->result);
	oneshot->transfer = safedma_transfer_new(sizeof(*oneshot->transfer), channel, &range,
						 GFP_KERNEL_ACCOUNT);
	if (!oneshot->transfer)
		return safedma_fail(call->result, SAFEDMA_CODE_NO_MEMORY);
	oneshot->transfer->renews = !args->timeout_ms;
	safedma_transfer_limit(oneshot->transfer, args->timeout_ms);
	return 0;
}

int safedma_ioctl_oneshot(struct safedma_call *call)
{
	struct safedma_ioc_oneshot *args = &call->args.oneshot;
	struct iov_iter iter;
	struct safedma_oneshot oneshot = {
		.client = call->client,
		.iter = &iter,
		.account = call->client->account,
		.flags = args->header.flags,
	};
	int ret = oneshot_prepare(call, &oneshot, &iter);

	if (!ret) {
		ret = safedma_oneshot_run(&oneshot);
		safedma_transfer_put(oneshot.transfer);
		*call->result = oneshot.outcome.result;
		call->reported = oneshot.added;
	}
	args->bytes = oneshot.outcome.bytes;
	args->properties = oneshot.bounced ? SAFEDMA_BOUNCED : 0;
	args->time_ns = oneshot.outcome.time_ns;
	args->lost = oneshot.outcome.lost;
	args->packet = oneshot.outcome.packet;
	return ret;
}

/* Places all slots in the mapping, or only the next. */
static int ring_place(struct safedma_call *call, struct safedma_ring *ring, u32 id, bool all)
{
	const struct safedma_ioc_ring *args = &call->args.ring;
	struct safedma_mapping *mapping = safedma_session_mapping(call->session, id, call->result);
	int ret;

	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	ret = all ? safedma_ring_place_all(ring, mapping, args->slot_stride ?: args->slot_bytes,
					   call->result) :
		    safedma_ring_place_next(ring, mapping, call->result);
	safedma_mapping_put(mapping);
	return ret;
}

static int ring_place_each(struct safedma_call *call, struct safedma_ring *ring)
{
	const struct safedma_ioc_ring *args = &call->args.ring;
	const u32 __user *ids = u64_to_user_ptr(args->mappings);
	int ret = 0;

	if (args->mapping || args->slot_stride)
		return safedma_fail_with(call->result, SAFEDMA_CODE_UNKNOWN_VALUE,
					 args->mapping ?: args->slot_stride, 0);
	safedma_locks_assert_none();
	for (u32 i = 0, id; !ret && i < args->slots; i++)
		ret = get_user(id, ids + i) ? safedma_fail(call->result, SAFEDMA_CODE_BAD_POINTER) :
					      ring_place(call, ring, id, false);
	return ret;
}

int safedma_ioctl_create_ring(struct safedma_call *call)
{
	struct safedma_ioc_ring *args = &call->args.ring;
	struct safedma_channel *channel = safedma_claim_find(call->client, args->channel, call->result);
	struct safedma_ring *ring;
	int ret;

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	args->mmap_offset = 0;
	args->mmap_bytes = 0;
	ring = safedma_ring_new(call->client, channel, args, call->result);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	ret = args->mappings ? ring_place_each(call, ring) : ring_place(call, ring, args->mapping, true);
	args->properties = safedma_ring_properties(ring);
	/* Success is told while there is nothing to undo. */
	ret = ret ?: safedma_call_respond(call) ?: safedma_ring_attach(ring, call->result);
	safedma_ring_put(ring);
	return ret;
}

/* The engine of the caller's channel, locked, if it has a ring. */
static struct safedma_engine *ring_lock(struct safedma_call *call, unsigned int index)
{
	struct safedma_engine *engine = safedma_claim_lock(call->client, index, call->result);

	if (IS_ERR(engine) || engine->ring)
		return engine;
	safedma_engine_unlock(engine);
	return ERR_PTR(safedma_fail_with(call->result, SAFEDMA_CODE_NO_RING, index, 0));
}

int safedma_ioctl_release_ring(struct safedma_call *call)
{
	struct safedma_engine *engine = ring_lock(call, call->args.channel.channel);

	return PTR_ERR_OR_ZERO(engine) ?:
	       safedma_ring_release(engine->ring, call->result, &call->reported);
}

static int ring_call(struct safedma_call *call,
		     int (*run)(struct safedma_ring *ring, struct safedma_ioc_slot *args,
				bool *reported))
{
	struct safedma_engine *engine = ring_lock(call, call->args.slot.channel);
	int ret;

	if (IS_ERR(engine))
		return PTR_ERR(engine);
	ret = run(engine->ring, &call->args.slot, &call->reported);
	safedma_engine_unlock(engine);
	return ret;
}

int safedma_ioctl_take(struct safedma_call *call)
{
	return ring_call(call, safedma_ring_take);
}

int safedma_ioctl_give(struct safedma_call *call)
{
	return ring_call(call, safedma_ring_give);
}
