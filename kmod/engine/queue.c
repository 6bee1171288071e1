// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/locks.h"
#include "core/card.h"
#include "engine/claim.h"
#include "engine/queue.h"
#include "memory/mapping.h"

/* The elements' sizes in the first release. */
#define SPEC_MIN_SIZE offsetofend(struct safedma_transfer_spec, timeout_ms)
#define COMPLETION_MIN_SIZE offsetofend(struct safedma_completion, reserved)

struct queued {
	struct safedma_transfer transfer;
	struct safedma_session *session;
	u64 user_data;
	u32 channel;
};

static void queued_free(struct queued *queued)
{
	safedma_account_credit(queued->session->account, SAFEDMA_QUOTA_TRANSFERS, 1);
	kfree(queued);
}

static void queued_finish(struct safedma_transfer *transfer)
{
	struct safedma_session *session = container_of(transfer, struct queued, transfer)->session;

	spin_lock(&session->lock);
	list_add_tail(&transfer->node, &session->completed);
	session->pending--;
	spin_unlock(&session->lock);
	wake_up_all(&session->wait);
	safedma_session_put(session);
}

void safedma_queue_discard(struct safedma_session *session)
{
	struct queued *queued, *next;

	list_for_each_entry_safe(queued, next, &session->completed, transfer.node)
		queued_free(queued);
}

static int queue_add(struct safedma_call *call, struct safedma_channel *channel,
		     struct queued *queued)
{
	struct safedma_session *session = call->session;
	struct safedma_engine *engine = &channel->engine;
	const int ret = safedma_engine_lock_ringless(engine, session, call->result);

	if (ret)
		return ret;
	spin_lock(&session->lock);
	session->pending++;
	spin_unlock(&session->lock);
	safedma_session_get(session);
	safedma_engine_add(engine, &queued->transfer);
	safedma_engine_unlock(engine);
	return 0;
}

static int queue_submit_mapped(struct safedma_call *call, struct safedma_channel *channel,
			       struct safedma_mapping *mapping,
			       const struct safedma_transfer_spec *spec)
{
	const struct safedma_range range = {
		.offset = spec->offset,
		.length = spec->length,
		.card_offset = spec->card_offset,
		.window = spec->window,
		.direction = spec->direction,
	};
	struct safedma_account *account = call->session->account;
	struct queued *queued;
	int ret = safedma_channel_check_mapped(channel, mapping, &range, call->result) ?:
		  safedma_account_charge(account, SAFEDMA_QUOTA_TRANSFERS, 1, call->result);

	if (ret)
		return ret;
	queued = kzalloc(sizeof(*queued), GFP_KERNEL_ACCOUNT);
	if (!queued) {
		safedma_account_credit(account, SAFEDMA_QUOTA_TRANSFERS, 1);
		return safedma_fail(call->result, SAFEDMA_CODE_NO_MEMORY);
	}
	queued->session = call->session;
	queued->user_data = spec->user_data;
	queued->channel = channel->index;
	queued->transfer.mapping = mapping;
	queued->transfer.range = range;
	queued->transfer.finish = queued_finish;
	safedma_origin_capture(&queued->transfer.origin);
	safedma_transfer_limit(&queued->transfer, spec->timeout_ms);
	ret = queue_add(call, channel, queued);
	if (ret)
		queued_free(queued);
	return ret;
}

static int queue_submit_one(struct safedma_call *call, struct safedma_channel *channel,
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
	ret = queue_submit_mapped(call, channel, mapping, &spec);
	safedma_mapping_put(mapping);
	return ret;
}

static int batch_check(u32 count, struct safedma_result *result)
{
	if (!count || count > SAFEDMA_MAX_BATCH)
		return safedma_fail_with(result, SAFEDMA_CODE_BAD_COUNT, count, SAFEDMA_MAX_BATCH);
	return 0;
}

int safedma_queue_submit(struct safedma_call *call)
{
	struct safedma_ioc_submit *args = &call->args.submit;
	const u8 __user *element = u64_to_user_ptr(args->transfers);
	struct safedma_channel *channel = safedma_claim_find(call, args->channel);
	int ret = PTR_ERR_OR_ZERO(channel) ?: batch_check(args->count, call->result);

	args->submitted = 0;
	while (!ret && args->submitted < args->count) {
		ret = queue_submit_one(call, channel, element);
		if (!ret)
			args->submitted++;
		element += args->stride;
	}
	return ret;
}

/* Takes the oldest completion. With none, it gives NULL, or -ENODEV if none can come. */
static struct queued *queue_pop(struct safedma_session *session)
{
	struct queued *queued;

	spin_lock(&session->lock);
	queued = list_first_entry_or_null(&session->completed, struct queued, transfer.node);
	if (queued)
		list_del(&queued->transfer.node);
	else if (safedma_session_hung_up(session))
		queued = ERR_PTR(-ENODEV);
	spin_unlock(&session->lock);
	return queued;
}

/* Frees the completion, or puts it back if it cannot be delivered. */
static bool queue_deliver(struct queued *queued, u8 __user *element, size_t stride)
{
	struct safedma_session *session = queued->session;
	const struct safedma_completion completion = {
		.user_data = queued->user_data,
		.bytes = queued->transfer.bytes,
		.result = queued->transfer.result,
		.channel = queued->channel,
	};
	const size_t size = min(stride, sizeof(completion));

	safedma_locks_assert_none();
	if (!copy_to_user(element, &completion, size) && !clear_user(element + size, stride - size)) {
		queued_free(queued);
		return true;
	}
	spin_lock(&session->lock);
	list_add(&queued->transfer.node, &session->completed);
	spin_unlock(&session->lock);
	wake_up_all(&session->wait);
	return false;
}

int safedma_queue_reap(struct safedma_call *call)
{
	struct safedma_ioc_reap *args = &call->args.reap;
	struct safedma_session *session = call->session;
	u8 __user *element = u64_to_user_ptr(args->completions);
	struct queued *queued = NULL;
	long left;
	int ret;

	args->reaped = 0;
	ret = batch_check(args->count, call->result) ?:
	      safedma_struct_check_size(args->stride, COMPLETION_MIN_SIZE,
					sizeof(struct safedma_completion), call->result);
	if (ret)
		return ret;
	left = wait_event_interruptible_timeout(session->wait, (queued = queue_pop(session)),
						safedma_wait_jiffies(args->wait_ms));
	if (left < 0)
		return safedma_fail(call->result, SAFEDMA_CODE_INTERRUPTED);
	if (!queued)
		return safedma_fail(call->result, SAFEDMA_CODE_NOT_READY);
	if (IS_ERR(queued))
		return safedma_fail(call->result, SAFEDMA_CODE_CARD_GONE);

	while (queue_deliver(queued, element, args->stride) && ++args->reaped < args->count) {
		element += args->stride;
		queued = queue_pop(session);
		if (IS_ERR_OR_NULL(queued))
			break;
	}
	return args->reaped ? 0 : safedma_fail(call->result, SAFEDMA_CODE_BAD_POINTER);
}

/* One-shot transfers and ring slots share the engine, and are not the queue's to cancel. */
static bool transfer_is_queued(const struct safedma_transfer *transfer, u64 unused)
{
	return transfer->finish == queued_finish;
}

static bool transfer_has_user_data(const struct safedma_transfer *transfer, u64 user_data)
{
	return transfer_is_queued(transfer, 0) &&
	       container_of(transfer, struct queued, transfer)->user_data == user_data;
}

int safedma_queue_cancel(struct safedma_call *call)
{
	struct safedma_ioc_cancel *args = &call->args.cancel;
	const bool all = args->header.flags & SAFEDMA_CANCEL_ALL;
	struct safedma_channel *channel = safedma_claim_lock(call, args->channel);

	args->cancelled = 0;
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	args->cancelled = safedma_engine_abort_each(&channel->engine, SAFEDMA_CODE_CANCELLED,
						    all ? transfer_is_queued : transfer_has_user_data,
						    args->user_data);
	safedma_engine_unlock(&channel->engine);
	return all || args->cancelled ? 0 : safedma_fail(call->result, SAFEDMA_CODE_NO_TRANSFER);
}
