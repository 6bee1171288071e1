// SPDX-License-Identifier: MIT
/* Finds the command that was named, and runs or describes it. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/error.h"
#include "common/spawn.h"
#include "common/standard_fds.h"

extern const struct command *const __start_commands[] __attribute__((weak));
extern const struct command *const __stop_commands[] __attribute__((weak));

static char **program_argv;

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

/* The first by name of those after @previous. */
static const struct command *command_after(const char *previous)
{
	const struct command *next = NULL;

	for (const struct command *const *each = __start_commands; each < __stop_commands; each++) {
		const char *name = (*each)->name;

		if (strcmp(name, previous) > 0 && (!next || strcmp(name, next->name) < 0))
			next = *each;
	}
	return next;
}

/* Lists the commands whose first word is @group, or all of them. */
static void commands_list(FILE *stream, const char *group)
{
	for (const struct command *each = command_after(""); each;
	     each = command_after(each->name)) {
		if (!group || command_starts_with(each, group))
			fprintf(stream, "  %-15s%s\n", each->name, each->summary);
	}
}

static int program_help(FILE *stream, const char *group)
{
	fputs("usage: safedma COMMAND [ARGUMENT...]\n       safedma --help | --version\n\n",
	      stream);
	commands_list(stream, group);
	fputs("\n'safedma COMMAND --help' describes a command, and 'man safedma' all of them.\n",
	      stream);
	return stream == stdout ? EXIT_DONE : EXIT_USAGE;
}

static int command_help(const struct command *command)
{
	printf("usage: safedma %s %s\n\n%s.\n\n%s", command->name, command->synopsis,
	       command->summary, command->help);
	return EXIT_DONE;
}

/* The other program reads the same words, and has only this command. */
static int command_hand_over(const struct command *command)
{
	char path[PATH_MAX];
	int ret = spawn_find(command->program, path);

	if (ret)
		return command_finish(ret);
	execv(path, program_argv);
	return command_finish(error_system(errno, "cannot start %s", path));
}

static bool is_help_option(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static bool wants_help(char *const *words)
{
	for (; *words && strcmp(*words, "--") != 0; words++) {
		if (is_help_option(*words))
			return true;
	}
	return false;
}

/* @words are at least one. With @help, the command is described and not run. */
static int dispatch_command(int count, char **words, bool help)
{
	const char *group = NULL;

	for (const struct command *const *each = __start_commands; each < __stop_commands; each++) {
		int last = command_match(*each, words) - 1;

		if (last >= 0 && (*each)->program)
			return command_hand_over(*each);
		if (last >= 0)
			return help ? command_help(*each) :
				      command_run(*each, count - last, words + last);
		if (command_starts_with(*each, words[0]))
			group = words[0];
	}
	if (!group)
		return command_usage("unknown command '%s'", words[0]);
	if (help && (count == 1 || is_help_option(words[1])))
		return program_help(stdout, group);
	if (count > 1)
		command_note("unknown command '%s %s'; there are:", group, words[1]);
	else
		command_note("'%s' needs a second word:", group);
	commands_list(stderr, group);
	return EXIT_USAGE;
}

static int dispatch(int count, char **words)
{
	if (count < 1)
		return program_help(stderr, NULL);
	if (!strcmp(words[0], "--version")) {
		puts("safedma " SAFEDMA_VERSION);
		return EXIT_DONE;
	}
	if (strcmp(words[0], "help") != 0 && !is_help_option(words[0]))
		return dispatch_command(count, words, wants_help(words));
	return count > 1 ? dispatch_command(count - 1, words + 1, true) :
			   program_help(stdout, NULL);
}

int main(int argc, char **argv)
{
	int status;

	standard_fds_hold();
	/* A write past the file size limit then fails with an errno that we can explain. */
	signal(SIGXFSZ, SIG_IGN);
	program_argv = argv;
	status = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && status == EXIT_DONE)
		return command_finish(error_system(errno, "cannot write the result"));
	return status;
}
