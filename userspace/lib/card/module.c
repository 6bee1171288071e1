// SPDX-License-Identifier: MIT
#include "lib/card/family.h"

#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "common/sized.h"
#include "lib/card/code.h"
#include "lib/card/node.h"

struct list_entry {
	struct safedma_card_status status;
	struct safedma_card_counters counters;
};

struct safedma_card_list {
	struct list_entry *entries;
	size_t count;
};

static int module_take(void *context, const struct family_attributes *attributes)
{
	*(struct safedma_module_info *)context = (struct safedma_module_info){
		.regions = family_number(attributes, SAFEDMA_A_MODULE_REGIONS),
		.pinned_bytes = family_number(attributes, SAFEDMA_A_MODULE_PINNED_BYTES),
		.events_dropped = family_number(attributes, SAFEDMA_A_MODULE_EVENTS_DROPPED),
	};
	return 0;
}

int safedma_module_get_info(struct safedma_module_info *info)
{
	struct safedma_module_info ours = { 0 };
	struct family_request request = {
		.command = SAFEDMA_CMD_MODULE_GET,
		.take = module_take,
		.context = &ours,
	};

	return family_ask(&request) ?:
				      sized_export(info, &ours, sizeof(ours), "safedma_module_info");
}

static __must_check int counters_parse(struct nlattr *nest, struct safedma_card_counters *counters)
{
	struct family_attributes all = { 0 };
	int ret = nest ? family_parse_nest(nest, &all) : 0;

	*counters = (struct safedma_card_counters){
		.transfers = family_number(&all, SAFEDMA_A_COUNTER_TRANSFERS),
		.failures = family_number(&all, SAFEDMA_A_COUNTER_FAILURES),
		.pieces = family_number(&all, SAFEDMA_A_COUNTER_PIECES),
		.bytes_to_card = family_number(&all, SAFEDMA_A_COUNTER_BYTES_TO_CARD),
		.bytes_from_card = family_number(&all, SAFEDMA_A_COUNTER_BYTES_FROM_CARD),
		.bounced_bytes = family_number(&all, SAFEDMA_A_COUNTER_BOUNCED_BYTES),
		.stray_completions = family_number(&all, SAFEDMA_A_COUNTER_STRAY_COMPLETIONS),
		.drains = family_number(&all, SAFEDMA_A_COUNTER_DRAINS),
		.stops = family_number(&all, SAFEDMA_A_COUNTER_STOPS),
		.resets = family_number(&all, SAFEDMA_A_COUNTER_RESETS),
		.function_resets = family_number(&all, SAFEDMA_A_COUNTER_FUNCTION_RESETS),
		.quarantines = family_number(&all, SAFEDMA_A_COUNTER_QUARANTINES),
		.lost = family_number(&all, SAFEDMA_A_COUNTER_LOST),
	};
	return ret;
}

static int list_take(void *context, const struct family_attributes *attributes)
{
	struct safedma_card_list *list = context;
	struct list_entry *entries = reallocarray(list->entries, list->count + 1, sizeof(*entries));
	struct safedma_card_status status = {
		.index = SAFEDMA_NO_INDEX,
		.state = family_number(attributes, SAFEDMA_A_CARD_STATE),
		.properties = family_number(attributes, SAFEDMA_A_CARD_PROPERTIES),
		.dma_bits = family_number(attributes, SAFEDMA_A_CARD_DMA_BITS),
		.channel_count = family_number(attributes, SAFEDMA_A_CARD_CHANNELS),
		.quarantined_bytes = family_number(attributes, SAFEDMA_A_CARD_QUARANTINED_BYTES),
		.parked_bytes = family_number(attributes, SAFEDMA_A_CARD_PARKED_BYTES),
	};

	if (!entries)
		return error_no_memory();
	list->entries = entries;
	if (attributes->by_type[SAFEDMA_A_CARD_INDEX])
		status.index = family_number(attributes, SAFEDMA_A_CARD_INDEX);
	family_string(attributes, SAFEDMA_A_CARD_NAME, status.name, sizeof(status.name));
	family_string(attributes, SAFEDMA_A_CARD_DEVICE, status.device, sizeof(status.device));
	entries[list->count].status = status;
	return counters_parse(attributes->by_type[SAFEDMA_A_CARD_COUNTERS],
			      &entries[list->count++].counters);
}

static int entries_compare(const void *a, const void *b)
{
	uint32_t first = ((const struct list_entry *)a)->status.index;
	uint32_t second = ((const struct list_entry *)b)->status.index;

	return (first > second) - (first < second);
}

int safedma_card_list_get(struct safedma_card_list **made)
{
	struct safedma_card_list *list = calloc(1, sizeof(*list));
	struct family_request request = {
		.command = SAFEDMA_CMD_CARD_GET,
		.flags = NLM_F_DUMP,
		.take = list_take,
		.context = list,
	};
	int ret;

	*made = NULL;
	if (!list)
		return error_no_memory();
	ret = family_ask(&request);
	if (ret) {
		safedma_card_list_free(list);
		return ret;
	}
	if (list->count)
		qsort(list->entries, list->count, sizeof(*list->entries), entries_compare);
	*made = list;
	return 0;
}

void safedma_card_list_free(struct safedma_card_list *list)
{
	if (list)
		free(list->entries);
	free(list);
}

size_t safedma_card_list_count(const struct safedma_card_list *list)
{
	return list->count;
}

static int list_no_place(const struct safedma_card_list *list, size_t place)
{
	error_set(ERANGE, "a list of %zu cards has no place %zu", list->count, place);
	return error_remedy("use a place below the count");
}

int safedma_card_list_status(const struct safedma_card_list *list, size_t place,
			     struct safedma_card_status *status)
{
	if (place >= list->count)
		return list_no_place(list, place);
	return sized_export(status, &list->entries[place].status, sizeof(*status),
			    "safedma_card_status");
}

int safedma_card_list_counters(const struct safedma_card_list *list, size_t place,
			       struct safedma_card_counters *counters)
{
	if (place >= list->count)
		return list_no_place(list, place);
	return sized_export(counters, &list->entries[place].counters, sizeof(*counters),
			    "safedma_card_counters");
}

int safedma_card_list_find(const struct safedma_card_list *list, const char *name, size_t *place)
{
	char path[PATH_MAX], room[NODE_NAME_SIZE];
	const char *wanted = node_card_name(name, room);

	if (strchr(name, '/') && realpath(name, path))
		wanted = strrchr(path, '/') + 1;
	for (*place = 0; *place < list->count; ++*place) {
		const struct safedma_card_status *status = &list->entries[*place].status;
		char node[16];

		snprintf(node, sizeof(node), "card%u", status->index);
		if (!strcmp(wanted, node) || !strcmp(wanted, status->device))
			return 0;
	}
	return node_no_card(name);
}

static int reset_explain(const char *name, int refusal)
{
	switch (refusal) {
	case EPERM:
		error_set(EPERM, "no permission to reset %s", name);
		error_remedy("run as root (it needs CAP_SYS_ADMIN)");
		return error_figures(SAFEDMA_CODE_NO_PERMISSION, 0, 0);
	case ENOENT:
		return node_no_card(name);
	case EBUSY:
		error_set(EBUSY, "%s is paused for a suspend, a bus error or another reset", name);
		return error_remedy("try again when 'safedma card list' no longer shows it paused");
	case EOPNOTSUPP:
		error_set(EOPNOTSUPP, "%s has no reset, in its driver or on its bus", name);
		return error_remedy("power the machine off and on");
	case ENOTRECOVERABLE:
		error_set(ENOTRECOVERABLE, "no reset proved %s quiet, so it is quarantined", name);
		error_remedy("unplug the card, or power the machine off and on");
		return error_figures(SAFEDMA_CODE_QUARANTINED, 0, 0);
	case EIO:
		return code_refuse(SAFEDMA_CODE_CARD_OFFLINE, EIO, 0, 0);
	case ENODEV:
		return code_refuse(SAFEDMA_CODE_CARD_GONE, ENODEV, 0, 0);
	default:
		return error_system(refusal, "cannot reset %s", name);
	}
}

int safedma_card_reset(const char *name)
{
	struct family_request request = { .command = SAFEDMA_CMD_CARD_RESET };
	struct safedma_card_list *list;
	char room[NODE_NAME_SIZE];
	size_t place = 0;
	int ret = safedma_card_list_get(&list);

	if (!list)
		return ret;
	name = node_card_name(name, room);
	ret = safedma_card_list_find(list, name, &place);
	if (!ret) {
		request.device = list->entries[place].status.device;
		ret = family_ask(&request);
	}
	safedma_card_list_free(list);
	return request.refusal ? reset_explain(name, request.refusal) : ret;
}
