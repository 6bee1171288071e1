// SPDX-License-Identifier: GPL-2.0-only
/* The card's channels and windows. The limits are awkward on purpose, and the card checks them. */
#include <linux/dma-mapping.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "sim.h"

static unsigned int stream_piece_bytes = SZ_16M;
module_param(stream_piece_bytes, uint, 0644);
MODULE_PARM_DESC(stream_piece_bytes, "The longest piece of a stream, from the next bind on");

#define BYTE_LIMITS {				\
	.alignment = 1,				\
	.max_segment_bytes = SZ_64K - 1,	\
	.boundary = SZ_256K,			\
	.max_segments = 61,			\
	.max_piece_bytes = 500001,		\
	.queue_depth = 3,			\
}

/* One piece holds a 3840 x 2160 frame, however scattered. */
#define FRAME_LIMITS {				\
	.alignment = 1,				\
	.max_segment_bytes = SZ_1M,		\
	.boundary = SZ_4G,			\
	.max_segments = 2048,			\
	.queue_depth = 16,			\
}

#define DMA_CHANNEL(index) {					\
	.name = "dma" #index,					\
	.kind = SAFEDMA_CHANNEL_ADDRESSED,			\
	.directions = SAFEDMA_BOTH_WAYS,			\
	.limits = BYTE_LIMITS,				\
	.submit = sim_engine_submit,				\
}

static const struct safedma_channel_config sim_channels[SIM_NR_CHANNELS] = {
	[SIM_CHANNEL_DMA0] = DMA_CHANNEL(0),
	[SIM_CHANNEL_DMA1] = DMA_CHANNEL(1),
	[SIM_CHANNEL_DMA2] = DMA_CHANNEL(2),
	[SIM_CHANNEL_DMA3] = DMA_CHANNEL(3),
	[SIM_CHANNEL_ALIGNED] = {
		.name = "aligned",
		.kind = SAFEDMA_CHANNEL_ADDRESSED,
		.directions = SAFEDMA_BOTH_WAYS,
		.limits = {
			.alignment = 64,
			.max_segment_bytes = 3000,
			.boundary = SZ_4K,
			.max_segments = 97,
			.max_piece_bytes = 190000,
			.queue_depth = 2,
		},
		.submit = sim_engine_submit,
	},
	[SIM_CHANNEL_FIXED] = {
		.name = "fixed",
		.kind = SAFEDMA_CHANNEL_FIXED,
		.directions = SAFEDMA_BOTH_WAYS,
		.limits = {
			.alignment = SIM_WORD_BYTES,
			.max_segment_bytes = SZ_16K,
			.boundary = SZ_64K,
			.max_segments = 32,
			.max_piece_bytes = SZ_128K,
			.queue_depth = 2,
		},
		.submit = sim_engine_submit,
	},
	[SIM_CHANNEL_SOURCE] = {
		.name = "source",
		.kind = SAFEDMA_CHANNEL_STREAM,
		.directions = SAFEDMA_FROM_CARD,
		.limits = FRAME_LIMITS,
		.submit = sim_engine_submit,
	},
	[SIM_CHANNEL_SINK] = {
		.name = "sink",
		.kind = SAFEDMA_CHANNEL_STREAM,
		.directions = SAFEDMA_TO_CARD,
		.limits = FRAME_LIMITS,
		.submit = sim_engine_submit,
	},
	[SIM_CHANNEL_LIBRARY] = {
		.name = "library",
		.kind = SAFEDMA_CHANNEL_ADDRESSED,
		.directions = SAFEDMA_BOTH_WAYS,
		.limits = BYTE_LIMITS,
	},
};

const struct safedma_window_config sim_windows[SIM_NR_WINDOWS] = {
	[SIM_WINDOW_MEMORY] = {
		.name = "memory",
		.size = 2 * SZ_4G,
		.directions = SAFEDMA_BOTH_WAYS,
	},
	[SIM_WINDOW_ROM] = {
		.name = "rom",
		.size = SIM_ROM_BYTES,
		.directions = SAFEDMA_FROM_CARD,
	},
};

void sim_layout_describe(struct sim *sim)
{
	u32 piece_bytes = READ_ONCE(stream_piece_bytes) ?: SZ_16M;

	memcpy(sim->channels, sim_channels, sizeof(sim_channels));
	for (unsigned int i = 0; i < SIM_NR_CHANNELS; i++)
		sim_channel_set_doorbell(&sim->channels[i]);
	sim->channels[SIM_CHANNEL_SOURCE].limits.max_piece_bytes = piece_bytes;
	sim->channels[SIM_CHANNEL_SINK].limits.max_piece_bytes = piece_bytes;
}

static const char *sim_layout_check_segment(const struct sim *sim,
					    const struct safedma_limits *limits,
					    const struct safedma_segment *segment)
{
	u64 last = (u64)segment->address + segment->length - 1;

	if (!segment->length || segment->length > limits->max_segment_bytes)
		return "a segment's length";
	if (!IS_ALIGNED(segment->address | segment->length, limits->alignment))
		return "a segment's alignment";
	if ((segment->address ^ last) >= limits->boundary)
		return "the boundary";
	if (last > dma_get_mask(sim->dev))
		return "the DMA mask";
	return NULL;
}

static const char *sim_layout_check_window(const struct safedma_channel_config *channel,
					   const struct safedma_piece *piece)
{
	u64 reach = channel->kind == SAFEDMA_CHANNEL_FIXED ? SIM_WORD_BYTES : piece->length;
	const struct safedma_window_config *window;

	if (channel->kind == SAFEDMA_CHANNEL_STREAM)
		return piece->window || piece->card_offset ? "a stream's lack of addresses" : NULL;
	if (piece->window >= SIM_NR_WINDOWS)
		return "the number of windows";

	window = &sim_windows[piece->window];
	if (!(window->directions & piece->direction))
		return "the window's direction";
	if (reach > window->size || piece->card_offset > window->size - reach)
		return "the window's size";
	if (!IS_ALIGNED(piece->card_offset, channel->limits.alignment))
		return "the card offset's alignment";
	return NULL;
}

/* The limit that @piece breaks, or NULL. */
const char *sim_layout_find_violation(const struct sim *sim, const struct safedma_piece *piece)
{
	const struct safedma_channel_config *channel = &sim->channels[piece->channel];
	const struct safedma_limits *limits = &channel->limits;
	unsigned int i;
	u64 total = 0;

	if (!(channel->directions & piece->direction))
		return "the channel's direction";
	if (!piece->nr_segments || piece->nr_segments > limits->max_segments)
		return "the number of segments";
	for (i = 0; i < piece->nr_segments; i++) {
		const char *violation = sim_layout_check_segment(sim, limits, &piece->segments[i]);

		if (violation)
			return violation;
		total += piece->segments[i].length;
	}
	if (total != piece->length || total > limits->max_piece_bytes)
		return "the piece's length";
	return sim_layout_check_window(channel, piece);
}
