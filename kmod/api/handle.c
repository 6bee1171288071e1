// SPDX-License-Identifier: GPL-2.0-only
/* The ioctls that describe a card, and those that give regions and mappings their ids. */
#include "api/ioctl.h"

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

static struct safedma_region *region_of_type(struct safedma_call *call)
{
	const struct safedma_ioc_region *args = &call->args.region;
	/* A struct with no room for a descriptor does not name descriptor 0. */
	const u32 highest = call->size < offsetofend(typeof(*args), fd) ? SAFEDMA_REGION_USER_MEMORY :
									  SAFEDMA_REGION_DMABUF;

	if (args->type > highest)
		return ERR_PTR(safedma_fail_with(call->result, SAFEDMA_CODE_UNKNOWN_VALUE, args->type,
						 highest));
	if (args->type == SAFEDMA_REGION_DMABUF)
		return safedma_region_import(args->fd, args->address, args->length, args->directions,
					     args->header.flags, call->client->account, call->result);
	if (args->fd)
		return ERR_PTR(safedma_fail_with(call->result, SAFEDMA_CODE_UNKNOWN_VALUE,
						 (u32)args->fd, 0));
	return safedma_region_register(args->address, args->length, args->directions,
				       args->header.flags, call->client->account, call->result);
}

int safedma_handle_create_region(struct safedma_call *call)
{
	struct safedma_ioc_region *args = &call->args.region;
	struct safedma_region *region = region_of_type(call);
	int ret;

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
	struct safedma_card *card = call->client->card;
	struct safedma_mapping *mapping;
	struct safedma_region *region;
	int ret = safedma_card_check_mapping(card, call->result);

	if (ret)
		return ret;
	region = safedma_session_region(args->region_fd, args->region, call->result);
	if (IS_ERR(region))
		return PTR_ERR(region);
	mapping = safedma_mapping_create(&card->dma, region, args->directions, true, call->result);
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

int safedma_info_card(struct safedma_call *call)
{
	struct safedma_ioc_card_info *args = &call->args.card_info;
	const struct safedma_card *card = call->client->card;

	args->index = MINOR(card->dev.devt) - 1;
	args->state = safedma_card_rule(card)->shown;
	args->properties = card->dma.properties;
	args->dma_bits = card->dma.bits;
	args->channels = card->nr_channels;
	args->windows = card->nr_windows;
	args->register_windows = safedma_registers_of(card)->nr_windows;
	args->interrupts = safedma_registers_of(card)->nr_lines;
	args->drain_ms = card->drain_ms;
	args->numa_node = dev_to_node(card->dma.dev);
	strscpy_pad(args->name, card->name, sizeof(args->name));
	strscpy_pad(args->device, card->source.device, sizeof(args->device));
	return 0;
}

int safedma_info_channel(struct safedma_call *call)
{
	struct safedma_ioc_channel_info *args = &call->args.channel_info;
	const struct safedma_channel *channel =
		safedma_channel_find(call->client->card, args->channel, call->result);

	if (IS_ERR(channel))
		return PTR_ERR(channel);
	args->kind = channel->kind;
	args->directions = channel->directions;
	args->properties = channel->properties;
	if (channel->submit)
		args->properties |= SAFEDMA_CHANNEL_ENGINE |
				    (READ_ONCE(safedma_engine_of(channel)->busy) ? SAFEDMA_CHANNEL_BUSY : 0);
	if (channel->check.start)
		args->properties |= SAFEDMA_CHANNEL_CHECKABLE;
	args->congruence = channel->congruence;
	args->from_card_alignment = max(channel->limits.alignment, channel->line_bytes);
	args->alignment = channel->limits.alignment;
	args->queue_depth = channel->limits.queue_depth;
	args->max_piece_bytes = channel->limits.max_piece_bytes;
	args->max_segments = channel->limits.max_segments;
	args->max_segment_bytes = channel->limits.max_segment_bytes;
	args->boundary = channel->limits.boundary;
	strscpy_pad(args->name, channel->name, sizeof(args->name));
	return 0;
}

int safedma_info_window(struct safedma_call *call)
{
	struct safedma_ioc_window_info *args = &call->args.window_info;
	const struct safedma_window *window =
		safedma_window_find(call->client->card, args->window, call->result);

	if (IS_ERR(window))
		return PTR_ERR(window);
	args->directions = window->directions;
	args->size = window->size;
	strscpy_pad(args->name, window->name, sizeof(args->name));
	return 0;
}
