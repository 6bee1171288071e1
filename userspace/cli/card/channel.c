// SPDX-License-Identifier: MIT
#include "cli/card/channel.h"

int channel_choose(struct safedma_card *card, const char *text, uint32_t direction,
		   uint32_t preferred, uint32_t accepted, uint32_t *index)
{
	if (text)
		return safedma_card_find_named_channel(card, text, direction, index);
	if (!safedma_card_find_channel(card, preferred, direction, index))
		return 0;
	return safedma_card_find_channel(card, accepted, direction, index);
}
