// SPDX-License-Identifier: MIT
#include "daemon/devices/pairing.h"

#include <string.h>

#include "daemon/base/settings.h"
#include "daemon/clients/event.h"
#include "daemon/devices/view.h"

/* A card's entry in sysfs outlives the event of its removal. */
#define SETTLE_NS (200 * NS_PER_MS)

/* In order of weight. Each is lower for the better device. */
enum criterion {
	BY_CONFIGURATION,
	BY_BEING_A_CPU,
	BY_BASIS,
	BY_DETAIL,
	BY_RANK,
	BY_CROWDING,
	CRITERION_COUNT,
};

struct candidate {
	struct device *device;
	int score[CRITERION_COUNT];
};

static struct pairing *pairings;
static size_t pairing_count;
static sd_event_source *settled;

/* Empty if the configuration names none. */
static const char *wanted_device(const struct topology_card *card)
{
	const struct card_settings *found = settings_for_card(&settings, card->address);

	return found ? found->device : "";
}

static bool is_called(const struct device *device, const char *text)
{
	return device && *text &&
	       (!strcmp(text, device->name) || !strcmp(text, device->info.pci_address));
}

static struct candidate candidate_weigh(const struct topology_card *card, struct device *device,
					int crowding)
{
	struct distance distance = topology_distance(card, device->info.pci_address);
	const char *wanted = wanted_device(card);

	return (struct candidate){
		device,
		{
			[BY_CONFIGURATION] =
				is_called(device, wanted) ? -2 : -is_called(device->twin, wanted),
			[BY_BEING_A_CPU] = device->info.kind == BACKEND_DEVICE_CPU,
			[BY_BASIS] = (int)distance.basis,
			[BY_DETAIL] = distance.detail,
			[BY_RANK] = (int)device_rank(device),
			[BY_CROWDING] = crowding,
		},
	};
}

static bool candidate_is_better(const struct candidate *a, const struct candidate *b)
{
	for (size_t i = 0; i < CRITERION_COUNT; i++) {
		if (a->score[i] != b->score[i])
			return a->score[i] < b->score[i];
	}
	return false;
}

static struct candidate candidate_best(const struct topology_card *card, uint64_t skip,
				       const int crowding[PROTOCOL_MAX_DEVICES])
{
	struct candidate best = { NULL };
	struct device *device;

	for (size_t i = 0; (device = device_at(i)); i++) {
		struct candidate next;

		if (device->has_left || skip >> i & 1)
			continue;
		next = candidate_weigh(card, device, crowding[i]);
		if (!best.device || candidate_is_better(&next, &best))
			best = next;
	}
	return best;
}

struct device *pairing_choose(const struct pairing *pairing, uint64_t skip)
{
	int crowding[PROTOCOL_MAX_DEVICES] = { 0 };

	if (pairing->device)
		crowding[pairing->device->index] = -1;
	if (pairing->device && pairing->device->twin)
		crowding[pairing->device->twin->index] = -1;
	return candidate_best(&pairing->card, skip, crowding).device;
}

static const char *reason_text(enum safedma_pairing_basis basis, const struct device *device)
{
	static const char *const texts[] = {
		[SAFEDMA_PAIRING_NONE] = "no device works",
		[SAFEDMA_PAIRING_CONFIGURED] = "the configuration names it",
		[SAFEDMA_PAIRING_SWITCH] = "behind the same PCIe switch",
		[SAFEDMA_PAIRING_HOST_BRIDGE] = "behind the same host bridge",
		[SAFEDMA_PAIRING_NODE] = "on the same NUMA node",
		[SAFEDMA_PAIRING_OTHER_NODE] = "on the nearest other NUMA node",
		[SAFEDMA_PAIRING_UNKNOWN] = "no device is known to be nearer",
	};

	if (basis == SAFEDMA_PAIRING_UNKNOWN && device && device->info.kind == BACKEND_DEVICE_CPU)
		return "there is no working GPU or accelerator";
	return texts[basis];
}

static void pairing_set(struct pairing *pairing, const struct candidate *best)
{
	struct safedma_status_pairing *record = &pairing->record;
	const char *wanted = wanted_device(&pairing->card);
	struct device *device = best->device;
	int used = 0;

	pairing->device = device;
	record->size = sizeof(*record);
	TEXT_COPY(record->card, pairing->card.name);
	TEXT_COPY(record->card_address, pairing->card.address);
	if (device) {
		record->basis = best->score[BY_CONFIGURATION] ? SAFEDMA_PAIRING_CONFIGURED :
								best->score[BY_BASIS];
		TEXT_COPY(record->device, device->name);
		TEXT_COPY(record->device_address, device->info.pci_address);
		if (device->info.flags & BACKEND_DEVICE_EXPORTS)
			record->flags |= SAFEDMA_PAIRING_MAY_BE_DIRECT;
	}
	if (*wanted && record->basis != SAFEDMA_PAIRING_CONFIGURED) {
		record->flags |= SAFEDMA_PAIRING_IS_FALLBACK;
		used = snprintf(record->reason, sizeof(record->reason),
				"the configured %s is missing or broken; ", wanted);
	}
	snprintf(record->reason + used, sizeof(record->reason) - used, "%s",
		 reason_text(record->basis, device));
}

static uint64_t broken_devices(void)
{
	const struct device *device;
	uint64_t broken = 0;

	for (size_t i = 0; (device = device_at(i)); i++)
		broken |= (uint64_t)(device->broken_ns != 0) << i;
	return broken;
}

/* Those that the configuration names go first, so that the others can keep out of their way. */
static void pairings_assign(struct pairing *all, size_t count)
{
	int crowding[PROTOCOL_MAX_DEVICES] = { 0 };

	for (int configured = 1; configured >= 0; configured--) {
		for (struct pairing *pairing = all; pairing < all + count; pairing++) {
			struct candidate best;

			if (!!*wanted_device(&pairing->card) != configured)
				continue;
			best = candidate_best(&pairing->card, broken_devices() | view_hidden(NULL),
					      crowding);
			pairing_set(pairing, &best);
			if (best.device)
				crowding[best.device->index]++;
			if (best.device && best.device->twin)
				crowding[best.device->twin->index]++;
		}
	}
}

static void pairing_announce(const struct safedma_status_pairing *record)
{
	const struct pairing *before = pairing_of_card(record->card);

	if (!before || memcmp(&before->record, record, sizeof(*record)) != 0)
		event_note(SAFEDMA_DAEMON_EVENT_PAIRED, record->card, NULL,
			   "%s is paired with %s: %s", record->card_address,
			   record->device[0] ? record->device : "nothing", record->reason);
}

void pairings_refresh(void)
{
	struct topology_card *cards;
	struct pairing *all;
	size_t count;

	if (drivers_probing_any())
		return;
	count = topology_list_cards(&cards);
	all = count ? calloc(count, sizeof(*all)) : NULL;
	count = all ? count : 0;
	for (size_t i = 0; i < count; i++)
		all[i].card = cards[i];
	free(cards);
	pairings_assign(all, count);
	for (size_t i = 0; i < count; i++)
		pairing_announce(&all[i].record);
	free(pairings);
	pairings = all;
	pairing_count = count;
}

static int on_settled(__maybe_unused sd_event_source *source, __maybe_unused uint64_t usec,
		      __maybe_unused void *context)
{
	pairings_refresh();
	return 0;
}

void pairings_refresh_soon(void)
{
	if (settled || !loop_add_timer(&settled, on_settled, NULL))
		loop_arm_timer(settled, monotonic_ns() + SETTLE_NS);
}

const struct pairing *pairing_at(size_t index)
{
	return index < pairing_count ? &pairings[index] : NULL;
}

const struct pairing *pairing_of_card(const char *name)
{
	for (size_t i = 0; i < pairing_count; i++) {
		if (!strcmp(pairings[i].card.name, name))
			return &pairings[i];
	}
	return NULL;
}

void pairings_stop(void)
{
	loop_remove(&settled);
	free(pairings);
}
