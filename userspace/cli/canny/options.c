// SPDX-License-Identifier: MIT
#include "cli/canny/options.h"

#include "cli/command.h"

int canny_options_parse(struct canny_options *options, int argc, char **argv,
			const struct option_row *rows)
{
	struct operands operands;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != 1)
		return command_usage("expected one input, but got %d", operands.count);
	if (!options->output)
		return command_usage("name the output with -o");
	options->input = operands.words[0];
	return EXIT_DONE;
}

int canny_device_open(const struct canny_options *options, struct safedma_program **program,
		      struct safedma_device **device)
{
	return safedma_canny_program(program) ?: job_device_open(&options->job, *program, device);
}
