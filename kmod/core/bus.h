/* SPDX-License-Identifier: GPL-2.0-only */
/* What safedma asks of the bus and of the platform's DMA set-up. */
#ifndef SAFEDMA_BUS_H
#define SAFEDMA_BUS_H

#include "base/result.h"

/* Sets the device's DMA parameters, learns the card's properties, and keeps the device awake. */
int __must_check safedma_bus_attach(struct safedma_card *card);
void safedma_bus_detach(const struct safedma_card *card);

/* Refuses a card for which the DMA API could neither map nor bounce, and would WARN. */
int __must_check safedma_bus_check_reach(const struct safedma_card *card,
					 struct safedma_result *result);

size_t safedma_bus_max_mapping(const struct safedma_card *card);

/* How many bytes before a region's first one its mapping must start. */
unsigned int safedma_bus_lead(const struct safedma_card *card, unsigned int page_offset);

bool safedma_bus_coherent(const struct safedma_card *card);
bool safedma_bus_needs_sync(const struct safedma_card *card, dma_addr_t address);
bool safedma_bus_bounced(const struct safedma_card *card, dma_addr_t address, phys_addr_t memory);

/* False only if the card is physically gone. */
bool safedma_bus_present(const struct safedma_card *card);

/* Never waits for the device lock. -EOPNOTSUPP if the card has no function reset. */
int __must_check safedma_bus_function_reset(const struct safedma_card *card, bool device_locked);

/* Saves the bus's settings of the working card, and puts them back after the bus has reset it. */
void safedma_bus_remember(const struct safedma_card *card);
void safedma_bus_recall(const struct safedma_card *card);

/* Turns bus mastering off, which holds pending DMA back but does not end it; or on again. */
void safedma_bus_contain(struct safedma_card *card);
void safedma_bus_uncontain(struct safedma_card *card);

/* For a card whose driver has gone: 0 if its place is empty, or once its function is reset. */
int __must_check safedma_bus_prove_unbound(const struct safedma_card *card);

#endif
