// SPDX-License-Identifier: GPL-2.0-only
/* A card's life: registered, published, withdrawn, unregistered, and freed with its last user. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "api/node.h"
#include "api/session.h"
#include "base/locks.h"
#include "core/bus.h"
#include "core/card.h"
#include "core/ladder.h"
#include "core/quarantine.h"
#include "core/registry.h"
#include "memory/descriptor.h"
#include "memory/mapping.h"

#define MAX_WINDOWS 4096
#define MAX_DRAIN_MS 60000
#define MIN_DMA_BITS 20

struct safedma_card *safedma_card_get(struct safedma_card *card)
{
	get_device(&card->dev);
	return card;
}

void safedma_card_put(struct safedma_card *card)
{
	put_device(&card->dev);
}

enum safedma_card_state safedma_card_shown_state(const struct safedma_card *card)
{
	return READ_ONCE(card->quarantined) ? SAFEDMA_CARD_QUARANTINED : READ_ONCE(card->state);
}

void safedma_card_set_state(struct safedma_card *card, enum safedma_card_state state)
{
	lockdep_assert_held_write(&card->ladder_lock);
	if (card->state == state)
		return;
	WRITE_ONCE(card->state, state);
	wake_up_all(&card->changed);
	if (state == SAFEDMA_CARD_GONE)
		safedma_session_wake_all(card);
	if (card->published && !card->withdrawn)
		safedma_event_send(SAFEDMA_EVENT_TYPE_STATE, card, SAFEDMA_NO_CHANNEL, NULL,
				   &(struct safedma_result){ .asked = state });
}

int safedma_card_check(const struct safedma_card *card, struct safedma_result *result)
{
	switch (READ_ONCE(card->state)) {
	case SAFEDMA_CARD_OFFLINE:
		return safedma_fail(result, SAFEDMA_CODE_CARD_OFFLINE);
	case SAFEDMA_CARD_QUARANTINED:
		return safedma_fail(result, SAFEDMA_CODE_QUARANTINED);
	case SAFEDMA_CARD_GONE:
		return safedma_fail(result, SAFEDMA_CODE_CARD_GONE);
	default:
		return 0;
	}
}

const struct safedma_window *safedma_window_find(const struct safedma_card *card, unsigned int index,
						 struct safedma_result *result)
{
	if (index >= card->nr_windows)
		return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NO_WINDOW, index,
						 card->nr_windows));
	return &card->windows[array_index_nospec(index, card->nr_windows)];
}

static void card_free(struct device *dev)
{
	struct safedma_card *card = container_of(dev, struct safedma_card, dev);

	put_device(card->parent);
	kvfree(card->windows);
	kvfree(card->channels);
	kfree(card);
}

static bool window_config_valid(const struct safedma_window_config *config)
{
	return config->directions && !(config->directions & ~SAFEDMA_BOTH_WAYS);
}

/* Returns what is wrong with @config, or NULL. */
static const char *config_objection(const struct safedma_card_config *config)
{
	if (!config->ops.stop)
		return "there is no stop()";
	if (config->dma_bits < MIN_DMA_BITS || config->dma_bits > 64)
		return "dma_bits is not within 20 to 64";
	if (config->drain_ms > MAX_DRAIN_MS)
		return "drain_ms is over 60000";
	if (!config->channels || !config->nr_channels || config->nr_channels > SAFEDMA_MAX_CHANNELS)
		return "the number of channels is not within 1 to 4096";
	if (config->nr_windows > MAX_WINDOWS || (config->nr_windows && !config->windows))
		return "the windows are missing, or number over 4096";
	for (unsigned int i = 0; i < config->nr_windows; i++) {
		if (!window_config_valid(&config->windows[i]))
			return "a window has no valid directions";
	}
	for (unsigned int i = 0; i < config->nr_channels; i++) {
		const char *objection =
			safedma_channel_objection(&config->channels[i], config->nr_windows);

		if (objection)
			return objection;
	}
	return NULL;
}

static struct safedma_card *card_alloc(struct device *dev, const struct safedma_card_config *config,
				       void *driver_data)
{
	struct safedma_card *card = kzalloc(sizeof(*card), GFP_KERNEL);

	if (!card)
		return NULL;
	device_initialize(&card->dev);
	card->dev.release = card_free;
	card->parent = get_device(dev);
	card->channels = kvcalloc(config->nr_channels, sizeof(*card->channels), GFP_KERNEL);
	card->windows = kvcalloc(config->nr_windows, sizeof(*card->windows), GFP_KERNEL);
	if (!card->channels || !card->windows) {
		safedma_card_put(card);
		return NULL;
	}

	card->index = SAFEDMA_NO_CARD;
	card->state = SAFEDMA_CARD_PAUSED;
	card->ops = config->ops;
	card->driver_data = driver_data;
	card->dma_bits = config->dma_bits;
	card->drain_ms = config->drain_ms;
	card->nr_channels = config->nr_channels;
	card->nr_windows = config->nr_windows;
	strscpy(card->name, config->name ?: dev_driver_string(dev), sizeof(card->name));
	strscpy(card->bus_name, dev->bus ? dev->bus->name : "", sizeof(card->bus_name));
	strscpy(card->device_name, dev_name(dev), sizeof(card->device_name));
	init_rwsem(&card->ladder_lock);
	init_rwsem(&card->dma_lock);
	mutex_init(&card->lists_lock);
	init_waitqueue_head(&card->changed);
	INIT_LIST_HEAD(&card->quarantined_leases);
	INIT_LIST_HEAD(&card->mappings);
	INIT_LIST_HEAD(&card->descriptors);
	INIT_LIST_HEAD(&card->sessions);

	for (unsigned int i = 0; i < card->nr_windows; i++) {
		card->windows[i].size = config->windows[i].size;
		card->windows[i].directions = config->windows[i].directions;
		strscpy(card->windows[i].name, config->windows[i].name ?: "", SAFEDMA_NAME_SIZE);
	}
	for (unsigned int i = 0; i < card->nr_channels; i++)
		safedma_channel_init(&card->channels[i], card, i, &config->channels[i]);
	safedma_locks_teach(card);
	return card;
}

static void card_report_leak(struct safedma_card *card, u64 bytes, const char *what)
{
	if (!bytes)
		return;
	dev_err(card->parent, "safedma: not proven quiet: %llu bytes of %s are lost until reboot\n",
		bytes, what);
	safedma_event_send(SAFEDMA_EVENT_TYPE_LEAKED, card, SAFEDMA_NO_CHANNEL, NULL,
			   &(struct safedma_result){ .asked = bytes });
}

/*
 * Once the state is GONE no piece starts, and the ladder has taken every piece that had started.
 * So nothing can queue a channel's work or reach the driver again, and flushing the work is final.
 * Open files keep the card's memory alive, but find only a dead card in it.
 */
void safedma_card_withdraw(struct safedma_card *card)
{
	if (card->withdrawn)
		return;

	safedma_ladder_withdraw(card);

	safedma_for_each_channel(channel, card)
		safedma_channel_uninit(channel);

	down_write(&card->ladder_lock);
	card_report_leak(card, safedma_mapping_revoke_all(card), "bounce buffers");
	up_write(&card->ladder_lock);

	if (card->index != SAFEDMA_NO_CARD) {
		safedma_event_send(SAFEDMA_EVENT_TYPE_CARD_REMOVED, card, SAFEDMA_NO_CHANNEL, NULL,
				   NULL);
		safedma_node_remove(card);
	}
}

/* Runs after the driver's interrupts are freed, since their handlers read descriptor memory. */
static void card_unregister(struct device *dev, void *resource)
{
	struct safedma_card *card = *(struct safedma_card **)resource;

	safedma_card_withdraw(card);
	down_write(&card->ladder_lock);
	card->unregistered = true;
	card_report_leak(card, safedma_descriptors_unmap(card), "descriptor memory");
	if (!card->quarantined) {
		safedma_descriptors_free(card);
		safedma_registry_remove(card);
	}
	up_write(&card->ladder_lock);
	safedma_bus_detach(card);
	safedma_card_put(card);
}

struct safedma_card *safedma_card_of(struct device *dev)
{
	struct safedma_card **resource = devres_find(dev, card_unregister, NULL, NULL);

	return resource ? *resource : NULL;
}

static struct safedma_card *card_create(struct device *dev, const struct safedma_card_config *config,
					void *driver_data)
{
	struct safedma_card *card;
	const char *objection;
	int ret;

	/* Until this holds, the layout of the rest is unknown. */
	if (config->api_version != SAFEDMA_API_VERSION) {
		dev_err(dev, "safedma: cannot register: api_version is %u, not %u; set it to SAFEDMA_API_VERSION and rebuild the driver\n",
			config->api_version, SAFEDMA_API_VERSION);
		return ERR_PTR(-EINVAL);
	}
	objection = config_objection(config);
	if (objection) {
		dev_err(dev, "safedma: cannot register: %s\n", objection);
		return ERR_PTR(-EINVAL);
	}
	if (safedma_card_of(dev)) {
		dev_err(dev, "safedma: cannot register: the device has a card already\n");
		return ERR_PTR(-EEXIST);
	}
	card = card_alloc(dev, config, driver_data);
	if (!card)
		return ERR_PTR(-ENOMEM);
	ret = safedma_bus_attach(card);
	if (ret) {
		dev_err(dev, "safedma: cannot register: no %u-bit DMA with these limits\n",
			config->dma_bits);
		goto out_put;
	}
	ret = safedma_quarantine_inherit(card);
	if (ret)
		goto out_detach;
	return card;

out_detach:
	safedma_bus_detach(card);
out_put:
	safedma_card_put(card);
	return ERR_PTR(ret);
}

struct safedma_card *devm_safedma_card_register(struct device *dev,
						const struct safedma_card_config *config,
						void *driver_data)
{
	struct safedma_card **resource = devres_alloc(card_unregister, sizeof(*resource), GFP_KERNEL);
	struct safedma_card *card;

	if (!resource)
		return ERR_PTR(-ENOMEM);
	card = card_create(dev, config, driver_data);
	if (IS_ERR(card)) {
		devres_free(resource);
		return card;
	}
	safedma_registry_add(card);
	*resource = card;
	devres_add(dev, resource);
	return card;
}

int safedma_window_set_size(struct safedma_card *card, unsigned int window, u64 size)
{
	if (card->published || window >= card->nr_windows)
		return -EINVAL;
	card->windows[window].size = size;
	return 0;
}

static void card_withdraw_action(void *card)
{
	safedma_card_withdraw(card);
}

int devm_safedma_card_publish(struct safedma_card *card)
{
	int ret;

	if (card->published || card->withdrawn)
		return -EINVAL;
	ret = devm_add_action_or_reset(card->parent, card_withdraw_action, card);
	if (ret)
		return ret;
	safedma_bus_remember(card);

	/* Ready first, so that whoever sees the node appear finds a working card. */
	down_write(&card->ladder_lock);
	safedma_card_set_state(card, SAFEDMA_CARD_READY);
	card->published = true;
	up_write(&card->ladder_lock);
	ret = safedma_node_add(card);
	if (ret)
		return ret;
	safedma_event_send(SAFEDMA_EVENT_TYPE_CARD_ADDED, card, SAFEDMA_NO_CHANNEL, NULL, NULL);
	return 0;
}
