/* SPDX-License-Identifier: MIT */
/*
 * What the module knows of itself and its cards. It answers anybody, over netlink, in the host's
 * network namespace alone; elsewhere these calls fail with SAFEDMA_CODE_NO_MODULE.
 */
#ifndef SAFEDMA_MODULE_H
#define SAFEDMA_MODULE_H

#include <linux/safedma.h>
#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_card_list;

struct safedma_module_info {
	uint32_t size;
	uint32_t reserved;
	/* Registered and one-shot. */
	uint64_t regions;
	uint64_t pinned_bytes;
	/* By the limit on floods. */
	uint64_t events_dropped;
};

SAFEDMA_MUST_CHECK int safedma_module_get_info(struct safedma_module_info *info);

/* As a card's index: none. */
#define SAFEDMA_NO_INDEX UINT32_MAX

struct safedma_card_status {
	uint32_t size;
	/* N of cardN; SAFEDMA_NO_INDEX for a quarantine that has outlived its driver. */
	uint32_t index;
	uint32_t state; /* enum safedma_card_state */
	uint32_t properties; /* SAFEDMA_CARD_IOMMU, SAFEDMA_CARD_MAY_BOUNCE */
	uint32_t dma_bits;
	uint32_t channel_count;
	uint64_t quarantined_bytes;
	char name[SAFEDMA_NAME_SIZE];
	char device[SAFEDMA_DEVICE_SIZE];
	/* Pinned for pieces that an engine could not abort, until they complete or the card is reset. */
	uint64_t parked_bytes;
};

/* Since the card was registered. */
struct safedma_card_counters {
	uint32_t size;
	uint32_t reserved;
	/* Transfers that have ended, and those of them that failed. */
	uint64_t transfers;
	uint64_t failures;
	/* Handed to the driver. */
	uint64_t pieces;
	uint64_t bytes_to_card;
	uint64_t bytes_from_card;
	uint64_t bounced_bytes;
	uint64_t stray_completions;
	/* How often the stop ladder ended at each rung. */
	uint64_t drains;
	uint64_t stops;
	uint64_t resets;
	uint64_t function_resets;
	uint64_t quarantines;
	/* Overruns and underruns that the card reported. */
	uint64_t lost;
};

/* Takes a snapshot, in the order of the cards' indexes. */
SAFEDMA_MUST_CHECK int safedma_card_list_get(struct safedma_card_list **list);
void safedma_card_list_free(struct safedma_card_list *list);

size_t safedma_card_list_count(const struct safedma_card_list *list);
SAFEDMA_MUST_CHECK int safedma_card_list_status(const struct safedma_card_list *list, size_t place,
						struct safedma_card_status *status);
SAFEDMA_MUST_CHECK int safedma_card_list_counters(const struct safedma_card_list *list,
						  size_t place,
						  struct safedma_card_counters *counters);

/* Finds the place in the list of "card0", a bus device or the path of a node. */
SAFEDMA_MUST_CHECK int safedma_card_list_find(const struct safedma_card_list *list,
					      const char *name, size_t *place);

/* Resets the card of that name, which fails its transfers and ends a quarantine. Needs root. */
SAFEDMA_MUST_CHECK int safedma_card_reset(const char *name);

SAFEDMA_END_DECLS

#endif
