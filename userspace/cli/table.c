// SPDX-License-Identifier: MIT
#include "cli/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/error.h"
#include "common/escape.h"

#define COLUMN_GAP 2

void table_add(struct table *table, const char *format, ...)
{
	char **grown = reallocarray(table->cells, table->count + 1, sizeof(*grown));
	char text[1024], *cell;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	table->cells = grown ?: table->cells;
	cell = grown ? escape_text(text, strlen(text), ESCAPE_CONTROLS) : NULL;
	if (cell)
		table->cells[table->count++] = cell;
	else
		table->out_of_memory = true;
}

static void row_print(const char *indent, const char *const *cells, const size_t *widths,
		      size_t columns)
{
	while (columns > 1 && !*cells[columns - 1])
		columns--;
	fputs(indent, stdout);
	for (size_t i = 0; i + 1 < columns; i++)
		printf("%-*s", (int)widths[i] + COLUMN_GAP, cells[i]);
	puts(cells[columns - 1]);
}

static void rows_print(const struct table *table, const char *indent)
{
	size_t widths[TABLE_MAX_COLUMNS] = {}, columns = 1;

	while (columns < TABLE_MAX_COLUMNS && table->headings[columns])
		columns++;
	for (size_t i = 0; i < columns; i++)
		widths[i] = strlen(table->headings[i]);
	for (size_t i = 0; i < table->count; i++)
		widths[i % columns] = MAX(widths[i % columns], strlen(table->cells[i]));
	row_print(indent, table->headings, widths, columns);
	for (size_t i = 0; i + columns <= table->count; i += columns)
		row_print(indent, (const char *const *)&table->cells[i], widths, columns);
}

int table_print(struct table *table, const char *indent)
{
	int ret = table->out_of_memory ? error_no_memory() : 0;

	if (!ret && table->count)
		rows_print(table, indent);
	while (table->count)
		free(table->cells[--table->count]);
	free(table->cells);
	table->cells = NULL;
	table->out_of_memory = false;
	return ret;
}
