// SPDX-License-Identifier: MIT
/* safedma card info */
#include <safedma/card.h>

#include "cli/card/wording.h"
#include "cli/command.h"
#include "common/number.h"
#include "cli/report.h"
#include "cli/table.h"
#include "cli/text.h"
#include "common/error.h"

static __must_check int channel_add(json_t *channels, struct safedma_card *card, uint32_t index)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	int ret = safedma_card_get_channel(card, index, &info);

	/* clang-format off */
	return ret ?: report_append(channels, json_pack("{si so ss sb sb ss sb sb sI sI sI sI sI sI sI so}",
		"index", index,
		"name", report_text_or_null(info.name),
		"kind", safedma_channel_kind_name(info.kind),
		"to_card", !!(info.directions & SAFEDMA_TO_CARD),
		"from_card", !!(info.directions & SAFEDMA_FROM_CARD),
		"tier", info.properties & SAFEDMA_CHANNEL_ENGINE ? "engine" : "library",
		"busy", !!(info.properties & SAFEDMA_CHANNEL_BUSY),
		"uncounted", !!(info.properties & SAFEDMA_CHANNEL_UNCOUNTED),
		"alignment_bytes", (json_int_t)info.alignment,
		"from_card_alignment_bytes", (json_int_t)info.from_card_alignment,
		"congruence_bytes", (json_int_t)info.congruence,
		"queue_depth", (json_int_t)info.queue_depth,
		"max_piece_bytes", (json_int_t)info.max_piece_bytes,
		"max_segments", (json_int_t)info.max_segments,
		"max_segment_bytes", (json_int_t)info.max_segment_bytes,
		"boundary_bytes", info.boundary ? json_integer((json_int_t)info.boundary) : json_null()));
	/* clang-format on */
}

static __must_check int window_add(json_t *windows, struct safedma_card *card, uint32_t index)
{
	struct safedma_window_info info = { .size = sizeof(info) };
	int ret = safedma_card_get_window(card, index, &info);

	/* clang-format off */
	return ret ?: report_append(windows, json_pack("{si so sI sb sb}",
		"index", index,
		"name", report_text_or_null(info.name),
		"bytes", (json_int_t)MIN(info.bytes, INT64_MAX),
		"to_card", !!(info.directions & SAFEDMA_TO_CARD),
		"from_card", !!(info.directions & SAFEDMA_FROM_CARD)));
	/* clang-format on */
}

static __must_check int registers_add(json_t *windows, struct safedma_card *card, uint32_t index)
{
	struct safedma_registers_info info = { .size = sizeof(info) };
	int ret = safedma_card_get_registers(card, index, &info);

	/* clang-format off */
	return ret ?: report_append(windows, json_pack("{si so sI sb}",
		"index", index,
		"name", report_text_or_null(info.name),
		"bytes", (json_int_t)info.bytes,
		"privileged", !!(info.properties & SAFEDMA_REGISTERS_PRIVILEGED)));
	/* clang-format on */
}

static __must_check int info_gather(struct safedma_card *card, json_t **report)
{
	struct safedma_card_info info = { .size = sizeof(info) };
	int ret = safedma_card_get_info(card, &info);

	if (ret)
		return ret;
	/* clang-format off */
	*report = json_pack("{si so so so ss sb sb si so sf si s[] s[] s[]}",
		"version", REPORT_VERSION,
		"card", json_sprintf("card%u", info.index),
		"name", text_json(info.name),
		"bus_device", text_json(info.device),
		"state", safedma_card_state_name(info.state),
		"iommu", !!(info.properties & SAFEDMA_CARD_IOMMU),
		"may_bounce", !!(info.properties & SAFEDMA_CARD_MAY_BOUNCE),
		"dma_bits", info.dma_bits,
		"numa_node", info.numa_node < 0 ? json_null() : json_integer(info.numa_node),
		"drain_seconds", (double)info.drain_ns / NS_PER_S,
		"interrupts", info.interrupt_count,
		"channels", "windows", "register_windows");
	/* clang-format on */
	if (!*report)
		return error_no_memory();
	for (uint32_t i = 0; !ret && i < info.channel_count; i++)
		ret = channel_add(json_object_get(*report, "channels"), card, i);
	for (uint32_t i = 0; !ret && i < info.window_count; i++)
		ret = window_add(json_object_get(*report, "windows"), card, i);
	for (uint32_t i = 0; !ret && i < info.register_window_count; i++)
		ret = registers_add(json_object_get(*report, "register_windows"), card, i);
	return ret;
}

static const char *ways_text(const json_t *object)
{
	if (!report_flag(object, "to_card"))
		return "read";
	return report_flag(object, "from_card") ? "read, write" : "write";
}

static __must_check int channels_print(const json_t *channels)
{
	struct table table = {
		.headings = { "CHANNEL", "NAME", "KIND", "WAYS", "TIER", "STATE", "ALIGNMENT",
			      "DEPTH", "PIECE", "SEGMENTS" },
	};
	const json_t *channel;
	size_t i;

	json_array_foreach(channels, i, channel) {
		table_add(&table, "%zu", i);
		table_add(&table, "%s", report_text_or_dash(channel, "name"));
		table_add(&table, "%s", report_text(channel, "kind"));
		table_add(&table, "%s", ways_text(channel));
		table_add(&table, "%s", report_text(channel, "tier"));
		table_add(&table, "%s", report_flag(channel, "busy") ? "busy" : "free");
		table_add(&table, "%llu", report_number(channel, "alignment_bytes"));
		table_add(&table, "%llu", report_number(channel, "queue_depth"));
		table_add(&table, "%s",
			  number_format_size(report_number(channel, "max_piece_bytes")).text);
		table_add(&table, "%llu of %s", report_number(channel, "max_segments"),
			  number_format_size(report_number(channel, "max_segment_bytes")).text);
	}
	return table_print(&table, "  ");
}

/* Few channels have these, so they get a line and not a column. */
static void peculiarities_print(const json_t *channels)
{
	const json_t *channel;
	size_t i;

	json_array_foreach(channels, i, channel) {
		const unsigned long long alignment = report_number(channel, "alignment_bytes");
		const unsigned long long reads =
			report_number(channel, "from_card_alignment_bytes");
		const unsigned long long congruence = report_number(channel, "congruence_bytes");

		if (reads > alignment && report_flag(channel, "from_card"))
			printf("  channel %zu: to read, address and length must be multiples of %llu\n",
			       i, reads);
		if (congruence > alignment)
			printf("  channel %zu: address and card offset must be equal modulo %llu\n",
			       i, congruence);
		if (report_flag(channel, "uncounted"))
			printf("  channel %zu: the card does not count the data that it loses\n",
			       i);
	}
}

static __must_check int windows_print(const json_t *windows)
{
	struct table table = { .headings = { "WINDOW", "NAME", "WAYS", "BYTES" } };
	const json_t *window;
	size_t i;

	json_array_foreach(windows, i, window) {
		table_add(&table, "%zu", i);
		table_add(&table, "%s", report_text_or_dash(window, "name"));
		table_add(&table, "%s", ways_text(window));
		table_add(&table, "%llu", report_number(window, "bytes"));
	}
	return table_print(&table, "  ");
}

static __must_check int info_print(const json_t *card)
{
	const json_t *channels = json_object_get(card, "channels");
	char line[256];
	int ret;

	snprintf(line, sizeof(line), "%s: %s at %s, %s; %llu-bit addresses, %s; drains for %g s",
		 report_text(card, "card"), report_text(card, "name"),
		 report_text(card, "bus_device"), report_text(card, "state"),
		 report_number(card, "dma_bits"), card_reach_text(card),
		 report_real(card, "drain_seconds"));
	text_print_line(stdout, "", line);
	ret = channels_print(channels);
	if (ret)
		return ret;
	peculiarities_print(channels);
	return windows_print(json_object_get(card, "windows"));
}

static __must_check int registers_print(const json_t *card)
{
	struct table table = { .headings = { "REGISTERS", "NAME", "WRITERS", "BYTES" } };
	const json_t *window;
	size_t i;
	int ret;

	json_array_foreach(json_object_get(card, "register_windows"), i, window) {
		table_add(&table, "%zu", i);
		table_add(&table, "%s", report_text_or_dash(window, "name"));
		table_add(&table, "%s", report_flag(window, "privileged") ? "root" : "any");
		table_add(&table, "%llu", report_number(window, "bytes"));
	}
	ret = table_print(&table, "  ");
	if (!ret && report_number(card, "interrupts"))
		printf("  %llu user interrupts\n", report_number(card, "interrupts"));
	return ret;
}

static int card_info_run(int argc, char **argv)
{
	struct safedma_card *card;
	json_t *report = NULL;
	bool json = false;
	const struct option_row rows[] = { OPTION_JSON(&json), {} };
	struct operands operands;
	int ret;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 1)
		return command_usage("name one card");
	ret = safedma_card_open(operands.words[0], &card) ?: info_gather(card, &report);
	if (!ret && json)
		ret = text_print_json(json_incref(report), false);
	else if (!ret)
		ret = info_print(report) ?: registers_print(report);
	json_decref(report);
	safedma_card_close(card);
	return command_finish(ret);
}

static const struct command card_info = {
	.name = "card info",
	.synopsis = "CARD [--json]",
	.summary = "Show a card's channels, windows and limits",
	.help = CARD_HELP REPORT_HELP,
	.run = card_info_run,
};
COMMAND_REGISTER(card_info);
