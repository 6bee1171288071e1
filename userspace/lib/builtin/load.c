// SPDX-License-Identifier: MIT
#include "lib/builtin/load.h"

#include <stdio.h>

static int form_add(struct safedma_program *program, const struct builtin_program *builtin,
		    enum safedma_form form, const void *data, size_t size)
{
	char name[64];

	snprintf(name, sizeof(name), "built-in %s", builtin->name);
	return size ? safedma_program_add(program, form, name, data, size) : 0;
}

int builtin_program_new(const struct builtin_program *builtin, struct safedma_program **program)
{
	static const enum safedma_form languages[] = { SAFEDMA_FORM_CUDA_SOURCE,
						       SAFEDMA_FORM_OPENCL_SOURCE };
	int ret = safedma_program_new(program);

	if (ret)
		return ret;
	ret = form_add(*program, builtin, SAFEDMA_FORM_FATBIN, builtin->fatbin,
		       builtin->fatbin_size);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(languages); i++)
		ret = form_add(*program, builtin, languages[i], builtin->source,
			       builtin->source_size);
	if (ret) {
		safedma_program_free(*program);
		*program = NULL;
	}
	return ret;
}

int builtin_kernels_open(struct safedma_device *device, const struct builtin_program *builtin,
			 struct safedma_program *program, const char *const *names,
			 struct safedma_kernel **kernels, size_t count)
{
	struct safedma_program *own = NULL;
	int ret = program ? 0 : builtin_program_new(builtin, &own);

	for (size_t i = 0; !ret && i < count; i++) {
		ret = safedma_kernel_open(device, program ?: own, names[i], &kernels[i]);
		if (ret)
			builtin_kernels_close(kernels, i);
	}
	safedma_program_free(own);
	return ret;
}

void builtin_kernels_close(struct safedma_kernel **kernels, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		safedma_kernel_close(kernels[i]);
		kernels[i] = NULL;
	}
}

bool builtin_reaches_shared(const struct safedma_device_info *device,
			    const struct safedma_buffer_info *buffer)
{
	return buffer->kind == SAFEDMA_BUFFER_SHARED &&
	       !(buffer->flags & SAFEDMA_BUFFER_IS_UNREGISTERED) &&
	       (device->backend == SAFEDMA_BACKEND_CUDA ||
		device->flags & SAFEDMA_DEVICE_HOST_MEMORY);
}
