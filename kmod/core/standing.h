/* SPDX-License-Identifier: GPL-2.0-only */
/* A mapping that a card may use by itself, for as long as it stands. standing.c has the design. */
#ifndef SAFEDMA_STANDING_H
#define SAFEDMA_STANDING_H

#include "core/card.h"

void safedma_standings_init(struct safedma_standings *standings);

/* Makes an unbroken mapping stand. It waits, killably and for a bounded time, for a paused card. */
int __must_check safedma_standing_raise(struct safedma_mapping *mapping,
					struct safedma_result *result);

/* These four are for the owner of a mapping that has been raised. */

/* Fails with the reason for which it no longer stands. */
int __must_check safedma_standing_check(const struct safedma_mapping *mapping,
					struct safedma_result *result);

/* Calls @start with @address, if the mapping stands. Its errno, if any, comes back in @error. */
int __must_check safedma_standing_grant(struct safedma_mapping *mapping, dma_addr_t address,
					int (*start)(void *context, dma_addr_t address),
					void *context, int *error, struct safedma_result *result);

/* Has it revoked, and waits killably until the card has let go of it or is quarantined. */
int __must_check safedma_standing_revoke(struct safedma_mapping *mapping,
					 struct safedma_result *result);

/* Has it revoked, and does not wait. The owner may only put the mapping afterwards. */
void safedma_standing_abandon(struct safedma_mapping *mapping);

/* For any mapping whose memory its exporter wants back. */
void safedma_standing_evict(const struct safedma_mapping *mapping);

/* The rest is for the ladder. It holds its lock for writing, or is standings.ladder_work. */

/* Dooms all that stand, once the card is no longer ready. True if any has yet to be asked about. */
bool safedma_standings_seize(struct safedma_card *card, enum safedma_code why);

/* Calls revoke() for the next that is doomed. False if there is none. */
bool safedma_standings_ask_next(struct safedma_card *card);

/* Why one was doomed that the card may still touch though it has been asked; 0 if there is none. */
enum safedma_code safedma_standings_unproven(const struct safedma_card *card);

/* After a reset that worked, or for a card that is not there. */
void safedma_standings_note_silence(struct safedma_card *card);

/* Releases those that are proven quiet. Those in a quarantine go only if that is @ending. */
void safedma_standings_release(struct safedma_card *card, bool ending);

/* Keeps all that are left, with their pages. */
void safedma_standings_quarantine(struct safedma_card *card);

#endif
