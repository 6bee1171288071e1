/* SPDX-License-Identifier: MIT */
/* A card's channel as an end: a ring in either direction, or a window that is read slot by slot. */
#ifndef LIB_STREAM_END_CARD_H
#define LIB_STREAM_END_CARD_H

#include <safedma/card.h>

#include "lib/stream/end.h"

struct end_card {
	struct end end;
	/* Its two strings are the caller's, and are not kept. */
	struct end_options options;
	struct safedma_card *card;
	struct safedma_channel *channel;
	/* One for each slot. */
	struct safedma_mapping **mappings;
	/* Slots that a source may still hand to the card, and those that the card has. */
	uint64_t wanted;
	uint32_t on_card;

	/* end_ring.c's. */
	struct safedma_ring *ring;
	uint64_t taken;
	/* Of a card that cannot count its losses: how often it had no slot, and how many are marked. */
	bool is_uncounted;
	bool was_empty;
	uint64_t starved;
	uint64_t starved_marked;

	/* end_window.c's: where the next slot is read, and those that are being read, in order. */
	uint64_t position;
	uint64_t window_bytes;
	struct slot_list reading;
};

extern const struct end_ops ring_source_ops, ring_sink_ops, window_source_ops;

static inline struct end_card *end_card_of(struct end *end)
{
	return container_of(end, struct end_card, end);
}

__must_check int end_card_attach(struct end *end);
void end_card_close(struct end *end);

#endif
