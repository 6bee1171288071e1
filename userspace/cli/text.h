/* SPDX-License-Identifier: MIT */
/* Shows text that came from outside, so that it stays text. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/util.h"

/* Prints @prefix and @text as one line, escaped by escape_text(). */
void text_print_line(FILE *stream, const char *prefix, const char *text);

/* The same for each line of @text. */
void text_print_block(FILE *stream, const char *prefix, const char *text);

/* json_string() for any bytes: those that are not UTF-8 become \xNN. */
json_t *text_json(const char *text);

/* Prints @value to stdout and drops it. NULL, from a failed json_pack(), is an error. */
__must_check int text_print_json(json_t *value, bool one_line);

#endif
