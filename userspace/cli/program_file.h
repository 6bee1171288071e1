/* SPDX-License-Identifier: MIT */
/* A user's program as the command line names it: a file, with -I, -D and the compiler's options. */
#ifndef CLI_PROGRAM_FILE_H
#define CLI_PROGRAM_FILE_H

#include <safedma/program.h>

#include "cli/options.h"

#define PROGRAM_FILE_OPTIONS(program)                                                           \
	OPTION_CALL(NULL, program_file_take_include, program, .letter = 'I', .can_fail = true), \
		OPTION_CALL(NULL, program_file_take_define, program, .letter = 'D'),            \
		OPTION_CALL("--compile-option", program_file_take_options, program,             \
			    .can_fail = true)

#define PROGRAM_FILE_HELP                                   \
	"  -I DIR             look for headers there too\n" \
	"  -D NAME[=VALUE]    define a macro\n"             \
	"  --compile-option TEXT  give that to the compiler, as in --use_fast_math or -cl-std=CL2.0\n"

__must_check int program_file_take_include(const struct option_row *row, char *text);
__must_check int program_file_take_define(const struct option_row *row, char *text);
__must_check int program_file_take_options(const struct option_row *row, char *text);

/* @path may be a pipe, or "-" for stdin. */
__must_check int program_file_add(struct safedma_program *program, const char *path);

#endif
