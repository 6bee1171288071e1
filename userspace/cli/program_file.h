/* SPDX-License-Identifier: MIT */
/* A user's program as the command line names it: a file, with -I and -D options. */
#ifndef CLI_PROGRAM_FILE_H
#define CLI_PROGRAM_FILE_H

#include <safedma/program.h>

#include "common/util.h"

#define PROGRAM_FILE_OPTIONS "I:D:"
#define PROGRAM_FILE_HELP                                   \
	"  -I DIR             look for headers there too\n" \
	"  -D NAME[=VALUE]    define a macro\n"

/* Takes getopt_long()'s answer 'I' or 'D'. Returns EXIT_DONE to go on, or the exit status. */
__must_check int program_file_option_take(struct safedma_program *program, int answer);

/* @path may be a pipe, or "-" for stdin. */
__must_check int program_file_add(struct safedma_program *program, const char *path);

#endif
