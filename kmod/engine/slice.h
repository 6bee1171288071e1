/* SPDX-License-Identifier: GPL-2.0-only */
/* One-shot pins, for both tiers: short-term, uncharged, and a bounded slice at a time. */
#ifndef SAFEDMA_SLICE_H
#define SAFEDMA_SLICE_H

#include "core/lease.h"
#include "memory/mapping.h"

/* What is left of a one-shot transfer. The range's offset counts from @address. */
struct safedma_slicer {
	struct safedma_channel *channel;
	struct safedma_account *account;
	u64 address;
	struct safedma_range rest;
	bool bounced;
};

/* Checks the whole transfer, so that a slice needs no check of its own, and counts it. */
int __must_check safedma_slicer_begin(struct safedma_slicer *slicer, u64 flags,
				      struct safedma_result *result);
void safedma_slicer_end(const struct safedma_slicer *slicer);

/* Pins and maps the next slice, and gives its @range. Ends with safedma_mapping_put_now(). */
struct safedma_mapping *__must_check safedma_slicer_next(struct safedma_slicer *slicer,
							 struct safedma_range *range,
							 struct safedma_result *result);

#endif
