// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>

#include "worker/cuda/backend.h"
#include "worker/cuda/cubin.h"

#define WARP_SIZE 32
#define ANONYMOUS_NAMESPACE "_GLOBAL__N_"

struct plain_name {
	char text[256];
};

/* A search through every kernel of a program. */
struct search {
	const char *wanted;
	const struct cuda_module *module;
	const char *symbol;
	unsigned int matches;
	/* Some module would not tell its kernels. */
	bool incomplete;
	char known[800];
	char matching[800];
};

/* "ns::scale" for _ZN2ns5scaleIfEEvPT_. Any name that is not mangled like that stays as it is. */
static struct plain_name plain_name(const char *symbol)
{
	struct plain_name plain = { "" };
	const char *at = strncmp(symbol, "_Z", 2) == 0 ? symbol + 2 : "";
	bool nested = *at == 'N';
	size_t used = 0;

	at += nested;
	do {
		unsigned long length;
		char *name;

		at += *at == 'L';
		if (!isdigit((unsigned char)*at))
			break;
		length = strtoul(at, &name, 10);
		if (length > strlen(name) || used + length + 2 >= sizeof(plain.text))
			break;
		if (strncmp(name, ANONYMOUS_NAMESPACE, strlen(ANONYMOUS_NAMESPACE)) != 0)
			used += snprintf(plain.text + used, sizeof(plain.text) - used, "%s%.*s",
					 used ? "::" : "", (int)length, name);
		at = name + length;
	} while (nested);
	if (!used)
		snprintf(plain.text, sizeof(plain.text), "%s", symbol);
	return plain;
}

/* "ns::scale" answers to "scale" too. */
static bool name_matches(const char *plain, const char *wanted)
{
	size_t length = strlen(plain), wanted_length = strlen(wanted);
	const char *tail = plain + length - MIN(length, wanted_length);

	return !strcmp(tail, wanted) && (tail == plain || tail[-1] == ':');
}

static void list_add(char *list, size_t size, const char *name)
{
	size_t used = strlen(list);

	snprintf(list + used, size - used, "%s%s", used ? ", " : "", name);
}

static void search_visit(struct search *search, const struct cuda_module *module,
			 const char *symbol)
{
	struct plain_name plain = plain_name(symbol);

	list_add(search->known, sizeof(search->known), plain.text);
	if (!name_matches(plain.text, search->wanted))
		return;
	list_add(search->matching, sizeof(search->matching), symbol);
	search->module = module;
	search->symbol = symbol;
	search->matches++;
}

/* This loads every kernel of the module, so it is the second choice. */
static bool search_driver(struct search *search, const struct cuda_module *module)
{
	CUfunction *functions;
	unsigned int count;
	const char *symbol;
	bool listed;

	if (!cu.function_list || cu.function_count(&count, module->handle) != CUDA_SUCCESS)
		return false;
	functions = calloc(count + 1, sizeof(CUfunction));
	listed = functions && cu.function_list(functions, count, module->handle) == CUDA_SUCCESS;
	for (unsigned int i = 0; listed && i < count; i++)
		if (cu.function_name(&symbol, functions[i]) == CUDA_SUCCESS)
			search_visit(search, module, symbol);
	free(functions);
	return listed;
}

static void search_module(struct search *search, const struct cuda_module *module)
{
	struct elf_file cubin;
	const char *symbol;
	size_t cursor = 0;

	if (!cubin_open(&cubin, module->image, module->image_size)) {
		search->incomplete |= !search_driver(search, module);
		return;
	}
	while ((symbol = cubin_kernel_next(&cubin, &cursor)))
		search_visit(search, module, symbol);
}

static void parameters_ask(CUfunction function, struct backend_kernel_info *info)
{
	size_t offset, size;
	uint32_t count = 0;
	CUresult result;

	for (; !(result = cu.function_parameter(function, count, &offset, &size)); count++)
		if (count < BACKEND_MAX_PARAMETERS)
			info->parameters[count].size = size;
	/* That is its answer past the last one. */
	if (result == CUDA_ERROR_INVALID_VALUE)
		info->parameter_count = count;
}

static void parameters_describe(const struct cuda_module *module, const char *symbol,
				struct backend_kernel *kernel)
{
	struct backend_kernel_info *info = &kernel->info;
	struct elf_file cubin;

	info->parameter_count = BACKEND_PARAMETERS_UNKNOWN;
	if (cubin_open(&cubin, module->image, module->image_size))
		cubin_kernel_describe(&cubin, symbol, info);
	if (cu.function_parameter)
		parameters_ask(kernel->handle, info);
	for (size_t i = 0; i < ARRAY_SIZE(info->parameters); i++)
		if (info->parameters[i].size && info->parameters[i].size != sizeof(CUdeviceptr))
			info->parameters[i].kind = BACKEND_PARAMETER_VALUE;
}

static CUresult limits_describe(const struct backend_device_info *device,
				struct backend_kernel *kernel)
{
	const CUfunction_attribute dynamic_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
	int threads = 0, fixed = 0, dynamic = 0;
	CUfunction function = kernel->handle;
	CUresult result;

	result =
		cu.function_attribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function) ?:
			cu.function_attribute(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
					      function);
	/* More than 48 KiB has to be asked for. If that is refused, the old limit stands. */
	cu.function_set_attribute(function, dynamic_limit, (int)device->local_memory_size - fixed);
	result = result ?: cu.function_attribute(&dynamic, dynamic_limit, function);
	kernel->info.max_group_size = threads;
	kernel->info.preferred_multiple = WARP_SIZE;
	kernel->info.static_local_memory = fixed;
	kernel->info.max_local_memory = dynamic;
	return result;
}

static CUresult kernel_take(const struct backend_program *program, const struct cuda_module *module,
			    const char *symbol, struct backend_kernel *kernel)
{
	CUfunction function;
	CUresult result = cu.function_get(&function, module->handle, symbol);

	if (result != CUDA_SUCCESS)
		return result;
	kernel->handle = function;
	parameters_describe(module, symbol, kernel);
	return limits_describe(&program->device->info, kernel);
}

static int kernel_search(const struct backend_program *program, struct backend_kernel *kernel)
{
	struct search search = { .wanted = kernel->name };

	for (const struct cuda_module *module = program->handle; module; module = module->next)
		search_module(&search, module);
	if (!search.matches)
		return backend_kernel_refuse_name(kernel, search.incomplete ? NULL : search.known);
	if (search.matches > 1) {
		error_set(ENOENT, "'%s' names %u kernels of the program: %s", kernel->name,
			  search.matches, search.matching);
		return error_remedy("name one of those; c++filt shows their types");
	}
	return cuda_check(program->device,
			  kernel_take(program, search.module, search.symbol, kernel),
			  "load the kernel");
}

int cuda_kernel_find(struct backend_program *program, struct backend_kernel *kernel)
{
	cuda_device_bind(program->device);
	for (const struct cuda_module *module = program->handle; *kernel->name && module;
	     module = module->next) {
		CUresult result = kernel_take(program, module, kernel->name, kernel);

		if (result != CUDA_ERROR_NOT_FOUND)
			return cuda_check(program->device, result, "load the kernel");
	}
	return kernel_search(program, kernel);
}
