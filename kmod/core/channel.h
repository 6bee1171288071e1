/* SPDX-License-Identifier: GPL-2.0-only */
/* One DMA engine of a card. */
#ifndef SAFEDMA_CHANNEL_H
#define SAFEDMA_CHANNEL_H

#include "base/range.h"
#include "memory/mapping.h"

/* A ticket's low bits name its channel. */
#define SAFEDMA_CHANNEL_BITS 12
#define SAFEDMA_MAX_CHANNELS (1U << SAFEDMA_CHANNEL_BITS)

/* How a piece, or a whole transfer, ended. */
struct safedma_outcome {
	struct safedma_result result;
	/* Those that are known to have moved, from the first on. */
	u64 bytes;
	/* When the card completed it, and what the channel had lost by then. */
	u64 time_ns;
	u64 lost;
	unsigned int packet;
	/* The card had no other piece of the channel's then. */
	bool ran_dry;
};

/* Whoever has pieces started. It must last until it has been told of the end of each. */
struct safedma_holder {
	struct safedma_origin origin;
	/* It ends its pieces itself, with safedma_lease_end(). */
	bool collects;
	/*
	 * Optional, and under channel->lock: a task that only waits for the transfer. If that is one
	 * piece, the task is woken to collect it by this ticket, which spares a work item's turn.
	 */
	struct task_struct *waiter;
	u64 completed_ticket;
};

struct safedma_piece_end {
	/* As the holder gave it. */
	u64 position;
	u32 length;
	struct safedma_outcome outcome;
};

/* What is known of the pieces that the ladder has taken from a channel. */
enum safedma_silence {
	/* The card touches none of them any more. */
	SAFEDMA_SILENCE_PROVEN,
	SAFEDMA_SILENCE_UNASKED,
	/* stop() failed, and the driver has forgotten them. Only a reset can help. */
	SAFEDMA_SILENCE_REFUSED,
};

struct safedma_channel {
	struct safedma_card *card;
	unsigned int index;
	enum safedma_channel_kind kind;
	unsigned int directions;
	unsigned int properties;
	/* With the defaults filled in, and cut to the alignment. */
	struct safedma_limits limits;
	u32 congruence;
	/* The cache line that a range from the card must fill; 1 where DMA is coherent. */
	u32 line_bytes;
	int (*submit)(void *driver_data, const struct safedma_piece *piece);
	void (*doorbell)(void *driver_data, unsigned int channel);
	struct safedma_check_config check;
	char name[SAFEDMA_NAME_SIZE];

	/* Whoever bars new pieces, and then takes this, knows that none is half started. */
	struct mutex start_lock;

	/* Guards the fields down to the next blank line. */
	spinlock_t lock;
	/* In the order of their start; and those that finish_work has yet to release. */
	struct list_head leases;
	struct list_head completed;
	/* Of the latest piece, and of the latest that the driver's doorbell has covered. */
	u64 last_serial;
	u64 rung_serial;
	/* How many leases are active, and how many of those the ladder has to end, why and for whom. */
	unsigned int active;
	unsigned int doomed;
	enum safedma_code cause;
	struct safedma_origin culprit;
	/* The ladder is queued or running, and no piece starts. */
	bool stopping;
	/* A piece has started since the last stop(); a stop() is wanted even if it is idle. */
	bool used;
	bool wants_stop;
	/* A stream has a distrusted lease, and so nothing that follows it can be believed either. */
	bool derailed;
	/* Within a stop() of this channel alone. The parked piece's holder is told after it. */
	bool may_park;
	struct safedma_holder *parked_holder;
	struct safedma_piece_end parked_end;
	/* What a parked lease keeps pinned. While that is not 0, no piece starts. */
	unsigned long parked_pages;
	/* What the card has lost since the count began, with a piece that may be yet to come. */
	u64 lost;
	bool lost_is_stale;
	/* A parked piece has completed, at that count, and no piece has started since. */
	bool unparked;
	u64 lost_at_unparking;

	/* Under card->ladder_lock. */
	enum safedma_silence silence;

	struct work_struct finish_work;
	struct work_struct ladder_work;
};

/* Returns what is wrong with a driver's description, or NULL. */
const char *safedma_channel_objection(const struct safedma_channel_config *config,
				      unsigned int nr_windows);

/* Leaves the two work items to the caller. */
void safedma_channel_init(struct safedma_channel *channel, struct safedma_card *card,
			  unsigned int index, const struct safedma_channel_config *config);

struct safedma_channel *__must_check safedma_channel_find(struct safedma_card *card,
							  unsigned int index,
							  struct safedma_result *result);

bool safedma_channel_alike(const struct safedma_channel *a, const struct safedma_channel *b);

/* Holds @range against the channel and its window. Its first byte lies at @host_address. */
int __must_check safedma_channel_check(const struct safedma_channel *channel,
				       const struct safedma_range *range, u64 host_address,
				       struct safedma_result *result);

/* The same for a range of @mapping, and against the mapping too. */
int __must_check safedma_channel_check_mapped(const struct safedma_channel *channel,
					      const struct safedma_mapping *mapping,
					      const struct safedma_range *range,
					      struct safedma_result *result);

/* Whether the card's side of a range has an address for each byte, so that order does not matter. */
static inline bool safedma_channel_addresses(const struct safedma_channel *channel,
					     const struct safedma_range *range)
{
	return channel->kind == SAFEDMA_CHANNEL_ADDRESSED && !range->fixed && !range->aperture;
}

/* Up to @length bytes from @position of a checked range, short of where its aperture wraps. */
struct safedma_range safedma_channel_part(const struct safedma_channel *channel,
					  const struct safedma_range *range, u64 position,
					  u64 length);

/* Whether a piece in @direction may move fewer bytes than asked, and so end its transfer. */
static inline bool safedma_channel_may_be_short(const struct safedma_channel *channel,
						unsigned int direction)
{
	return channel->kind == SAFEDMA_CHANNEL_STREAM && direction == SAFEDMA_FROM_CARD;
}

/* Bars new pieces and queues the channel's ladder. Needs channel->lock; any context. */
void safedma_channel_halt(struct safedma_channel *channel, enum safedma_code why,
			  const struct safedma_origin *culprit);

/* Has a stream stopped even if it is idle: its owner has left, or a packet is half done. */
void safedma_channel_rest(struct safedma_channel *channel);

/*
 * Counts losses anew from the next piece on. What a parked piece has received goes to the next
 * transfer, so while that is on its way or kept as a leftover, the count begins with that piece.
 */
void safedma_channel_restart_lost(struct safedma_channel *channel, bool has_leftover);

/* The count now, and as it was when a parked piece completed. */
u64 safedma_channel_lost(struct safedma_channel *channel);
u64 safedma_channel_lost_at_unparking(struct safedma_channel *channel);

#endif
