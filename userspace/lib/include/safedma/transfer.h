/* SPDX-License-Identifier: MIT */
/*
 * Transfers: safedma_transfer(3).
 *
 * On a stream channel the window and the card offset are 0, and a transfer from the card may
 * succeed with fewer bytes than were asked for.
 */
#ifndef SAFEDMA_TRANSFER_H
#define SAFEDMA_TRANSFER_H

#include <linux/safedma.h>
#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_card;
struct safedma_channel;
struct safedma_mapping;
struct safedma_transfer;

struct safedma_oneshot {
	uint32_t size;
	uint32_t direction; /* SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD */
	uint64_t flags; /* SAFEDMA_WHOLE_PAGES */
	void *data;
	uint64_t bytes;
	uint64_t card_offset;
	/* For the whole call, up to 10 minutes. 0 gives each slice the module's default. */
	uint64_t timeout_ns;
	uint32_t window;
	/* Out, also on failure: SAFEDMA_BOUNCED, and how many bytes from the first on have moved. */
	uint32_t properties;
	uint64_t moved;
	/* Out: as in struct safedma_transfer_info. */
	uint64_t time_ns;
	uint64_t lost;
	uint32_t packet;
	uint32_t reserved;
};

/* Moves any memory, pinning a slice at a time and uncharged. Returns when the card is quiet. */
SAFEDMA_MUST_CHECK int safedma_channel_oneshot(struct safedma_channel *channel,
					       struct safedma_oneshot *oneshot);

struct safedma_request {
	uint32_t size;
	uint32_t direction; /* SAFEDMA_TO_CARD or SAFEDMA_FROM_CARD */
	/* Made for the same open card as the channel. */
	struct safedma_mapping *mapping;
	/* Into the mapping's region. */
	uint64_t offset;
	uint64_t bytes;
	uint64_t card_offset;
	/* The deadline, from submission. 0 is the module's default, and SAFEDMA_FOREVER is none. */
	uint64_t timeout_ns;
	/* For safedma_transfer_context(). */
	void *context;
	uint32_t window;
	uint32_t reserved;
};

/* Queues a transfer and returns. A channel's transfers start in order. */
SAFEDMA_MUST_CHECK int safedma_channel_submit(struct safedma_channel *channel,
					      const struct safedma_request *request,
					      struct safedma_transfer **transfer);

/*
 * The same for 1 to SAFEDMA_MAX_BATCH requests, of one size, in one system call. If one is refused,
 * those before it have been queued and have their handles; it and the rest have NULL.
 */
SAFEDMA_MUST_CHECK int safedma_channel_submit_batch(struct safedma_channel *channel,
						    const struct safedma_request *requests,
						    size_t count,
						    struct safedma_transfer **transfers);

/*
 * Returns the transfer's outcome, as often as it is asked, or -EAGAIN if it is still running after
 * @timeout_ns. The card has then finished with the memory, unless the outcome is -ENOTRECOVERABLE
 * or the transfer failed on a region that is SAFEDMA_EXPENDABLE.
 */
SAFEDMA_MUST_CHECK int safedma_transfer_wait(struct safedma_transfer *transfer,
					     uint64_t timeout_ns);

/*
 * Gives the card's transfers in the order in which they ended, each once, or -EAGAIN if none has
 * after @timeout_ns. Those already freed are passed over. safedma_transfer_wait() has the outcome.
 */
SAFEDMA_MUST_CHECK int safedma_card_next_transfer(struct safedma_card *card, uint64_t timeout_ns,
						  struct safedma_transfer **transfer);

/*
 * A descriptor for poll(), or a negative errno. When it is readable, call
 * safedma_card_next_transfer() until that fails. The card keeps the descriptor.
 */
SAFEDMA_MUST_CHECK int safedma_card_fd(struct safedma_card *card);

/*
 * Both ask for an early end, and do not wait; a transfer may still succeed. If the channel has to
 * be stopped, the other transfers that the card holds end with -ECONNRESET. Cancelling a channel
 * also ends its ring, and other threads' one-shot transfers on it.
 */
SAFEDMA_MUST_CHECK int safedma_transfer_cancel(struct safedma_transfer *transfer);
SAFEDMA_MUST_CHECK int safedma_channel_cancel(struct safedma_channel *channel);

/* How many bytes, from the first on, have moved; 0 until a wait has seen the end. */
uint64_t safedma_transfer_moved(const struct safedma_transfer *transfer);
void *safedma_transfer_context(const struct safedma_transfer *transfer);

struct safedma_transfer_info {
	uint32_t size;
	/* SAFEDMA_PACKET_ flags, from a stream that knows its packets. */
	uint32_t packet;
	uint64_t moved;
	/* By CLOCK_MONOTONIC, when the card completed its last piece; 0 if it completed none. */
	uint64_t time_ns;
	/* The overruns or underruns that the card had counted by then, since the channel's claim. */
	uint64_t lost;
};

/* What the transfer's end told, whether it succeeded or not; zeroes until a wait has seen the end. */
SAFEDMA_MUST_CHECK int safedma_transfer_get_info(const struct safedma_transfer *transfer,
						 struct safedma_transfer_info *info);

/* Frees the handle. The transfer still runs. */
void safedma_transfer_free(struct safedma_transfer *transfer);

SAFEDMA_END_DECLS

#endif
