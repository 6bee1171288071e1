/* SPDX-License-Identifier: MIT */
/* The kernels or variables of a program, by the names that people give them. */
#ifndef WORKER_CUDA_SYMBOL_H
#define WORKER_CUDA_SYMBOL_H

#include "worker/cuda/backend.h"

struct symbol {
	const struct cuda_module *module;
	const char *mangled;
	/* Such as "ns::scale<float>(float*, float)". */
	char *full;
};

struct symbols {
	struct symbol *of;
	size_t count;
};

/* Returns the name as C++ writes it, to free(), or NULL without memory. */
char *symbol_demangle(const char *mangled);

/* Where the parameters of such a name start, at their bracket; its end if it has none. */
const char *symbol_parameters(const char *full);

/* @mangled must outlive the list. */
__must_check int symbols_add(struct symbols *symbols, const struct cuda_module *module,
			     const char *mangled);
void symbols_free(struct symbols *symbols);

/*
 * Keeps those that answer to @name, if any do, and returns whether any did. Spaces do not count, and
 * parameters, a template's arguments and namespaces may be left out.
 */
bool symbols_narrow(struct symbols *symbols, const char *name);

struct symbols_text {
	char text[800];
};

/* Lists them, each by a name that is its own, and if asked by its mangled one too. */
struct symbols_text symbols_list(const struct symbols *symbols, bool with_mangled);

#endif
