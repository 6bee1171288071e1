// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sizes.h>

#include "core/card.h"
#include "engine/slice.h"

#define SLICE_BYTES SZ_4M
/* The bounce pool is small, and the whole machine shares it. */
#define BOUNCED_SLICE_BYTES SZ_512K

int safedma_slicer_begin(struct safedma_slicer *slicer, u64 flags, struct safedma_result *result)
{
	return safedma_region_check(slicer->address, slicer->rest.length, flags, result) ?:
	       safedma_channel_check(slicer->channel, &slicer->rest, slicer->address, result) ?:
	       safedma_account_charge(slicer->account, SAFEDMA_QUOTA_ONESHOTS, 1, result);
}

void safedma_slicer_end(const struct safedma_slicer *slicer)
{
	safedma_account_credit(slicer->account, SAFEDMA_QUOTA_ONESHOTS, 1);
}

struct safedma_mapping *safedma_slicer_next(struct safedma_slicer *slicer,
					    struct safedma_range *range,
					    struct safedma_result *result)
{
	struct safedma_card *card = slicer->channel->card;
	struct safedma_range *rest = &slicer->rest;
	const u64 size = card->properties & SAFEDMA_CARD_MAY_BOUNCE ? BOUNCED_SLICE_BYTES :
								      SLICE_BYTES;
	const u64 address = slicer->address + rest->offset;
	const u64 length = safedma_range_slice(address, rest->length, size);
	struct safedma_region *region = safedma_region_pin(address, length, rest->direction,
							   SAFEDMA_REGION_SLICE, slicer->account,
							   result);
	struct safedma_mapping *mapping;

	if (IS_ERR(region)) {
		if (result->error == EFAULT)
			safedma_fail_with(result, result->code, rest->offset + rest->length,
					  rest->offset + result->allowed);
		return ERR_CAST(region);
	}
	mapping = safedma_mapping_create(card, region, rest->direction, result);
	safedma_region_put(region);
	if (IS_ERR(mapping))
		return mapping;
	if (mapping->bounced && !slicer->bounced)
		safedma_mapping_report_bounce(mapping, rest->length);
	slicer->bounced |= mapping->bounced;

	*range = *rest;
	range->offset = 0;
	range->length = length;
	safedma_channel_advance(slicer->channel, rest, length);
	return mapping;
}
