// SPDX-License-Identifier: MIT
#include "cli/command.h"

#include <stdarg.h>

#include "cli/progress.h"
#include "cli/text.h"
#include "common/error.h"

static const struct command *running;

int command_run(const struct command *command, int argc, char **argv)
{
	running = command;
	return command->run(argc, argv);
}

static __printf(1, 0) void say(const char *format, va_list arguments)
{
	char line[2048];

	vsnprintf(line, sizeof(line), format, arguments);
	progress_wipe();
	text_print_line(stderr, "safedma: ", line);
}

void command_note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

int command_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	if (running)
		fprintf(stderr, "  usage: safedma %s %s\n", running->name, running->synopsis);
	else
		fputs("  'safedma --help' lists the commands\n", stderr);
	return EXIT_USAGE;
}

int command_bad_value(void)
{
	return command_usage("%s", safedma_error_message());
}

int command_finish(int ret)
{
	progress_stop();
	if (ret >= 0)
		return EXIT_DONE;
	text_print_line(stderr, "safedma: ", safedma_error_message());
	text_print_block(stderr, "  | ", safedma_error_log());
	text_print_block(stderr, "  ", safedma_error_remedy());
	return EXIT_FAILED;
}
