// SPDX-License-Identifier: MIT
#include "cli/options.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "cli/command.h"
#include "common/number.h"

#define MAX_ROWS 32
/* getopt_long() answers with this plus the row's index for an option that has no letter. */
#define FIRST_NAMED 0x100

int option_take_text(const struct option_row *row, char *text)
{
	*(const char **)row->target = text;
	return 0;
}

int option_take_number(const struct option_row *row, char *text)
{
	return number_parse_unsigned(text, row->name, row->min, row->max, row->target);
}

int option_take_size(const struct option_row *row, char *text)
{
	return number_parse_size(text, row->name, row->target);
}

int option_take_seconds(const struct option_row *row, char *text)
{
	return number_parse_seconds(text, row->name, row->target);
}

int option_take_real(const struct option_row *row, char *text)
{
	return number_parse_real(text, row->name, row->target);
}

static int row_answer(const struct option_row *rows, const struct option_row *row)
{
	return row->letter ?: FIRST_NAMED + (int)(row - rows);
}

static void rows_translate(const struct option_row *rows, struct option *names, char *letters)
{
	*letters++ = ':';
	for (const struct option_row *row = rows; row->name || row->letter; row++) {
		assert(row - rows < MAX_ROWS);
		if (row->name)
			*names++ = (struct option){ row->name + strlen("--"),
						    row->take ? required_argument : no_argument,
						    NULL, row_answer(rows, row) };
		if (row->letter)
			*letters++ = row->letter;
		if (row->letter && row->take)
			*letters++ = ':';
	}
}

static int answer_take(const struct option_row *rows, int answer, const char *word)
{
	const struct option_row *row = rows;

	if (answer == ':')
		return command_usage("option '%s' needs a value", word);
	if (answer == '?' && optopt && strncmp(word, "--", 2) != 0)
		return command_usage("unknown option '-%c'", optopt);
	if (answer == '?')
		return command_usage("unknown option '%s'", word);
	while (row_answer(rows, row) != answer)
		row++;
	if (row->given)
		*row->given = true;
	if (!row->take || !row->take(row, optarg))
		return EXIT_DONE;
	return row->can_fail ? command_finish(-1) : command_bad_value();
}

int options_parse(int argc, char **argv, const struct option_row *rows, struct operands *operands)
{
	struct option names[MAX_ROWS + 1] = {};
	char letters[2 * MAX_ROWS + 2] = "";
	int answer;

	rows_translate(rows, names, letters);
	opterr = 0;
	optind = 0;
	while ((answer = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		int status = answer_take(rows, answer, argv[optind - 1]);

		if (status)
			return status;
	}
	if (operands)
		*operands = (struct operands){ argv + optind, argc - optind };
	else if (optind < argc)
		return command_usage("unexpected argument '%s'", argv[optind]);
	return EXIT_DONE;
}
