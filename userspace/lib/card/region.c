// SPDX-License-Identifier: MIT
/* Regions, and their mappings. */
#include "lib/card/card.h"

#include "common/error.h"
#include "common/sized.h"
#include "lib/card/code.h"

/* A process's regions share one open control node, since a user may have only so many open. */
struct control {
	struct node node;
	unsigned int regions;
};

struct safedma_region {
	struct control *control;
	void *data;
	struct safedma_region_info info;
};

static pthread_mutex_t control_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct control *current_control;

static void control_lock(void)
{
	pthread_mutex_lock(&control_mutex);
}

static void control_unlock(void)
{
	pthread_mutex_unlock(&control_mutex);
}

static __attribute__((constructor)) void control_guard_fork(void)
{
	pthread_atfork(control_lock, control_unlock, control_unlock);
}

static __must_check int control_open(void)
{
	struct control *control = calloc(1, sizeof(*control));
	int ret;

	if (!control)
		return error_no_memory();
	ret = node_open(&control->node, NODE_FOLDER "/control");
	if (ret)
		free(control);
	else
		current_control = control;
	return ret;
}

/* NULL on failure, with the errno in @ret. */
static struct control *control_hold(int *ret)
{
	struct control *control = NULL;

	control_lock();
	*ret = current_control && !node_is_inherited(&current_control->node) ? 0 : control_open();
	if (!*ret && current_control) {
		control = current_control;
		control->regions++;
	}
	control_unlock();
	return control;
}

static void control_drop(struct control *control)
{
	bool last;

	control_lock();
	last = !--control->regions;
	if (last && control == current_control)
		current_control = NULL;
	control_unlock();
	if (last) {
		node_close(&control->node);
		free(control);
	}
}

/* SAFEDMA_EXPENDABLE only permits something, so a module that lacks it can do without. */
static __must_check int region_create(const struct node *node, struct safedma_ioc_region *call)
{
	int ret = node_call(node, SAFEDMA_IOC_REGION_CREATE, call);

	if (call->header.result.code != SAFEDMA_CODE_UNKNOWN_FLAGS ||
	    (call->header.flags & ~call->header.result.allowed) != SAFEDMA_EXPENDABLE)
		return ret;
	call->header.flags &= ~SAFEDMA_EXPENDABLE;
	return node_call(node, SAFEDMA_IOC_REGION_CREATE, call);
}

static __must_check int region_new(struct safedma_ioc_region call, void *data,
				   struct safedma_region **made)
{
	struct safedma_region *region;
	int ret;
	struct control *control = control_hold(&ret);

	*made = NULL;
	if (!control)
		return ret;
	region = malloc(sizeof(*region));
	ret = region ? region_create(&control->node, &call) : error_no_memory();
	if (ret || !region) {
		free(region);
		control_drop(control);
		return ret;
	}
	region->control = control;
	region->data = data;
	region->info = (struct safedma_region_info){
		.directions = call.directions,
		.bytes = call.length,
		.charged_bytes = call.charged,
		.runs = call.runs,
		.fd = control->node.fd,
		.id = call.id,
	};
	*made = region;
	return 0;
}

int safedma_region_new(void *data, uint64_t bytes, uint32_t directions, uint64_t flags,
		       struct safedma_region **made)
{
	const struct safedma_ioc_region call = {
		.header.flags = flags,
		.address = (uintptr_t)data,
		.length = bytes,
		.directions = directions,
	};

	return region_new(call, data, made);
}

int safedma_region_new_dmabuf(int fd, uint64_t offset, uint64_t bytes, uint32_t directions,
			      uint64_t flags, struct safedma_region **made)
{
	const struct safedma_ioc_region call = {
		.header.flags = flags,
		.address = offset,
		.length = bytes,
		.type = SAFEDMA_REGION_DMABUF,
		.directions = directions,
		.fd = fd,
	};

	return region_new(call, NULL, made);
}

static void release_deferred(const struct node *node, unsigned long request, uint32_t id)
{
	struct safedma_ioc_release call = { .header.flags = SAFEDMA_RELEASE_DEFER, .id = id };

	node_tell(node, request, &call);
}

void safedma_region_free(struct safedma_region *region)
{
	if (!region)
		return;
	release_deferred(&region->control->node, SAFEDMA_IOC_REGION_RELEASE, region->info.id);
	control_drop(region->control);
	free(region);
}

void *safedma_region_data(const struct safedma_region *region)
{
	return region->data;
}

int safedma_region_get_info(const struct safedma_region *region, struct safedma_region_info *info)
{
	return sized_export(info, &region->info, sizeof(region->info), "safedma_region_info");
}

int safedma_mapping_new(struct safedma_card *card, struct safedma_region *region,
			uint32_t directions, struct safedma_mapping **made)
{
	struct safedma_ioc_mapping call = {
		.region_fd = region->info.fd,
		.region = region->info.id,
		.directions = directions,
	};
	struct safedma_mapping *mapping = malloc(sizeof(*mapping));
	int ret;

	*made = NULL;
	if (!mapping)
		return error_no_memory();
	ret = node_check(&region->control->node);
	if (!ret)
		ret = node_call(&card->node, SAFEDMA_IOC_MAPPING_CREATE, &call);
	if (ret) {
		free(mapping);
		return ret;
	}
	mapping->card = card_hold(card);
	mapping->data = region->data;
	mapping->id = call.id;
	mapping->properties = call.properties;
	*made = mapping;
	return 0;
}

void safedma_mapping_free(struct safedma_mapping *mapping)
{
	if (!mapping)
		return;
	release_deferred(&mapping->card->node, SAFEDMA_IOC_MAPPING_RELEASE, mapping->id);
	safedma_card_close(mapping->card);
	free(mapping);
}

uint32_t safedma_mapping_properties(const struct safedma_mapping *mapping)
{
	return mapping->properties;
}

int mapping_check(const struct safedma_mapping *mapping, const struct safedma_card *card)
{
	if (mapping && mapping->card == card)
		return 0;
	return code_refuse(SAFEDMA_CODE_NO_MAPPING, ENOENT, mapping ? mapping->id : 0, 0);
}
