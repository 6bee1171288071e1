// SPDX-License-Identifier: MIT
/* safedma card peek, safedma card poke */
#include <safedma/card.h>
#include <string.h>

#include "cli/card/wording.h"
#include "cli/command.h"
#include "common/error.h"
#include "common/number.h"

#define REGISTERS_HELP                                                                           \
	CARD_HELP "  --registers NAME   the register window, by name or number; otherwise the\n" \
		  "                     first that is not a DMA engine's alone\n"

/* LiteX keeps the design's registers in one window with those of its DMA engines. */
static bool is_users(const struct safedma_registers_info *window)
{
	return !(window->properties & SAFEDMA_REGISTERS_PRIVILEGED) || !strcmp(window->name, "csr");
}

/* Finds the window that @text stands for. Without the option it is NULL. */
static __must_check int window_choose(struct safedma_card *card, const char *text, uint32_t *index)
{
	struct safedma_card_info info = { .size = sizeof(info) };
	uint64_t number;
	int ret;

	if (text && !number_parse_unsigned(text, "--registers", 0, UINT32_MAX, &number)) {
		*index = (uint32_t)number;
		return 0;
	}
	ret = safedma_card_get_info(card, &info);
	for (*index = 0; !ret && *index < info.register_window_count; ++*index) {
		struct safedma_registers_info window = { .size = sizeof(window) };

		ret = safedma_card_get_registers(card, *index, &window);
		if (!ret && (text ? !strcmp(window.name, text) : is_users(&window)))
			return 0;
	}
	if (ret)
		return ret;
	if (!info.register_window_count) {
		error_set(ENOENT, "card%u has no register windows", info.index);
		return error_remedy("its driver must register one");
	}
	if (text)
		error_set(ENOENT, "card%u has no register window named '%s'", info.index, text);
	else
		error_set(ENOENT, "card%u has no registers but its DMA engine's", info.index);
	return error_remedy("give --registers one that 'safedma card info card%u' shows",
			    info.index);
}

static int register_command_run(int argc, char **argv, bool writes)
{
	const char *window_text = NULL;
	const struct option_row rows[] = { OPTION_TEXT("--registers", &window_text), {} };
	struct safedma_card *card;
	struct operands operands;
	uint64_t offset, given = 0;
	uint32_t window = 0, value;
	int ret;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 2 + writes)
		return command_usage(writes ? "give a card, an offset and a value" :
					      "give a card and an offset");
	if (number_parse_unsigned(operands.words[1], "OFFSET", 0, UINT64_MAX, &offset) ||
	    (writes && number_parse_unsigned(operands.words[2], "VALUE", 0, UINT32_MAX, &given)))
		return command_usage("%s", safedma_error_message());
	value = (uint32_t)given;
	ret = safedma_card_open(operands.words[0], &card) ?:
							    window_choose(card, window_text, &window);
	if (!ret)
		ret = writes ? safedma_card_poke(card, window, offset, value) :
			       safedma_card_peek(card, window, offset, &value);
	if (!ret && !writes)
		printf("0x%08x\n", value);
	safedma_card_close(card);
	return command_finish(ret);
}

static int card_peek_run(int argc, char **argv)
{
	return register_command_run(argc, argv, false);
}

static int card_poke_run(int argc, char **argv)
{
	return register_command_run(argc, argv, true);
}

static const struct command card_peek = {
	.name = "card peek",
	.synopsis = "CARD OFFSET [--registers NAME]",
	.summary = "Print one of a card's 32-bit registers",
	.help = REGISTERS_HELP,
	.run = card_peek_run,
};
COMMAND_REGISTER(card_peek);

static const struct command card_poke = {
	.name = "card poke",
	.synopsis = "CARD OFFSET VALUE [--registers NAME]",
	.summary = "Write one of a card's 32-bit registers",
	.help = REGISTERS_HELP,
	.run = card_poke_run,
};
COMMAND_REGISTER(card_poke);
