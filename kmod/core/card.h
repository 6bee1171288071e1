/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A device whose driver uses safedma.
 *
 * This folder holds all that the first promise rests on: a page is never released while a card can
 * still reach it. Read lease.c and standing.c for what keeps a page, ladder.c for what counts as proof
 * that a card is quiet, and card.c for the states that a card goes through.
 */
#ifndef SAFEDMA_CARD_H
#define SAFEDMA_CARD_H

#include <linux/device.h>

#include "core/bus.h"
#include "core/channel.h"

/* A counter is named by its netlink attribute. */
#define SAFEDMA_COUNTER_FIRST SAFEDMA_A_COUNTER_TRANSFERS
#define SAFEDMA_COUNTER_LAST SAFEDMA_A_COUNTER_LOST

/* The table in card.c says what each state means, and where each step leads from it. */
enum safedma_state {
	SAFEDMA_STATE_NEW = 1,
	SAFEDMA_STATE_READY,
	SAFEDMA_STATE_RESETTING,
	SAFEDMA_STATE_OFFLINE,
	SAFEDMA_STATE_ABSENT,
	SAFEDMA_STATE_QUARANTINED,
	SAFEDMA_STATE_PAUSED,
	SAFEDMA_STATE_PAUSED_ABSENT,
	SAFEDMA_STATE_PAUSED_QUARANTINED,
	SAFEDMA_STATE_FROZEN,
	SAFEDMA_STATE_FROZEN_QUARANTINED,
	SAFEDMA_STATE_WITHDRAWN,
	SAFEDMA_STATE_WITHDRAWN_QUARANTINED,
	SAFEDMA_STATE_UNREGISTERED,
	SAFEDMA_STATE_UNREGISTERED_QUARANTINED,
};

enum safedma_step {
	/* What the driver, the kernel or the operator asks for. */
	SAFEDMA_STEP_PUBLISH,
	SAFEDMA_STEP_RESET,
	SAFEDMA_STEP_PAUSE,
	SAFEDMA_STEP_FREEZE,
	SAFEDMA_STEP_RESUME,
	SAFEDMA_STEP_WITHDRAW,
	SAFEDMA_STEP_UNREGISTER,
	/* What the ladder finds. */
	SAFEDMA_STEP_QUIET,
	SAFEDMA_STEP_UNPROVEN,
	SAFEDMA_STEP_ABSENT,
	SAFEDMA_STEP_RESTORED,
	SAFEDMA_STEP_NOT_RESTORED,
	SAFEDMA_STEPS
};

struct safedma_state_rule {
	enum safedma_card_state shown;
	/* What new work is refused with. With none, it starts or waits. */
	enum safedma_code refusal;
	bool quarantined;
	bool withdrawn;
	/* 0 where the step does not apply. */
	u8 next[SAFEDMA_STEPS];
};

extern const struct safedma_state_rule safedma_state_rules[];

/* How the layers above learn what happens here. All may sleep, and may take the engine's lock. */
struct safedma_card_hooks {
	/* A piece has ended for its holder, who is not named again. */
	void (*piece_ended)(struct safedma_holder *holder, const struct safedma_piece_end *end);
	/* A parked piece has completed. Its memory, at @offset of @region, is about to go. */
	void (*parked_piece_ended)(struct safedma_channel *channel, struct safedma_region *region,
				   u64 offset, const struct safedma_piece_end *end);
	/*
	 * The channel has been stopped, or with @whole_card has lost whatever the card held. Every
	 * piece from before has ended, unless its holder has yet to collect it, and none starts yet.
	 */
	void (*interrupted)(struct safedma_channel *channel, enum safedma_code why, bool whole_card);
	/* A piece that had to wait may start now, or be refused. */
	void (*resumed)(struct safedma_channel *channel);
	/* It runs under the ladder lock, before the ladder touches the card. */
	void (*state_changed)(struct safedma_card *card);
};

struct safedma_window {
	u64 size;
	unsigned int directions;
	char name[SAFEDMA_NAME_SIZE];
};

/* A card's standing mappings, which standing.c keeps. */
struct safedma_standings {
	/* NULL if the card has none. */
	int (*revoke)(void *driver_data, const struct safedma_mapping *mapping);
	/* Guards the first two lists. */
	struct mutex lock;
	struct list_head upright;
	struct list_head doomed;
	/* For ladder_work under the ladder lock, and for whoever holds that for writing. */
	struct list_head asked;
	struct work_struct ladder_work;
};

struct safedma_card {
	/* Its reference count is the card's, and outlives the driver. */
	struct device dev;
	const struct safedma_card_hooks *hooks;
	struct safedma_source source;
	/* The device that the driver is bound to, and the one that does the DMA. */
	struct safedma_bus bus;
	struct safedma_dma_device dma;

	char name[SAFEDMA_NAME_SIZE];
	struct safedma_card_ops ops;
	void (*mute)(void *driver_data);
	void *driver_data;
	unsigned int drain_ms;
	unsigned int nr_channels;
	unsigned int nr_windows;
	struct safedma_channel *channels;
	struct safedma_window *windows;
	struct safedma_standings standings;
	/* How the library tier's start locks nest is each driver's own choice. */
	struct lock_class_key library_start_key;

	/* The next three are written with it held for writing, and may be peeked at without. */
	struct rw_semaphore ladder_lock;
	enum safedma_state state;
	struct list_head quarantined_leases;
	atomic64_t quarantined_bytes;
	/*
	 * Likewise. It rises when all channels are stopped or frozen, and again after the resets, each
	 * time before their transfers hear of it.
	 */
	unsigned int climbs;
	/* Under the ladder lock: it was paused by the recovery from a bus error, which will resume it. */
	bool in_recovery;

	/* Woken when the state changes, a ladder makes progress, or a channel becomes free. */
	wait_queue_head_t changed;
	struct delayed_work frozen_work;

	/* An operator's resets: how many were asked for, how many are done, and the latest errno. */
	struct work_struct reset_work;
	atomic_t resets_asked;
	atomic_t resets_done;
	int reset_error;

	struct list_head registry_node;
	atomic64_t counters[SAFEDMA_COUNTER_LAST + 1];
};

#define safedma_for_each_channel(channel, card)                  \
	for (struct safedma_channel *channel = (card)->channels; \
	     channel < (card)->channels + (card)->nr_channels; channel++)

static inline struct safedma_card *safedma_card_of_mapping(const struct safedma_mapping *mapping)
{
	return container_of(mapping->dma, struct safedma_card, dma);
}

static inline bool safedma_card_does_dma(const struct safedma_card *card)
{
	return card->nr_channels || card->standings.revoke;
}

/* Counts a mapping that the card may still touch, once however many leases it has. */
static inline void safedma_card_quarantine_mapping(struct safedma_card *card,
						   struct safedma_mapping *mapping)
{
	if (!mapping->quarantined)
		atomic64_add(mapping->region->length, &card->quarantined_bytes);
	mapping->quarantined = true;
}

static inline void safedma_card_count(struct safedma_card *card, unsigned int counter, u64 amount)
{
	atomic64_add(amount, &card->counters[counter]);
}

static inline const struct safedma_state_rule *safedma_card_rule(const struct safedma_card *card)
{
	return &safedma_state_rules[READ_ONCE(card->state)];
}

/* Refuses a card that will not work again by itself. A paused one passes. */
static inline int __must_check safedma_card_check(const struct safedma_card *card,
						  struct safedma_result *result)
{
	const enum safedma_code refusal = safedma_card_rule(card)->refusal;

	return refusal ? safedma_fail(result, refusal) : 0;
}

/* The only way in which the state changes. False if the step does not apply to it. */
bool safedma_card_step(struct safedma_card *card, enum safedma_step step);

/* What stays pinned for parked pieces. */
u64 safedma_card_parked_bytes(const struct safedma_card *card);

const struct safedma_window *__must_check safedma_window_find(const struct safedma_card *card,
							      unsigned int index,
							      struct safedma_result *result);

/* A card's life, in life.c. */

/* Sets up a card whose device has been initialized, from a valid @config. Uninit it in any case. */
int __must_check safedma_card_init(struct safedma_card *card, struct device *dev,
				   const struct safedma_card_config *config, void *driver_data);
void safedma_card_uninit(struct safedma_card *card);

/* Ends the quarantine that an earlier driver left, or fails. Then it lists the card. */
int __must_check safedma_card_register(struct safedma_card *card);

/* Lets pieces start. False if the card is not new. */
bool __must_check safedma_card_start(struct safedma_card *card);

/* Leaves the card quiet or quarantined, with no mapping. False if that has been done before. */
bool safedma_card_shut(struct safedma_card *card);
void safedma_card_unregister(struct safedma_card *card);

/* Has the card reset soon, if it is still quarantined then or an operator has asked. */
void safedma_card_queue_reset(struct safedma_card *card);

/* An operator's reset, awaited killably. The errnos are those of SAFEDMA_CMD_CARD_RESET. */
int __must_check safedma_card_reset(struct safedma_card *card);

/*
 * The registry lists the cards that are bound, and those whose quarantine has outlived their driver.
 * Each call returns a reference, or NULL. A NULL @bus_name matches any.
 */
struct safedma_card *__must_check safedma_registry_find(const char *bus_name,
							const char *device_name);
struct safedma_card *__must_check safedma_registry_nth(unsigned long position);

#endif
