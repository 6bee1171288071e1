/* SPDX-License-Identifier: MIT */
/* One transfer from a card into marked memory, driven alike through either tier. */
#ifndef TESTS_MARKED_READ_H
#define TESTS_MARKED_READ_H

#include "../../kmod/cards/sim_user.h"
#include "subject.h"

#define MARKED_READ_BYTES (64 * KIB)
#define MARKED_READ_PAGES (MARKED_READ_BYTES / (unsigned int)getpagesize())
/* No test writes here, so the card holds zeros. */
#define MARKED_READ_BLANK_OFFSET (7 * GIB)

struct marked_read {
	const struct subject *subject;
	/* SIM_CHANNEL_LIBRARY goes through sim's own node, and any other through safedma's. */
	uint32_t channel_index;
	/* 0 for none. */
	uint32_t deadline_ms;
	/* Shared with forked children. */
	uint8_t *data;
	/* How it ended, once it has been waited for. */
	struct safedma_result result;

	struct safedma_card *card;
	struct safedma_channel *channel;
	struct safedma_mapping *mapping;
	struct safedma_transfer *transfer;
	int node;
	bool cancelled;
};

/* A test's marked reads last until marked_read_end_all() in its teardown. */
struct marked_read *marked_read_new(const struct subject *subject, uint32_t channel_index);
void marked_read_end_all(void);

/* Pins, maps and claims. */
void marked_read_prepare(struct marked_read *marked);
/* Returns a negative errno if a prepared marked read is refused at once. */
__must_check int marked_read_try_submit(struct marked_read *marked);
/* Both, and returns when the card holds the transfer. */
void marked_read_start(struct marked_read *marked);
/* The same in a child, which then exits. */
void marked_read_start_and_exit(struct marked_read *marked);
/* In the library tier the wait carries it out. */
void marked_read_cancel(struct marked_read *marked);
/* Returns 0 or a negative errno. */
__must_check int marked_read_wait(struct marked_read *marked);
void marked_read_expect(struct marked_read *marked, int errnum, enum safedma_code code);
/* Closes all that it has open, and keeps its memory. */
void marked_read_close(struct marked_read *marked);

bool marked_read_is_untouched(const struct marked_read *marked);
bool marked_read_has_landed(const struct marked_read *marked);

#endif
