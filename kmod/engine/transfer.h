/* SPDX-License-Identifier: GPL-2.0-only */
/* A user's whole request, in either tier. transfer.c has the design. */
#ifndef SAFEDMA_TRANSFER_H
#define SAFEDMA_TRANSFER_H

#include "engine/engine.h"

/* Mapped memory for the transfer's bytes from @start to @end. */
struct safedma_slice {
	struct list_head node;
	struct safedma_mapping *mapping;
	u64 offset;
	u64 start;
	u64 end;
	unsigned int pieces;
};

struct safedma_transfer {
	/* safedma_transfer_init() fills these, and the submitter may then change them. */
	struct safedma_engine *engine;
	struct safedma_range range;
	/* If the holder collects, its own task starts each piece, and the transfer is never in line. */
	struct safedma_holder holder;
	int (*start)(void *context, const struct safedma_piece *piece);
	void *context;
	u32 hint;
	/* Called once, with the engine locked, as the engine's last use of the transfer. */
	void (*finish)(struct safedma_transfer *transfer);
	/* A ring's slot: cancelling it is no failure to report, and it waits for memory. */
	bool cyclic;
	/* The timeout holds for each slice, and not for the whole. */
	bool renews;
	/* Its packet goes on in the next transfer. */
	bool more;

	/* Final from finish() on. */
	struct safedma_outcome outcome;

	/* The engine's. */
	struct list_head node;
	struct list_head slices;
	u64 supplied;
	u64 started;
	/* Its place among the transfers that have begun, or 0. */
	u64 turn;
	/* The latest piece of a holder that collects. */
	u64 ticket;
	/* The card's count when it was added. */
	unsigned int climbs;
	u32 timeout_ms;
	u64 deadline;
	bool added;
	bool ended;
	/* These three may be peeked at. Once it is closed, no more of it starts. */
	unsigned int pieces;
	unsigned int slices_done;
	bool closed;

	/* For a transfer from safedma_transfer_new(). */
	bool finished;
	struct kref refs;
	/* Woken when a slice is done, when it closes, and when it finishes. */
	wait_queue_head_t progress;
	/* Optional: called before it is freed, in the task that drops the last reference. */
	void (*release)(struct safedma_transfer *transfer);
	/* What is credited then. */
	struct safedma_account *account;
	enum safedma_quota quota;
	unsigned int charge;

	struct safedma_slice first_slice;
};

/* @transfer is all zero. Its range is to be checked before it is added. It has no deadline. */
void safedma_transfer_init(struct safedma_transfer *transfer, struct safedma_channel *channel,
			   const struct safedma_range *range);

/*
 * A counted transfer of the calling process's, at the start of @size zeroed bytes, or NULL. The
 * engine has a reference of its own from the adding until the finish.
 */
struct safedma_transfer *__must_check safedma_transfer_new(size_t size,
							   struct safedma_channel *channel,
							   const struct safedma_range *range,
							   gfp_t gfp);
void safedma_transfer_put(struct safedma_transfer *transfer);

/* Gives its charge back early. */
void safedma_transfer_credit(struct safedma_transfer *transfer);

/* Before it is added. 0 is the default timeout, and SAFEDMA_FOREVER_MS none. */
void safedma_transfer_limit(struct safedma_transfer *transfer, u32 timeout_ms);

/* Waits for the finish of a counted transfer. False if the caller has been killed. */
bool __must_check safedma_transfer_await(struct safedma_transfer *transfer);

/* Locks the engine, and ends the transfer early unless it has ended. It need not have been added. */
void safedma_transfer_cancel(struct safedma_transfer *transfer, enum safedma_code why);

/* The rest need the engine locked. */

/* Puts it in line, with its first @length bytes at @offset of @mapping. */
void safedma_transfer_add(struct safedma_transfer *transfer, struct safedma_mapping *mapping,
			  u64 offset, u64 length);

/* Gives it the next @length bytes, at the start of @mapping. It takes over @slice. */
void safedma_transfer_supply(struct safedma_transfer *transfer, struct safedma_slice *slice,
			     struct safedma_mapping *mapping, u64 length);

/* Fails it with @result, and has the ladder end its pieces. */
void safedma_transfer_abort(struct safedma_transfer *transfer, const struct safedma_result *result);
void safedma_transfers_abort_all(struct safedma_engine *engine, enum safedma_code why);

/* Starts no more of it, which is no failure. */
void safedma_transfer_close(struct safedma_transfer *transfer);

/* What the engine tells a transfer. */

/* Before its next piece: aborts another's half-sent packet, which that would join. True if so. */
bool safedma_transfer_clear_way(struct safedma_transfer *transfer);

/* What its next piece is to be cut from, which must have been supplied. */
struct safedma_lease_request safedma_transfer_next_piece(struct safedma_transfer *transfer);
void safedma_transfer_piece_started(struct safedma_transfer *transfer, u32 length);
void safedma_transfer_piece_ended(struct safedma_transfer *transfer,
				  const struct safedma_piece_end *end);
/* Takes back the start of the piece at @position, which the card never had. */
void safedma_transfer_piece_refused(struct safedma_transfer *transfer, u64 position,
				    const struct safedma_result *result);
void safedma_transfer_fail(struct safedma_transfer *transfer, const struct safedma_result *result);
void safedma_transfers_interrupt(struct safedma_engine *engine, enum safedma_code why,
				 bool whole_card);

/* Aborts the transfers that are overdue, and finds engine->earliest_deadline anew. */
void safedma_transfers_expire(struct safedma_engine *engine);

/* For each transfer on engine->ended. */
void safedma_transfer_finish(struct safedma_transfer *transfer);

#endif
