/* SPDX-License-Identifier: MIT */
/* A command lists its options in a table, which says where each value goes, and ends with {}. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>

#include "common/util.h"

struct option_row {
	/* "--output", or NULL for an option that is only a letter. */
	const char *name;
	/* Stores or acts on the value. Returns 0, or a negative errno with the thread's error set. */
	int (*take)(const struct option_row *row, char *text);
	/* Where the value goes, or what take() works on. */
	void *target;
	/* These may follow a macro's own arguments, as in OPTION_TEXT(..., .letter = 'o'). */
	char letter;
	/* Set to true if the option is given. */
	bool *given;
	/* A value that take() refuses is a failure, not wrong usage. */
	bool can_fail;
	uint64_t min;
	uint64_t max;
};

/* Fails to compile unless @pointer points to a @type. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type takes none. */
#define OPTION_TARGET(type, pointer) _Generic(pointer, type * : (pointer))

#define OPTION_CALL(option, function, context, ...) \
	((struct option_row){                       \
		.name = (option), .take = (function), .target = (context), __VA_ARGS__ })
#define OPTION_FLAG(option, flag, ...) \
	((struct option_row){ .name = (option), .given = (flag), __VA_ARGS__ })
#define OPTION_TEXT(option, text, ...) \
	OPTION_CALL(option, option_take_text, OPTION_TARGET(const char *, text), __VA_ARGS__)
#define OPTION_NUMBER(option, number, least, most, ...)                                          \
	OPTION_CALL(option, option_take_number, OPTION_TARGET(uint64_t, number), .min = (least), \
		    .max = (most), __VA_ARGS__)
#define OPTION_SIZE(option, bytes, ...) \
	OPTION_CALL(option, option_take_size, OPTION_TARGET(uint64_t, bytes), __VA_ARGS__)
#define OPTION_SECONDS(option, ns, ...) \
	OPTION_CALL(option, option_take_seconds, OPTION_TARGET(uint64_t, ns), __VA_ARGS__)
#define OPTION_REAL(option, real, ...) \
	OPTION_CALL(option, option_take_real, OPTION_TARGET(double, real), __VA_ARGS__)

#define OPTION_OUTPUT(path) OPTION_TEXT("--output", path, .letter = 'o')
#define OPTION_JSON(flag) OPTION_FLAG("--json", flag)

__must_check int option_take_text(const struct option_row *row, char *text);
__must_check int option_take_number(const struct option_row *row, char *text);
__must_check int option_take_size(const struct option_row *row, char *text);
__must_check int option_take_seconds(const struct option_row *row, char *text);
__must_check int option_take_real(const struct option_row *row, char *text);

/* The words that are not options, in their order. */
struct operands {
	char **words;
	int count;
};

/*
 * Takes the options from argv[1] on, wherever they stand. With NULL for @operands, any other word
 * is wrong usage. Returns EXIT_DONE to go on, or the exit status once it has said why.
 */
__must_check int options_parse(int argc, char **argv, const struct option_row *rows,
			       struct operands *operands);

#endif
