// SPDX-License-Identifier: GPL-2.0-only
#include "api/info.h"
#include "core/card.h"

int safedma_info_card(struct safedma_call *call)
{
	struct safedma_ioc_card_info *args = &call->args.card_info;
	const struct safedma_card *card = call->session->card;

	args->index = MINOR(card->dev.devt) - 1;
	args->state = safedma_card_shown_state(card);
	args->properties = card->properties;
	args->dma_bits = card->dma_bits;
	args->channels = card->nr_channels;
	args->windows = card->nr_windows;
	args->drain_ms = card->drain_ms;
	args->numa_node = dev_to_node(card->parent);
	strscpy_pad(args->name, card->name, sizeof(args->name));
	strscpy_pad(args->device, card->device_name, sizeof(args->device));
	return 0;
}

int safedma_info_channel(struct safedma_call *call)
{
	struct safedma_ioc_channel_info *args = &call->args.channel_info;
	const struct safedma_channel *channel =
		safedma_channel_find(call->session->card, args->channel, call->result);

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	args->kind = channel->kind;
	args->directions = channel->directions;
	args->properties = (channel->submit ? SAFEDMA_CHANNEL_ENGINE : 0) |
			   (READ_ONCE(channel->engine.busy) ? SAFEDMA_CHANNEL_BUSY : 0);
	args->alignment = channel->limits.alignment;
	args->queue_depth = channel->limits.queue_depth;
	args->max_piece_bytes = channel->limits.max_piece_bytes;
	args->max_segments = channel->limits.max_segments;
	args->max_segment_bytes = channel->limits.max_segment_bytes;
	args->boundary = channel->limits.boundary;
	strscpy_pad(args->name, channel->name, sizeof(args->name));
	return 0;
}

int safedma_info_window(struct safedma_call *call)
{
	struct safedma_ioc_window_info *args = &call->args.window_info;
	const struct safedma_window *window =
		safedma_window_find(call->session->card, args->window, call->result);

	if (IS_ERR(window))
		return PTR_ERR(window);
	args->directions = window->directions;
	args->size = window->size;
	strscpy_pad(args->name, window->name, sizeof(args->name));
	return 0;
}
