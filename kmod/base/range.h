/* SPDX-License-Identifier: GPL-2.0-only */
/* The arithmetic of byte ranges. Figures come from users, so any may be near 2^64. */
#ifndef SAFEDMA_RANGE_H
#define SAFEDMA_RANGE_H

#include "base/result.h"

/* Bytes of a mapping, and their place on the card. */
struct safedma_range {
	u64 offset;
	u64 length;
	u64 card_offset;
	unsigned int window;
	unsigned int direction;
	/* On an addressed channel: the card offset wraps after this many bytes, or never moves. */
	u32 aperture;
	bool fixed;
};

/* Checks that a range is not empty and does not wrap. */
int __must_check safedma_range_check(u64 start, u64 length, struct safedma_result *result);

/* The same, and refuses with @code a range that ends past @size. */
int __must_check safedma_range_check_within(u64 start, u64 length, u64 size, enum safedma_code code,
					    struct safedma_result *result);

/* @alignment is a power of two. The range's first byte lies at @host_address. */
int __must_check safedma_range_check_aligned(const struct safedma_range *range, u64 host_address,
					     u32 alignment, struct safedma_result *result);

/* For a card that needs host and card address to be equal modulo @modulus, a power of two. */
int __must_check safedma_range_check_congruent(const struct safedma_range *range, u64 host_address,
					       u32 modulus, struct safedma_result *result);

/*
 * Where DMA is not coherent, a CPU write to the rest of a cache line would put stale bytes over the
 * card's. So a range from the card must fill its lines of @line_bytes, a power of two.
 */
int __must_check safedma_range_check_cache_lines(const struct safedma_range *range, u64 host_address,
						 u32 line_bytes, struct safedma_result *result);

int __must_check safedma_range_check_whole_pages(u64 start, u64 length,
						 struct safedma_result *result);

/* Gives the @length from the first slot's start to the last one's end. @slots is not 0. */
int __must_check safedma_range_of_slots(u32 slots, u64 stride, u64 slot_bytes, u64 *length,
					struct safedma_result *result);

/* How many pages a checked range touches. */
u64 safedma_range_pages(u64 start, u64 length);

/* The first slice's length: all of a range that fits @size, or else up to a page boundary. */
u64 safedma_range_slice(u64 start, u64 length, u64 size);

#endif
