// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "worker/cuda/backend.h"

/* The most that a kernel's parameters can take, on any driver. */
#define MAX_PARAMETER_BYTES 32764

int cuda_queue_create(struct backend_queue *queue)
{
	CUstream stream = NULL;
	CUresult result;

	cuda_device_bind(queue->device);
	result = cu.stream_create(&stream, CU_STREAM_NON_BLOCKING);
	queue->handle = stream;
	return cuda_check(queue->device, result, "create a queue");
}

void cuda_queue_free(struct backend_queue *queue)
{
	cuda_device_bind(queue->device);
	cu.stream_wait(queue->handle);
	cu.stream_destroy(queue->handle);
}

static int launch_grid(const struct backend_device_info *device,
		       const struct backend_launch *launch, unsigned int grid[3])
{
	for (int axis = 0; axis < 3; axis++) {
		uint64_t groups = launch->global[axis] / launch->local[axis];

		if (groups > device->max_groups[axis]) {
			error_set(EINVAL,
				  "%" PRIu64 " work-groups along axis %d are more than the %" PRIu64
				  " that %s allows",
				  groups, axis, device->max_groups[axis], device->name);
			return error_remedy("use larger work-groups, or several launches");
		}
		grid[axis] = groups;
	}
	return 0;
}

static int refuse_crowd(const struct backend_device_info *device,
			const struct backend_launch *launch, const unsigned int grid[3],
			unsigned int shared)
{
	uint64_t groups = (uint64_t)grid[0] * grid[1] * grid[2], allowed;
	int items = (int)(launch->local[0] * launch->local[1] * launch->local[2]), each = 0;

	cu.occupancy(&each, launch->kernel->handle, items, shared);
	allowed = (uint64_t)each * device->compute_units;
	error_set(EINVAL,
		  "kernel '%s' is launched cooperatively, so all its %" PRIu64
		  " groups must run at once, and %s has room for %" PRIu64,
		  launch->kernel->name, groups, device->name, allowed);
	error_remedy("use at most %" PRIu64 " work-items, and let each loop over the data",
		     allowed * items);
	return error_figures(SAFEDMA_CODE_GLOBAL_SIZE, groups * items, allowed * items);
}

static int kernel_enqueue(struct backend_queue *queue, const struct backend_launch *launch,
			  const unsigned int grid[3], unsigned int shared, void **values)
{
	CUfunction function = launch->kernel->handle;
	const uint32_t *local = launch->local;
	CUresult result;

	cuda_device_bind(queue->device);
	if (launch->cooperative || launch->kernel->syncs_grid)
		result = cu.launch_cooperative(function, grid[0], grid[1], grid[2], local[0],
					       local[1], local[2], shared, queue->handle, values);
	else
		result = cu.launch(function, grid[0], grid[1], grid[2], local[0], local[1],
				   local[2], shared, queue->handle, values, NULL);
	if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
		return refuse_crowd(&queue->device->info, launch, grid, shared);
	return cuda_check(queue->device, result, "launch the kernel");
}

int cuda_queue_launch(struct backend_queue *queue, const struct backend_launch *launch)
{
	static const uint8_t zeros[MAX_PARAMETER_BYTES];
	CUdeviceptr pointers[BACKEND_MAX_PARAMETERS];
	void *values[BACKEND_MAX_PARAMETERS];
	unsigned int grid[3] = { 0 }, count = 0;
	uint64_t shared = 0;
	int ret = launch_grid(&queue->device->info, launch, grid);

	if (ret)
		return ret;
	for (uint32_t i = 0; i < launch->argument_count; i++) {
		const struct backend_argument *argument = &launch->arguments[i];

		if (argument->kind == BACKEND_PARAMETER_LOCAL) {
			shared += MIN(argument->size, UINT32_MAX);
		} else if (argument->kind == BACKEND_PARAMETER_MEMORY) {
			pointers[i] = argument->memory->pointer + argument->offset;
			values[count++] = &pointers[i];
		} else {
			values[count++] = (void *)argument->value;
		}
	}
	/* The driver reads as many as the kernel has, which nobody may have been able to check. */
	if (count != launch->kernel->info.parameter_count)
		while (count < ARRAY_SIZE(values))
			values[count++] = (void *)zeros;
	return kernel_enqueue(queue, launch, grid, MIN(shared, UINT32_MAX), values);
}

/* With unified addressing the driver tells host from device by the address. */
static CUdeviceptr place_address(const struct backend_place *place)
{
	const struct backend_memory *memory = place->memory;

	return (memory->host ? (uintptr_t)memory->host : memory->pointer) + place->offset;
}

static CUresult copy_rows(CUstream stream, const struct backend_copy *copy)
{
	const struct backend_place *to = &copy->to, *from = &copy->from;
	const CUDA_MEMCPY2D rows = {
		.srcMemoryType = from->memory->host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
		.srcHost = from->memory->host ? from->memory->host + from->offset : NULL,
		.srcDevice = place_address(from),
		.srcPitch = from->pitch,
		.dstMemoryType = to->memory->host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
		.dstHost = to->memory->host ? to->memory->host + to->offset : NULL,
		.dstDevice = place_address(to),
		.dstPitch = to->pitch,
		.WidthInBytes = copy->width,
		.Height = copy->height,
	};

	return cu.copy_2d(&rows, stream);
}

int cuda_queue_copy(struct backend_queue *queue, const struct backend_copy *copy)
{
	CUresult result = CUDA_ERROR_INVALID_VALUE;

	cuda_device_bind(queue->device);
	if (peer_memory_flush(&copy->from.memory->peer))
		return -EIO;
	if (copy->height > 1)
		result = copy_rows(queue->handle, copy);
	/* The driver refuses a pitch of 2 GiB, and may refuse any that it did not choose itself. */
	if (result == CUDA_ERROR_INVALID_VALUE) {
		result = CUDA_SUCCESS;
		for (uint64_t row = 0; result == CUDA_SUCCESS && row < copy->height; row++)
			result = cu.copy(place_address(&copy->to) + row * copy->to.pitch,
					 place_address(&copy->from) + row * copy->from.pitch,
					 copy->width, queue->handle);
	}
	return cuda_check(queue->device, result, "copy");
}

static CUresult fill_enqueue(CUstream stream, const struct backend_fill *fill)
{
	uint32_t words[SAFEDMA_MAX_PATTERN_BYTES / sizeof(uint32_t)] = { 0 };
	CUdeviceptr start = fill->memory->pointer + fill->offset;
	size_t count = fill->size / fill->width;
	CUresult result = CUDA_SUCCESS;

	memcpy(words, fill->pattern, fill->width);
	if (fill->width == sizeof(uint8_t))
		return cu.fill(start, words[0], count, stream);
	if (fill->width == sizeof(uint16_t))
		return cu.fill_16(start, words[0], count, stream);
	if (!memcmp(words, words + 1, fill->width - sizeof(*words)))
		return cu.fill_32(start, words[0], fill->size / sizeof(*words), stream);
	/* The driver has nothing wider, so each word is a column of its own. */
	for (size_t i = 0; result == CUDA_SUCCESS && i < fill->width / sizeof(*words); i++)
		result = cu.fill_32_rows(start + i * sizeof(*words), fill->width, words[i], 1,
					 count, stream);
	return result;
}

int cuda_queue_fill(struct backend_queue *queue, const struct backend_fill *fill)
{
	cuda_device_bind(queue->device);
	return cuda_check(queue->device, fill_enqueue(queue->handle, fill), "fill");
}

int cuda_queue_mark(struct backend_queue *queue, struct backend_marker *marker)
{
	unsigned int flags = marker->flags & BACKEND_MARKER_TIMED ? 0 : CU_EVENT_DISABLE_TIMING;
	CUevent event = marker->handle;
	CUresult result;

	cuda_device_bind(queue->device);
	result = event ? CUDA_SUCCESS : cu.event_create(&event, flags);
	if (result == CUDA_SUCCESS) {
		marker->handle = event;
		result = cu.event_record(event, queue->handle);
	}
	return cuda_check(queue->device, result, "place a marker");
}
