// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/sizes.h>

#include "base/locks.h"
#include "core/card.h"

/* An IOMMU keeps no more of an address than this. */
#define MAX_ALIGNMENT SZ_4K
#define MAX_PIECE_BYTES SZ_1G
#define DEFAULT_SEGMENTS 256U
#define MAX_SEGMENTS 65536U

static struct safedma_limits limits_complete(const struct safedma_channel_config *config)
{
	const struct safedma_limits *stated = &config->limits;
	const u32 piece = min_not_zero(stated->max_piece_bytes, (u32)MAX_PIECE_BYTES);
	const u32 grain = max3(stated->alignment, config->congruence, 1U);

	return (struct safedma_limits){
		.alignment = stated->alignment ?: 1,
		.max_segment_bytes = round_down(min_not_zero(stated->max_segment_bytes, piece), grain),
		.boundary = stated->boundary,
		.max_segments = min(stated->max_segments ?: DEFAULT_SEGMENTS, MAX_SEGMENTS),
		.max_piece_bytes = round_down(piece, grain),
		.queue_depth = stated->queue_depth ?: 1,
	};
}

const char *safedma_channel_objection(const struct safedma_channel_config *config,
				      unsigned int nr_windows)
{
	const struct safedma_limits limits = limits_complete(config);

	if ((unsigned int)config->kind > SAFEDMA_CHANNEL_STREAM)
		return "a channel is of an unknown kind";
	if (config->kind != SAFEDMA_CHANNEL_STREAM && !nr_windows)
		return "a channel that is no stream needs a window";
	if (!config->directions || config->directions & ~SAFEDMA_BOTH_WAYS)
		return "a channel has no valid directions";
	if (!is_power_of_2(limits.alignment) || limits.alignment > MAX_ALIGNMENT)
		return "a channel's alignment is not a power of two up to 4096";
	if (config->congruence & (config->congruence - 1) || config->congruence > MAX_ALIGNMENT)
		return "a channel's congruence is not a power of two up to 4096";
	if (config->properties & ~SAFEDMA_CHANNEL_UNCOUNTED)
		return "a channel has unknown properties";
	if (config->submit && (config->check.start || config->check.wait))
		return "a channel with a submit() needs no check";
	if (config->check.wait && (!config->check.start || limits.queue_depth > 1))
		return "a check with a wait() needs a start(), and a queue depth of 1";
	if (limits.boundary & (limits.boundary - 1))
		return "a channel's boundary is not a power of two";
	if (!limits.max_segment_bytes ||
	    (limits.boundary && limits.boundary < max(limits.alignment, config->congruence)))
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
	channel->properties = config->properties;
	channel->limits = limits_complete(config);
	channel->congruence = config->congruence ?: 1;
	channel->line_bytes = card->dma.coherent ? 1 : dma_get_cache_alignment();
	channel->submit = config->submit;
	channel->doorbell = config->submit ? config->doorbell : NULL;
	channel->check = config->check;
	channel->check.context = config->check.context ?: card->driver_data;
	strscpy(channel->name, config->name ?: "", sizeof(channel->name));
	mutex_init(&channel->start_lock);
	if (!config->submit)
		lockdep_set_class(&channel->start_lock, &card->library_start_key);
	spin_lock_init(&channel->lock);
	INIT_LIST_HEAD(&channel->leases);
	INIT_LIST_HEAD(&channel->completed);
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
	       a->congruence == b->congruence && a->limits.alignment == b->limits.alignment &&
	       a->limits.max_segment_bytes == b->limits.max_segment_bytes &&
	       a->limits.boundary == b->limits.boundary &&
	       a->limits.max_segments == b->limits.max_segments &&
	       a->limits.max_piece_bytes == b->limits.max_piece_bytes &&
	       a->limits.queue_depth == b->limits.queue_depth;
}

/* What the addresses and the length of @range must be multiples of. */
static u32 channel_alignment(const struct safedma_channel *channel, const struct safedma_range *range)
{
	if (range->fixed || channel->kind == SAFEDMA_CHANNEL_FIXED)
		return max(channel->limits.alignment, channel->congruence);
	return channel->limits.alignment;
}

static int channel_check_window(const struct safedma_channel *channel,
				const struct safedma_range *range, struct safedma_result *result)
{
	const struct safedma_window *window;
	u64 touched = min_not_zero(range->length, (u64)range->aperture);

	if (channel->kind == SAFEDMA_CHANNEL_STREAM)
		return range->window || range->card_offset ?
			       safedma_fail(result, SAFEDMA_CODE_STREAM_ADDRESS) : 0;
	if (channel->kind == SAFEDMA_CHANNEL_FIXED || range->fixed)
		touched = channel_alignment(channel, range);
	window = safedma_window_find(channel->card, range->window, result);
	if (IS_ERR(window))
		return PTR_ERR(window);
	return safedma_check_directions(range->direction, window->directions, result) ?:
	       safedma_range_check_within(range->card_offset, touched, window->size,
					  SAFEDMA_CODE_PAST_WINDOW, result);
}

/* Only an addressed channel has a choice, and a wrap must leave the next piece aligned. */
static int channel_check_addressing(const struct safedma_channel *channel,
				    const struct safedma_range *range, struct safedma_result *result)
{
	const u32 grain = max(channel->limits.alignment, channel->congruence);

	if (channel->kind != SAFEDMA_CHANNEL_ADDRESSED || (range->fixed && range->aperture))
		return safedma_fail_with(result, SAFEDMA_CODE_CHANNEL_UNSUITED, channel->index, 0);
	if (!IS_ALIGNED(range->aperture, grain))
		return safedma_fail_with(result, SAFEDMA_CODE_LENGTH_ALIGNMENT, range->aperture, grain);
	return 0;
}

int safedma_channel_check(const struct safedma_channel *channel, const struct safedma_range *range,
			  u64 host_address, struct safedma_result *result)
{
	if (range->direction == SAFEDMA_BOTH_WAYS)
		return safedma_fail_with(result, SAFEDMA_CODE_BAD_DIRECTION, range->direction, 0);
	if ((range->fixed || range->aperture) && channel_check_addressing(channel, range, result))
		return safedma_errno(result);
	return safedma_check_directions(range->direction, channel->directions, result) ?:
	       safedma_range_check(range->offset, range->length, result) ?:
	       channel_check_window(channel, range, result) ?:
	       safedma_range_check_aligned(range, host_address, channel_alignment(channel, range),
					   result) ?:
	       safedma_range_check_congruent(range, host_address, channel->congruence, result) ?:
	       safedma_range_check_cache_lines(range, host_address, channel->line_bytes, result) ?:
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
	       safedma_check_directions(range->direction, mapping->directions, result) ?:
	       (READ_ONCE(mapping->revoked) ? safedma_fail(result, SAFEDMA_CODE_REVOKED) : 0);
}

struct safedma_range safedma_channel_part(const struct safedma_channel *channel,
					  const struct safedma_range *range, u64 position, u64 length)
{
	struct safedma_range part = *range;

	part.offset += position;
	part.length = length;
	if (range->aperture) {
		const u32 within = do_div(position, range->aperture);

		part.card_offset += within;
		part.length = min_t(u64, length, range->aperture - within);
		part.aperture = 0;
	} else if (safedma_channel_addresses(channel, range)) {
		part.card_offset += position;
	}
	return part;
}

void safedma_channel_halt(struct safedma_channel *channel, enum safedma_code why,
			  const struct safedma_origin *culprit)
{
	lockdep_assert_held(&channel->lock);
	if (why && !channel->cause) {
		channel->cause = why;
		channel->culprit = *culprit;
	}
	if (channel->stopping)
		return;
	WRITE_ONCE(channel->stopping, true);
	queue_work(safedma_workqueues[SAFEDMA_WORK_LADDERS], &channel->ladder_work);
}

void safedma_channel_rest(struct safedma_channel *channel)
{
	spin_lock_irq(&channel->lock);
	if (channel->kind == SAFEDMA_CHANNEL_STREAM && channel->used) {
		channel->wants_stop = true;
		safedma_channel_halt(channel, SAFEDMA_CODE_OK, NULL);
	}
	spin_unlock_irq(&channel->lock);
}

void safedma_channel_restart_lost(struct safedma_channel *channel, bool has_leftover)
{
	spin_lock_irq(&channel->lock);
	channel->lost_is_stale = !has_leftover && !(channel->unparked && channel->parked_pages);
	channel->lost -= channel->lost_at_unparking;
	channel->lost_at_unparking = 0;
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

u64 safedma_channel_lost_at_unparking(struct safedma_channel *channel)
{
	u64 lost;

	spin_lock_irq(&channel->lock);
	lost = channel->lost_at_unparking;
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
