// SPDX-License-Identifier: GPL-2.0-only
/* The vendor API's calls for accelerators: standing mappings, and buffers for their processes. */
#include "api/node.h"
#include "core/standing.h"

struct safedma_region *safedma_region_alloc_user(struct safedma_card *card, u64 length, u64 flags,
						 struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_account *account = ERR_PTR(safedma_card_check_mapping(card, &ours)) ?:
					  safedma_account_current(&ours);
	struct safedma_region *region =
		IS_ERR(account) ? ERR_CAST(account) :
				  safedma_region_provide(&card->dma, length, flags, account, &ours);

	safedma_vendor_finish(card, &ours, result);
	return region;
}

/* Of a checked range. */
static void mapping_sync_range(const struct safedma_mapping *mapping, u64 offset, u64 length,
			       enum safedma_sync side)
{
	while (mapping->needs_sync && length) {
		const u32 step = min_t(u64, length, SZ_16M);

		safedma_mapping_sync(mapping, offset, step, mapping->directions, side);
		offset += step;
		length -= step;
		cond_resched();
	}
}

/* Where DMA is not coherent, the CPU would write stale lines back over the card's bytes. */
static int standing_check_lines(const struct safedma_card *card, const struct safedma_region *region,
				unsigned int directions, struct safedma_result *result)
{
	const struct safedma_range range = {
		.length = region->length,
		.direction = directions & SAFEDMA_FROM_CARD ?: SAFEDMA_TO_CARD,
	};

	return safedma_range_check_cache_lines(&range, region->page_offset,
					       card->dma.coherent ? 1 : dma_get_cache_alignment(),
					       result);
}

static struct safedma_mapping *standing_create(struct safedma_card *card,
					       struct safedma_region *region, unsigned int directions,
					       struct safedma_result *result)
{
	struct safedma_mapping *mapping;

	if (!card->standings.revoke)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NOT_STANDING));
	if (safedma_card_check(card, result) || standing_check_lines(card, region, directions, result))
		return ERR_PTR(safedma_errno(result));
	mapping = safedma_mapping_create_unbroken(&card->dma, region, directions, result);
	if (IS_ERR(mapping))
		return mapping;
	mapping_sync_range(mapping, 0, region->length, SAFEDMA_SYNC_FOR_CARD);
	if (!safedma_standing_raise(mapping, result))
		return mapping;
	safedma_mapping_put_now(mapping);
	return ERR_PTR(safedma_errno(result));
}

struct safedma_mapping *safedma_map_standing(struct safedma_card *card, struct safedma_region *region,
					     unsigned int directions, dma_addr_t *address,
					     struct safedma_result *result)
{
	struct safedma_result ours = {};
	struct safedma_mapping *mapping;

	if (IS_ERR(region))
		return ERR_CAST(region);
	mapping = standing_create(card, region, directions, &ours);
	if (!IS_ERR(mapping) && address)
		*address = mapping->spans->address;
	safedma_vendor_finish(card, &ours, result);
	return mapping;
}

static int standing_require(const struct safedma_mapping *mapping, struct safedma_result *result)
{
	return mapping->standing ? 0 : safedma_fail(result, SAFEDMA_CODE_NOT_STANDING);
}

static int standing_check_range(const struct safedma_mapping *mapping, u64 offset, u64 length,
				struct safedma_result *result)
{
	return standing_require(mapping, result) ?:
	       safedma_range_check_within(offset, length, mapping->region->length,
					  SAFEDMA_CODE_PAST_REGION, result);
}

int safedma_grant(struct safedma_mapping *mapping, const struct safedma_grant *grant,
		  struct safedma_result *result)
{
	struct safedma_result ours = {};
	int error = 0;
	const int ret = standing_check_range(mapping, grant->offset, grant->length, &ours) ?:
			safedma_check_directions(grant->directions, mapping->directions, &ours) ?:
			safedma_standing_grant(mapping, mapping->spans->address + grant->offset,
					       grant->start, grant->context, &error, &ours);

	safedma_vendor_finish(safedma_card_of_mapping(mapping), &ours, result);
	return ret ?: error;
}

/* The check comes last, so that a reset which cut the card's work short is never missed. */
static int standing_sync(struct safedma_mapping *mapping, u64 offset, u64 length,
			 enum safedma_sync side, struct safedma_result *result)
{
	struct safedma_result ours = {};
	int ret = standing_check_range(mapping, offset, length, &ours);

	if (!ret) {
		mapping_sync_range(mapping, offset, length, side);
		ret = safedma_standing_check(mapping, &ours);
	}
	safedma_vendor_finish(safedma_card_of_mapping(mapping), &ours, result);
	return ret;
}

int safedma_sync_for_card(struct safedma_mapping *mapping, u64 offset, u64 length,
			  struct safedma_result *result)
{
	return standing_sync(mapping, offset, length, SAFEDMA_SYNC_FOR_CARD, result);
}

int safedma_sync_for_cpu(struct safedma_mapping *mapping, u64 offset, u64 length,
			 struct safedma_result *result)
{
	return standing_sync(mapping, offset, length, SAFEDMA_SYNC_FOR_CPU, result);
}

int safedma_revoke(struct safedma_mapping *mapping, struct safedma_result *result)
{
	struct safedma_result ours = {};
	const int ret = standing_require(mapping, &ours) ?: safedma_standing_revoke(mapping, &ours);

	safedma_vendor_finish(safedma_card_of_mapping(mapping), &ours, result);
	return ret;
}
