/* SPDX-License-Identifier: MIT */
/*
 * The commands that look at something gather a JSON report, and print it either as it is or as
 * text. So the two forms cannot disagree.
 */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <jansson.h>
#include <stdbool.h>

#include "common/util.h"

/* Each report's "version". It changes only if a key goes or changes its meaning. */
#define REPORT_VERSION 1

#define REPORT_HELP "  --json             print JSON\n"

/* JSON null for an empty @text. */
json_t *report_text_or_null(const char *text);

/* Takes over @value. NULL, from a failed json_pack(), is an error. */
__must_check int report_append(json_t *array, json_t *value);
__must_check int report_set(json_t *object, const char *key, json_t *value);

/* Drops @value if @array has its like. */
__must_check int report_append_once(json_t *array, json_t *value);

/* A member that is missing or null reads as "", 0 or false. */
const char *report_text(const json_t *object, const char *key);
unsigned long long report_number(const json_t *object, const char *key);
double report_real(const json_t *object, const char *key);
bool report_flag(const json_t *object, const char *key);

/* For a table: "-" in place of "". */
const char *report_text_or_dash(const json_t *object, const char *key);

#endif
