// SPDX-License-Identifier: MIT
/* safedma card record, and safedma card play */
#include "cli/command.h"
#include "cli/stream/run.h"

#define TIMEOUT_HELP "  --timeout SECONDS  fail if the card takes longer over one slot\n"

static int raw_stream_run(struct stream_run *run, int argc, char **argv,
			  const struct option_row *rows)
{
	struct stream_end *card = run->source.is_card ? &run->source : &run->sink;
	struct stream_end *file = run->source.is_card ? &run->sink : &run->source;
	struct operands operands;
	int status = options_parse(argc, argv, rows, &operands);

	if (status)
		return status;
	if (operands.count != 2)
		return command_usage("name the card and the file");
	card->name = operands.words[0];
	file->name = operands.words[1];
	if (stream_run_check_usage(run))
		return EXIT_USAGE;
	status = command_finish(stream_run_open_ends(run)    ?:
					stream_run_make(run) ?:
							       stream_run_to_end(run));
	stream_run_close(run);
	return status;
}

static int record_run(int argc, char **argv)
{
	struct stream_run run = { .source.is_card = true };
	const struct option_row rows[] = {
		STREAM_OPTIONS(&run),
		STREAM_SOURCE_OPTIONS(&run),
		OPTION_SECONDS("--timeout", &run.options.timeout_ns),
		{},
	};

	return raw_stream_run(&run, argc, argv, rows);
}

static int play_run(int argc, char **argv)
{
	struct stream_run run = { .sink.is_card = true };
	const struct option_row rows[] = {
		STREAM_OPTIONS(&run),
		OPTION_SECONDS("--timeout", &run.options.timeout_ns),
		{},
	};

	return raw_stream_run(&run, argc, argv, rows);
}

static const struct command record_command = {
	.name = "card record",
	.synopsis = "CARD FILE|- --slot BYTES [--frames N] [--allow-loss] [OPTION...]",
	.summary = "Save a card's stream in a file, and count what it loses",
	.help = STREAM_HELP STREAM_SOURCE_HELP TIMEOUT_HELP
	"\nEach slot is saved at the length that came. Whatever ends the recording, the file keeps them.\n",
	.run = record_run,
};
COMMAND_REGISTER(record_command);

static const struct command play_command = {
	.name = "card play",
	.synopsis = "CARD FILE|- --slot BYTES [--frames N] [OPTION...]",
	.summary = "Send a file to a card's stream, slot by slot",
	.help = STREAM_HELP TIMEOUT_HELP,
	.run = play_run,
};
COMMAND_REGISTER(play_command);
