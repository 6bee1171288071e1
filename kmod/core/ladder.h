/* SPDX-License-Identifier: GPL-2.0-only */
/* The one way in which a card is made quiet. ladder.c has the design. */
#ifndef SAFEDMA_LADDER_H
#define SAFEDMA_LADDER_H

#include "core/channel.h"

/* Bars new pieces and queues the channel's ladder. Needs channel->lock; any context. */
void safedma_ladder_start(struct safedma_channel *channel, enum safedma_code why,
			  const struct safedma_origin *culprit);

/* A stream runs on its own clock, and must be told when nobody listens any more. */
void safedma_ladder_rest_stream(struct safedma_channel *channel);

/* A transfer ends half sent. On a stream, stop() keeps the next one from continuing its packet. */
void safedma_ladder_cut_packet(struct safedma_channel *channel, unsigned int direction);

void safedma_ladder_work(struct work_struct *work);

/* Tries the driver's reset, then a function reset. -EOPNOTSUPP if the card has neither. */
int __must_check safedma_ladder_reset(struct safedma_card *card, enum safedma_code why,
				      bool device_locked);

/* An operator's reset; the errnos are those of SAFEDMA_CMD_CARD_RESET. */
int __must_check safedma_ladder_reset_on_request(struct safedma_card *card);

/* Ends a pause that no resume will follow: the card goes offline until it is reset. */
void safedma_ladder_give_up(struct safedma_card *card);

/* Leaves the card GONE, and either quiet or quarantined. */
void safedma_ladder_withdraw(struct safedma_card *card);

#endif
