/* SPDX-License-Identifier: MIT */
/* Device memory of the current context, laid out so that a card can reach it as a PCIe peer. */
#ifndef COMMON_PEER_MEMORY_H
#define COMMON_PEER_MEMORY_H

#include <stdbool.h>

#include "common/util.h"

/* The GPU's large page. The driver packs smaller allocations into one, which a peer would see. */
#define PEER_GRANULE (2 * MIB)

struct peer_memory {
	char *data;
	uint64_t bytes;
	/* The GPU does not order a peer's writes before its own reads, unless it is told to. */
	bool needs_flush;
};

/* @bytes is rounded up to whole granules. */
__must_check int peer_memory_alloc(struct peer_memory *memory, uint64_t bytes);
void peer_memory_free(struct peer_memory *memory);

/* Returns a new dma-buf of that range, or a negative errno. */
__must_check int peer_memory_export(const struct peer_memory *memory, uint64_t offset,
				    uint64_t bytes);

/* The error for a device that cannot. */
int peer_memory_refuse(const char *device);

/* Between the end of a peer's write and the queueing of work that reads it. */
__must_check int peer_memory_flush(const struct peer_memory *memory);

#endif
