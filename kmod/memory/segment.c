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
	const u64 start = offset, end = offset + length;
	unsigned int used = 0;

	for (; offset < end && used < capacity; used++) {
		const dma_addr_t address = span->address + (offset - span->offset);
		const u64 limit = min(end, offset + segment_room(address, limits));
		u64 reach;

		/* The segment takes in the next span if that follows on the bus. */
		while (span[1].offset < limit && span[1].address == address + (span[1].offset - offset))
			span++;
		reach = min(limit, span[1].offset);
		segments[used] = (struct safedma_segment){ .address = address, .length = reach - offset };
		offset = reach;
		if (offset == span[1].offset)
			span++;
	}
	*count = used;
	return offset - start;
}
