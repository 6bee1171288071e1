// SPDX-License-Identifier: MIT
/*
 * PTX goes through the driver's linker rather than straight into a module, since only the linker
 * hands back the cubin: for the cache, and for the kernels' parameters on older drivers.
 */
#include <string.h>

#include "image/image.h"
#include "worker/cuda/backend.h"
#include "worker/cuda/cubin.h"

#define JIT_LOG_SIZE (16 * KIB)

static void module_examine(struct backend_program *program, const struct cuda_module *module)
{
	struct elf_file cubin;
	size_t cursor = 0;
	bool readable = cubin_open(&cubin, module->image, module->image_size);

	if (!readable || memmem(module->image, module->image_size, "vprintf", strlen("vprintf")))
		program->device->prints = true;
	if (readable && program->info.origin == BACKEND_ORIGIN_SOURCE)
		program->has_variables = cubin_variable_next(&cubin, &cursor);
}

int cuda_module_load(struct backend_program *program, const void *image, size_t size)
{
	struct cuda_module *module = calloc(1, sizeof(*module) + size);
	int ret;

	if (!module)
		return error_no_memory();
	module->image_size = size;
	memcpy(module->image, image, size);
	cuda_device_bind(program->device);
	ret = cuda_check(program->device, cu.module_load(&module->handle, module->image),
			 "load it");
	if (ret) {
		free(module);
		return ret;
	}
	module_examine(program, module);
	module->next = program->handle;
	program->handle = module;
	return 0;
}

void cuda_program_free(struct backend_program *program)
{
	cuda_device_bind(program->device);
	while (program->handle) {
		struct cuda_module *module = program->handle;

		program->handle = module->next;
		cu.module_unload(module->handle);
		free(module);
	}
}

static int entry_load(const struct compile_step *step, const struct cache_entry *entry)
{
	if (!entry->binary)
		return error_no_memory();
	return cuda_module_load(step->program, entry->binary, entry->size);
}

/* @image is PTX with a NUL after it, or a fatbin that holds only PTX. */
static int ptx_link(struct backend_device *device, const void *image, size_t size,
		    struct cache_entry *entry)
{
	bool wrapped = image_format_detect(image, size) == IMAGE_FORMAT_FATBIN;
	char log[JIT_LOG_SIZE] = "";
	CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	void *values[] = { log, (void *)(sizeof(log) - 1) };
	CUlinkState link = NULL;
	void *cubin = NULL;
	CUresult result;

	cuda_device_bind(device);
	result =
		cu.link_create(ARRAY_SIZE(options), options, values, &link) ?:
			cu.link_add(link, wrapped ? CU_JIT_INPUT_FATBINARY : CU_JIT_INPUT_PTX, (void *)image, size, "ptx", 0, NULL, NULL) ?:
			cu.link_complete(link, &cubin, &entry->size);
	entry->binary = result == CUDA_SUCCESS ? malloc(entry->size) : NULL;
	if (entry->binary && cubin)
		memcpy(entry->binary, cubin, entry->size);
	if (link)
		cu.link_destroy(link);
	if (cuda_check(device, result, "compile it")) {
		if (result == CUDA_ERROR_INVALID_PTX)
			error_figures(SAFEDMA_CODE_COMPILE, 0, 0);
		return error_log(log);
	}
	return 0;
}

static int ptx_compile(const struct compile_step *step, __maybe_unused const struct cache_key *key,
		       struct cache_entry *entry)
{
	int ret = ptx_link(step->program->device, step->input.data, step->input.size, entry) ?:
			  entry_load(step, entry);

	return ret ?: cuda_ptx_learn(step->program, step->input.data, step->input.size);
}

int cuda_module_from_ptx(struct backend_program *program, const struct backend_build *build,
			 const void *image, size_t size)
{
	const struct compile_step step = {
		.program = program,
		.build = build,
		.input = { .device = &program->device->info,
			   .driver = cu.link_create,
			   .data = image,
			   .size = size },
		.compile = ptx_compile,
		.load = entry_load,
	};

	return compile_step_run(&step);
}

static int source_compile(const struct compile_step *step,
			  __maybe_unused const struct cache_key *key, struct cache_entry *entry)
{
	struct backend_device *device = step->program->device;
	int ret = cuda_compiler_run(cuda_device_bind(device)->compiler, step, entry);

	if (!ret && image_format_detect(entry->binary, entry->size) == IMAGE_FORMAT_PTX) {
		void *ptx = entry->binary;

		ret = ptx_link(device, ptx, entry->size, entry);
		free(ptx);
	}
	return ret ?: entry_load(step, entry);
}

int cuda_module_from_source(struct backend_program *program, const struct backend_build *build,
			    const struct backend_form *form)
{
	const struct cuda_device *cuda = cuda_device_bind(program->device);
	const struct compile_step step = {
		.program = program,
		.build = build,
		.form = form,
		.input = { .device = &program->device->info,
			   .driver = cu.link_create,
			   .compiler = cuda_compiler_address(cuda->compiler),
			   .data = form->data,
			   .size = form->size,
			   .source_build = build },
		.compile = source_compile,
		.load = entry_load,
	};

	return compile_step_run(&step);
}
