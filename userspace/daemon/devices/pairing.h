/* SPDX-License-Identifier: MIT */
/*
 * Each card's device. The pairings follow from the cards, the devices and the settings as they are
 * now, so the order in which things came plays no part.
 */
#ifndef DAEMON_PAIRING_H
#define DAEMON_PAIRING_H

#include "daemon/devices/device.h"
#include "daemon/system/topology.h"

struct pairing {
	struct topology_card card;
	/* NULL where none works. */
	struct device *device;
	struct safedma_status_pairing record;
};

/* Works them out anew, unless a probe is under way, whose end will. Changes become events. */
void pairings_refresh(void);

/* The same once things have settled. */
void pairings_refresh_soon(void);

/* NULL if there is none. Good until the next refresh. */
const struct pairing *pairing_at(size_t index);
const struct pairing *pairing_of_card(const char *name);

/* The card's device or, if that is in @skip, the next best that is not; or NULL. */
struct device *pairing_choose(const struct pairing *pairing, uint64_t skip);

void pairings_stop(void);

#endif
