// SPDX-License-Identifier: GPL-2.0-only
/*
 * A slot that is given to the card is an ordinary transfer with no deadline, so splitting, syncing
 * and the stop ladder need nothing of their own here. The engine's lock guards the whole ring.
 */
#include <linux/completion.h>
#include <linux/nospec.h>
#include <linux/slab.h>

#include "core/card.h"
#include "core/ladder.h"
#include "engine/claim.h"
#include "engine/ring.h"
#include "memory/mapping.h"

enum slot_state {
	SLOT_HELD,
	SLOT_ON_CARD,
	SLOT_DONE,
};

struct slot {
	struct safedma_transfer transfer;
	struct safedma_ring *ring;
	struct list_head node;
	enum slot_state state;
};

struct safedma_ring {
	/* The channel holds one while the ring is attached, and so does each slot on the card. */
	struct kref refs;
	struct safedma_session *session;
	struct safedma_channel *channel;
	/* NULL once detached. */
	struct safedma_mapping *mapping;
	/* Slot 0's. */
	struct safedma_range range;
	u64 stride;
	struct safedma_origin origin;

	/* Slots that the caller does not hold, in the order in which they were given. */
	struct list_head given;
	unsigned int on_card;
	bool ready;
	/* The first failure, which ends the ring. */
	struct safedma_result result;
	struct completion quiet;

	u64 taken;
	u64 starved;
	u64 reported_lost;

	unsigned int nr_slots;
	struct slot slots[];
};

static void ring_free(struct kref *refs)
{
	struct safedma_ring *ring = container_of(refs, struct safedma_ring, refs);

	safedma_account_credit(ring->session->account, SAFEDMA_QUOTA_TRANSFERS, ring->nr_slots);
	safedma_session_put(ring->session);
	kvfree(ring);
}

static void ring_put(struct safedma_ring *ring)
{
	kref_put(&ring->refs, ring_free);
}

/* The next slot to take, if it is done and good. */
static struct slot *ring_head(struct safedma_ring *ring)
{
	struct slot *slot = list_first_entry_or_null(&ring->given, struct slot, node);

	return slot && slot->state == SLOT_DONE && !slot->transfer.result.code ? slot : NULL;
}

/* A failure is told only when the card has let go of every slot. */
static bool ring_failed(const struct safedma_ring *ring)
{
	return ring->result.code && !ring->on_card;
}

/* Brings the session's poll state up to date. @pending is the change in slots on the card. */
static void ring_signal(struct safedma_ring *ring, int pending)
{
	struct safedma_session *session = ring->session;
	const bool ready = ring->mapping && (ring_head(ring) || ring_failed(ring));

	spin_lock(&session->lock);
	session->pending += pending;
	session->rings_ready[ring->range.direction] += ready - ring->ready;
	spin_unlock(&session->lock);
	ring->ready = ready;
	if (ready || !ring->on_card)
		wake_up_all(&session->wait);
}

static void ring_report_lost(struct safedma_ring *ring, u64 lost)
{
	if (lost <= ring->reported_lost)
		return;
	ring->reported_lost = lost;
	safedma_event_send(SAFEDMA_EVENT_TYPE_RING_LOST, ring->channel->card, ring->channel->index,
			   &ring->origin, &(struct safedma_result){ .asked = lost });
}

/* A ring has its channel to itself, so all the transfers there are its slots. */
static void ring_stop(struct safedma_ring *ring, enum safedma_code why)
{
	safedma_engine_abort_each(&ring->channel->engine, why, NULL, 0);
	safedma_ladder_rest_stream(ring->channel);
}

static void slot_finish(struct safedma_transfer *transfer)
{
	struct slot *slot = container_of(transfer, struct slot, transfer);
	struct safedma_ring *ring = slot->ring;
	const bool first_failure = transfer->result.code && !ring->result.code;

	slot->state = SLOT_DONE;
	ring->on_card--;
	if (first_failure || transfer->result.code == SAFEDMA_CODE_QUARANTINED)
		ring->result = transfer->result;
	if (first_failure && ring->mapping)
		ring_stop(ring, SAFEDMA_CODE_CHANNEL_STOPPED);
	if (!ring->on_card && !ring->result.code && ring->mapping)
		ring->starved++;
	ring_report_lost(ring, transfer->lost);
	ring_signal(ring, -1);
	if (!ring->on_card && !ring->mapping)
		complete(&ring->quiet);
	ring_put(ring);
}

static struct safedma_range slot_range(const struct slot *slot, u64 length)
{
	const struct safedma_ring *ring = slot->ring;
	struct safedma_range range = ring->range;

	range.offset += (slot - ring->slots) * ring->stride;
	range.length = length;
	return range;
}

static void slot_give(struct slot *slot, u64 length)
{
	struct safedma_ring *ring = slot->ring;

	slot->transfer = (struct safedma_transfer){
		.mapping = ring->mapping,
		.range = slot_range(slot, length),
		.origin = ring->origin,
		.cyclic = true,
		.finish = slot_finish,
	};
	safedma_transfer_limit(&slot->transfer, SAFEDMA_FOREVER_MS);
	slot->state = SLOT_ON_CARD;
	list_add_tail(&slot->node, &ring->given);
	ring->on_card++;
	kref_get(&ring->refs);
	ring_signal(ring, 1);
	safedma_engine_add(&ring->channel->engine, &slot->transfer);
}

void safedma_ring_detach(struct safedma_ring *ring, enum safedma_code why)
{
	lockdep_assert_held(&ring->channel->engine.lock);
	ring_report_lost(ring, safedma_channel_lost(ring->channel));
	ring_stop(ring, why);
	safedma_mapping_put(ring->mapping);
	ring->mapping = NULL;
	ring->channel->engine.ring = NULL;
	ring_signal(ring, 0);
	if (!ring->on_card)
		complete(&ring->quiet);
	ring_put(ring);
}

static int ring_check_layout(const struct safedma_ring *ring, struct safedma_result *result)
{
	const struct safedma_channel *channel = ring->channel;
	struct safedma_range whole = ring->range;
	int ret = safedma_channel_check_mapped(channel, ring->mapping, &ring->range, result);

	if (ret)
		return ret;
	if (ring->range.length > ring->stride)
		return safedma_fail_with(result, SAFEDMA_CODE_PAST_SLOT, ring->range.length,
					 ring->stride);
	if (!IS_ALIGNED(ring->stride, channel->limits.alignment))
		return safedma_fail_with(result, SAFEDMA_CODE_LENGTH_ALIGNMENT, ring->stride,
					 channel->limits.alignment);
	return safedma_range_of_slots(ring->nr_slots, ring->stride, ring->range.length, &whole.length,
				      result) ?:
	       safedma_channel_check_mapped(channel, ring->mapping, &whole, result);
}

static struct safedma_ring *ring_alloc(struct safedma_call *call, struct safedma_channel *channel)
{
	const struct safedma_ioc_ring *args = &call->args.ring;
	struct safedma_session *session = call->session;
	struct safedma_ring *ring;

	if (safedma_account_charge(session->account, SAFEDMA_QUOTA_TRANSFERS, args->slots,
				   call->result))
		return ERR_PTR(safedma_errno(call->result));
	ring = kvzalloc(struct_size(ring, slots, args->slots), GFP_KERNEL_ACCOUNT);
	if (!ring) {
		safedma_account_credit(session->account, SAFEDMA_QUOTA_TRANSFERS, args->slots);
		return ERR_PTR(safedma_fail(call->result, SAFEDMA_CODE_NO_MEMORY));
	}
	kref_init(&ring->refs);
	ring->session = safedma_session_get(session);
	ring->channel = channel;
	ring->range = (struct safedma_range){
		.offset = args->offset,
		.length = args->slot_bytes,
		.card_offset = args->card_offset,
		.window = args->window,
		.direction = args->direction,
	};
	ring->stride = args->slot_stride ?: args->slot_bytes;
	ring->nr_slots = args->slots;
	safedma_origin_capture(&ring->origin);
	INIT_LIST_HEAD(&ring->given);
	init_completion(&ring->quiet);
	for (unsigned int i = 0; i < ring->nr_slots; i++)
		ring->slots[i].ring = ring;
	return ring;
}

static int ring_attach(struct safedma_ring *ring, struct safedma_result *result)
{
	struct safedma_engine *engine = &ring->channel->engine;
	int ret = safedma_engine_lock_ringless(engine, ring->session, result);

	if (ret)
		return ret;
	if (!safedma_engine_idle(engine)) {
		ret = safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_IN_USE, ring->channel->index, 0);
		goto out;
	}
	engine->ring = ring;
	safedma_channel_restart_lost(ring->channel);
	for (struct slot *slot = ring->slots; slot < ring->slots + ring->nr_slots; slot++) {
		if (ring->range.direction == SAFEDMA_FROM_CARD) {
			slot_give(slot, ring->range.length);
		} else {
			slot->state = SLOT_DONE;
			list_add_tail(&slot->node, &ring->given);
		}
	}
	ring_signal(ring, 0);
out:
	safedma_engine_unlock(engine);
	return ret;
}

int safedma_ring_create(struct safedma_call *call)
{
	const struct safedma_ioc_ring *args = &call->args.ring;
	struct safedma_channel *channel = safedma_claim_find(call, args->channel);
	struct safedma_ring *ring;
	int ret;

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	if (channel->kind == SAFEDMA_CHANNEL_ADDRESSED)
		return safedma_fail_with(call->result, SAFEDMA_CODE_CHANNEL_UNSUITED, args->channel,
					 0);
	if (!args->slots || args->slots > SAFEDMA_MAX_SLOTS)
		return safedma_fail_with(call->result, SAFEDMA_CODE_BAD_COUNT, args->slots,
					 SAFEDMA_MAX_SLOTS);
	ring = ring_alloc(call, channel);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	ring->mapping = safedma_session_mapping(call->session, args->mapping, call->result);
	/* There is nothing to tell but success, so tell it while there is nothing to undo. */
	ret = PTR_ERR_OR_ZERO(ring->mapping) ?: ring_check_layout(ring, call->result) ?:
	      safedma_call_respond(call) ?: ring_attach(ring, call->result);
	if (ret) {
		if (!IS_ERR(ring->mapping))
			safedma_mapping_put(ring->mapping);
		ring_put(ring);
	}
	return ret;
}

/* The ring on the caller's channel, with the engine locked. */
static struct safedma_ring *ring_lock(struct safedma_call *call, unsigned int index)
{
	struct safedma_channel *channel = safedma_claim_lock(call, index);

	if (IS_ERR(channel))
		return ERR_CAST(channel);
	if (channel->engine.ring)
		return channel->engine.ring;
	safedma_engine_unlock(&channel->engine);
	return ERR_PTR(safedma_fail_with(call->result, SAFEDMA_CODE_NO_RING, index, 0));
}

static int ring_tell_failure(const struct safedma_ring *ring, struct safedma_call *call)
{
	*call->result = ring->result;
	call->reported = true;
	return safedma_errno(call->result);
}

int safedma_ring_release(struct safedma_call *call)
{
	struct safedma_ring *ring = ring_lock(call, call->args.channel.channel);
	int ret = 0;

	if (IS_ERR(ring))
		return PTR_ERR(ring);
	kref_get(&ring->refs);
	safedma_ring_detach(ring, SAFEDMA_CODE_CANCELLED);
	safedma_engine_unlock(&ring->channel->engine);
	if (wait_for_completion_state(&ring->quiet, TASK_KILLABLE | TASK_FREEZABLE))
		ret = safedma_fail(call->result, SAFEDMA_CODE_INTERRUPTED);
	else if (ring->result.code == SAFEDMA_CODE_QUARANTINED)
		ret = ring_tell_failure(ring, call);
	/* The last slot may still be inside slot_finish(); after this, the slots are credited. */
	safedma_engine_kick(&ring->channel->engine);
	ring_put(ring);
	return ret;
}

static void ring_unlock(struct safedma_ring *ring, struct safedma_ioc_slot *args)
{
	args->lost = safedma_channel_lost(ring->channel);
	args->starved = ring->starved;
	safedma_engine_unlock(&ring->channel->engine);
}

int safedma_ring_take(struct safedma_call *call)
{
	struct safedma_ioc_slot *args = &call->args.slot;
	struct safedma_ring *ring = ring_lock(call, args->channel);
	struct slot *slot;
	int ret = 0;

	if (IS_ERR(ring))
		return PTR_ERR(ring);
	slot = ring_head(ring);
	if (slot) {
		list_del(&slot->node);
		slot->state = SLOT_HELD;
		args->slot = slot - ring->slots;
		args->length = slot->transfer.bytes;
		args->sequence = ring->taken++;
		if (ring->range.direction == SAFEDMA_FROM_CARD)
			args->sequence += slot->transfer.lost;
		ring_signal(ring, 0);
	} else if (ring_failed(ring)) {
		ret = ring_tell_failure(ring, call);
	} else {
		ret = (ring->on_card ? 0 : safedma_card_check(ring->channel->card, call->result)) ?:
		      safedma_fail(call->result, SAFEDMA_CODE_NOT_READY);
	}
	ring_unlock(ring, args);
	return ret;
}

static int ring_give_locked(struct safedma_ring *ring, struct safedma_call *call)
{
	const struct safedma_ioc_slot *args = &call->args.slot;
	const u64 length = ring->range.direction == SAFEDMA_TO_CARD ? args->length :
								      ring->range.length;
	struct safedma_range range;
	struct slot *slot = NULL;
	int ret;

	if (args->slot < ring->nr_slots)
		slot = &ring->slots[array_index_nospec(args->slot, ring->nr_slots)];
	if (!slot || slot->state != SLOT_HELD)
		return safedma_fail_with(call->result, SAFEDMA_CODE_SLOT_NOT_HELD, args->slot,
					 ring->nr_slots);
	if (length > ring->range.length)
		return safedma_fail_with(call->result, SAFEDMA_CODE_PAST_SLOT, length,
					 ring->range.length);
	if (ring->result.code)
		return ring_tell_failure(ring, call);
	range = slot_range(slot, length);
	ret = safedma_channel_check_mapped(ring->channel, ring->mapping, &range, call->result);
	if (!ret)
		slot_give(slot, length);
	return ret;
}

int safedma_ring_give(struct safedma_call *call)
{
	struct safedma_ring *ring = ring_lock(call, call->args.slot.channel);
	int ret;

	if (IS_ERR(ring))
		return PTR_ERR(ring);
	ret = ring_give_locked(ring, call);
	ring_unlock(ring, &call->args.slot);
	return ret;
}
