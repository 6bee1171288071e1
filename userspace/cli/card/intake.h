/* SPDX-License-Identifier: MIT */
/* 'card read' on a stream channel: slots are kept queued, and what the card loses is counted. */
#ifndef CLI_CARD_INTAKE_H
#define CLI_CARD_INTAKE_H

#include <safedma/card.h>

#include "cli/output.h"

struct intake {
	/* What is wanted. With a @slot_bytes of 0, one is chosen. */
	const char *card_name;
	uint32_t card;
	uint32_t channel;
	uint32_t alignment;
	uint64_t length;
	uint64_t slot_bytes;
	uint64_t deadline;

	/* What came of it. */
	uint64_t moved;
	uint64_t lost;
	uint64_t truncated;
	uint64_t maybe_lost;
	bool bounced;
};

/* In place of 0: not even one slot can be kept pinned. Nothing was read, and the error says why. */
#define INTAKE_NO_ROOM 1

/* Writes the stream's next @intake->length bytes to @output. A loss is no failure here. */
__must_check int intake_run(struct intake *intake, struct output *output);

/* Fails, with the counts, if what was read has a gap. */
__must_check int intake_check_whole(const struct intake *intake);

#endif
