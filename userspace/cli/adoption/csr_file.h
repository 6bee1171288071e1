/* SPDX-License-Identifier: MIT */
/* LiteX's csr.csv: rows of a kind, a name, a value and, for a register, its size in words. */
#ifndef CLI_ADOPTION_CSR_FILE_H
#define CLI_ADOPTION_CSR_FILE_H

#include "common/util.h"

struct csr_row {
	unsigned int line;
	/* Both are in lower case. */
	const char *kind;
	const char *name;
	/* The rest of the line, since LiteX does not quote a constant that holds commas. */
	const char *rest;
};

struct csr_file {
	char *text;
	struct csr_row *rows;
	size_t count;
};

/* Call csr_file_free() also after a failure. No message but that of reading it names the file. */
__must_check int csr_file_load(struct csr_file *file, const char *path);
void csr_file_free(struct csr_file *file);

/* Returns 1 and the row, or 0 if there is none. Two rows that differ are an error. */
__must_check int csr_file_find(const struct csr_file *file, const char *kind, const char *name,
			       const struct csr_row **row);

/* Column 0 is the value. */
__must_check int csr_row_number(const struct csr_row *row, unsigned int column, uint64_t max,
				uint64_t *number);

#endif
