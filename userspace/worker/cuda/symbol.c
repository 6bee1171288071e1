// SPDX-License-Identifier: MIT
#include "worker/cuda/symbol.h"

#include <string.h>

/* Of the C++ ABI, whose header is no C. */
char *cxa_demangle(const char *mangled, char *buffer, size_t *length,
		   int *status) __asm__("__cxa_demangle");

static void text_drop(char *text, const char *part)
{
	for (char *at; (at = strstr(text, part));)
		memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

char *symbol_demangle(const char *mangled)
{
	/* It would take a kernel named "f" for the type float. */
	char *full =
		strncmp(mangled, "_Z", 2) == 0 ? cxa_demangle(mangled, NULL, NULL, NULL) : NULL;

	if (!full)
		return strdup(mangled);
	if (!strncmp(full, "void ", strlen("void ")))
		memmove(full, full + strlen("void "), strlen(full) - strlen("void ") + 1);
	text_drop(full, "(anonymous namespace)::");
	return full;
}

/* Where the brackets that end just before @end open; @end if none end there. */
static const char *brackets_start(const char *text, const char *end, char open, char close)
{
	int depth = 0;

	if (end == text || end[-1] != close)
		return end;
	for (const char *at = end; at-- > text;) {
		depth += (*at == close) - (*at == open);
		if (!depth)
			return at;
	}
	return end;
}

const char *symbol_parameters(const char *full)
{
	return brackets_start(full, full + strlen(full), '(', ')');
}

int symbols_add(struct symbols *symbols, const struct cuda_module *module, const char *mangled)
{
	struct symbol *grown = reallocarray(symbols->of, symbols->count + 1, sizeof(*grown));

	if (!grown)
		return error_no_memory();
	symbols->of = grown;
	grown[symbols->count] = (struct symbol){ module, mangled, symbol_demangle(mangled) };
	if (!grown[symbols->count].full)
		return error_no_memory();
	symbols->count++;
	return 0;
}

void symbols_free(struct symbols *symbols)
{
	while (symbols->count)
		free(symbols->of[--symbols->count].full);
	free(symbols->of);
}

enum match {
	MATCH_NONE,
	/* The name lacks a namespace, or a template's arguments. */
	MATCH_PART,
	MATCH_WHOLE,
};

/* Compares the text before @end with @name, backwards. */
static enum match ending_match(const char *text, const char *end, const char *name)
{
	for (const char *wanted = name + strlen(name); wanted > name;) {
		if (wanted[-1] == ' ')
			wanted--;
		else if (end > text && end[-1] == ' ')
			end--;
		else if (end == text || *--end != *--wanted)
			return MATCH_NONE;
	}
	if (end == text)
		return MATCH_WHOLE;
	return end[-1] == ':' ? MATCH_PART : MATCH_NONE;
}

static enum match symbol_match(const struct symbol *symbol, const char *name)
{
	const char *full = symbol->full, *parameters = symbol_parameters(full);
	enum match match = ending_match(full, full + strlen(full), name) ?:
				   ending_match(full, parameters, name);

	if (!strcmp(symbol->mangled, name))
		return MATCH_WHOLE;
	if (!match && ending_match(full, brackets_start(full, parameters, '<', '>'), name))
		return MATCH_PART;
	return match;
}

bool symbols_narrow(struct symbols *symbols, const char *name)
{
	enum match best = MATCH_NONE;
	size_t kept = 0;

	for (size_t i = 0; i < symbols->count; i++) {
		enum match match = symbol_match(&symbols->of[i], name);

		best = MAX(best, match);
	}
	if (!best)
		return false;
	for (size_t i = 0; i < symbols->count; i++) {
		if (symbol_match(&symbols->of[i], name) == best)
			symbols->of[kept++] = symbols->of[i];
		else
			free(symbols->of[i].full);
	}
	symbols->count = kept;
	return true;
}

/* Parameters are shown only where they tell overloads apart. 0 for a repeat of an earlier one. */
static int shown_length(const struct symbols *symbols, size_t index)
{
	const char *full = symbols->of[index].full;
	size_t bare = symbol_parameters(full) - full, length = bare;

	for (size_t i = 0; i < symbols->count; i++) {
		const char *other = symbols->of[i].full;

		if (!strcmp(other, full) && i < index)
			return 0;
		if (strcmp(other, full) != 0 && !strncmp(other, full, bare) &&
		    symbol_parameters(other) == other + bare)
			length = strlen(full);
	}
	return (int)length;
}

struct symbols_text symbols_list(const struct symbols *symbols, bool with_mangled)
{
	struct symbols_text list = { "" };

	for (size_t i = 0, used = 0; i < symbols->count && used < sizeof(list.text); i++) {
		int length = shown_length(symbols, i);

		if (length)
			used += snprintf(list.text + used, sizeof(list.text) - used, "%s%.*s",
					 used ? ", " : "", length, symbols->of[i].full);
		if (length && with_mangled && used < sizeof(list.text))
			used += snprintf(list.text + used, sizeof(list.text) - used, " [%s]",
					 symbols->of[i].mangled);
	}
	return list;
}
