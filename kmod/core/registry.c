// SPDX-License-Identifier: GPL-2.0-only
#include "core/card.h"
#include "core/registry.h"

static LIST_HEAD(cards);
static DEFINE_MUTEX(registry_lock);

void safedma_registry_add(struct safedma_card *card)
{
	mutex_lock(&registry_lock);
	list_add_tail(&safedma_card_get(card)->registry_node, &cards);
	mutex_unlock(&registry_lock);
}

void safedma_registry_remove(struct safedma_card *card)
{
	mutex_lock(&registry_lock);
	list_del(&card->registry_node);
	mutex_unlock(&registry_lock);
	safedma_card_put(card);
}

struct safedma_card *safedma_registry_find(const char *bus_name, const char *device_name)
{
	struct safedma_card *card, *found = NULL;

	mutex_lock(&registry_lock);
	list_for_each_entry(card, &cards, registry_node) {
		if (!strcmp(card->device_name, device_name) &&
		    (!bus_name || !strcmp(card->bus_name, bus_name))) {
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
	list_for_each_entry(card, &cards, registry_node) {
		if (!position--) {
			found = safedma_card_get(card);
			break;
		}
	}
	mutex_unlock(&registry_lock);
	return found;
}
