// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "worker/backend/ops.h"

static int memory_create(struct backend_device *device, uint64_t size,
			 struct backend_memory **memory)
{
	*memory = size ? calloc(1, sizeof(**memory)) : NULL;
	if (!*memory)
		return size ? error_no_memory() : error_set(EINVAL, "a buffer cannot be empty");
	(*memory)->device = device;
	(*memory)->size = size;
	return 0;
}

int backend_memory_register(struct backend_device *device, void *address, uint64_t size,
			    struct backend_memory **out)
{
	struct backend_memory *memory;
	int ret = memory_create(device, size, &memory);

	if (!memory)
		return ret;
	memory->host = address;
	ret = device->ops->memory_register(memory);
	if (ret && device->lost) {
		free(memory);
		return ret;
	}
	if (ret)
		snprintf(memory->mirror_reason, sizeof(memory->mirror_reason), "%s",
			 safedma_error_message());
	*out = memory;
	return 0;
}

const char *backend_memory_mirror_reason(const struct backend_memory *memory)
{
	return backend_memory_mirrored(memory) ? memory->mirror_reason : NULL;
}

static int memory_refuse(struct backend_device *device, uint64_t size)
{
	const struct backend_device_info *info = &device->info;
	struct backend_statistics statistics;

	backend_device_statistics(device, &statistics);
	if (size > info->max_allocation && size <= statistics.free) {
		error_set(ENOMEM,
			  "cannot allocate %" PRIu64 " bytes on %s: it allows %" PRIu64
			  " in one buffer",
			  size, info->name, info->max_allocation);
		error_figures(SAFEDMA_CODE_DEVICE_MEMORY, size, info->max_allocation);
		return error_remedy("split the data over several buffers");
	}
	error_set(ENOMEM,
		  "cannot allocate %" PRIu64 " bytes on %s: %" PRIu64 " of its %" PRIu64
		  " are free, and this client holds %" PRIu64,
		  size, info->name, statistics.free, info->memory_size, statistics.used);
	error_figures(SAFEDMA_CODE_DEVICE_MEMORY, size, statistics.free);
	return error_remedy("free some device buffers, or work on less data at a time");
}

static int memory_alloc(struct backend_device *device, uint64_t size, bool exportable,
			struct backend_memory **out)
{
	struct backend_memory *memory;
	int ret = memory_create(device, size, &memory);

	if (!memory)
		return ret;
	memory->peer.bytes = exportable ? size : 0;
	ret = size > device->info.max_allocation ? -ENOMEM : device->ops->memory_alloc(memory);
	if (ret) {
		free(memory);
		return ret == -ENOMEM ? memory_refuse(device, size) : ret;
	}
	pthread_mutex_lock(&device->lock);
	device->used += size;
	device->used_peak = MAX(device->used_peak, device->used);
	pthread_mutex_unlock(&device->lock);
	*out = memory;
	return 0;
}

int backend_memory_alloc(struct backend_device *device, uint64_t size,
			 struct backend_memory **memory)
{
	return memory_alloc(device, size, false, memory);
}

int backend_memory_alloc_exportable(struct backend_device *device, uint64_t size,
				    struct backend_memory **memory)
{
	if (!(device->info.flags & BACKEND_DEVICE_EXPORTS))
		return peer_memory_refuse(device->info.name);
	return memory_alloc(device, size, true, memory);
}

int backend_memory_export(struct backend_memory *memory, uint64_t offset, uint64_t size)
{
	if (!memory->peer.data)
		return error_set(EINVAL, "the memory was not made to be exported");
	return memory->device->ops->memory_export(memory, offset, size);
}

int backend_memory_alloc_pitched(struct backend_device *device, uint64_t width, uint64_t height,
				 uint64_t *pitch, struct backend_memory **memory)
{
	uint64_t alignment = device->info.pitch_alignment;
	uint64_t size;

	*pitch = roundup(width, alignment);
	if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size)) {
		error_set(EOVERFLOW, "%" PRIu64 " rows of %" PRIu64 " bytes do not fit in 64 bits",
			  height, width);
		return error_remedy("check the width and the height");
	}
	return backend_memory_alloc(device, size, memory);
}

int backend_variable_find(struct backend_program *program, const char *name,
			  struct backend_memory **out, uint64_t *size)
{
	struct backend_device *device = program->device;
	struct backend_memory *memory;
	int ret;

	if (!device->ops->variable_find) {
		error_set(ENOTSUP, "variable '%s' cannot be reached: %s is used through OpenCL",
			  name, device->info.name);
		return error_remedy("make it a __constant or __global parameter of the kernel");
	}
	memory = malloc(sizeof(*memory));
	if (!memory)
		return error_no_memory();
	*memory = (struct backend_memory){ .device = device, .borrowed = true };
	ret = device->ops->variable_find(program, name, memory);
	if (ret) {
		free(memory);
		return ret;
	}
	*out = memory;
	*size = memory->size;
	return 0;
}

static void memory_release(struct backend_memory *memory)
{
	struct backend_device *device = memory->device;

	if (memory->handle && !memory->borrowed)
		device->ops->memory_free(memory);
	if (!memory->host && !memory->borrowed) {
		pthread_mutex_lock(&device->lock);
		device->used -= memory->size;
		pthread_mutex_unlock(&device->lock);
	}
	free(memory);
}

void backend_memory_free(struct backend_memory *memory)
{
	if (!memory)
		return;
	if (memory->mirror)
		memory_release(memory->mirror);
	memory_release(memory);
}

int backend_memory_mirror(struct backend_memory *memory, struct backend_memory **mirror)
{
	struct backend_memory *made = NULL, *none = NULL;

	if (!memory->mirror) {
		if (backend_memory_alloc(memory->device, memory->size, &made))
			return error_context("a shared buffer needs a copy on the device (%s)",
					     memory->mirror_reason);
		if (!atomic_compare_exchange_strong(&memory->mirror, &none, made))
			backend_memory_free(made);
	}
	*mirror = memory->mirror;
	return 0;
}
