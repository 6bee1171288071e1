// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/sizes.h>

#include "core/card.h"
#include "core/ladder.h"
#include "memory/mapping.h"

/* An IOMMU keeps no more of an address than this. */
#define MAX_ALIGNMENT SZ_4K
#define MAX_PIECE_BYTES SZ_1G
#define DEFAULT_SEGMENTS 256U
#define MAX_SEGMENTS 65536U

static struct safedma_limits limits_complete(const struct safedma_limits *stated)
{
	const u32 alignment = stated->alignment ?: 1;
	const u32 piece = min_not_zero(stated->max_piece_bytes, (u32)MAX_PIECE_BYTES);

	return (struct safedma_limits){
		.alignment = alignment,
		.max_segment_bytes =
			round_down(min_not_zero(stated->max_segment_bytes, piece), alignment),
		.boundary = stated->boundary,
		.max_segments = min(stated->max_segments ?: DEFAULT_SEGMENTS, MAX_SEGMENTS),
		.max_piece_bytes = round_down(piece, alignment),
		.queue_depth = stated->queue_depth ?: 1,
	};
}

const char *safedma_channel_objection(const struct safedma_channel_config *config,
				      unsigned int nr_windows)
{
	const struct safedma_limits limits = limits_complete(&config->limits);

	if ((unsigned int)config->kind > SAFEDMA_CHANNEL_STREAM)
		return "a channel is of an unknown kind";
	if (config->kind != SAFEDMA_CHANNEL_STREAM && !nr_windows)
		return "a channel that is no stream needs a window";
	if (!config->directions || config->directions & ~SAFEDMA_BOTH_WAYS)
		return "a channel has no valid directions";
	if (!is_power_of_2(limits.alignment) || limits.alignment > MAX_ALIGNMENT)
		return "a channel's alignment is not a power of two up to 4096";
	if (limits.boundary & (limits.boundary - 1))
		return "a channel's boundary is not a power of two";
	if (!limits.max_segment_bytes || (limits.boundary && limits.boundary < limits.alignment))
		return "a channel's segments, pieces or boundary are smaller than its alignment";
	return NULL;
}

void safedma_channel_init(struct safedma_channel *channel, struct safedma_card *card,
			  unsigned int index, const struct safedma_channel_config *config)
{
	channel->card = card;
	channel->index = index;
	channel->kind = config->kind;
	channel->directions = config->directions;
	channel->limits = limits_complete(&config->limits);
	channel->submit = config->submit;
	strscpy(channel->name, config->name ?: "", sizeof(channel->name));
	mutex_init(&channel->start_lock);
	spin_lock_init(&channel->lock);
	INIT_LIST_HEAD(&channel->active);
	INIT_LIST_HEAD(&channel->finished);
	INIT_LIST_HEAD(&channel->unclaimed);
	INIT_LIST_HEAD(&channel->seized);
	INIT_LIST_HEAD(&channel->retiring);
	INIT_WORK(&channel->finish_work, safedma_lease_finish_work);
	INIT_WORK(&channel->ladder_work, safedma_ladder_work);
	safedma_engine_init(&channel->engine);
}

void safedma_channel_uninit(struct safedma_channel *channel)
{
	flush_work(&channel->ladder_work);
	flush_work(&channel->finish_work);
	safedma_engine_uninit(&channel->engine);
}

struct safedma_channel *safedma_channel_find(struct safedma_card *card, unsigned int index,
					     struct safedma_result *result)
{
	if (index >= card->nr_channels)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NO_CHANNEL, index,
						 card->nr_channels));
	return &card->channels[array_index_nospec(index, card->nr_channels)];
}

bool safedma_channel_alike(const struct safedma_channel *a, const struct safedma_channel *b)
{
	return a->kind == b->kind && a->directions == b->directions && !a->submit == !b->submit &&
	       a->limits.alignment == b->limits.alignment &&
	       a->limits.max_segment_bytes == b->limits.max_segment_bytes &&
	       a->limits.boundary == b->limits.boundary &&
	       a->limits.max_segments == b->limits.max_segments &&
	       a->limits.max_piece_bytes == b->limits.max_piece_bytes &&
	       a->limits.queue_depth == b->limits.queue_depth;
}

static int channel_check_window(const struct safedma_channel *channel,
				const struct safedma_range *range, struct safedma_result *result)
{
	const u64 touched =
		channel->kind == SAFEDMA_CHANNEL_FIXED ? channel->limits.alignment : range->length;
	const struct safedma_window *window;

	if (channel->kind == SAFEDMA_CHANNEL_STREAM)
		return range->window || range->card_offset ?
			       safedma_fail(result, SAFEDMA_CODE_STREAM_ADDRESS) : 0;
	window = safedma_window_find(channel->card, range->window, result);
	if (IS_ERR(window))
		return PTR_ERR(window);
	return safedma_check_directions(range->direction, window->directions, result) ?:
	       safedma_range_check_within(range->card_offset, touched, window->size,
					  SAFEDMA_CODE_PAST_WINDOW, result);
}

int safedma_channel_check(const struct safedma_channel *channel, const struct safedma_range *range,
			  u64 host_address, struct safedma_result *result)
{
	if (range->direction == SAFEDMA_BOTH_WAYS)
		return safedma_fail_with(result, SAFEDMA_CODE_BAD_DIRECTION, range->direction, 0);
	return safedma_check_directions(range->direction, channel->directions, result) ?:
	       safedma_range_check(range->offset, range->length, result) ?:
	       channel_check_window(channel, range, result) ?:
	       safedma_range_check_aligned(range, host_address, channel->limits.alignment, result) ?:
	       safedma_card_check(channel->card, result);
}

int safedma_channel_check_mapped(const struct safedma_channel *channel,
				 const struct safedma_mapping *mapping,
				 const struct safedma_range *range, struct safedma_result *result)
{
	const struct safedma_region *region = mapping->region;

	return safedma_range_check_within(range->offset, range->length, region->length,
					  SAFEDMA_CODE_PAST_REGION, result) ?:
	       safedma_channel_check(channel, range, region->page_offset + range->offset, result) ?:
	       safedma_check_directions(range->direction, mapping->directions, result);
}

void safedma_channel_advance(const struct safedma_channel *channel, struct safedma_range *range,
			     u64 bytes)
{
	range->offset += bytes;
	range->length -= bytes;
	if (channel->kind == SAFEDMA_CHANNEL_ADDRESSED)
		range->card_offset += bytes;
}

void safedma_channel_restart_lost(struct safedma_channel *channel)
{
	spin_lock_irq(&channel->lock);
	channel->lost_is_stale = true;
	spin_unlock_irq(&channel->lock);
}

u64 safedma_channel_lost(struct safedma_channel *channel)
{
	u64 lost;

	spin_lock_irq(&channel->lock);
	lost = channel->lost_is_stale ? 0 : channel->lost;
	spin_unlock_irq(&channel->lock);
	return lost;
}

void safedma_report_lost(struct safedma_card *card, unsigned int index, unsigned int count)
{
	struct safedma_channel *channel;
	unsigned long flags;

	safedma_card_count(card, SAFEDMA_A_COUNTER_LOST, count);
	if (index >= card->nr_channels)
		return;
	channel = &card->channels[index];
	spin_lock_irqsave(&channel->lock, flags);
	channel->lost += count;
	spin_unlock_irqrestore(&channel->lock, flags);
}
