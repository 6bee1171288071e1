// SPDX-License-Identifier: MIT
/* safedma card reset */
#include <safedma/card.h>

#include "cli/card/wording.h"
#include "cli/command.h"

static int card_reset_run(int argc, char **argv)
{
	const struct option_row rows[] = { {} };
	struct operands operands;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 1)
		return command_usage("name one card");
	return command_finish(safedma_card_reset(operands.words[0]));
}

static const struct command card_reset = {
	.name = "card reset",
	.synopsis = "CARD",
	.summary = "Reset a card, which fails its transfers and ends a quarantine",
	.help = CARD_HELP
	"It needs root. A quarantine that has outlived its driver goes by its bus device.\n",
	.run = card_reset_run,
};
COMMAND_REGISTER(card_reset);
