/* SPDX-License-Identifier: GPL-2.0-only */
/* The arithmetic that cuts a mapped range into segments that a channel can take. */
#ifndef SAFEDMA_SEGMENT_H
#define SAFEDMA_SEGMENT_H

#include <linux/safedma.h>

/* Bytes from @offset up to the next span's offset lie at @address. The last span only ends. */
struct safedma_span {
	u64 offset;
	dma_addr_t address;
};

/* The span that holds @offset, among @count spans and the one that ends them. */
const struct safedma_span *safedma_span_find(const struct safedma_span *spans, size_t count,
					     u64 offset);

/*
 * Fills up to @capacity segments with the start of a range whose first byte lies in @span. Returns
 * the bytes that they cover, and their number in @count. No limit in @limits may be 0 but the
 * boundary.
 */
u32 safedma_segments_cut(const struct safedma_span *span, u64 offset, u32 length,
			 const struct safedma_limits *limits, struct safedma_segment *segments,
			 unsigned int capacity, unsigned int *count);

#endif
