// SPDX-License-Identifier: MIT
#include "lib/card/card.h"

#include <sys/epoll.h>

#include "common/deadline.h"
#include "common/error.h"
#include "common/sized.h"
#include "lib/card/code.h"
#include "lib/card/queues.h"

struct safedma_ring {
	struct safedma_channel *channel;
	/* NULL if the module shares none. */
	struct queues *queues;
	int watch_fd;
	uint32_t properties;
	uint64_t offset;
	uint64_t stride;
	/* The start of each slot's region. */
	char *region_data[];
};

/* Notes where each slot lies, and gives the mappings' ids. */
static __must_check int ring_lay_out(struct safedma_ring *ring, struct safedma_card *card,
				     const struct safedma_ring_options *options, uint32_t *ids)
{
	for (uint32_t i = 0; i < options->slots; i++) {
		const struct safedma_mapping *mapping =
			options->mappings ? options->mappings[i] : options->mapping;
		int ret = mapping_check(mapping, card);

		if (ret)
			return ret;
		ids[i] = mapping->id;
		ring->region_data[i] = mapping->data;
	}
	ring->offset = options->offset;
	ring->stride = options->mappings ? 0 : options->slot_stride ?: options->slot_bytes;
	return 0;
}

static void ring_end(const struct safedma_channel *channel)
{
	struct safedma_ioc_channel call = { .channel = channel->index };

	node_tell(&channel->card->node, SAFEDMA_IOC_RING_RELEASE, &call);
}

/* An older module shares no queues, and a user may have no room for them. */
static __must_check int ring_create(struct safedma_ring *ring, struct safedma_channel *channel,
				    struct safedma_ioc_ring *call)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	const struct node *node = &channel->card->node;
	int ret = safedma_card_get_channel(channel->card, channel->index, &info) ?:
			  node_call(node, SAFEDMA_IOC_RING_CREATE, call);

	if (call->header.result.code == SAFEDMA_CODE_UNKNOWN_FLAGS ||
	    call->header.result.code == SAFEDMA_CODE_MAX_KERNEL_MEMORY) {
		call->header.flags = 0;
		return node_call(node, SAFEDMA_IOC_RING_CREATE, call);
	}
	if (ret)
		return ret;
	ret = queues_open(node, call, MAX(info.alignment, info.congruence), &ring->queues);
	if (ret)
		ring_end(channel);
	return ret;
}

static __must_check int ring_start(struct safedma_ring *ring, struct safedma_channel *channel,
				   const struct safedma_ring_options *options)
{
	uint32_t ids[SAFEDMA_MAX_SLOTS];
	struct safedma_ioc_ring call = {
		.header.flags = SAFEDMA_RING_SHARED,
		.offset = options->offset,
		.slot_bytes = options->slot_bytes,
		.slot_stride = options->slot_stride,
		.card_offset = options->card_offset,
		.window = options->window,
		.channel = channel->index,
		.direction = options->direction,
		.slots = options->slots,
		.mappings = options->mappings ? (uintptr_t)ids : 0,
	};
	int ret = ring_lay_out(ring, channel->card, options, ids);

	if (ret)
		return ret;
	call.mapping = options->mapping ? options->mapping->id : 0;
	ring->watch_fd = node_watch(&channel->card->node,
				    call.direction == SAFEDMA_TO_CARD ? EPOLLOUT : EPOLLIN);
	if (ring->watch_fd < 0)
		return ring->watch_fd;
	ret = ring_create(ring, channel, &call);
	if (ret) {
		close(ring->watch_fd);
		return ret;
	}
	ring->channel = channel_hold(channel);
	ring->properties = call.properties;
	return 0;
}

int safedma_ring_new(struct safedma_channel *channel, const struct safedma_ring_options *options,
		     struct safedma_ring **made)
{
	struct safedma_ring_options ours;
	struct safedma_ring *ring;
	int ret = sized_import(&ours, sizeof(ours), options, "safedma_ring_options");

	*made = NULL;
	if (ret)
		return ret;
	if (!ours.slots || ours.slots > SAFEDMA_MAX_SLOTS)
		return code_refuse(SAFEDMA_CODE_BAD_COUNT, ERANGE, ours.slots, SAFEDMA_MAX_SLOTS);
	ring = calloc(1, sizeof(*ring) + ours.slots * sizeof(*ring->region_data));
	if (!ring)
		return error_no_memory();
	ret = ring_start(ring, channel, &ours);
	if (ret)
		free(ring);
	else
		*made = ring;
	return ret;
}

void safedma_ring_free(struct safedma_ring *ring)
{
	if (!ring)
		return;
	ring_end(ring->channel);
	queues_close(ring->queues);
	close(ring->watch_fd);
	channel_drop(ring->channel);
	free(ring);
}

/* Returns whether to look for a slot again. */
static bool ring_await(const struct safedma_ring *ring, uint64_t deadline)
{
	int wait_ms = (int)MIN(node_ms(deadline_left(deadline)), INT_MAX);
	struct epoll_event event;

	return epoll_wait(ring->watch_fd, &event, 1, wait_ms) > 0 || deadline_left(deadline);
}

int safedma_ring_take(struct safedma_ring *ring, uint64_t timeout_ns, struct safedma_slot *slot)
{
	struct safedma_ioc_slot call = { .channel = ring->channel->index };
	const struct node *node = &ring->channel->card->node;
	uint64_t deadline = 0;
	struct safedma_slot ours = { 0 };
	int ret = sized_check(slot, "safedma_slot");

	if (ret)
		return ret;
	do {
		ret = ring->queues ? queues_take(ring->queues, node, &call) :
				     node_call(node, SAFEDMA_IOC_RING_TAKE, &call);
		if (ret == -EAGAIN && !deadline)
			deadline = deadline_after(timeout_ns);
	} while (ret == -EAGAIN && ring_await(ring, deadline));
	if (ret)
		return ret;
	ours.index = call.slot;
	ours.offset = ring->offset + call.slot * ring->stride;
	ours.data =
		ring->region_data[call.slot] ? ring->region_data[call.slot] + ours.offset : NULL;
	ours.bytes = call.length;
	ours.sequence = call.sequence;
	ours.lost = call.lost;
	ours.starved = call.starved;
	ours.time_ns = call.time_ns;
	ours.packet = call.packet;
	return sized_export(slot, &ours, sizeof(ours), "safedma_slot");
}

int safedma_ring_give(struct safedma_ring *ring, uint32_t index, uint64_t bytes)
{
	struct safedma_ioc_slot call = {
		.channel = ring->channel->index,
		.slot = index,
		.length = bytes,
	};
	const struct node *node = &ring->channel->card->node;

	return ring->queues ? queues_give(ring->queues, node, &call) :
			      node_call(node, SAFEDMA_IOC_RING_GIVE, &call);
}

uint32_t safedma_ring_properties(const struct safedma_ring *ring)
{
	return ring->properties;
}

int safedma_ring_fd(const struct safedma_ring *ring)
{
	return ring->watch_fd;
}
