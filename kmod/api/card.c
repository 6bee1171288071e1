// SPDX-License-Identifier: GPL-2.0-only
/* The vendor API's calls for a card's life, which tie the layers below together. */
#include <linux/slab.h>

#include "api/node.h"
#include "base/locks.h"
#include "engine/ring.h"

#define MAX_WINDOWS 4096
#define MAX_DRAIN_MS 60000
#define MIN_DMA_BITS 20

static void card_interrupted(struct safedma_channel *channel, enum safedma_code why, bool whole_card)
{
	safedma_engine_interrupted(channel, why, whole_card);
	if (whole_card)
		safedma_ring_interrupted(safedma_engine_of(channel), why);
}

static const struct safedma_card_hooks hooks = {
	.piece_ended = safedma_engine_piece_ended,
	.parked_piece_ended = safedma_engine_parked_piece_ended,
	.interrupted = card_interrupted,
	.resumed = safedma_engine_resumed,
	.state_changed = safedma_node_state_changed,
};

static bool window_config_valid(const struct safedma_window_config *config)
{
	return config->directions && !(config->directions & ~SAFEDMA_BOTH_WAYS);
}

/* Returns what is wrong with @config, or NULL. */
static const char *config_objection(const struct safedma_card_config *config)
{
	const bool does_dma = config->nr_channels || config->revoke;

	if (config->nr_channels && !config->ops.stop)
		return "there is no stop()";
	if (does_dma && (config->dma_bits < MIN_DMA_BITS || config->dma_bits > 64))
		return "dma_bits is not within 20 to 64";
	if (config->drain_ms > MAX_DRAIN_MS)
		return "drain_ms is over 60000";
	if (config->nr_channels > SAFEDMA_MAX_CHANNELS || (config->nr_channels && !config->channels))
		return "the channels are missing, or number over 4096";
	if (!does_dma && !config->nr_registers && !config->nr_interrupts)
		return "there are no channels, no registers and no interrupts";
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
	return safedma_registers_objection(config);
}

/*
 * Walks the lock order once, so that lockdep reports a breach the first time that it runs. The
 * library tier's start lock has no fixed place in it.
 */
static void card_teach_locks(struct safedma_card *card)
{
	struct safedma_channel *channel = card->channels;

	if (!IS_ENABLED(CONFIG_LOCKDEP) || !card->nr_channels)
		return;
	lock_map_acquire(&safedma_user_access);
	down_write(&card->ladder_lock);
	mutex_lock(&card->standings.lock);
	mutex_lock(&safedma_engine_of(channel)->manual_lock);
	safedma_engine_lock(safedma_engine_of(channel));
	if (channel->submit)
		mutex_lock(&channel->start_lock);
	down_write(&card->dma.lock);
	mutex_lock(&card->dma.lists_lock);
	spin_lock_irq(&channel->lock);

	spin_unlock_irq(&channel->lock);
	mutex_unlock(&card->dma.lists_lock);
	up_write(&card->dma.lock);
	if (channel->submit)
		mutex_unlock(&channel->start_lock);
	safedma_engine_unlock(safedma_engine_of(channel));
	mutex_unlock(&safedma_engine_of(channel)->manual_lock);
	mutex_unlock(&card->standings.lock);
	up_write(&card->ladder_lock);
	lock_map_release(&safedma_user_access);
}

static void card_free(struct device *dev)
{
	struct safedma_node *node = safedma_node_of(container_of(dev, struct safedma_card, dev));

	safedma_registers_uninit(&node->registers);
	safedma_engines_uninit(&node->engines);
	safedma_card_uninit(&node->engines.card);
	kfree(node);
}

static struct safedma_card *card_create(struct device *dev, const struct safedma_card_config *config,
					void *driver_data)
{
	const char *objection = config_objection(config);
	struct safedma_node *node;
	struct safedma_card *card;
	int ret;

	if (objection) {
		dev_err(dev, "safedma: cannot register: %s\n", objection);
		return ERR_PTR(-EINVAL);
	}
	if (safedma_card_of(dev)) {
		dev_err(dev, "safedma: cannot register: the device has a card already\n");
		return ERR_PTR(-EEXIST);
	}
	node = kzalloc(sizeof(*node), GFP_KERNEL);
	if (!node)
		return ERR_PTR(-ENOMEM);
	node->api_version = config->api_version;
	mutex_init(&node->lock);
	INIT_LIST_HEAD(&node->sessions);
	card = &node->engines.card;
	card->hooks = &hooks;
	device_initialize(&card->dev);
	card->dev.release = card_free;

	ret = safedma_card_init(card, dev, config, driver_data) ?:
	      safedma_engines_init(&node->engines) ?:
	      safedma_registers_init(&node->registers, dev, config);
	if (!ret) {
		card_teach_locks(card);
		ret = safedma_card_register(card);
	}
	if (!ret)
		return card;
	safedma_card_put(card);
	return ERR_PTR(ret);
}

/* Version 1 ends with nr_windows, so nothing before that may grow: not even the ops. */
static_assert(sizeof(struct safedma_card_ops) == 5 * sizeof(void *));

/* A driver that was built with version 1 has shorter structs. */
static struct safedma_card *card_create_from_version_1(struct device *dev, const void *theirs,
						       void *driver_data)
{
	const size_t stride = offsetofend(struct safedma_channel_config, submit);
	struct safedma_channel_config *channels = NULL;
	struct safedma_card_config config = {};
	struct safedma_card *card;

	memcpy(&config, theirs, offsetofend(struct safedma_card_config, nr_windows));
	if (config.channels && config.nr_channels <= SAFEDMA_MAX_CHANNELS) {
		channels = kvcalloc(config.nr_channels, sizeof(*channels), GFP_KERNEL);
		if (!channels)
			return ERR_PTR(-ENOMEM);
		for (unsigned int i = 0; i < config.nr_channels; i++)
			memcpy(&channels[i], (const void *)config.channels + i * stride, stride);
	}
	config.channels = channels;
	card = card_create(dev, &config, driver_data);
	kvfree(channels);
	return card;
}

void safedma_card_withdraw(struct safedma_card *card)
{
	if (!safedma_card_shut(card))
		return;
	safedma_engines_stop(&safedma_node_of(card)->engines);
	if (card->source.index != SAFEDMA_NO_CARD) {
		safedma_event_send(SAFEDMA_EVENT_TYPE_CARD_REMOVED, &card->source, SAFEDMA_NO_CHANNEL,
				   NULL, NULL);
		safedma_node_remove(card);
	}
}

static void card_unregister(struct device *dev, void *resource)
{
	struct safedma_card *card = *(struct safedma_card **)resource;

	safedma_card_withdraw(card);
	safedma_card_unregister(card);
	safedma_card_put(card);
}

struct safedma_card *safedma_card_of(struct device *dev)
{
	struct safedma_card **resource = devres_find(dev, card_unregister, NULL, NULL);

	return resource ? *resource : NULL;
}

struct safedma_card *devm_safedma_card_register(struct device *dev,
						const struct safedma_card_config *config,
						void *driver_data)
{
	struct safedma_card **resource;
	struct safedma_card *card;

	/* Until this holds, the layout of the rest is unknown. */
	if (!config->api_version || config->api_version > SAFEDMA_API_VERSION) {
		dev_err(dev, "safedma: cannot register: api_version is %u, not %u; set it to SAFEDMA_API_VERSION and rebuild the driver\n",
			config->api_version, SAFEDMA_API_VERSION);
		return ERR_PTR(-EINVAL);
	}
	resource = devres_alloc(card_unregister, sizeof(*resource), GFP_KERNEL);
	if (!resource)
		return ERR_PTR(-ENOMEM);
	card = config->api_version == 1 ? card_create_from_version_1(dev, config, driver_data) :
					  card_create(dev, config, driver_data);
	if (IS_ERR(card)) {
		devres_free(resource);
		return card;
	}
	*resource = card;
	devres_add(dev, resource);
	return card;
}

int safedma_window_set_size(struct safedma_card *card, unsigned int window, u64 size)
{
	if (card->state != SAFEDMA_STATE_NEW || window >= card->nr_windows)
		return -EINVAL;
	card->windows[window].size = size;
	return 0;
}

void *safedma_descriptors_alloc(struct safedma_card *card, size_t size, dma_addr_t *address)
{
	if (safedma_card_rule(card)->withdrawn || !card->nr_channels)
		return NULL;
	return safedma_dma_descriptors_alloc(&card->dma, size, address);
}

static void card_withdraw_action(void *card)
{
	safedma_card_withdraw(card);
}

int devm_safedma_card_publish(struct safedma_card *card)
{
	int ret;

	if (card->state != SAFEDMA_STATE_NEW)
		return -EINVAL;
	ret = devm_add_action_or_reset(card->bus.dev, card_withdraw_action, card);
	if (ret)
		return ret;
	/* Ready first, so that whoever sees the node appear finds a working card. */
	ret = safedma_card_start(card) ? safedma_node_add(card) : -EINVAL;
	if (!ret)
		safedma_event_send(SAFEDMA_EVENT_TYPE_CARD_ADDED, &card->source, SAFEDMA_NO_CHANNEL,
				   NULL, NULL);
	return ret;
}
