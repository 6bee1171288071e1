// SPDX-License-Identifier: MIT
#include "worker/backend/facts.h"

#include <string.h>

int facts_add_lines(struct backend_program *program, const char *lines)
{
	size_t length = strlen(lines);
	char *facts = realloc(program->facts, program->facts_size + length + 1);

	if (!facts)
		return error_no_memory();
	memcpy(facts + program->facts_size, lines, length + 1);
	program->facts = facts;
	program->facts_size += length;
	return 0;
}

int facts_add(struct backend_program *program, const char *kind, const char *subject,
	      const char *value)
{
	char *line;
	int ret;

	if (asprintf(&line, "%s:%s\t%s\n", kind, subject, value) < 0)
		return error_no_memory();
	ret = facts_add_lines(program, line);
	free(line);
	return ret;
}

/* Returns what follows @word and @mark at the start of @text, or NULL. */
static const char *after(const char *text, const char *word, char mark)
{
	size_t length = strlen(word);

	return text && !strncmp(text, word, length) && text[length] == mark ? text + length + 1 :
									      NULL;
}

const char *facts_find(const struct backend_program *program, const char *kind, const char *subject)
{
	for (const char *line = program->facts; line; line = strchr(line, '\n')) {
		const char *value;

		line += *line == '\n';
		value = after(after(line, kind, ':'), subject, '\t');
		if (value)
			return value;
	}
	return NULL;
}
