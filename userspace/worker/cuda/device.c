// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "image/image.h"
#include "common/libcuda.h"
#include "worker/cuda/backend.h"

/* The same as CUDA_ERROR_DEVICE_UNAVAILABLE, which old headers lack. */
#define DEVICE_UNAVAILABLE 46

/* 0 for an attribute that the driver does not know. */
static uint32_t attribute(CUdevice id, CUdevice_attribute name)
{
	int value = 0;

	return cu.device_attribute(&value, name, id) == CUDA_SUCCESS ? value : 0;
}

static uint32_t describe_flags(CUdevice id)
{
	uint32_t mode = attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
	uint32_t flags = 0;

	if (mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
		flags |= BACKEND_DEVICE_EXCLUSIVE;
	if (mode == CU_COMPUTEMODE_PROHIBITED)
		flags |= BACKEND_DEVICE_PROHIBITED;
	if (attribute(id, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY))
		flags |= BACKEND_DEVICE_IN_PLACE;
	if (attribute(id, CU_DEVICE_ATTRIBUTE_INTEGRATED))
		flags |= BACKEND_DEVICE_HOST_MEMORY;
	if (cu.pool_alloc && attribute(id, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
		flags |= BACKEND_DEVICE_POOLS |
			 (cu.pool_statistic ? BACKEND_DEVICE_POOL_STATISTICS : 0);
	if (attribute(id, (CUdevice_attribute)LIBCUDA_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED))
		flags |= BACKEND_DEVICE_EXPORTS;
	return flags;
}

static void describe_limits(CUdevice id, struct backend_device_info *info)
{
	for (int axis = 0; axis < 3; axis++) {
		info->max_local[axis] = attribute(id, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
		info->max_groups[axis] = attribute(id, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
	}
	info->max_group_size = attribute(id, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
	info->local_memory_size =
		MAX(attribute(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
		    attribute(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
	info->compute_units = attribute(id, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
	info->offset_alignment = 1;
	/* This is what cuMemAllocPitch() rounds to, but that call cannot use a pool. */
	info->pitch_alignment = MAX(attribute(id, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT), 1);
}

static int device_describe(uint32_t ordinal, struct cuda_device *device,
			   struct backend_device_info *info)
{
	size_t memory_size = 0;
	CUuuid uuid = { 0 };
	CUresult result;
	CUdevice id = 0;

	*info = (struct backend_device_info){ .type = BACKEND_CUDA,
					      .ordinal = ordinal,
					      .kind = BACKEND_DEVICE_GPU,
					      .platform = "CUDA",
					      .cuda_version = cu.version };
	result = cu.device_get(&id, (int)ordinal)				?:
			 cu.device_name(info->name, sizeof(info->name) - 1, id) ?:
			 cu.device_memory(&memory_size, id)			?:
			 (cu.partition_uuid ?: cu.device_uuid)(&uuid, id);
	if (cuda_check(NULL, result, "describe it")) {
		error_context("CUDA device %u", ordinal);
		return error_remedy("see what nvidia-smi and the kernel's log (dmesg) say");
	}
	memcpy(info->uuid, uuid.bytes, sizeof(info->uuid));
	snprintf(info->driver_version, sizeof(info->driver_version), "%.16s",
		 image_version_name(cu.version).text);
	snprintf(info->pci_address, sizeof(info->pci_address), "%04x:%02x:%02x.0",
		 attribute(id, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID) & 0xfffff,
		 attribute(id, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID) & 0xff,
		 attribute(id, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID) & 0x1f);
	info->architecture = attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
			     attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
	info->memory_size = info->max_allocation = memory_size;
	info->flags = describe_flags(id);
	describe_limits(id, info);
	*device = (struct cuda_device){ .id = id, .compiler = cuda_compiler_find(info) };
	return 0;
}

/* A card that has fallen off the bus keeps its place. Opening it then says what is wrong. */
static int cuda_probe(const struct backend_driver *driver, struct backend_device_info *infos,
		      size_t capacity)
{
	int count = 0;
	int ret = cuda_driver_load(driver) ?:
			  cuda_check(NULL, cu.device_count(&count), "count the CUDA devices");

	if (ret)
		return ret;
	count = (int)MIN((size_t)count, capacity);
	for (int i = 0; i < count; i++) {
		struct cuda_device device;

		if (device_describe(i, &device, &infos[i]))
			snprintf(infos[i].name, sizeof(infos[i].name),
				 "a card that does not answer");
	}
	return count ?: error_set(ENODEV, "%s finds no device", driver->library);
}

/* A process opens a device once, so a context that a thread remembers is still the same one. */
struct cuda_device *cuda_device_bind(const struct backend_device *device)
{
	static __thread CUcontext current;
	struct cuda_device *cuda = device->handle;

	if (current != cuda->context && cu.context_set(cuda->context) == CUDA_SUCCESS)
		current = cuda->context;
	return cuda;
}

static int context_refuse(const struct backend_device_info *info, CUresult result)
{
	if (info->flags & BACKEND_DEVICE_PROHIBITED) {
		error_set(EPERM, "%s is in the compute mode 'prohibited'", info->name);
		return error_remedy("allow its use with: nvidia-smi --compute-mode=DEFAULT");
	}
	/* Which of these it is depends on the driver's age. */
	if (info->flags & BACKEND_DEVICE_EXCLUSIVE &&
	    ((int)result == DEVICE_UNAVAILABLE || result == CUDA_ERROR_INVALID_DEVICE ||
	     result == CUDA_ERROR_CONTEXT_ALREADY_IN_USE)) {
		error_set(EBUSY, "%s is in exclusive mode, and another process has it", info->name);
		return error_remedy("wait until that process has finished, or name another device");
	}
	cuda_check(NULL, result, "open it");
	error_context("%s", info->name);
	return error_remedy("see with nvidia-smi what else is using the card and its memory");
}

static int cuda_open(struct backend_device *device, const struct backend_driver *driver,
		     uint32_t ordinal)
{
	struct cuda_device described = { 0 };
	int ret = cuda_driver_load(driver) ?: device_describe(ordinal, &described, &device->info);
	CUresult result;

	if (ret)
		return ret;
	result = cu.context_retain(&described.context, described.id);
	if (result != CUDA_SUCCESS)
		return context_refuse(&device->info, result);
	device->handle = malloc(sizeof(described));
	if (!device->handle) {
		cu.context_release(described.id);
		return error_no_memory();
	}
	memcpy(device->handle, &described, sizeof(described));
	cuda_pool_open(device);
	return 0;
}

const struct backend_ops cuda_ops = {
	.probe = cuda_probe,
	.open = cuda_open,
	.statistics = cuda_pool_statistics,
	.memory_register = cuda_memory_register,
	.memory_alloc = cuda_memory_alloc,
	.memory_free = cuda_memory_free,
	.memory_export = cuda_memory_export,
	.program_fits = cuda_program_fits,
	.program_build = cuda_program_build,
	.program_free = cuda_program_free,
	.kernel_find = cuda_kernel_find,
	.variable_find = cuda_variable_find,
	.queue_create = cuda_queue_create,
	.queue_free = cuda_queue_free,
	.launch = cuda_queue_launch,
	.copy = cuda_queue_copy,
	.fill = cuda_queue_fill,
	.mark = cuda_queue_mark,
	.marker_free = cuda_marker_free,
	.marker_poll = cuda_marker_poll,
	.marker_elapsed = cuda_marker_elapsed,
	.graphs = &cuda_graph_ops,
};
