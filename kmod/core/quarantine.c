// SPDX-License-Identifier: GPL-2.0-only
/*
 * A quarantine belongs to the bus device, not to the driver. Its record is the card itself, which
 * stays in the registry after its driver has gone, so that beginning one allocates nothing.
 */
#include <linux/module.h>

#include "core/bus.h"
#include "core/card.h"
#include "core/ladder.h"
#include "core/quarantine.h"
#include "core/registry.h"
#include "memory/descriptor.h"
#include "memory/mapping.h"

/* Marks the mappings that the card can still reach, and counts their bytes. */
static void quarantine_mark_mappings(struct safedma_card *card)
{
	safedma_for_each_channel(channel, card) {
		const struct safedma_lease *lease;

		spin_lock_irq(&channel->lock);
		list_for_each_entry(lease, &channel->seized, node) {
			if (!lease->mapping->quarantined)
				atomic64_add(lease->mapping->region->length,
					     &card->quarantined_bytes);
			lease->mapping->quarantined = true;
		}
		spin_unlock_irq(&channel->lock);
	}
}

void safedma_quarantine_begin(struct safedma_card *card, enum safedma_code why)
{
	struct safedma_result result;

	lockdep_assert_held_write(&card->ladder_lock);
	if (card->quarantined)
		return;
	__module_get(THIS_MODULE);
	safedma_bus_contain(card);
	quarantine_mark_mappings(card);
	WRITE_ONCE(card->quarantined, true);
	if (card->state != SAFEDMA_CARD_GONE)
		safedma_card_set_state(card, SAFEDMA_CARD_QUARANTINED);

	safedma_card_count(card, SAFEDMA_A_COUNTER_QUARANTINES, 1);
	safedma_fail_with(&result, why, atomic64_read(&card->quarantined_bytes), 0);
	safedma_event_send(SAFEDMA_EVENT_TYPE_QUARANTINED, card, SAFEDMA_NO_CHANNEL, NULL, &result);
	dev_err_ratelimited(card->parent,
			    "safedma: not proven quiet: %llu bytes stay pinned until it is reset\n",
			    result.asked);
	safedma_for_each_channel(channel, card)
		safedma_lease_quarantine_seized(channel, &card->quarantined_leases);
}

void safedma_quarantine_end(struct safedma_card *card)
{
	struct safedma_lease *lease, *next;

	lockdep_assert_held_write(&card->ladder_lock);
	if (!card->quarantined)
		return;
	list_for_each_entry_safe(lease, next, &card->quarantined_leases, node) {
		lease->mapping->quarantined = false;
		safedma_lease_free(lease);
	}
	INIT_LIST_HEAD(&card->quarantined_leases);
	safedma_descriptors_free(card);
	atomic64_set(&card->quarantined_bytes, 0);
	WRITE_ONCE(card->quarantined, false);
	if (card->state == SAFEDMA_CARD_QUARANTINED)
		safedma_card_set_state(card, SAFEDMA_CARD_PAUSED);
	safedma_event_send(SAFEDMA_EVENT_TYPE_QUARANTINE_ENDED, card, SAFEDMA_NO_CHANNEL, NULL, NULL);
	/* Never the last hold on our code: a driver or a netlink request is calling. */
	module_put(THIS_MODULE);
}

/* The bus device of a card whose driver has gone is now known to be quiet. */
static void quarantine_end_unbound(struct safedma_card *card)
{
	down_write(&card->ladder_lock);
	if (card->quarantined) {
		safedma_quarantine_end(card);
		if (card->unregistered)
			safedma_registry_remove(card);
	}
	up_write(&card->ladder_lock);
}

int safedma_quarantine_inherit(struct safedma_card *card)
{
	struct safedma_card *earlier = safedma_registry_find(card->bus_name, card->device_name);
	int ret = 0;

	if (!earlier)
		return 0;
	if (READ_ONCE(earlier->quarantined) &&
	    safedma_ladder_reset(card, SAFEDMA_CODE_QUARANTINED, true)) {
		dev_err(card->parent, "safedma: cannot register: quarantined, and no reset works\n");
		ret = -ENOTRECOVERABLE;
	} else {
		quarantine_end_unbound(earlier);
	}
	safedma_card_put(earlier);
	return ret;
}

int safedma_quarantine_reset_unbound(struct safedma_card *card)
{
	int ret;

	if (!READ_ONCE(card->quarantined))
		return -ENOENT;
	ret = safedma_bus_prove_unbound(card);
	if (!ret)
		quarantine_end_unbound(card);
	return !ret || ret == -EOPNOTSUPP || ret == -EBUSY ? ret : -ENOTRECOVERABLE;
}
