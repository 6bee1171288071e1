// SPDX-License-Identifier: MIT
/*
 * A cubin gives only the sizes of a kernel's parameters. Their types are in its mangled name; for a
 * kernel that is extern "C", the PTX tells at least which of them are floating-point numbers.
 */
#include <string.h>

#include "worker/backend/facts.h"
#include "worker/backend/type_name.h"
#include "worker/cuda/symbol.h"

#define FACT_PARAMETERS "parameters"
#define FACT_SYNCS_GRID "syncs-grid"

/* Of ".param .f32 x" or ".param .align 8 .b8 s[16]". */
static enum safedma_type ptx_parameter_type(const char *text)
{
	const char *type = text + strlen(".param");
	enum type_class class;

	type += strspn(type, " \t");
	if (type[0] != '.' || !type[1] || !strchr("suf", type[1]) ||
	    type[strcspn(type, "[,)")] == '[')
		return SAFEDMA_TYPE_UNKNOWN;
	class = type[1] == 'f' ? TYPE_REAL : TYPE_UNSIGNED;
	return type_find(class, strtoul(type + 2, NULL, 10) / 8);
}

/* @text is one kernel, from its name on. Each parameter becomes a letter, 'a' and up. */
static int entry_learn(struct backend_program *program, char *text)
{
	char types[BACKEND_MAX_PARAMETERS + 1] = "", *name = text + strspn(text, " \t\r\n");
	char *body = strchrnul(name, '{'), *at = name;
	/* A grid's barrier finds its memory in these registers, and traps if there is none. */
	bool syncs_grid = strstr(body, "%envreg1") && strstr(body, "trap;");
	int ret;

	*body = '\0';
	for (size_t i = 0; i < BACKEND_MAX_PARAMETERS && (at = strstr(at, ".param")); i++, at++)
		types[i] = (char)('a' + ptx_parameter_type(at));
	name[strcspn(name, "( \t\r\n")] = '\0';
	ret = facts_add(program, FACT_PARAMETERS, name, types);
	return ret || !syncs_grid ? ret : facts_add(program, FACT_SYNCS_GRID, name, "");
}

int cuda_ptx_learn(struct backend_program *program, const char *ptx, size_t size)
{
	static const char mark[] = ".entry";
	const char *end = ptx + size, *entry = memmem(ptx, size, mark, strlen(mark));
	int ret = 0;

	while (!ret && entry) {
		const char *start = entry + strlen(mark);
		char *text;

		entry = memmem(start, end - start, mark, strlen(mark));
		text = strndup(start, (entry ?: end) - start);
		ret = text ? entry_learn(program, text) : error_no_memory();
		free(text);
	}
	return ret;
}

static void types_from_ptx(const char *letters, struct backend_kernel *kernel)
{
	for (size_t i = 0; i < BACKEND_MAX_PARAMETERS && letters[i] >= 'a'; i++) {
		struct backend_parameter_type *type = &kernel->types.of[i];
		unsigned int element = letters[i] - 'a', bytes = type_bytes(element);

		if (!bytes)
			continue;
		*type = (struct backend_parameter_type){ .element = element, .lanes = 1 };
		if (type_class(element) == TYPE_REAL)
			TEXT_COPY(type->name, bytes == sizeof(double) ? "double" :
					      bytes == sizeof(float)  ? "float" :
									"half");
		else
			TEXT_COPY(type->name, bytes == sizeof(CUdeviceptr) ?
						      "an integer or a pointer" :
						      "an integer");
	}
}

/* @list is "(float const*, pair<int, int>)". Returns how many parameters it has. */
static uint32_t types_from_name(const char *list, struct backend_kernel_types *types)
{
	const char *start = list + 1;
	uint32_t count = 0;
	int depth = 0;

	for (const char *at = list; *at && count < BACKEND_MAX_PARAMETERS; at++) {
		depth += !!strchr("(<[{", *at) - !!strchr(")>]}", *at);
		if (at == start || (depth && (depth > 1 || *at != ',')))
			continue;
		type_name_parse(&types->of[count++], start, at - start);
		start = at + strlen(", ");
	}
	return count;
}

void cuda_kernel_describe_types(const struct backend_program *program, const char *symbol,
				struct backend_kernel *kernel)
{
	const char *letters = facts_find(program, FACT_PARAMETERS, symbol);
	char *full = symbol_demangle(symbol);
	uint32_t count = full ? types_from_name(symbol_parameters(full), &kernel->types) : 0;

	free(full);
	if (count != kernel->info.parameter_count) {
		memset(&kernel->types, 0, sizeof(kernel->types));
		types_from_ptx(letters ?: "", kernel);
	}
	for (size_t i = 0; i < BACKEND_MAX_PARAMETERS; i++)
		kernel->types.of[i].size =
			kernel->types.of[i].is_pointer ? 0 : kernel->info.parameters[i].size;
	kernel->syncs_grid = facts_find(program, FACT_SYNCS_GRID, symbol);
}
