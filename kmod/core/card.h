/* SPDX-License-Identifier: GPL-2.0-only */
/* A device whose driver uses safedma. */
#ifndef SAFEDMA_CARD_H
#define SAFEDMA_CARD_H

#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/rwsem.h>

#include "core/channel.h"

/* A counter is named by its netlink attribute. */
#define SAFEDMA_COUNTER_FIRST SAFEDMA_A_COUNTER_TRANSFERS
#define SAFEDMA_COUNTER_LAST SAFEDMA_A_COUNTER_LOST

struct safedma_window {
	u64 size;
	unsigned int directions;
	char name[SAFEDMA_NAME_SIZE];
};

struct safedma_card {
	/* The node. Its reference count is the card's, and outlives the driver. */
	struct device dev;
	struct cdev cdev;
	/* SAFEDMA_NO_CARD while there is no node. */
	int index;

	struct device *parent;
	/* These name the bus device even after it has been removed. */
	char bus_name[SAFEDMA_NAME_SIZE];
	char device_name[SAFEDMA_DEVICE_SIZE];
	int pci_domain;
	u16 pci_id;

	char name[SAFEDMA_NAME_SIZE];
	struct safedma_card_ops ops;
	void *driver_data;
	unsigned int dma_bits;
	unsigned int drain_ms;
	unsigned int properties;
	unsigned int nr_channels;
	unsigned int nr_windows;
	struct safedma_channel *channels;
	struct safedma_window *windows;

	/* The fields below are written with it held for writing, and may be peeked at without. */
	struct rw_semaphore ladder_lock;
	enum safedma_card_state state;
	bool published;
	bool withdrawn;
	bool unregistered;
	/* Between safedma_card_pause() and safedma_card_resume(). */
	bool paused;
	bool quarantined;
	/* We turned bus mastering off. */
	bool contained;
	struct list_head quarantined_leases;
	atomic64_t quarantined_bytes;

	/* Woken when the state changes, a ladder makes progress, or a channel becomes free. */
	wait_queue_head_t changed;

	struct rw_semaphore dma_lock;
	bool dma_revoked;

	/* Guards the three lists. */
	struct mutex lists_lock;
	struct list_head mappings;
	struct list_head descriptors;
	struct list_head sessions;

	struct list_head registry_node;
	atomic64_t counters[SAFEDMA_COUNTER_LAST + 1];
};

#define safedma_for_each_channel(channel, card)                  \
	for (struct safedma_channel *channel = (card)->channels; \
	     channel < (card)->channels + (card)->nr_channels; channel++)

static inline void safedma_card_count(struct safedma_card *card, unsigned int counter, u64 amount)
{
	atomic64_add(amount, &card->counters[counter]);
}

void safedma_card_set_state(struct safedma_card *card, enum safedma_card_state state);

/* The state that users see: a quarantine shows through a pause, and outlives the driver. */
enum safedma_card_state safedma_card_shown_state(const struct safedma_card *card);

/* Refuses a card that will not work again by itself. A paused one passes. */
int __must_check safedma_card_check(const struct safedma_card *card, struct safedma_result *result);

const struct safedma_window *__must_check safedma_window_find(const struct safedma_card *card,
							      unsigned int index,
							      struct safedma_result *result);

/* The card that a driver registered for @dev, or NULL. The caller holds the device lock. */
struct safedma_card *safedma_card_of(struct device *dev);

#endif
