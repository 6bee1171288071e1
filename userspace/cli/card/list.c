// SPDX-License-Identifier: MIT
/* safedma card list */
#include "cli/card/wording.h"
#include "cli/command.h"
#include "cli/report.h"
#include "cli/status/gather.h"
#include "cli/table.h"
#include "cli/text.h"
#include "common/nodes.h"

static __must_check int list_print(const json_t *cards)
{
	struct table table = {
		.headings = { "CARD", "NAME", "BUS DEVICE", "STATE", "CHANNELS", "ADDRESSES" },
	};
	const json_t *card;
	size_t i;

	if (!json_array_size(cards))
		command_note("there are no cards; one that is missing needs its driver loaded");
	json_array_foreach(cards, i, card) {
		table_add(&table, "%s", report_text_or_dash(card, "card"));
		table_add(&table, "%s", report_text_or_dash(card, "name"));
		table_add(&table, "%s", report_text(card, "bus_device"));
		table_add(&table, "%s", report_text(card, "state"));
		table_add(&table, "%llu", report_number(card, "channel_count"));
		table_add(&table, "%llu-bit, %s", report_number(card, "dma_bits"),
			  card_reach_text(card));
	}
	return table_print(&table, "");
}

static __must_check int cards_list(bool json)
{
	json_auto_t *report = json_pack("{si}", "version", REPORT_VERSION);
	int ret = status_gather_module(report);

	if (ret)
		return ret;
	if (json_is_null(json_object_get(report, "module")))
		return node_no_module();
	return json ? text_print_json(json_incref(report), false) :
		      list_print(json_object_get(report, "cards"));
}

static int card_list_run(int argc, char **argv)
{
	bool json = false;
	const struct option_row rows[] = { OPTION_JSON(&json), {} };

	if (options_parse(argc, argv, rows, NULL))
		return EXIT_USAGE;
	return command_finish(cards_list(json));
}

static const struct command card_list = {
	.name = "card list",
	.synopsis = "[--json]",
	.summary = "List the cards, and the quarantines that have outlived their drivers",
	.help = REPORT_HELP,
	.run = card_list_run,
};
COMMAND_REGISTER(card_list);
