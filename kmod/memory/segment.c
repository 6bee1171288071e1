// SPDX-License-Identifier: GPL-2.0-only
#include <linux/minmax.h>

#include "memory/segment.h"

const struct safedma_span *safedma_span_find(const struct safedma_span *spans, size_t count,
					     u64 offset)
{
	while (count > 1) {
		const size_t half = count / 2;

		if (spans[half].offset <= offset)
			spans += half;
		count -= half;
	}
	return spans;
}

/* The most that a segment which starts at @address may hold. */
static u32 segment_room(dma_addr_t address, const struct safedma_limits *limits)
{
	if (!limits->boundary)
		return limits->max_segment_bytes;
	return min_t(u64, limits->max_segment_bytes,
		     limits->boundary - (address & (limits->boundary - 1)));
}

u32 safedma_segments_cut(const struct safedma_span *span, u64 offset, u32 length,
			 const struct safedma_limits *limits, struct safedma_segment *segments,
			 unsigned int capacity, unsigned int *count)
{
	struct safedma_segment *last = NULL;
	u32 done = 0, room = 0;

	*count = 0;
	while (done < length) {
		const dma_addr_t address = span->address + (offset - span->offset);
		u32 step;

		if (!room || address != last->address + last->length) {
			if (*count == capacity)
				break;
			last = &segments[(*count)++];
			*last = (struct safedma_segment){ .address = address };
			room = segment_room(address, limits);
		}
		step = min_t(u64, min(length - done, room), span[1].offset - offset);
		last->length += step;
		room -= step;
		done += step;
		offset += step;
		if (offset == span[1].offset)
			span++;
	}
	return done;
}
