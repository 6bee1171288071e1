/* SPDX-License-Identifier: MIT */
/* Which cards there are, and how far each is from a device, by sysfs. */
#ifndef DAEMON_TOPOLOGY_H
#define DAEMON_TOPOLOGY_H

#include <linux/safedma.h>
#include <safedma/status.h>

#include "common/util.h"

struct topology_card {
	char name[32];
	char address[SAFEDMA_DEVICE_SIZE];
};

struct distance {
	enum safedma_pairing_basis basis;
	/* Orders those of one basis; lower is nearer. */
	int detail;
};

/* In the order of their addresses, to free(). Returns how many. */
size_t topology_list_cards(struct topology_card **cards);

/* @pci_address may be empty. */
struct distance topology_distance(const struct topology_card *card, const char *pci_address);

#endif
