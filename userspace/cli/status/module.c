// SPDX-License-Identifier: MIT
#include <safedma/card.h>

#include "cli/report.h"
#include "cli/status/gather.h"
#include "cli/text.h"

static json_t *counters_json(const struct safedma_card_counters *counters)
{
	/* clang-format off */
	return json_pack("{sI sI sI sI sI sI sI sI sI sI sI sI sI}",
		"transfers", (json_int_t)counters->transfers,
		"failures", (json_int_t)counters->failures,
		"pieces", (json_int_t)counters->pieces,
		"bytes_to_card", (json_int_t)counters->bytes_to_card,
		"bytes_from_card", (json_int_t)counters->bytes_from_card,
		"bounced_bytes", (json_int_t)counters->bounced_bytes,
		"stray_completions", (json_int_t)counters->stray_completions,
		"drains", (json_int_t)counters->drains,
		"stops", (json_int_t)counters->stops,
		"resets", (json_int_t)counters->resets,
		"function_resets", (json_int_t)counters->function_resets,
		"quarantines", (json_int_t)counters->quarantines,
		"lost", (json_int_t)counters->lost);
	/* clang-format on */
}

static int card_add(json_t *cards, const struct safedma_card_list *list, size_t place)
{
	struct safedma_card_counters counters = { .size = sizeof(counters) };
	struct safedma_card_status card = { .size = sizeof(card) };
	int ret = safedma_card_list_status(list, place, &card);

	if (!ret)
		ret = safedma_card_list_counters(list, place, &counters);
	/* clang-format off */
	return ret ?: report_append(cards, json_pack("{so so so ss sb sb si si sI sI so}",
		"card", card.index == SAFEDMA_NO_INDEX ? json_null() : json_sprintf("card%u", card.index),
		"name", report_text_or_null(card.name),
		"bus_device", text_json(card.device),
		"state", safedma_card_state_name(card.state),
		"iommu", !!(card.properties & SAFEDMA_CARD_IOMMU),
		"may_bounce", !!(card.properties & SAFEDMA_CARD_MAY_BOUNCE),
		"dma_bits", card.dma_bits,
		"channel_count", card.channel_count,
		"quarantined_bytes", (json_int_t)card.quarantined_bytes,
		"parked_bytes", (json_int_t)card.parked_bytes,
		"counters", counters_json(&counters)));
	/* clang-format on */
}

static int cards_add(json_t *cards)
{
	struct safedma_card_list *list;
	int ret = safedma_card_list_get(&list);

	if (ret)
		return ret;
	for (size_t i = 0; !ret && i < safedma_card_list_count(list); i++)
		ret = card_add(cards, list, i);
	safedma_card_list_free(list);
	return ret;
}

static json_t *module_json(const struct safedma_module_info *info)
{
	/* clang-format off */
	return json_pack("{sI sI sI}",
		"regions", (json_int_t)info->regions,
		"pinned_bytes", (json_int_t)info->pinned_bytes,
		"events_dropped", (json_int_t)info->events_dropped);
	/* clang-format on */
}

int status_gather_module(json_t *report)
{
	struct safedma_module_info info = { .size = sizeof(info) };
	int ret = safedma_module_get_info(&info);
	bool loaded = !ret;

	if (!loaded && safedma_error_code() != SAFEDMA_CODE_NO_MODULE)
		return ret;
	ret = report_set(report, "module", loaded ? module_json(&info) : json_null());
	if (!ret)
		ret = report_set(report, "cards", json_array());
	return ret || !loaded ? ret : cards_add(json_object_get(report, "cards"));
}
