// SPDX-License-Identifier: GPL-2.0-only
#include "api/handle.h"
#include "core/card.h"
#include "memory/mapping.h"

/* The id is reserved, then told, and only then filled: an object whose id is lost never shows. */
static int handle_publish(struct safedma_call *call, struct xarray *table, void *object, u32 *id)
{
	int ret;

	if (xa_alloc(table, id, NULL, xa_limit_31b, GFP_KERNEL_ACCOUNT))
		return safedma_fail(call->result, SAFEDMA_CODE_NO_MEMORY);
	ret = safedma_call_respond(call);
	if (!ret && xa_is_err(xa_store(table, *id, object, GFP_KERNEL_ACCOUNT)))
		ret = safedma_fail(call->result, SAFEDMA_CODE_NO_MEMORY);
	if (ret)
		xa_erase(table, *id);
	return ret;
}

/*
 * Takes the object out of its table. New references come only from the table or from other
 * references, so a count of one under the table's lock means that nothing uses it, or can.
 */
static struct kref *handle_remove(struct safedma_call *call, struct xarray *table,
				  enum safedma_code missing)
{
	const u32 id = call->args.release.id;
	struct kref *refs;

	BUILD_BUG_ON(offsetof(struct safedma_region, refs) || offsetof(struct safedma_mapping, refs));
	xa_lock(table);
	refs = xa_load(table, id);
	if (!refs)
		refs = ERR_PTR(safedma_fail_with(call->result, missing, id, 0));
	else if (kref_read(refs) > 1 && !(call->args.header.flags & SAFEDMA_RELEASE_DEFER))
		refs = ERR_PTR(safedma_fail_with(call->result, SAFEDMA_CODE_IN_USE, id, 0));
	else
		__xa_erase(table, id);
	xa_unlock(table);
	return refs;
}

int safedma_handle_create_region(struct safedma_call *call)
{
	struct safedma_ioc_region *args = &call->args.region;
	struct safedma_region *region;
	int ret;

	if (args->type != SAFEDMA_REGION_USER_MEMORY)
		return safedma_fail_with(call->result, SAFEDMA_CODE_UNKNOWN_VALUE, args->type,
					 SAFEDMA_REGION_USER_MEMORY);
	ret = safedma_region_check(args->address, args->length, args->header.flags, call->result) ?:
	      safedma_check_directions(args->directions, SAFEDMA_BOTH_WAYS, call->result);
	if (ret)
		return ret;
	region = safedma_region_pin(args->address, args->length, args->directions,
				    SAFEDMA_REGION_REGISTERED, call->session->account, call->result);
	if (IS_ERR(region))
		return PTR_ERR(region);
	args->charged = (u64)region->charged_pages << PAGE_SHIFT;
	args->runs = region->runs.count;
	ret = handle_publish(call, &call->session->regions, region, &args->id);
	if (ret)
		safedma_region_put(region);
	return ret;
}

int safedma_handle_release_region(struct safedma_call *call)
{
	struct kref *refs = handle_remove(call, &call->session->regions, SAFEDMA_CODE_NO_REGION);

	if (IS_ERR(refs))
		return PTR_ERR(refs);
	safedma_region_put(container_of(refs, struct safedma_region, refs));
	return 0;
}

int safedma_handle_create_mapping(struct safedma_call *call)
{
	struct safedma_ioc_mapping *args = &call->args.mapping;
	struct safedma_card *card = call->session->card;
	struct safedma_mapping *mapping;
	struct safedma_region *region;
	int ret = safedma_card_check(card, call->result);

	if (ret)
		return ret;
	region = safedma_session_region(args->region_fd, args->region, call->result);
	if (IS_ERR(region))
		return PTR_ERR(region);
	mapping = safedma_mapping_create(card, region, args->directions, call->result);
	safedma_region_put(region);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	args->properties = mapping->bounced ? SAFEDMA_BOUNCED : 0;
	ret = handle_publish(call, &call->session->mappings, mapping, &args->id);
	if (ret)
		safedma_mapping_put(mapping);
	return ret;
}

int safedma_handle_release_mapping(struct safedma_call *call)
{
	struct kref *refs = handle_remove(call, &call->session->mappings, SAFEDMA_CODE_NO_MAPPING);

	if (IS_ERR(refs))
		return PTR_ERR(refs);
	safedma_mapping_put_now(container_of(refs, struct safedma_mapping, refs));
	return 0;
}
