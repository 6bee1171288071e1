/* SPDX-License-Identifier: GPL-2.0-only */
/* The list of cards: those that are bound, and those whose quarantine has outlived their driver. */
#ifndef SAFEDMA_REGISTRY_H
#define SAFEDMA_REGISTRY_H

#include <linux/safedma.h>

/* The list holds a reference. */
void safedma_registry_add(struct safedma_card *card);
void safedma_registry_remove(struct safedma_card *card);

/* Each returns a reference, or NULL. A NULL @bus_name matches any. */
struct safedma_card *__must_check safedma_registry_find(const char *bus_name,
							const char *device_name);
struct safedma_card *__must_check safedma_registry_nth(unsigned long position);

#endif
