/* SPDX-License-Identifier: MIT */
/* How a command joins the program, and how it ends. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options.h"
#include "common/util.h"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

struct command {
	/* One word or two: "launch", "card read". */
	const char *name;
	const char *synopsis;
	const char *summary;
	/* The rest of --help: one line for each option. */
	const char *help;
	/* argv[0] is the name's last word. Returns the exit status. */
	int (*run)(int argc, char **argv);
	/* In place of the synopsis, the help and run(): the installed program that has them. */
	const char *program;
};

/* Adds a command to the program. The linker gathers them, so each stands in its own file only. */
#define COMMAND_REGISTER(definition)                          \
	static const struct command *const definition##_entry \
		__attribute__((used, section("commands"))) = &(definition)

/* Returns its exit status. */
__must_check int command_run(const struct command *command, int argc, char **argv);

/* Ends the progress line, and prints the thread's error if @ret is negative. Returns the status. */
__must_check int command_finish(int ret);

/* Prints the message and the running command's synopsis. Returns EXIT_USAGE. */
__must_check int command_usage(const char *format, ...) __printf(1, 2);

/* The same for the thread's error, which a parser of an argument has set. */
__must_check int command_bad_value(void);

/* A remark on stderr that is no failure. */
void command_note(const char *format, ...) __printf(1, 2);

#endif
