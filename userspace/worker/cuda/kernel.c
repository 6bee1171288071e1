// SPDX-License-Identifier: MIT
#include <string.h>

#include "worker/backend/facts.h"
#include "worker/cuda/cubin.h"
#include "worker/cuda/symbol.h"

#define WARP_SIZE 32

/* This loads every kernel of the module, so it is the second choice. 1 if the driver cannot tell. */
static int kernels_ask(struct symbols *kernels, const struct cuda_module *module)
{
	CUfunction *functions;
	unsigned int count;
	const char *symbol;
	int ret;

	if (!cu.function_list || cu.function_count(&count, module->handle) != CUDA_SUCCESS)
		return 1;
	functions = calloc(count + 1, sizeof(CUfunction));
	if (!functions)
		return error_no_memory();
	ret = cu.function_list(functions, count, module->handle) != CUDA_SUCCESS;
	for (unsigned int i = 0; !ret && i < count; i++)
		if (cu.function_name(&symbol, functions[i]) == CUDA_SUCCESS)
			ret = symbols_add(kernels, module, symbol);
	free(functions);
	return ret;
}

static int kernels_collect(struct symbols *kernels, const struct cuda_module *module)
{
	struct elf_file cubin;
	const char *symbol;
	size_t cursor = 0;
	int ret = 0;

	if (!cubin_open(&cubin, module->image, module->image_size))
		return kernels_ask(kernels, module);
	while (!ret && (symbol = cubin_kernel_next(&cubin, &cursor)))
		ret = symbols_add(kernels, module, symbol);
	return ret;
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
	cuda_kernel_describe_types(program, symbol, kernel);
	return limits_describe(&program->device->info, kernel);
}

static int kernel_choose(const struct backend_program *program, struct symbols *kernels,
			 const char *name, bool all_known, struct backend_kernel *kernel)
{
	if (!symbols_narrow(kernels, name))
		return backend_kernel_refuse_name(
			kernel, all_known ? symbols_list(kernels, false).text : NULL);
	/* Several fatbins of one file may each hold the same instance of a template. */
	for (size_t i = 1; i < kernels->count; i++) {
		if (!strcmp(kernels->of[i].full, kernels->of->full))
			continue;
		error_set(ENOENT, "'%s' names %zu kernels of the program: %s", name, kernels->count,
			  symbols_list(kernels, true).text);
		return error_remedy("name one of those");
	}
	return cuda_check(program->device,
			  kernel_take(program, kernels->of->module, kernels->of->mangled, kernel),
			  "load the kernel");
}

static int kernel_search(const struct backend_program *program, const char *name,
			 struct backend_kernel *kernel)
{
	struct symbols kernels = { 0 };
	bool all_known = true;
	int ret = 0;

	for (const struct cuda_module *module = program->handle; ret >= 0 && module;
	     module = module->next) {
		ret = kernels_collect(&kernels, module);
		all_known &= !ret;
	}
	if (ret >= 0)
		ret = kernel_choose(program, &kernels, name, all_known, kernel);
	symbols_free(&kernels);
	return ret;
}

static int kernel_find(const struct backend_program *program, const char *name,
		       struct backend_kernel *kernel)
{
	for (const struct cuda_module *module = program->handle; *name && module;
	     module = module->next) {
		CUresult result = kernel_take(program, module, name, kernel);

		if (result != CUDA_ERROR_NOT_FOUND)
			return cuda_check(program->device, result, "load the kernel");
	}
	return kernel_search(program, name, kernel);
}

int cuda_kernel_find(struct backend_program *program, struct backend_kernel *kernel)
{
	/* Only the compiler knows that scale<real> is scale<float>. */
	const char *instance = facts_find(program, CUDA_FACT_INSTANCE, kernel->name);
	char *name = instance ? strndup(instance, strcspn(instance, "\n")) : strdup(kernel->name);
	int ret;

	cuda_device_bind(program->device);
	ret = name ? kernel_find(program, name, kernel) : error_no_memory();
	free(name);
	return ret;
}
