/* SPDX-License-Identifier: GPL-2.0-only */
/* A lease keeps a piece's pages pinned while the card may access them. lease.c has the design. */
#ifndef SAFEDMA_LEASE_H
#define SAFEDMA_LEASE_H

#include "core/card.h"

struct safedma_lease_request {
	struct safedma_holder *holder;
	struct safedma_mapping *mapping;
	/* Part of a range that has been checked. The lease covers as much of it as fits a piece. */
	struct safedma_range range;
	/* Comes back with the piece's end. */
	u64 position;
	/* More of the same transfer follows the range. */
	bool more;
	u32 hint;
	int (*start)(void *context, const struct safedma_piece *piece);
	void *context;
};

/* Returns the piece's length. -EAGAIN while safedma_lease_must_wait(). */
long __must_check safedma_lease_start(struct safedma_channel *channel,
				      const struct safedma_lease_request *request, u64 *ticket,
				      struct safedma_result *result);

/* After a run of starts, for a driver that has left its doorbell until then. */
void safedma_lease_ring_doorbell(struct safedma_channel *channel);

/* Whether the channel is being stopped or has a parked piece, or the card is paused. */
bool safedma_lease_must_wait(const struct safedma_channel *channel);

/* The length that the first piece of @request would have, or an errno. */
long __must_check safedma_lease_measure(struct safedma_channel *channel,
					const struct safedma_lease_request *request);

/* The channel that a ticket was issued for, or NULL if it cannot be one of ours. */
struct safedma_channel *safedma_lease_channel(struct safedma_card *card, u64 ticket);

void safedma_lease_report_stray(struct safedma_card *card, const struct safedma_channel *channel);

/*
 * For a holder that collects. It says that the card has moved @bytes, and hears of the piece's end
 * within the call. If the piece is the ladder's instead, @taken says what the holder will hear.
 */
void safedma_lease_end(struct safedma_channel *channel, u64 ticket, size_t bytes,
		       struct safedma_result *taken);

/* The same, but only if safedma_complete() has been called for the piece. */
void safedma_lease_collect(struct safedma_channel *channel, u64 ticket);

/* The holder's waiter collects its piece if that has completed, and is not woken again. */
void safedma_lease_end_wait(struct safedma_channel *channel, struct safedma_holder *holder);

/*
 * Has the ladder end the holder's pieces that the card still has, and does not wait. False if the
 * holder has neither such a piece nor one to collect.
 */
bool safedma_lease_doom(struct safedma_channel *channel, const struct safedma_holder *holder,
			enum safedma_code why);

/* Ends a revoked mapping's leases that no abort reaches: one that is parked, or not yet collected. */
void safedma_lease_evict(struct safedma_channel *channel, const struct safedma_mapping *mapping);

void safedma_lease_finish_work(struct work_struct *work);

/* The rest is for the ladder, which holds its lock and has barred new pieces. */

/* Takes the leases that the card holds. True if there were any. */
bool safedma_lease_seize_all(struct safedma_channel *channel, enum safedma_code bystanders);

/* Brackets the stop() of a single channel. True if it parked a piece, whose holder has been told. */
void safedma_lease_allow_parking(struct safedma_channel *channel);
bool safedma_lease_end_parking(struct safedma_channel *channel);

/* The channel is silent: ends the seized leases. A @verdict other than 0 overrides their results. */
void safedma_lease_release_seized(struct safedma_channel *channel, enum safedma_code verdict);

/* It is not: moves the leases to the card's quarantine with their pages, and then tells holders. */
void safedma_lease_quarantine_seized(struct safedma_card *card);
void safedma_lease_report_quarantined(struct safedma_card *card);

/* Every channel is silent at last. */
void safedma_lease_release_quarantined(struct safedma_card *card);

#endif
