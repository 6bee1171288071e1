// SPDX-License-Identifier: MIT
/* Claims, and one-shot transfers on them. */
#include "lib/card/card.h"

#include "common/deadline.h"
#include "common/error.h"
#include "common/sized.h"

int safedma_channel_claim(struct safedma_card *card, uint32_t index, uint64_t flags,
			  uint64_t timeout_ns, struct safedma_channel **claimed)
{
	struct safedma_ioc_claim call = { .header.flags = flags, .channel = index };
	struct safedma_channel *channel = calloc(1, sizeof(*channel));
	uint64_t deadline = deadline_after(timeout_ns);
	int ret;

	*claimed = NULL;
	if (!channel)
		return error_no_memory();
	do {
		call.wait_ms = node_ms(deadline_left(deadline));
		ret = node_call(&card->node, SAFEDMA_IOC_CHANNEL_CLAIM, &call);
	} while (ret == -EINTR);
	if (ret) {
		free(channel);
		return ret;
	}
	channel->card = card_hold(card);
	channel->index = call.channel;
	atomic_init(&channel->references, 1);
	*claimed = channel;
	return 0;
}

struct safedma_channel *channel_hold(struct safedma_channel *channel)
{
	atomic_fetch_add(&channel->references, 1);
	return channel;
}

void channel_drop(struct safedma_channel *channel)
{
	struct safedma_ioc_channel call = { .channel = channel->index };

	if (atomic_fetch_sub(&channel->references, 1) > 1)
		return;
	node_tell(&channel->card->node, SAFEDMA_IOC_CHANNEL_RELEASE, &call);
	safedma_card_close(channel->card);
	free(channel);
}

void safedma_channel_release(struct safedma_channel *channel)
{
	if (!channel)
		return;
	transfers_end(channel);
	channel_drop(channel);
}

uint32_t safedma_channel_index(const struct safedma_channel *channel)
{
	return channel->index;
}

int safedma_channel_oneshot(struct safedma_channel *channel, struct safedma_oneshot *oneshot)
{
	struct safedma_oneshot ours;
	int ret = sized_import(&ours, sizeof(ours), oneshot, "safedma_oneshot");
	struct safedma_ioc_oneshot call = {
		.header.flags = ours.flags,
		.address = (uintptr_t)ours.data,
		.length = ours.bytes,
		.card_offset = ours.card_offset,
		.window = ours.window,
		.channel = channel->index,
		.direction = ours.direction,
		.timeout_ms = node_ms(ours.timeout_ns),
	};

	ret = ret ?: sized_check_reserved(ours.reserved, "safedma_oneshot");
	if (ret)
		return ret;
	ret = node_call(&channel->card->node, SAFEDMA_IOC_ONESHOT, &call);
	ours.properties = call.properties;
	ours.moved = call.bytes;
	ours.time_ns = call.time_ns;
	ours.lost = call.lost;
	ours.packet = call.packet;
	return sized_export(oneshot, &ours, sizeof(ours), "safedma_oneshot") ?: ret;
}

static __must_check int card_move(struct safedma_card *card, uint32_t direction,
				  uint64_t card_offset, void *data, uint64_t bytes)
{
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = direction,
		.data = data,
		.bytes = bytes,
		.card_offset = card_offset,
	};
	struct safedma_channel *channel;
	uint32_t index;
	int ret;

	ret = safedma_card_find_channel(card, SAFEDMA_KIND(SAFEDMA_CHANNEL_ADDRESSED), direction,
					&index);
	if (ret)
		return ret;
	ret = safedma_channel_claim(card, index, SAFEDMA_CLAIM_ALIKE, SAFEDMA_CLAIM_WAIT_NS,
				    &channel);
	if (!channel)
		return ret;
	ret = safedma_channel_oneshot(channel, &oneshot);
	channel_drop(channel);
	return ret;
}

int safedma_card_write(struct safedma_card *card, uint64_t card_offset, const void *data,
		       uint64_t bytes)
{
	return card_move(card, SAFEDMA_TO_CARD, card_offset, (void *)data, bytes);
}

int safedma_card_read(struct safedma_card *card, uint64_t card_offset, void *data, uint64_t bytes)
{
	return card_move(card, SAFEDMA_FROM_CARD, card_offset, data, bytes);
}
