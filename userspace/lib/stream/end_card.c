// SPDX-License-Identifier: MIT
#include "lib/stream/end_card.h"

#include <string.h>

#include "common/error.h"
#include "lib/card/node.h"

static bool names_bus_device(const char *name)
{
	struct safedma_card_list *list;
	size_t place;
	bool found;

	if (safedma_card_list_get(&list))
		return false;
	found = !safedma_card_list_find(list, name, &place);
	safedma_card_list_free(list);
	return found;
}

bool safedma_stream_names_card(const char *name)
{
	int end = 0;

	if (strchr(name, '/'))
		return !strncmp(name, NODE_FOLDER "/", strlen(NODE_FOLDER "/"));
	sscanf(name, "card%*[0-9]%n", &end);
	return (end && !name[end]) || names_bus_device(name);
}

static void end_card_unmap(struct end_card *card)
{
	for (uint32_t i = 0; card->mappings && i < card->end.pool->count; i++)
		safedma_mapping_free(card->mappings[i]);
	free(card->mappings);
	card->mappings = NULL;
}

int end_card_attach(struct end *end)
{
	struct end_card *card = end_card_of(end);
	int ret = end->is_direct ? 0 : pool_pin(end->pool);

	if (ret)
		return ret;
	card->mappings = calloc(end->pool->count, sizeof(struct safedma_mapping *));
	if (!card->mappings)
		return error_no_memory();
	for (uint32_t i = 0; !ret && i < end->pool->count; i++) {
		const struct slot *slot = &end->pool->slots[i];

		ret = safedma_mapping_new(card->card,
					  end->is_direct ? slot->peer_region : slot->region,
					  card->options.direction, &card->mappings[i]);
		if (!ret && safedma_mapping_properties(card->mappings[i]) & SAFEDMA_BOUNCED)
			end->flags |= SAFEDMA_STREAM_IS_BOUNCED;
	}
	if (ret)
		end_card_unmap(card);
	return ret;
}

void end_card_close(struct end *end)
{
	struct end_card *card = end_card_of(end);
	struct slot *slot;

	safedma_ring_free(card->ring);
	safedma_channel_release(card->channel);
	while ((slot = slot_pop(&card->reading)))
		safedma_transfer_free(slot->transfer);
	end_card_unmap(card);
	safedma_card_close(card->card);
	free(card);
}

/* Where a card has a stream, that is its data; a fixed channel is the next best. */
static __must_check int channel_pick(const struct end_card *card, uint32_t *index)
{
	uint32_t direction = card->options.direction;
	uint32_t addressed = SAFEDMA_KIND(SAFEDMA_CHANNEL_ADDRESSED);

	if (card->options.channel)
		return safedma_card_find_named_channel(card->card, card->options.channel, direction,
						       index);
	if (!safedma_card_find_channel(card->card, SAFEDMA_KIND(SAFEDMA_CHANNEL_STREAM), direction,
				       index))
		return 0;
	if (direction == SAFEDMA_FROM_CARD &&
	    safedma_card_find_channel(card->card, SAFEDMA_KINDS_RING, direction, index))
		return safedma_card_find_channel(card->card, addressed, direction, index);
	return safedma_card_find_channel(card->card, SAFEDMA_KINDS_RING, direction, index);
}

static __must_check int channel_adopt(struct end_card *card, uint32_t index)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	bool source = card->options.direction == SAFEDMA_FROM_CARD;
	int ret = safedma_card_get_channel(card->card, index, &info);

	if (ret)
		return ret;
	if (!(info.directions & card->options.direction) ||
	    (info.kind == SAFEDMA_CHANNEL_ADDRESSED && !source)) {
		error_set(EOPNOTSUPP, "channel %u (%s) of %s cannot be a stream's %s", index,
			  info.name, card->end.name, source ? "source" : "sink");
		return error_remedy("name %s; 'safedma card info %s' lists them",
				    source ? "a channel from the card" :
					     "a stream or fixed channel to the card",
				    card->end.name);
	}
	card->end.alignment = source ? info.from_card_alignment : info.alignment;
	card->is_uncounted = info.properties & SAFEDMA_CHANNEL_UNCOUNTED;
	if (info.kind == SAFEDMA_CHANNEL_ADDRESSED)
		card->end.ops = &window_source_ops;
	else if (source)
		card->end.flags |= SAFEDMA_STREAM_IS_LIVE;
	return safedma_channel_claim(card->card, index, 0,
				     card->options.timeout_ns ?: SAFEDMA_CLAIM_WAIT_NS,
				     &card->channel);
}

int end_card_open(const struct end_options *options, struct end **end)
{
	struct safedma_card_info info = { .size = sizeof(info) };
	struct end_card *card = calloc(1, sizeof(*card));
	uint32_t index = 0;
	int ret;

	if (!card)
		return error_no_memory();
	*end = &card->end;
	card->end = (struct end){
		.ops = options->direction == SAFEDMA_FROM_CARD ? &ring_source_ops : &ring_sink_ops,
		.watch = { .fd = -1, .events = POLLIN },
	};
	card->options = *options;
	card->wanted = options->limit;
	STAILQ_INIT(&card->reading);
	ret = safedma_card_open(options->name, &card->card) ?:
		      safedma_card_get_info(card->card, &info);
	snprintf(card->end.name, sizeof(card->end.name), "card%u", info.index);
	ret = ret ?: channel_pick(card, &index);
	return ret ?: channel_adopt(card, index);
}
