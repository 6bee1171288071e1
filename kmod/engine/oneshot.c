// SPDX-License-Identifier: GPL-2.0-only
/* While the card works on one slice, the caller pins the next. */
#include <linux/completion.h>
#include <linux/slab.h>

#include "core/card.h"
#include "core/ladder.h"
#include "engine/claim.h"
#include "engine/oneshot.h"
#include "engine/slice.h"

/* Shared by the caller and the engine, since a caller that is killed does not wait. */
struct slice {
	struct safedma_transfer transfer;
	struct completion done;
	refcount_t refs;
};

struct oneshot {
	struct safedma_call *call;
	struct safedma_slicer slicer;
	/* The deadline that every slice shares, if the caller gave one. */
	struct safedma_transfer model;
	/* A slice has failed or come up short, so later ones do not count. */
	bool over;
	/* The card has a slice that more were to follow, though its bytes may never be counted. */
	bool begun;
};

static void slice_put(struct slice *slice)
{
	if (refcount_dec_and_test(&slice->refs))
		kfree(slice);
}

static void slice_finish(struct safedma_transfer *transfer)
{
	struct slice *slice = container_of(transfer, struct slice, transfer);

	complete(&slice->done);
	slice_put(slice);
}

static int slice_add(struct oneshot *oneshot, struct slice *slice, struct safedma_result *result)
{
	struct safedma_engine *engine = &oneshot->slicer.channel->engine;
	const int ret = safedma_engine_lock_ringless(engine, oneshot->call->session, result);

	if (ret)
		return ret;
	safedma_engine_add(engine, &slice->transfer);
	safedma_engine_unlock(engine);
	return 0;
}

static struct slice *slice_start(struct oneshot *oneshot, struct safedma_result *result)
{
	struct slice *slice = kmalloc(sizeof(*slice), GFP_KERNEL_ACCOUNT);
	struct safedma_transfer *transfer;

	if (!slice)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	init_completion(&slice->done);
	refcount_set(&slice->refs, 2);
	transfer = &slice->transfer;
	*transfer = oneshot->model;
	transfer->mapping = safedma_slicer_next(&oneshot->slicer, &transfer->range, result);
	if (!IS_ERR(transfer->mapping)) {
		transfer->more = oneshot->slicer.rest.length;
		if (!oneshot->call->args.oneshot.timeout_ms)
			safedma_transfer_limit(transfer, 0);
		if (!slice_add(oneshot, slice, result))
			return slice;
		safedma_mapping_put_now(transfer->mapping);
	}
	kfree(slice);
	return ERR_PTR(safedma_errno(result));
}

static void slice_abort(struct oneshot *oneshot, struct slice *slice, enum safedma_code why)
{
	struct safedma_engine *engine = &oneshot->slicer.channel->engine;

	safedma_engine_lock(engine);
	safedma_engine_abort(engine, &slice->transfer, why);
	oneshot->begun |= slice->transfer.bytes && slice->transfer.more;
	safedma_engine_unlock(engine);
}

static void oneshot_note(struct oneshot *oneshot, const struct safedma_transfer *transfer)
{
	struct safedma_call *call = oneshot->call;

	/* Whatever came first, the caller must learn that the card may still touch its memory. */
	if (transfer->result.code &&
	    (!oneshot->over || transfer->result.code == SAFEDMA_CODE_QUARANTINED)) {
		*call->result = transfer->result;
		call->reported = true;
	}
	if (!oneshot->over)
		call->args.oneshot.bytes += transfer->bytes;
	oneshot->over |= transfer->result.code || transfer->bytes < transfer->range.length;
}

static void slice_wait(struct oneshot *oneshot, struct slice *slice)
{
	if (oneshot->over && !fatal_signal_pending(current))
		slice_abort(oneshot, slice, SAFEDMA_CODE_CANCELLED);
	if (wait_for_completion_state(&slice->done, TASK_KILLABLE | TASK_FREEZABLE)) {
		slice_abort(oneshot, slice, SAFEDMA_CODE_OWNER_LEFT);
		safedma_fail(oneshot->call->result, SAFEDMA_CODE_INTERRUPTED);
		oneshot->over = true;
	} else {
		oneshot_note(oneshot, &slice->transfer);
	}
	safedma_mapping_put_now(slice->transfer.mapping);
	slice_put(slice);
}

static bool refused_for_room(const struct safedma_result *refusal)
{
	return refusal->code == SAFEDMA_CODE_MAX_BOUNCED || refusal->code == SAFEDMA_CODE_BOUNCE_FULL ||
	       refusal->code == SAFEDMA_CODE_ADDRESSES_FULL;
}

static void oneshot_move(struct oneshot *oneshot)
{
	const struct safedma_range *rest = &oneshot->slicer.rest;
	/* Without an address, a slice that follows a failed or short one would take its place. */
	const bool overlap = oneshot->slicer.channel->kind == SAFEDMA_CHANNEL_ADDRESSED;
	struct safedma_result refusal = {};
	struct slice *earlier = NULL;

	while (rest->length && !oneshot->over) {
		struct slice *slice = slice_start(oneshot, &refusal);

		if (earlier && refused_for_room(&refusal)) {
			/* There may be room for one slice at a time. */
			refusal = (struct safedma_result){};
			slice = NULL;
		}
		if (IS_ERR(slice))
			break;
		if (overlap)
			swap(slice, earlier);
		if (slice)
			slice_wait(oneshot, slice);
	}
	if (earlier)
		slice_wait(oneshot, earlier);
	if (refusal.code && !oneshot->over)
		*oneshot->call->result = refusal;
}

/* Unless the channel has passed on meanwhile, to another owner or to a ring. */
static void oneshot_cut_packet(const struct oneshot *oneshot)
{
	struct safedma_channel *channel = oneshot->slicer.channel;
	struct safedma_result ignored;

	if (safedma_engine_lock_ringless(&channel->engine, oneshot->call->session, &ignored))
		return;
	safedma_ladder_cut_packet(channel, oneshot->slicer.rest.direction);
	safedma_engine_unlock(&channel->engine);
}

int safedma_oneshot_run(struct safedma_call *call)
{
	struct safedma_ioc_oneshot *args = &call->args.oneshot;
	struct oneshot oneshot = {
		.call = call,
		.slicer = {
			.channel = safedma_claim_find(call, args->channel),
			.account = call->session->account,
			.address = args->address,
			.rest = {
				.length = args->length,
				.card_offset = args->card_offset,
				.window = args->window,
				.direction = args->direction,
			},
		},
		.model.finish = slice_finish,
	};
	int ret = PTR_ERR_OR_ZERO(oneshot.slicer.channel);

	args->bytes = 0;
	args->properties = 0;
	/* A short-term pin keeps memory from being moved or unplugged, so it must stay short. */
	if (!ret && args->timeout_ms > SAFEDMA_MAX_ONESHOT_MS)
		ret = safedma_fail_with(call->result, SAFEDMA_CODE_TIMEOUT_TOO_LONG, args->timeout_ms,
					SAFEDMA_MAX_ONESHOT_MS);
	ret = ret ?: safedma_slicer_begin(&oneshot.slicer, args->header.flags, call->result);
	if (ret)
		return ret;

	safedma_origin_capture(&oneshot.model.origin);
	safedma_transfer_limit(&oneshot.model, args->timeout_ms);
	oneshot_move(&oneshot);
	safedma_slicer_end(&oneshot.slicer);
	if (call->result->code && (args->bytes || oneshot.begun))
		oneshot_cut_packet(&oneshot);

	if (call->reported)
		safedma_result_set_progress(call->result, args->length, args->bytes);
	args->properties = oneshot.slicer.bounced ? SAFEDMA_BOUNCED : 0;
	return safedma_errno(call->result);
}
