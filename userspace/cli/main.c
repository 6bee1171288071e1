// SPDX-License-Identifier: MIT
/* Finds the command that was named, runs it, and reports how it ended. */
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "common/error.h"

extern const struct command *const __start_commands[] __attribute__((weak));
extern const struct command *const __stop_commands[] __attribute__((weak));

static const struct command *running;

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

int command_bad_option(int answer, char *const *argv)
{
	const char *word = argv[optind - 1];

	if (answer == ':')
		return command_usage("option '%s' needs a value", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return command_usage("unknown option '-%c'", optopt);
	return command_usage("unknown option '%s'", word);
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

static bool command_starts_with(const struct command *command, const char *word)
{
	size_t length = strcspn(command->name, " ");

	return strlen(word) == length && !strncmp(command->name, word, length);
}

/* Returns how many of @words name @command: 0, 1 or 2. */
static int command_match(const struct command *command, char *const *words)
{
	const char *space = strchr(command->name, ' ');

	if (!command_starts_with(command, words[0]))
		return 0;
	if (!space)
		return 1;
	return words[1] && !strcmp(words[1], space + 1) ? 2 : 0;
}

/* Lists the commands whose first word is @group, or all of them. */
static void commands_list(FILE *stream, const char *group)
{
	for (const struct command *const *each = __start_commands; each < __stop_commands; each++) {
		if (!group || command_starts_with(*each, group))
			fprintf(stream, "  %-14s%s\n", (*each)->name, (*each)->summary);
	}
}

static void program_help(FILE *stream, const char *group)
{
	fputs("usage: safedma COMMAND [ARGUMENT...]\n\n", stream);
	commands_list(stream, group);
	fputs("\n'safedma COMMAND --help' describes a command.\n", stream);
}

static bool wants_help(char *const *words)
{
	for (; *words && strcmp(*words, "--") != 0; words++) {
		if (!strcmp(*words, "--help") || !strcmp(*words, "-h"))
			return true;
	}
	return false;
}

static int command_run(const struct command *command, int argc, char **argv)
{
	if (wants_help(argv)) {
		printf("usage: safedma %s %s\n\n%s.\n\n%s", command->name, command->synopsis,
		       command->summary, command->help ?: "");
		return EXIT_DONE;
	}
	running = command;
	opterr = 0;
	return command->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
	const char *group = NULL;

	if (argc < 2) {
		program_help(stderr, NULL);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("safedma " SAFEDMA_VERSION);
		return EXIT_DONE;
	}
	for (const struct command *const *each = __start_commands; each < __stop_commands; each++) {
		int words = command_match(*each, argv + 1);

		if (words)
			return command_run(*each, argc - words, argv + words);
		if (command_starts_with(*each, argv[1]))
			group = argv[1];
	}
	if (wants_help(argv) || !strcmp(argv[1], "help")) {
		program_help(stdout, group);
		return EXIT_DONE;
	}
	if (!group)
		return command_usage("unknown command '%s'", argv[1]);
	if (argc > 2)
		command_note("unknown command '%s %s'; there are:", group, argv[2]);
	else
		command_note("'%s' needs a second word:", group);
	commands_list(stderr, group);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	int status;

	/* A write past the file size limit then fails with an errno that we can explain. */
	signal(SIGXFSZ, SIG_IGN);
	status = dispatch(argc, argv);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_DONE)
		return command_finish(error_system(errno, "cannot write the result"));
	return status;
}
