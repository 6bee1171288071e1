/* SPDX-License-Identifier: GPL-2.0-only */
/* One DMA engine of a card. */
#ifndef SAFEDMA_CHANNEL_H
#define SAFEDMA_CHANNEL_H

#include "engine/engine.h"

/* A ticket's low bits name its channel. */
#define SAFEDMA_CHANNEL_BITS 12
#define SAFEDMA_MAX_CHANNELS (1U << SAFEDMA_CHANNEL_BITS)

struct safedma_channel {
	struct safedma_card *card;
	unsigned int index;
	enum safedma_channel_kind kind;
	unsigned int directions;
	/* With the defaults filled in, and cut to the alignment. */
	struct safedma_limits limits;
	int (*submit)(void *driver_data, const struct safedma_piece *piece);
	char name[SAFEDMA_NAME_SIZE];

	/* Whoever bars new pieces, and then takes this, knows that none is half started. */
	struct mutex start_lock;

	/* Guards the fields down to the next blank line. lease.c describes the lists. */
	spinlock_t lock;
	struct list_head active;
	struct list_head finished;
	struct list_head unclaimed;
	struct list_head seized;
	struct list_head retiring;
	u64 last_serial;
	/* How many active leases the ladder has to end, why, and for whom. */
	unsigned int doomed;
	enum safedma_code cause;
	struct safedma_origin culprit;
	/* What the bystanders of the latest seizure are told. */
	enum safedma_code seized_for;
	/* The latest piece with a false completion: it is seized too, but is no bystander. */
	u64 distrusted_ticket;
	struct safedma_result distrusted_result;
	/* The ladder is queued or running, and no piece starts. */
	bool stopping;
	/* A piece has started since the last stop(); a stop() is wanted even if it is idle. */
	bool used;
	bool wants_stop;
	/* What the card has lost since the ring's first piece, which may be yet to come. */
	u64 lost;
	bool lost_is_stale;

	/* Its stop() failed, and no reset has followed. Under card->ladder_lock. */
	bool unproven;

	struct work_struct finish_work;
	struct work_struct ladder_work;
	struct safedma_engine engine;
};

/* Returns what is wrong with a driver's description, or NULL. */
const char *safedma_channel_objection(const struct safedma_channel_config *config,
				      unsigned int nr_windows);

void safedma_channel_init(struct safedma_channel *channel, struct safedma_card *card,
			  unsigned int index, const struct safedma_channel_config *config);
void safedma_channel_uninit(struct safedma_channel *channel);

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

/* Drops the first @bytes of a checked range. */
void safedma_channel_advance(const struct safedma_channel *channel, struct safedma_range *range,
			     u64 bytes);

/* Whether a piece in @direction may move fewer bytes than asked, and so end its transfer. */
static inline bool safedma_channel_may_be_short(const struct safedma_channel *channel,
						unsigned int direction)
{
	return channel->kind == SAFEDMA_CHANNEL_STREAM && direction == SAFEDMA_FROM_CARD;
}

/* Counts losses anew from the next piece on, and reads that count. */
void safedma_channel_restart_lost(struct safedma_channel *channel);
u64 safedma_channel_lost(struct safedma_channel *channel);

#endif
