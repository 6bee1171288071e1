/* SPDX-License-Identifier: GPL-2.0-only */
/* A card's leave to touch the memory of one piece. lease.c has the design. */
#ifndef SAFEDMA_LEASE_H
#define SAFEDMA_LEASE_H

#include <linux/refcount.h>

#include "base/event.h"
#include "base/range.h"

struct safedma_channel;
struct safedma_transfer;

struct safedma_lease {
	struct list_head node;
	/* Keeps only this struct, for the driver's start(). */
	refcount_t refs;
	struct safedma_channel *channel;
	struct safedma_mapping *mapping;
	/* NULL in the library tier. */
	struct safedma_transfer *transfer;
	struct safedma_origin origin;
	u64 offset;

	/* Why the ladder has to end it, if it has. */
	enum safedma_code doom;
	/* The card reported the impossible, so only stop() ends it. */
	bool distrusted;

	u32 bytes;
	u64 lost;
	struct safedma_result result;

	struct safedma_piece piece;
	struct safedma_segment segments[];
};

struct safedma_lease_request {
	struct safedma_mapping *mapping;
	/* Checked by safedma_channel_check_mapped(). The lease covers as much as fits a piece. */
	const struct safedma_range *range;
	/* More of the same packet follows the range. */
	bool more;
	struct safedma_transfer *transfer;
	const struct safedma_origin *origin;
	int (*start)(void *context, const struct safedma_piece *piece);
	void *context;
};

/* Picks the leases that have any of these. */
struct safedma_lease_match {
	const struct safedma_transfer *transfer;
	const struct safedma_mapping *mapping;
	u64 ticket;
};

/* Returns the piece's length. -EAGAIN while the channel is being stopped or the card is paused. */
long __must_check safedma_lease_start(struct safedma_channel *channel,
				      const struct safedma_lease_request *request, u64 *ticket,
				      struct safedma_result *result);

/* Whether safedma_lease_start() would now give -EAGAIN. */
bool safedma_lease_must_wait(const struct safedma_channel *channel);

/* The channel that a ticket was issued for, or NULL if it cannot be one of ours. */
struct safedma_channel *safedma_lease_channel(struct safedma_card *card, u64 ticket);

/* What a library-tier driver hears of a piece that is no longer its own to end. */
void safedma_lease_explain_missing(struct safedma_channel *channel, u64 ticket,
				   struct safedma_result *result);

/* The library tier's end. */
int __must_check safedma_lease_end(struct safedma_card *card, u64 ticket, size_t bytes,
				   struct safedma_result *result);

/*
 * Gives up the matching leases: the ladder ends those that the card holds, and is not waited for.
 * False if there were none, or the ladder had taken them already.
 */
bool safedma_lease_doom(struct safedma_channel *channel, const struct safedma_lease_match *match,
			enum safedma_code why);

/* Whether the card or a bounce may yet touch this piece, and no quarantine has taken it. */
bool safedma_lease_open(struct safedma_channel *channel, u64 ticket);

/* For the ladder, once new pieces are barred. Takes the active leases; true if there were any. */
bool safedma_lease_seize_all(struct safedma_channel *channel, enum safedma_code bystanders);

/* The channel is quiet: ends the seized leases. A @verdict other than 0 overrides their results. */
void safedma_lease_release_seized(struct safedma_channel *channel, enum safedma_code verdict);

/* It is not: fails their transfers, but moves the leases to @quarantine with their pages. */
void safedma_lease_quarantine_seized(struct safedma_channel *channel, struct list_head *quarantine);

/* Frees a quarantined lease, once its card is quiet. */
void safedma_lease_free(struct safedma_lease *lease);

void safedma_lease_finish_work(struct work_struct *work);

#endif
