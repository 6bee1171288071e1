/* SPDX-License-Identifier: MIT */
/* A card's register windows and user interrupts: safedma_registers(3). */
#ifndef SAFEDMA_REGISTERS_H
#define SAFEDMA_REGISTERS_H

#include <linux/safedma.h>
#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_card;

struct safedma_registers_info {
	uint32_t size;
	uint32_t properties; /* SAFEDMA_REGISTERS_PRIVILEGED */
	uint64_t bytes;
	char name[SAFEDMA_NAME_SIZE];
};

SAFEDMA_MUST_CHECK int safedma_card_get_registers(struct safedma_card *card, uint32_t window,
						  struct safedma_registers_info *info);

/* Each moves one 32-bit register. During a reset or a suspend it waits for the card. */
SAFEDMA_MUST_CHECK int safedma_card_peek(struct safedma_card *card, uint32_t window,
					 uint64_t offset, uint32_t *value);
SAFEDMA_MUST_CHECK int safedma_card_poke(struct safedma_card *card, uint32_t window,
					 uint64_t offset, uint32_t value);

/*
 * Maps the whole window, uncached, until munmap(). It is writable if @directions has
 * SAFEDMA_TO_CARD. An access waits during a reset or a suspend, and raises SIGBUS if the card is
 * offline, quarantined or gone.
 */
SAFEDMA_MUST_CHECK int safedma_card_map_registers(struct safedma_card *card, uint32_t window,
						  uint32_t directions, void **address);

/*
 * A new descriptor, which the caller closes, or a negative errno. It turns readable at an interrupt,
 * and read() gives a uint64_t: how many have come since the last read, or since this call.
 */
SAFEDMA_MUST_CHECK int safedma_card_open_interrupt(struct safedma_card *card, uint32_t line);

SAFEDMA_END_DECLS

#endif
