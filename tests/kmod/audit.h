/* SPDX-License-Identifier: MIT */
/*
 * Holds what callers were told against sim's record: whatever succeeded arrived whole, once, in
 * order and unparted, and whatever was lost was counted.
 */
#ifndef TESTS_AUDIT_H
#define TESTS_AUDIT_H

#include "sim_record.h"

enum way {
	WAY_SUBMIT,
	WAY_ONESHOT,
	WAY_RING,
	/* These go through sim's own node, which tells no time, packet or loss. */
	WAY_READ_WRITE,
	WAY_MOVE,
	WAY_BEGIN,
	NR_WAYS
};

extern const char *const way_names[NR_WAYS];

/* One transfer, as its caller saw it. */
struct outcome {
	enum way way;
	unsigned int caller;
	uint32_t direction;
	uint64_t card_offset;
	uint64_t length;
	bool has_deadline;
	/* The card may have touched it only between these times. */
	uint64_t started_ns;
	uint64_t ended_ns;
	/* When the count of losses began; 0 if this way tells none. */
	uint64_t counting_ns;

	struct safedma_completion told;
	/* Of the bytes that a successful transfer moved. */
	uint32_t checksum;
};

/* Prints the first of each kind of breach, and returns how many there are in all. */
size_t audit(struct sim_record *record, const struct outcome *outcomes, size_t count);

#endif
