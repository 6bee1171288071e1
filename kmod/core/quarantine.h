/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps all that a card can reach while it cannot be proven quiet. */
#ifndef SAFEDMA_QUARANTINE_H
#define SAFEDMA_QUARANTINE_H

#include <linux/safedma.h>

/* Takes over the seized leases. Both need card->ladder_lock for writing, and may be repeated. */
void safedma_quarantine_begin(struct safedma_card *card, enum safedma_code why);
void safedma_quarantine_end(struct safedma_card *card);

/* At registration: ends the quarantine that an earlier driver left, or fails. */
int __must_check safedma_quarantine_inherit(struct safedma_card *card);

/* An operator's reset of a card whose driver has gone. */
int __must_check safedma_quarantine_reset_unbound(struct safedma_card *card);

#endif
