// SPDX-License-Identifier: GPL-2.0-or-later
/* The logic in front of a C2H stream: a queue of looped-back data and of generated packets. */
#include "card.h"

struct segment {
	uint32_t bytes, taken, repeats;
	bool ends, generated;
	uint8_t data[];
};

void stream_loop_back(struct stream *stream, const void *data, uint32_t bytes, bool ends)
{
	struct segment *segment = g_malloc(sizeof(*segment) + bytes);

	*segment = (struct segment){ .bytes = bytes, .repeats = 1, .ends = ends };
	memcpy(segment->data, data, bytes);
	g_queue_push_tail(&stream->segments, segment);
	stream->looped_bytes += bytes;
}

void stream_generate(struct stream *stream, uint32_t bytes, uint32_t packets, bool ends)
{
	struct segment segment = {
		.bytes = bytes, .repeats = packets, .ends = ends, .generated = true
	};

	if (bytes && packets)
		g_queue_push_tail(&stream->segments, g_memdup2(&segment, sizeof(segment)));
}

static void fill_with_pattern(uint8_t *data, uint32_t bytes, uint32_t *next_offset)
{
	uint32_t offset = *next_offset;

	for (uint32_t i = 0; i < bytes; i++, offset++)
		data[i] = offset / 4 >> 8 * (offset % 4);
	*next_offset = offset;
}

uint32_t stream_take(struct engine *engine, uint8_t *data, uint32_t limit, bool *ended)
{
	struct stream *stream = &engine->stream;
	struct segment *segment = g_queue_peek_head(&stream->segments);
	uint32_t bytes;

	if (!segment)
		return 0;
	bytes = MIN(limit, segment->bytes - segment->taken);
	if (segment->generated) {
		fill_with_pattern(data, bytes, &engine->knobs[XDMA_PATTERN_OFFSET]);
	} else {
		memcpy(data, segment->data + segment->taken, bytes);
		stream->looped_bytes -= bytes;
	}
	segment->taken += bytes;
	if (segment->taken == segment->bytes) {
		*ended = segment->ends;
		segment->taken = 0;
		if (segment->repeats != XDMA_UNLIMITED && !--segment->repeats)
			g_free(g_queue_pop_head(&stream->segments));
	}
	return bytes;
}

void stream_clear(struct stream *stream)
{
	while (stream->segments.length)
		g_free(g_queue_pop_head(&stream->segments));
	stream->looped_bytes = 0;
}
