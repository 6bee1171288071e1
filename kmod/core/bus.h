/* SPDX-License-Identifier: GPL-2.0-only */
/* What safedma asks of the bus on which a card's driver is bound. */
#ifndef SAFEDMA_BUS_H
#define SAFEDMA_BUS_H

#include "base/result.h"

struct safedma_bus {
	struct device *dev;
	/* These name the device's place even after it has been removed. */
	char name[SAFEDMA_NAME_SIZE];
	int pci_domain;
	u16 pci_id;
	/* Another device does the DMA, so this one's reset or absence proves nothing. */
	bool bystander;
	/* We turned bus mastering off. */
	bool contained;
};

void safedma_bus_init(struct safedma_bus *bus, struct device *dev, bool does_dma);
void safedma_bus_uninit(struct safedma_bus *bus);

void safedma_bus_keep_awake(const struct safedma_bus *bus);
void safedma_bus_let_sleep(const struct safedma_bus *bus);

/* False only if the card is physically gone. */
bool safedma_bus_present(const struct safedma_bus *bus);

/* Whether the kernel's error recovery forbids touching the card for now. */
bool safedma_bus_frozen(const struct safedma_bus *bus);

/* Never waits long for the device lock. -EOPNOTSUPP if the card has no function reset. */
int __must_check safedma_bus_function_reset(const struct safedma_bus *bus, bool device_locked);

/* Whether that is the function's own (FLR), and so needs no reset of its bus. */
bool safedma_bus_has_own_reset(const struct safedma_bus *bus);

/* Saves the bus's settings of the working card, and puts them back after the bus has reset it. */
void safedma_bus_remember(const struct safedma_bus *bus);
void safedma_bus_recall(const struct safedma_bus *bus);

/* Turns bus mastering off, which holds pending DMA back but does not end it; or on again. */
void safedma_bus_contain(struct safedma_bus *bus);
void safedma_bus_uncontain(struct safedma_bus *bus);

/* For a card whose driver has gone: 0 if its place is empty, or once its function is reset. */
int __must_check safedma_bus_prove_unbound(const struct safedma_bus *bus, bool reset_proves);

#endif
