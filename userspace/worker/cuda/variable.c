// SPDX-License-Identifier: MIT
#include "worker/cuda/cubin.h"
#include "worker/cuda/symbol.h"

/* A compressed cubin does not show its variables, but the driver knows one by its exact name. */
static int variables_collect(struct symbols *variables, const struct cuda_module *module,
			     const char *name)
{
	struct elf_file cubin;
	const char *mangled;
	size_t cursor = 0;
	int ret = 0;

	if (!cubin_open(&cubin, module->image, module->image_size))
		return cu.variable_get(NULL, &cursor, module->handle, name) == CUDA_SUCCESS ?
			       symbols_add(variables, module, name) :
			       0;
	while (!ret && (mangled = cubin_variable_next(&cubin, &cursor)))
		ret = symbols_add(variables, module, mangled);
	return ret;
}

static int variable_take(struct symbols *variables, const char *name, struct backend_memory *memory)
{
	CUdeviceptr pointer = 0;
	size_t size = 0;
	CUresult result;

	if (!symbols_narrow(variables, name)) {
		error_set(ENOENT, "the program has no variable '%s'%s%s", name,
			  variables->count ? "; it has: " : "",
			  symbols_list(variables, false).text);
		return error_remedy("name one that is declared __constant__ or __device__");
	}
	if (variables->count > 1) {
		error_set(ENOENT, "'%s' names %zu variables of the program: %s", name,
			  variables->count, symbols_list(variables, true).text);
		return error_remedy("name one with its namespace, or give each a name of its own");
	}
	result = cu.variable_get(&pointer, &size, variables->of->module->handle,
				 variables->of->mangled);
	memory->pointer = pointer;
	memory->size = size;
	return cuda_check(memory->device, result, "look up the variable");
}

int cuda_variable_find(struct backend_program *program, const char *name,
		       struct backend_memory *memory)
{
	struct symbols variables = { 0 };
	int ret = 0;

	cuda_device_bind(program->device);
	for (const struct cuda_module *module = program->handle; !ret && module;
	     module = module->next)
		ret = variables_collect(&variables, module, name);
	ret = ret ?: variable_take(&variables, name, memory);
	symbols_free(&variables);
	return ret;
}
