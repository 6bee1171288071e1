// SPDX-License-Identifier: MIT
#include <safedma/card.h>
#include <string.h>

#include "common/error.h"
#include "common/number.h"

/* A card may give one name to a channel of each direction. */
static __must_check int channel_find_named(struct safedma_card *card, const char *name,
					   uint32_t direction, uint32_t *index)
{
	struct safedma_card_info info = { .size = sizeof(info) };
	int ret = safedma_card_get_info(card, &info);
	bool found = false;

	for (uint32_t i = 0; !ret && *name && i < info.channel_count; i++) {
		struct safedma_channel_info channel = { .size = sizeof(channel) };

		ret = safedma_card_get_channel(card, i, &channel);
		if (ret || strcmp(channel.name, name) != 0)
			continue;
		*index = i;
		found = true;
		if (channel.directions & direction)
			break;
	}
	if (ret || found)
		return ret;
	error_set(ENOENT, "card%u has no channel named '%s'", info.index, name);
	return error_remedy("give a name or a number that 'safedma card info card%u' shows",
			    info.index);
}

int safedma_card_find_named_channel(struct safedma_card *card, const char *name, uint32_t direction,
				    uint32_t *index)
{
	uint64_t number;

	if (number_parse_unsigned(name, "the channel", 0, UINT32_MAX, &number))
		return channel_find_named(card, name, direction, index);
	*index = (uint32_t)number;
	return 0;
}
