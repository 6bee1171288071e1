// SPDX-License-Identifier: MIT
/* safedma bench. It loads GPU libraries and starts daemons, so it is a program of its own. */
#include "cli/bench.h"

#include "cli/command.h"

static const struct command bench_command = {
	.name = "bench",
	.summary = BENCH_SUMMARY,
	.program = "lib/safedma/safedma-bench",
};
COMMAND_REGISTER(bench_command);
