// SPDX-License-Identifier: GPL-2.0-only
/* A card's life: registered, started, shut, unregistered, and freed with its last user. */
#include <linux/slab.h>

#include "base/locks.h"
#include "compat/compat.h"
#include "core/ladder.h"
#include "core/lease.h"
#include "core/standing.h"

/* The list holds a reference to each card. */
static LIST_HEAD(registry);
static DEFINE_MUTEX(registry_lock);

struct safedma_card *safedma_registry_find(const char *bus_name, const char *device_name)
{
	struct safedma_card *card, *found = NULL;

	mutex_lock(&registry_lock);
	list_for_each_entry(card, &registry, registry_node) {
		if (!strcmp(card->source.device, device_name) &&
		    (!bus_name || !strcmp(card->bus.name, bus_name))) {
			found = safedma_card_get(card);
			break;
		}
	}
	mutex_unlock(&registry_lock);
	return found;
}

struct safedma_card *safedma_registry_nth(unsigned long position)
{
	struct safedma_card *card, *found = NULL;

	mutex_lock(&registry_lock);
	list_for_each_entry(card, &registry, registry_node) {
		if (!position--) {
			found = safedma_card_get(card);
			break;
		}
	}
	mutex_unlock(&registry_lock);
	return found;
}

/* Call it once after each step that may have been the card's last. The caller has a reference. */
static void registry_leave_if_done(struct safedma_card *card)
{
	lockdep_assert_held_write(&card->ladder_lock);
	if (card->state != SAFEDMA_STATE_UNREGISTERED)
		return;
	mutex_lock(&registry_lock);
	list_del(&card->registry_node);
	mutex_unlock(&registry_lock);
	safedma_card_put(card);
}

/* The bus device of a card whose driver has gone is now known to be quiet. */
static void card_end_unbound_quarantine(struct safedma_card *card)
{
	down_write(&card->ladder_lock);
	if (safedma_card_rule(card)->quarantined) {
		safedma_ladder_end_quarantine(card);
		registry_leave_if_done(card);
	}
	up_write(&card->ladder_lock);
}

static int card_reset_unbound(struct safedma_card *card)
{
	int ret;

	if (!safedma_card_rule(card)->quarantined)
		return -ENOENT;
	/* A driver that replaced the bus's reset did not trust it. */
	ret = safedma_bus_prove_unbound(&card->bus, !card->ops.function_reset);
	if (!ret)
		card_end_unbound_quarantine(card);
	return !ret || ret == -EOPNOTSUPP || ret == -EBUSY ? ret : -ENOTRECOVERABLE;
}

/* A drain and a driver's callbacks cannot be interrupted, so the operator's task does not run them. */
static void card_reset_work(struct work_struct *work)
{
	struct safedma_card *card = container_of(work, struct safedma_card, reset_work);
	const int asked = atomic_read(&card->resets_asked);
	const bool awaited = asked != atomic_read(&card->resets_done);
	bool withdrawn;
	int ret = 0;

	down_write(&card->ladder_lock);
	withdrawn = safedma_card_rule(card)->withdrawn;
	if (!withdrawn && (awaited || safedma_card_rule(card)->quarantined))
		ret = safedma_ladder_reset_on_request(card);
	up_write(&card->ladder_lock);
	if (withdrawn)
		ret = card_reset_unbound(card);

	if (awaited) {
		WRITE_ONCE(card->reset_error, ret);
		atomic_set_release(&card->resets_done, asked);
		wake_up_all(&card->changed);
	}
	safedma_card_put(card);
}

void safedma_card_queue_reset(struct safedma_card *card)
{
	safedma_card_get(card);
	if (!queue_work(safedma_workqueues[SAFEDMA_WORK_LADDERS], &card->reset_work))
		safedma_card_put(card);
}

int safedma_card_reset(struct safedma_card *card)
{
	const int ours = atomic_inc_return(&card->resets_asked);

	safedma_card_queue_reset(card);
	if (wait_event_state(card->changed, atomic_read_acquire(&card->resets_done) - ours >= 0,
			     SAFEDMA_KILLABLE))
		return -EINTR;
	return READ_ONCE(card->reset_error);
}

int safedma_card_init(struct safedma_card *card, struct device *dev,
		      const struct safedma_card_config *config, void *driver_data)
{
	lockdep_register_key(&card->library_start_key);
	card->source.index = SAFEDMA_NO_CARD;
	strscpy(card->source.device, dev_name(dev), sizeof(card->source.device));
	safedma_dma_init(&card->dma, config->dma_device ?: dev, &card->dev, &card->source,
			 config->dma_bits);
	safedma_bus_init(&card->bus, dev, card->dma.dev == dev);
	strscpy(card->name, config->name ?: dev_driver_string(dev), sizeof(card->name));
	card->ops = config->ops;
	card->mute = config->mute;
	card->driver_data = driver_data;
	card->drain_ms = config->drain_ms;
	card->state = SAFEDMA_STATE_NEW;
	init_rwsem(&card->ladder_lock);
	INIT_LIST_HEAD(&card->quarantined_leases);
	init_waitqueue_head(&card->changed);
	INIT_DELAYED_WORK(&card->frozen_work, safedma_ladder_frozen_work);
	INIT_WORK(&card->reset_work, card_reset_work);
	safedma_standings_init(&card->standings);
	card->standings.revoke = config->revoke;
	INIT_WORK(&card->standings.ladder_work, safedma_ladder_standings_work);

	card->channels = kvcalloc(config->nr_channels, sizeof(*card->channels), GFP_KERNEL);
	card->windows = kvcalloc(config->nr_windows, sizeof(*card->windows), GFP_KERNEL);
	if (!card->channels || !card->windows)
		return -ENOMEM;
	card->nr_channels = config->nr_channels;
	card->nr_windows = config->nr_windows;
	for (unsigned int i = 0; i < card->nr_windows; i++) {
		card->windows[i].size = config->windows[i].size;
		card->windows[i].directions = config->windows[i].directions;
		strscpy(card->windows[i].name, config->windows[i].name ?: "", SAFEDMA_NAME_SIZE);
	}
	for (unsigned int i = 0; i < card->nr_channels; i++) {
		safedma_channel_init(&card->channels[i], card, i, &config->channels[i]);
		INIT_WORK(&card->channels[i].finish_work, safedma_lease_finish_work);
		INIT_WORK(&card->channels[i].ladder_work, safedma_ladder_work);
	}
	return 0;
}

void safedma_card_uninit(struct safedma_card *card)
{
	kvfree(card->windows);
	kvfree(card->channels);
	safedma_dma_uninit(&card->dma);
	safedma_bus_uninit(&card->bus);
	lockdep_unregister_key(&card->library_start_key);
}

static int card_configure_dma(struct safedma_card *card)
{
	u32 alignment = 1, max_segment = card->standings.revoke ? SZ_1G : 0;
	int ret;

	safedma_for_each_channel(channel, card) {
		alignment = max3(alignment, channel->limits.alignment, channel->congruence);
		max_segment = max(max_segment, channel->limits.max_segment_bytes);
	}
	ret = safedma_dma_configure(&card->dma, !card->bus.bystander, alignment, max_segment);
	if (ret)
		dev_err(card->bus.dev, "safedma: cannot register: no %u-bit DMA with these limits\n",
			card->dma.bits);
	return ret;
}

/* A card's reset speaks only for the device that does its DMA. */
static bool card_ends_quarantine_of(struct safedma_card *card, const struct safedma_card *earlier)
{
	return !strcmp(dev_name(card->dma.dev), dev_name(earlier->dma.dev)) &&
	       !safedma_ladder_reset(card, SAFEDMA_CODE_QUARANTINED, true);
}

static int card_inherit_quarantine(struct safedma_card *card)
{
	struct safedma_card *earlier = safedma_registry_find(card->bus.name, card->source.device);
	int ret = 0;

	if (!earlier)
		return 0;
	if (safedma_card_rule(earlier)->quarantined && !card_ends_quarantine_of(card, earlier)) {
		dev_err(card->bus.dev, "safedma: cannot register: quarantined, and no reset works\n");
		ret = -ENOTRECOVERABLE;
	} else {
		card_end_unbound_quarantine(earlier);
	}
	safedma_card_put(earlier);
	return ret;
}

int safedma_card_register(struct safedma_card *card)
{
	int ret = safedma_card_does_dma(card) ? card_configure_dma(card) : 0;

	if (ret)
		return ret;
	safedma_bus_keep_awake(&card->bus);
	ret = card_inherit_quarantine(card);
	if (ret) {
		safedma_bus_let_sleep(&card->bus);
		return ret;
	}
	mutex_lock(&registry_lock);
	list_add_tail(&safedma_card_get(card)->registry_node, &registry);
	mutex_unlock(&registry_lock);
	return 0;
}

bool safedma_card_start(struct safedma_card *card)
{
	bool started;

	down_write(&card->ladder_lock);
	started = safedma_card_step(card, SAFEDMA_STEP_PUBLISH);
	if (started) {
		safedma_bus_remember(&card->bus);
		safedma_for_each_channel(channel, card)
			card->hooks->resumed(channel);
	}
	up_write(&card->ladder_lock);
	return started;
}

static void card_report_leak(struct safedma_card *card, u64 bytes, const char *what)
{
	if (!bytes)
		return;
	dev_err(card->bus.dev, "safedma: not proven quiet: %llu bytes of %s are lost until reboot\n",
		bytes, what);
	safedma_event_send(SAFEDMA_EVENT_TYPE_LEAKED, &card->source, SAFEDMA_NO_CHANNEL, NULL,
			   &(struct safedma_result){ .asked = bytes });
}

/*
 * Once the card is withdrawn no piece starts, and the ladder has taken every piece that the card
 * held. So nothing can queue a channel's work or reach the driver again, and flushing the work is
 * final. Open files keep the card's memory alive, but find only a dead card in it.
 */
bool safedma_card_shut(struct safedma_card *card)
{
	bool first;

	down_write(&card->ladder_lock);
	first = safedma_ladder_withdraw(card);
	up_write(&card->ladder_lock);
	if (!first)
		return false;

	cancel_delayed_work_sync(&card->frozen_work);
	flush_work(&card->standings.ladder_work);
	safedma_for_each_channel(channel, card) {
		flush_work(&channel->ladder_work);
		flush_work(&channel->finish_work);
	}

	down_write(&card->ladder_lock);
	card_report_leak(card, safedma_mapping_revoke_all(&card->dma), "bounce buffers");
	up_write(&card->ladder_lock);
	return true;
}

/* Runs after the driver's interrupts are freed, since their handlers read descriptor memory. */
void safedma_card_unregister(struct safedma_card *card)
{
	bool quarantined;

	down_write(&card->ladder_lock);
	safedma_card_step(card, SAFEDMA_STEP_UNREGISTER);
	quarantined = safedma_card_rule(card)->quarantined;
	card_report_leak(card, safedma_dma_descriptors_unmap(&card->dma, quarantined),
			 "descriptor memory");
	if (!quarantined)
		safedma_dma_descriptors_free(&card->dma);
	registry_leave_if_done(card);
	up_write(&card->ladder_lock);
	safedma_bus_let_sleep(&card->bus);
}
