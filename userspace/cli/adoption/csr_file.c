// SPDX-License-Identifier: MIT
#include "cli/adoption/csr_file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/input.h"
#include "common/error.h"
#include "common/number.h"

/* A large design has some thousands of registers. */
#define MAX_BYTES (4 * MIB)
#define MAX_ROWS 65536
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Spreadsheets save any of these. */
#define SEPARATORS ",;\t"
#define PADDING " \"'"

static char *cell_take(char **rest)
{
	char *cell = strsep(rest, SEPARATORS);
	size_t length;

	if (!cell)
		return "";
	cell += strspn(cell, PADDING);
	for (length = strlen(cell); length && strchr(PADDING, cell[length - 1]); length--)
		cell[length - 1] = '\0';
	for (size_t i = 0; i < length; i++)
		cell[i] = (char)tolower((unsigned char)cell[i]);
	return cell;
}

static bool is_known_kind(const char *kind)
{
	return !strcmp(kind, "csr_base") || !strcmp(kind, "csr_register") ||
	       !strcmp(kind, "constant") || !strcmp(kind, "memory_region");
}

static int rows_parse(struct csr_file *file, char *text)
{
	for (unsigned int line = 1; *text; line++) {
		struct csr_row row = { .line = line };
		char *cells = text, *end = text + strcspn(text, "\r\n");

		text = end + (!strncmp(end, "\r\n", 2) ? 2 : *end ? 1 : 0);
		*end = '\0';
		row.kind = cell_take(&cells);
		row.name = cell_take(&cells);
		row.rest = cells;
		if (!row.rest || !is_known_kind(row.kind))
			continue;
		if (file->count == MAX_ROWS)
			return error_set(EFBIG, "it has over %d rows", MAX_ROWS);
		file->rows[file->count++] = row;
	}
	return 0;
}

int csr_file_load(struct csr_file *file, const char *path)
{
	size_t size;
	int ret;

	*file = (struct csr_file){ .rows = calloc(MAX_ROWS, sizeof(*file->rows)) };
	if (!file->rows)
		return error_no_memory();
	ret = input_load(path, MAX_BYTES, &file->text, &size);
	if (ret)
		return ret;
	if (memchr(file->text, '\0', size)) {
		error_set(EINVAL, "it is binary, or text in UTF-16");
		return error_remedy("give csr.csv as LiteX wrote it, or save it as UTF-8");
	}
	ret = rows_parse(file, file->text + (strncmp(file->text, BYTE_ORDER_MARK, 3) ? 0 : 3));
	if (ret || file->count)
		return ret;
	error_set(EINVAL, "it has no row such as 'csr_register,NAME,ADDRESS,SIZE,MODE'");
	return error_remedy(
		"give the design's csr.csv, not its csr.json or csr.h; LiteX writes it with --csr-csv");
}

void csr_file_free(struct csr_file *file)
{
	free(file->rows);
	free(file->text);
}

int csr_file_find(const struct csr_file *file, const char *kind, const char *name,
		  const struct csr_row **row)
{
	*row = NULL;
	for (const struct csr_row *each = file->rows; each < file->rows + file->count; each++) {
		if (strcmp(each->name, name) != 0 || strcmp(each->kind, kind) != 0)
			continue;
		if (*row && strcmp((*row)->rest, each->rest) != 0)
			return error_set(EINVAL, "lines %u and %u disagree on %s", (*row)->line,
					 each->line, name);
		*row = each;
	}
	return !!*row;
}

int csr_row_number(const struct csr_row *row, unsigned int column, uint64_t max, uint64_t *number)
{
	char what[128], *copy = strdup(row->rest), *rest = copy;
	int ret;

	if (!copy)
		return error_no_memory();
	while (column--)
		cell_take(&rest);
	snprintf(what, sizeof(what), "line %u, %s", row->line, row->name);
	ret = number_parse_unsigned(cell_take(&rest), what, 0, max, number);
	free(copy);
	return ret;
}
