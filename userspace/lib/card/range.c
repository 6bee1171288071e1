// SPDX-License-Identifier: MIT
#include <errno.h>
#include <safedma/card.h>

#include "lib/card/code.h"

int safedma_card_check_range(struct safedma_card *card, uint32_t channel, uint32_t direction,
			     uint32_t window, uint64_t card_offset, uint64_t bytes)
{
	struct safedma_channel_info limits = { .size = sizeof(limits) };
	struct safedma_window_info extent = { .size = sizeof(extent) };
	int ret = safedma_card_get_channel(card, channel, &limits);
	uint32_t alignment =
		direction == SAFEDMA_FROM_CARD ? limits.from_card_alignment : limits.alignment;
	uint64_t end;

	if (ret)
		return ret;
	if (!bytes)
		return code_refuse(SAFEDMA_CODE_ZERO_LENGTH, EINVAL, 0, 0);
	if (bytes % alignment)
		return code_refuse(SAFEDMA_CODE_LENGTH_ALIGNMENT, EINVAL, bytes, alignment);
	if (limits.kind == SAFEDMA_CHANNEL_STREAM && (card_offset || window))
		return code_refuse(SAFEDMA_CODE_STREAM_ADDRESS, EINVAL, 0, 0);
	if (limits.kind != SAFEDMA_CHANNEL_ADDRESSED)
		return 0;
	if (__builtin_add_overflow(card_offset, bytes, &end))
		return code_refuse(SAFEDMA_CODE_RANGE_WRAPS, EOVERFLOW, bytes, 0);
	ret = safedma_card_get_window(card, window, &extent);
	if (!ret && end > extent.bytes)
		return code_refuse(SAFEDMA_CODE_PAST_WINDOW, ERANGE, end, extent.bytes);
	return ret;
}
