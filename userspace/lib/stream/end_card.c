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

int end_card_attach(struct end *end)
{
	struct end_card *card = end_card_of(end);
	struct safedma_region *region;
	int ret = pool_region(card->end.pool, &region);

	ret = ret   ?:
		      safedma_mapping_new(card->card, region, card->options.direction,
					  &card->mapping);
	if (!ret && safedma_mapping_properties(card->mapping) & SAFEDMA_BOUNCED)
		card->end.flags |= SAFEDMA_STREAM_IS_BOUNCED;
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
	safedma_mapping_free(card->mapping);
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
	card->end.alignment = info.alignment;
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
