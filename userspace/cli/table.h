/* SPDX-License-Identifier: MIT */
/* Text in aligned columns. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include <stdbool.h>

#include "common/util.h"

#define TABLE_MAX_COLUMNS 11

/* Give it its headings, and leave the rest zero. */
struct table {
	const char *headings[TABLE_MAX_COLUMNS];
	char **cells;
	size_t count;
	bool out_of_memory;
};

/* Adds the next cell, row by row. Its text is escaped. */
void table_add(struct table *table, const char *format, ...) __printf(2, 3);

/* Prints the table to stdout, if it has rows, and empties it. */
__must_check int table_print(struct table *table, const char *indent);

#endif
