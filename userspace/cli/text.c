// SPDX-License-Identifier: MIT
#include "cli/text.h"

#include <string.h>

#include "common/error.h"
#include "common/escape.h"

static void print_span(FILE *stream, const char *prefix, const char *text, size_t length)
{
	char *escaped = escape_text(text, length, ESCAPE_CONTROLS);

	fprintf(stream, "%s%s\n", prefix, escaped ?: "(out of memory)");
	free(escaped);
}

void text_print_line(FILE *stream, const char *prefix, const char *text)
{
	print_span(stream, prefix, text, strlen(text));
}

void text_print_block(FILE *stream, const char *prefix, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\n");

		print_span(stream, prefix, text, length);
		text += length + (text[length] == '\n');
	}
}

json_t *text_json(const char *text)
{
	char *escaped = escape_text(text, strlen(text), ESCAPE_INVALID_ONLY);
	json_t *value = json_string(escaped);

	free(escaped);
	return value;
}

int text_print_json(json_t *value, bool one_line)
{
	int ret = 0;

	if (!value)
		return error_no_memory();
	if (json_dumpf(value, stdout, one_line ? JSON_COMPACT : JSON_INDENT(2)) ||
	    putchar('\n') == EOF || fflush(stdout))
		ret = error_system(errno, "cannot write the result");
	json_decref(value);
	return ret;
}
