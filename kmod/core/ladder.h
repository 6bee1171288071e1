/* SPDX-License-Identifier: GPL-2.0-only */
/* The one way in which a card is made quiet. ladder.c has the design. */
#ifndef SAFEDMA_LADDER_H
#define SAFEDMA_LADDER_H

#include "core/card.h"

/* For channel->ladder_work, card->frozen_work and card->standings.ladder_work. */
void safedma_ladder_work(struct work_struct *work);
void safedma_ladder_frozen_work(struct work_struct *work);
void safedma_ladder_standings_work(struct work_struct *work);

/* Tries the driver's reset, then a function reset. -EOPNOTSUPP if the card has neither. */
int __must_check safedma_ladder_reset(struct safedma_card *card, enum safedma_code why,
				      bool device_locked);

/* Ends a pause that no resume will follow: the card goes offline until it is reset. */
void safedma_ladder_give_up(struct safedma_card *card);

/* The rest need card->ladder_lock for writing. */

/* An operator's reset of a card that is not withdrawn. */
int __must_check safedma_ladder_reset_on_request(struct safedma_card *card);

/* Leaves the card withdrawn, and either quiet or quarantined. False if it was withdrawn before. */
bool __must_check safedma_ladder_withdraw(struct safedma_card *card);

/* A reset, or an empty slot, has proven a withdrawn card quiet. */
void safedma_ladder_end_quarantine(struct safedma_card *card);

#endif
