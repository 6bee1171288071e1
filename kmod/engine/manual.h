/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Transfers whose holder collects: the library tier's caller starts each piece in its own task, and
 * ends it. Such a transfer has at most one piece on the card, whose ticket is transfer->ticket.
 */
#ifndef SAFEDMA_MANUAL_H
#define SAFEDMA_MANUAL_H

#include "engine/transfer.h"

/*
 * Starts the next piece, which has its slice, and returns its length. It waits, killably and for a
 * bounded time, for a channel that is being stopped. After an errno the transfer is closed.
 */
long safedma_manual_start(struct safedma_transfer *transfer, u64 *ticket);

/*
 * The driver's wait for the piece gave @error, so the ladder has to end it. If the ladder has taken
 * it already, that is what ended the wait, and the transfer hears the ladder's reason instead.
 */
void safedma_manual_give_up(struct safedma_transfer *transfer, int error);

/* safedma_begin(), safedma_end() and safedma_cancel(), for a range that has been checked. */
long __must_check safedma_bracket_begin(struct safedma_channel *channel,
					struct safedma_mapping *mapping,
					const struct safedma_range *range,
					const struct safedma_request *request, u64 *ticket,
					struct safedma_result *result);
void safedma_bracket_end(struct safedma_channel *channel, u64 ticket, size_t bytes,
			 struct safedma_result *result);
void safedma_bracket_cancel(struct safedma_channel *channel, u64 ticket, int error,
			    struct safedma_result *result);

/* The driver has let go of @mapping, and will end none of its pieces. It does not wait. */
void safedma_brackets_abandon(struct safedma_channel *channel, const struct safedma_mapping *mapping);

#endif
