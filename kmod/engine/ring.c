// SPDX-License-Identifier: GPL-2.0-only
/*
 * A slot that is given to the card is an ordinary transfer with no deadline, so splitting, syncing
 * and the stop ladder need nothing of their own here. The engine's lock guards the whole ring.
 *
 * A shared ring hands each slot over as soon as it is ready, and looks for given ones whenever one
 * completes. That is enough while the card has slots to spare. When it has few, the ring also looks
 * at each timer tick, for as long as it finds something, and then tells its owner to call.
 */
#include <linux/completion.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "base/locks.h"
#include "compat/compat.h"
#include "engine/queues.h"
#include "engine/ring.h"

/* There is a slot or a failure to take; the card has a slot. */
#define SIGNAL_READY BIT(0)
#define SIGNAL_BUSY BIT(1)

enum slot_state {
	SLOT_HELD,
	SLOT_ON_CARD,
	SLOT_DONE,
};

struct slot {
	struct safedma_ring *ring;
	/* NULL before it is placed, and once the ring is detached. */
	struct safedma_mapping *mapping;
	u64 offset;
	struct list_head node;
	enum slot_state state;
	struct safedma_transfer transfer;
};

struct safedma_ring {
	/* The channel holds one while it is attached; so do the card's slots together, and the tick. */
	struct kref refs;
	struct safedma_client *client;
	struct safedma_engine *engine;
	/* That of the first slot to be placed. */
	struct safedma_range range;
	struct safedma_origin origin;
	unsigned int properties;
	bool attached;
	bool begun;

	/* On client->rings while it is attached, where poll() reads the signals. */
	struct list_head client_node;
	unsigned int signals;

	/* Slots that the owner does not hold, in the order in which they were given. */
	struct list_head given;
	unsigned int on_card;
	/* The first failure, which ends the ring. */
	struct safedma_result result;
	struct completion quiet;

	u64 taken;
	u64 starved;
	u64 reported_lost;

	/* NULL unless it is shared. With @enough slots the card needs no tick. */
	struct safedma_queues *queues;
	unsigned int enough;
	struct delayed_work tick_work;
	bool ticking;

	unsigned int nr_placed;
	unsigned int nr_slots;
	struct slot slots[];
};

static void ring_drop_mappings(struct safedma_ring *ring)
{
	while (ring->nr_placed)
		safedma_mapping_put(ring->slots[--ring->nr_placed].mapping);
}

static void ring_free(struct kref *refs)
{
	struct safedma_ring *ring = container_of(refs, struct safedma_ring, refs);

	ring_drop_mappings(ring);
	if (ring->queues)
		safedma_queues_put(ring->queues);
	safedma_account_credit(ring->client->account, SAFEDMA_QUOTA_TRANSFERS, ring->nr_slots);
	safedma_client_put(ring->client);
	kvfree(ring);
}

void safedma_ring_put(struct safedma_ring *ring)
{
	kref_put(&ring->refs, ring_free);
}

/* The next slot to take, if it is done and good. */
static struct slot *ring_head(struct safedma_ring *ring)
{
	struct slot *slot = list_first_entry_or_null(&ring->given, struct slot, node);

	return slot && slot->state == SLOT_DONE && !slot->transfer.outcome.result.code ? slot : NULL;
}

static struct safedma_ring_entry ring_hand_over(struct safedma_ring *ring, struct slot *slot)
{
	const struct safedma_outcome *outcome = &slot->transfer.outcome;
	const u64 lost = ring->range.direction == SAFEDMA_FROM_CARD ? outcome->lost : 0;

	list_del(&slot->node);
	slot->state = SLOT_HELD;
	return (struct safedma_ring_entry){
		.slot = slot - ring->slots,
		.packet = outcome->packet,
		.length = outcome->bytes,
		.sequence = ring->taken++ + lost,
		.time_ns = outcome->time_ns,
	};
}

/* A failure is told only when the card has let go of every slot. */
static bool ring_failed(const struct safedma_ring *ring)
{
	return ring->result.code && !ring->on_card;
}

static void ring_report_lost(struct safedma_ring *ring, u64 lost)
{
	const struct safedma_channel *channel = ring->engine->channel;

	if (lost <= ring->reported_lost)
		return;
	ring->reported_lost = lost;
	safedma_event_send(SAFEDMA_EVENT_TYPE_RING_LOST, &channel->card->source, channel->index,
			   &ring->origin, &(struct safedma_result){ .asked = lost });
}

/* A ring has its channel to itself, so all the transfers there are its slots. */
static void ring_stop(struct safedma_ring *ring, enum safedma_code why)
{
	safedma_transfers_abort_all(ring->engine, why);
	safedma_channel_rest(ring->engine->channel);
}

static void ring_fail(struct safedma_ring *ring, const struct safedma_result *result,
		      enum safedma_code bystanders)
{
	const bool first = !ring->result.code;

	if (first || result->code == SAFEDMA_CODE_QUARANTINED)
		ring->result = *result;
	if (first && ring->attached)
		ring_stop(ring, bystanders);
}

static void slot_finish(struct safedma_transfer *transfer);

static struct safedma_range slot_range(const struct slot *slot, u64 length)
{
	struct safedma_range range = slot->ring->range;

	range.offset = slot->offset;
	range.length = length;
	return range;
}

static void slot_give(struct slot *slot, u64 length)
{
	const struct safedma_range range = slot_range(slot, length);
	struct safedma_transfer *transfer = &slot->transfer;
	struct safedma_ring *ring = slot->ring;

	/* The members from there on serve only counted transfers. */
	memset(transfer, 0, offsetof(struct safedma_transfer, finished));
	safedma_transfer_init(transfer, ring->engine->channel, &range);
	transfer->holder.origin = ring->origin;
	transfer->cyclic = true;
	transfer->finish = slot_finish;
	ring->begun = true;
	slot->state = SLOT_ON_CARD;
	list_add_tail(&slot->node, &ring->given);
	if (!ring->on_card++)
		kref_get(&ring->refs);
	safedma_transfer_add(transfer, slot->mapping, range.offset, length);
}

/* Leaves a ring that has failed to the caller. */
static int ring_give(struct safedma_ring *ring, u32 index, u64 length, struct safedma_result *result)
{
	const struct safedma_channel *channel = ring->engine->channel;
	struct safedma_range range;
	struct slot *slot = NULL;

	if (index < ring->nr_slots)
		slot = &ring->slots[array_index_nospec(index, ring->nr_slots)];
	if (!slot || slot->state != SLOT_HELD)
		return safedma_fail_with(result, SAFEDMA_CODE_SLOT_NOT_HELD, index, ring->nr_slots);
	if (ring->range.direction == SAFEDMA_FROM_CARD)
		length = ring->range.length;
	if (length > ring->range.length)
		return safedma_fail_with(result, SAFEDMA_CODE_PAST_SLOT, length, ring->range.length);
	if (ring->result.code)
		return 0;
	/* A whole slot was checked as it was placed. */
	range = slot_range(slot, length);
	if (length == ring->range.length ?
		    safedma_card_check(channel->card, result) :
		    safedma_channel_check_mapped(channel, slot->mapping, &range, result))
		return safedma_errno(result);
	slot_give(slot, length);
	return 0;
}

/* It ends by itself however fast the owner writes, since each slot can be given only once. */
static bool ring_accept_given(struct safedma_ring *ring)
{
	bool any = false;

	while (!ring->result.code && safedma_queues_have_given(ring->queues)) {
		struct safedma_result refusal;
		u64 length;
		u32 index;

		safedma_queues_pop_given(ring->queues, &index, &length);
		if (ring_give(ring, index, length, &refusal))
			ring_fail(ring, &refusal, SAFEDMA_CODE_CANCELLED);
		any = true;
	}
	return any;
}

static enum safedma_ring_attention ring_attention(const struct safedma_ring *ring)
{
	if (ring->result.code)
		return SAFEDMA_RING_ASLEEP;
	if (ring->on_card >= ring->enough)
		return SAFEDMA_RING_FED;
	return ring->ticking ? SAFEDMA_RING_HUNGRY : SAFEDMA_RING_ASLEEP;
}

/* Takes the slots that the owner has given through the queue, and says when it will look again. */
static void ring_look(struct safedma_ring *ring, bool owner_active)
{
	enum safedma_ring_attention attention;

	do {
		owner_active |= ring_accept_given(ring);
		if (owner_active && !ring->ticking && ring->on_card < ring->enough &&
		    queue_delayed_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &ring->tick_work, 1)) {
			kref_get(&ring->refs);
			ring->ticking = true;
		}
		attention = ring_attention(ring);
		/* Either the owner sees this after giving a slot, or we see the slot. */
		smp_store_mb(ring->queues->shared->attention, attention);
	} while (attention == SAFEDMA_RING_ASLEEP && !ring->result.code &&
		 safedma_queues_have_given(ring->queues));
}

/* Tells the owner how the ring stands. */
static void ring_signal(struct safedma_ring *ring)
{
	struct slot *slot;
	bool news = false;

	if (!ring->attached)
		return;
	while (ring->queues && (slot = ring_head(ring))) {
		const struct safedma_ring_entry entry = ring_hand_over(ring, slot);

		WRITE_ONCE(ring->queues->shared->lost, ring->reported_lost);
		WRITE_ONCE(ring->queues->shared->starved, ring->starved);
		safedma_queues_push_ready(ring->queues, &entry);
		news = true;
	}
	WRITE_ONCE(ring->signals, (ring_head(ring) || ring_failed(ring) ? SIGNAL_READY : 0) |
					  (ring->on_card ? SIGNAL_BUSY : 0));
	if (news || ring->signals != SIGNAL_BUSY)
		wake_up_all(&ring->client->wait);
}

static void ring_tick_work(struct work_struct *work)
{
	struct safedma_ring *ring = container_of(to_delayed_work(work), struct safedma_ring, tick_work);

	safedma_engine_lock(ring->engine);
	ring->ticking = false;
	if (ring->attached) {
		ring_look(ring, false);
		ring_signal(ring);
	}
	safedma_engine_unlock(ring->engine);
	safedma_ring_put(ring);
}

static void slot_finish(struct safedma_transfer *transfer)
{
	struct slot *slot = container_of(transfer, struct slot, transfer);
	struct safedma_ring *ring = slot->ring;
	bool was_last;

	slot->state = SLOT_DONE;
	was_last = !--ring->on_card;
	ring_report_lost(ring, transfer->outcome.lost);
	if (transfer->outcome.result.code)
		ring_fail(ring, &transfer->outcome.result, SAFEDMA_CODE_CHANNEL_STOPPED);
	if (transfer->outcome.ran_dry && !ring->result.code)
		ring->starved++;
	if (ring->queues && ring->attached)
		ring_look(ring, false);
	ring_signal(ring);
	if (!was_last)
		return;
	if (!ring->attached)
		complete(&ring->quiet);
	safedma_ring_put(ring);
}

__poll_t safedma_rings_poll(struct safedma_client *client, bool *busy)
{
	struct safedma_ring *ring;
	__poll_t events = 0;

	lockdep_assert_held(&client->lock);
	list_for_each_entry(ring, &client->rings, client_node) {
		const unsigned int signals = READ_ONCE(ring->signals);

		*busy |= signals & SIGNAL_BUSY;
		if (!(signals & SIGNAL_READY) &&
		    !(ring->queues && safedma_queues_have_ready(ring->queues)))
			continue;
		events |= ring->range.direction == SAFEDMA_FROM_CARD ? EPOLLIN | EPOLLRDNORM :
								       EPOLLOUT | EPOLLWRNORM;
	}
	return events;
}

static int ring_share(struct safedma_ring *ring, struct safedma_ioc_ring *args,
		      struct safedma_result *result)
{
	const struct safedma_channel *channel = ring->engine->channel;
	struct safedma_queues *queues = safedma_queues_new(args->slots, ring->client->account, result);

	if (IS_ERR(queues))
		return PTR_ERR(queues);
	ring->queues = queues;
	/* So that the card still has a slot while it waits for us, after each completion. */
	ring->enough = min(max(2U, ring->nr_slots * 3 / 4) - 1, channel->limits.queue_depth) + 1;
	args->mmap_offset = (u64)channel->index << PAGE_SHIFT;
	args->mmap_bytes = queues->bytes;
	return 0;
}

struct safedma_ring *safedma_ring_new(struct safedma_client *client, struct safedma_channel *channel,
				      struct safedma_ioc_ring *args, struct safedma_result *result)
{
	struct safedma_ring *ring;

	if (channel->kind == SAFEDMA_CHANNEL_ADDRESSED)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_UNSUITED,
						 channel->index, 0));
	if (!args->slots || args->slots > SAFEDMA_MAX_SLOTS)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_BAD_COUNT, args->slots,
						 SAFEDMA_MAX_SLOTS));
	if (safedma_account_charge(client->account, SAFEDMA_QUOTA_TRANSFERS, args->slots, result))
		return ERR_PTR(safedma_errno(result));
	ring = kvzalloc(struct_size(ring, slots, args->slots), GFP_KERNEL_ACCOUNT);
	if (!ring) {
		safedma_account_credit(client->account, SAFEDMA_QUOTA_TRANSFERS, args->slots);
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	}
	kref_init(&ring->refs);
	ring->client = safedma_client_get(client);
	ring->engine = safedma_engine_of(channel);
	ring->range = (struct safedma_range){
		.offset = args->offset,
		.length = args->slot_bytes,
		.card_offset = args->card_offset,
		.window = args->window,
		.direction = args->direction,
	};
	ring->nr_slots = args->slots;
	safedma_origin_capture(&ring->origin);
	INIT_LIST_HEAD(&ring->given);
	init_completion(&ring->quiet);
	INIT_DELAYED_WORK(&ring->tick_work, ring_tick_work);
	if (args->header.flags & SAFEDMA_RING_SHARED && ring_share(ring, args, result)) {
		safedma_ring_put(ring);
		return ERR_PTR(safedma_errno(result));
	}
	return ring;
}

static int ring_place(struct safedma_ring *ring, struct safedma_mapping *mapping, u64 offset,
		      struct safedma_result *result)
{
	struct safedma_channel *channel = ring->engine->channel;
	struct safedma_lease_request request = { .mapping = mapping, .range = ring->range };

	request.range.offset = offset;
	if (safedma_channel_check_mapped(channel, mapping, &request.range, result))
		return safedma_errno(result);
	if (safedma_channel_may_be_short(channel, ring->range.direction) && !ring->properties) {
		const long length = safedma_lease_measure(channel, &request);

		if (length < 0)
			return safedma_fail(result, SAFEDMA_CODE_NO_MEMORY);
		ring->properties = length < ring->range.length ? SAFEDMA_RING_STEPWISE : 0;
	}
	ring->slots[ring->nr_placed].ring = ring;
	ring->slots[ring->nr_placed].offset = offset;
	ring->slots[ring->nr_placed++].mapping = safedma_mapping_get(mapping);
	return 0;
}

int safedma_ring_place_next(struct safedma_ring *ring, struct safedma_mapping *mapping,
			    struct safedma_result *result)
{
	return ring_place(ring, mapping, ring->range.offset, result);
}

int safedma_ring_place_all(struct safedma_ring *ring, struct safedma_mapping *mapping, u64 stride,
			   struct safedma_result *result)
{
	const struct safedma_channel *channel = ring->engine->channel;
	const struct safedma_range *first = &ring->range;
	int ret = safedma_channel_check_mapped(channel, mapping, first, result);
	u64 length;

	if (ret)
		return ret;
	if (first->length > stride)
		return safedma_fail_with(result, SAFEDMA_CODE_PAST_SLOT, first->length, stride);
	if (!IS_ALIGNED(stride, channel->limits.alignment))
		return safedma_fail_with(result, SAFEDMA_CODE_LENGTH_ALIGNMENT, stride,
					 channel->limits.alignment);
	ret = safedma_range_of_slots(ring->nr_slots, stride, first->length, &length, result) ?:
	      safedma_range_check_within(first->offset, length, mapping->region->length,
					 SAFEDMA_CODE_PAST_REGION, result);
	for (unsigned int i = 0; !ret && i < ring->nr_slots; i++)
		ret = ring_place(ring, mapping, first->offset + i * stride, result);
	return ret;
}

unsigned int safedma_ring_properties(const struct safedma_ring *ring)
{
	return ring->properties;
}

int safedma_ring_attach(struct safedma_ring *ring, struct safedma_result *result)
{
	struct safedma_engine *engine = ring->engine;
	int ret = safedma_engine_lock_ringless(engine, ring->client, result);

	if (ret)
		return ret;
	if (!safedma_engine_idle(engine)) {
		safedma_engine_unlock(engine);
		return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_IN_USE, engine->channel->index,
					 0);
	}
	kref_get(&ring->refs);
	engine->ring = ring;
	ring->attached = true;
	spin_lock(&ring->client->lock);
	list_add(&ring->client_node, &ring->client->rings);
	spin_unlock(&ring->client->lock);

	safedma_channel_restart_lost(engine->channel, engine->leftover.data);
	for (struct slot *slot = ring->slots; slot < ring->slots + ring->nr_slots; slot++) {
		if (ring->range.direction == SAFEDMA_FROM_CARD) {
			slot_give(slot, ring->range.length);
		} else {
			slot->state = SLOT_DONE;
			list_add_tail(&slot->node, &ring->given);
		}
	}
	if (ring->queues)
		ring_look(ring, false);
	ring_signal(ring);
	safedma_engine_unlock(engine);
	return 0;
}

void safedma_ring_abort(struct safedma_ring *ring, enum safedma_code why)
{
	struct safedma_result result;

	safedma_fail(&result, why);
	ring_fail(ring, &result, why);
	if (ring->queues)
		ring_look(ring, false);
	ring_signal(ring);
}

/* Even with no slot on it, the card held part of the stream. */
void safedma_ring_interrupted(struct safedma_engine *engine, enum safedma_code why)
{
	safedma_engine_lock(engine);
	if (engine->ring && engine->ring->begun)
		safedma_ring_abort(engine->ring, why);
	safedma_engine_unlock(engine);
}

void safedma_ring_detach(struct safedma_ring *ring, enum safedma_code why)
{
	lockdep_assert_held(&ring->engine->lock);
	ring_report_lost(ring, safedma_channel_lost(ring->engine->channel));
	ring_stop(ring, why);
	ring_drop_mappings(ring);
	ring->engine->ring = NULL;
	ring->attached = false;
	spin_lock(&ring->client->lock);
	list_del(&ring->client_node);
	spin_unlock(&ring->client->lock);

	if (ring->queues)
		WRITE_ONCE(ring->queues->shared->attention, SAFEDMA_RING_ASLEEP);
	wake_up_all(&ring->client->wait);
	if (cancel_delayed_work(&ring->tick_work))
		safedma_ring_put(ring);
	if (!ring->on_card)
		complete(&ring->quiet);
	safedma_ring_put(ring);
}

static int ring_tell_failure(const struct safedma_ring *ring, struct safedma_result *result,
			     bool *reported)
{
	*result = ring->result;
	*reported = true;
	return safedma_errno(result);
}

int safedma_ring_release(struct safedma_ring *ring, struct safedma_result *result, bool *reported)
{
	struct safedma_engine *engine = ring->engine;
	int ret = 0;

	kref_get(&ring->refs);
	safedma_ring_detach(ring, SAFEDMA_CODE_CANCELLED);
	safedma_engine_unlock(engine);
	if (wait_for_completion_state(&ring->quiet, SAFEDMA_KILLABLE))
		ret = safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	else if (ring->result.code == SAFEDMA_CODE_QUARANTINED)
		ret = ring_tell_failure(ring, result, reported);
	/* The last slot or tick may still have its reference. After these, the slots are credited. */
	safedma_engine_resumed(engine->channel);
	flush_delayed_work(&ring->tick_work);
	safedma_ring_put(ring);
	return ret;
}

static int ring_answer(struct safedma_ring *ring, struct safedma_ioc_slot *args, int ret)
{
	ring_signal(ring);
	args->lost = safedma_channel_lost(ring->engine->channel);
	args->starved = ring->starved;
	return ret;
}

int safedma_ring_take(struct safedma_ring *ring, struct safedma_ioc_slot *args, bool *reported)
{
	struct safedma_result *result = &args->header.result;
	struct slot *slot = ring_head(ring);
	int ret = 0;

	if (ring->queues)
		ring_look(ring, false);
	if (slot) {
		const struct safedma_ring_entry entry = ring_hand_over(ring, slot);

		args->slot = entry.slot;
		args->length = entry.length;
		args->sequence = entry.sequence;
		args->time_ns = entry.time_ns;
		args->packet = entry.packet;
	} else if (ring->queues && safedma_queues_have_ready(ring->queues)) {
		ret = 0;
	} else if (ring_failed(ring)) {
		ret = ring_tell_failure(ring, result, reported);
	} else {
		ret = (ring->on_card ? 0 : safedma_card_check(ring->engine->channel->card, result)) ?:
		      safedma_fail(result, SAFEDMA_CODE_NOT_READY);
	}
	return ring_answer(ring, args, ret);
}

int safedma_ring_give(struct safedma_ring *ring, struct safedma_ioc_slot *args, bool *reported)
{
	struct safedma_result *result = &args->header.result;
	int ret;

	if (ring->queues)
		ring_accept_given(ring);
	ret = ring_give(ring, args->slot, args->length, result);
	if (!ret && ring->result.code)
		ret = ring_tell_failure(ring, result, reported);
	if (ring->queues)
		ring_look(ring, !ret);
	return ring_answer(ring, args, ret);
}

int safedma_ring_mmap(struct safedma_ring *ring, struct vm_area_struct *vma)
{
	return ring->queues ? safedma_queues_mmap(ring->queues, vma) : -EINVAL;
}
