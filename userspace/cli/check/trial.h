/* SPDX-License-Identifier: MIT */
/* One channel under 'card check': its memory, a model of the card's, and transfers on them. */
#ifndef CLI_CHECK_TRIAL_H
#define CLI_CHECK_TRIAL_H

#include <safedma/card.h>

#include "common/util.h"

/* The most that one transfer moves. With the killed child's pin it fits the default memlock. */
#define TRIAL_SPAN_MAX (2 * MIB)
/* On each side of a transfer, in host memory. No channel needs a larger alignment. */
#define TRIAL_GUARD ((uint64_t)getpagesize())
#define TRIAL_HOST_BYTES (TRIAL_SPAN_MAX + 4 * TRIAL_GUARD)

/* What a check returns, besides a negative errno for a failure. */
enum verdict {
	VERDICT_PASSED = 0,
	VERDICT_SKIPPED = 1,
};

struct trial {
	/* For the whole run. The memory stays mapped, so that a stray write is seen and harmless. */
	const char *card_name;
	struct safedma_card *card;
	uint8_t *host;
	struct safedma_mapping *mapping;
	/* What the host's memory held before a transfer; what the card's first @span bytes hold. */
	uint8_t *before;
	uint8_t *model;
	uint64_t seed;
	/* The card wrote when it was said to be quiet, so it is not safe to go on. */
	bool unruly;
	/* The part of a window that may be overwritten. With 0 bytes, all of it. */
	uint64_t range_base;
	uint64_t range_bytes;

	/* For one channel. Where it has one direction only, a partner has the other. */
	uint32_t index;
	struct safedma_channel_info limits;
	struct safedma_channel *reader;
	struct safedma_channel *writer;
	/* Whether what is written can be read back. */
	bool has_memory;
	/* The writer's stream comes back on the reader's, so each read is fed from the model. */
	bool looped;
	uint32_t window;
	uint64_t window_bytes;
	uint64_t alignment;
	uint64_t congruence;
	uint64_t span;

	/* What the running check has to say of a pass or a skip. */
	char detail[160];
};

struct check {
	const char *name;
	int (*run)(struct trial *trial);
};

__must_check int trial_open(struct trial *trial, const char *card_name);
void trial_close(struct trial *trial);

#define TRIAL_CLAIMABLE (SAFEDMA_CHANNEL_ENGINE | SAFEDMA_CHANNEL_CHECKABLE)
__must_check int trial_claim(struct trial *trial, uint32_t index, struct safedma_channel **channel);

/* Claims the channel and its partner, and finds a window for them. */
__must_check int trial_begin(struct trial *trial, uint32_t index);
void trial_end(struct trial *trial);

int trial_say(struct trial *trial, enum verdict verdict, const char *format, ...) __printf(3, 4);

void trial_fill(struct trial *trial, uint8_t *data, uint64_t bytes);
/* Fills a range of host memory with bytes that it has not held before, and remembers them. */
void trial_mark(struct trial *trial, uint64_t host_offset, uint64_t bytes);
/* The offset of the first byte of the range that has changed since, or -1. */
int64_t trial_find_change(const struct trial *trial, uint64_t host_offset, uint64_t bytes);

struct safedma_request trial_request(const struct trial *trial, uint32_t direction,
				     uint64_t host_offset, uint64_t card_offset, uint64_t bytes);
/* Runs one transfer to its end. @moved may be NULL. */
__must_check int trial_run(struct trial *trial, const struct safedma_request *request,
			   uint64_t *moved);

/* Writes fresh bytes to the card, and into the model as far as that reaches. */
__must_check int trial_write(struct trial *trial, uint64_t host_offset, uint64_t card_offset,
			     uint64_t bytes);
/* Reads between guard bytes, and compares with @expected unless that is NULL. */
__must_check int trial_read(struct trial *trial, uint64_t host_offset, uint64_t card_offset,
			    uint64_t bytes, const uint8_t *expected);

/* The card's counters now, or all zero where netlink cannot be reached. */
struct safedma_card_counters trial_counters(const struct trial *trial);

/* Finds out whether the reader's stream is looped back. It may skip the channel. */
__must_check int loop_detect(struct trial *trial);
/* Claims the stream to the card that pairs with the reader's. Returns 1 if there is one. */
__must_check int loop_claim_writer(struct trial *trial);
/* Sends fresh bytes as one packet, from that place in the model, for a read that is waiting. */
__must_check int loop_feed(struct trial *trial, uint64_t model_offset, uint64_t bytes);
/* Sends a packet that no read waits for; and then reads it back, unless @ret is an error. */
__must_check int loop_send_probe(struct trial *trial, struct safedma_transfer **transfer);
__must_check int loop_collect_probe(struct trial *trial, struct safedma_transfer *transfer,
				    int ret);

/* Do the bytes arrive, and only where they should? */
int check_round_trip(struct trial *trial);
int check_odd_sizes(struct trial *trial);
int check_guard_bytes(struct trial *trial);
int check_limits(struct trial *trial);
int check_window(struct trial *trial);
int check_queue(struct trial *trial);

/* Is the card as quiet as its driver says? */
int check_completion(struct trial *trial);
int check_cancel(struct trial *trial);
int check_deadline(struct trial *trial);
int check_kill(struct trial *trial);

#endif
