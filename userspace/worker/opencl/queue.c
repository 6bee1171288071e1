// SPDX-License-Identifier: MIT
#include <string.h>

#include "worker/opencl/opencl.h"

#define FILL_PIECE (16 * MIB)
#define NVIDIA_SAFE_GROUP 256

int opencl_queue_create(struct backend_queue *queue)
{
	const struct opencl_device *device = opencl_device(queue->device);
	cl_int status;

	queue->handle = cl->clCreateCommandQueue(device->context, device->id,
						 CL_QUEUE_PROFILING_ENABLE, &status);
	return opencl_check(status, "create a queue");
}

void opencl_queue_free(struct backend_queue *queue)
{
	cl->clFinish(queue->handle);
	cl->clReleaseCommandQueue(queue->handle);
}

static bool arguments_share_memory(const struct backend_argument *a,
				   const struct backend_argument *b)
{
	return a->kind == BACKEND_PARAMETER_MEMORY && b->kind == BACKEND_PARAMETER_MEMORY &&
	       a->memory == b->memory;
}

/*
 * OpenCL leaves it undefined what happens when a launch writes to a buffer and uses its sub-buffer
 * too, or two sub-buffers that overlap. Under these drivers they are simply the same bytes.
 */
static bool parts_alias(const struct backend_device_info *info)
{
	return info->flags & BACKEND_DEVICE_IN_PLACE || opencl_is_nvidia(info);
}

static bool needs_part(const struct backend_launch *launch, const struct backend_argument *argument)
{
	if (argument->offset || parts_alias(&argument->memory->device->info))
		return argument->offset;
	for (uint32_t i = 0; i < launch->argument_count; i++) {
		if (arguments_share_memory(argument, &launch->arguments[i]) &&
		    launch->arguments[i].offset)
			return true;
	}
	return false;
}

/* Makes the sub-buffer of an argument, or takes that of an earlier one with the same range. */
static int part_make(const struct backend_launch *launch, uint32_t index, cl_mem *parts)
{
	const struct backend_argument *own = &launch->arguments[index];
	const struct backend_device_info *info = &own->memory->device->info;
	const cl_buffer_region region = { own->offset, own->size };
	uint64_t read_only = launch->kernel->read_only;
	cl_int status;

	for (uint32_t i = 0; i < index; i++) {
		const struct backend_argument *other = &launch->arguments[i];

		if (!parts[i] || !arguments_share_memory(own, other) ||
		    other->offset >= own->offset + own->size ||
		    own->offset >= other->offset + other->size)
			continue;
		if (other->offset == own->offset && other->size == own->size) {
			parts[index] = parts[i];
			return opencl_check(cl->clRetainMemObject(parts[i]), "pass it");
		}
		if (parts_alias(info) || (read_only >> i & read_only >> index & 1))
			continue;
		error_set(EINVAL,
			  "it overlaps argument %u in one buffer, which %s leaves undefined", i + 1,
			  info->name);
		error_remedy(
			"bound both with SAFEDMA_ARG_BUFFER_RANGE, or pass the offset as a scalar");
		return error_figures(SAFEDMA_CODE_ARGUMENTS, 0, 0);
	}
	parts[index] = cl->clCreateSubBuffer(own->memory->handle, 0, CL_BUFFER_CREATE_TYPE_REGION,
					     &region, &status);
	return opencl_check(status, "pass it");
}

/* The caller releases @parts once the launch is queued. */
static int argument_set(const struct backend_launch *launch, uint32_t index, cl_mem *parts)
{
	const struct backend_argument *argument = &launch->arguments[index];
	const void *value = argument->kind == BACKEND_PARAMETER_LOCAL ? NULL : argument->value;
	size_t size = argument->size;

	if (argument->kind == BACKEND_PARAMETER_MEMORY) {
		int ret = opencl_memory_ready(argument->memory);

		if (!ret && argument->size && needs_part(launch, argument))
			ret = part_make(launch, index, parts);
		if (ret)
			return ret;
		value = parts[index] ? (void *)&parts[index] : &argument->memory->handle;
		size = sizeof(cl_mem);
	}
	return opencl_check(cl->clSetKernelArg(launch->kernel->handle, index, size, value),
			    "pass it");
}

static int kernel_enqueue(struct backend_queue *queue, const struct backend_launch *launch)
{
	const size_t global[] = { launch->global[0], launch->global[1], launch->global[2] };
	const size_t local[] = { launch->local[0], launch->local[1], launch->local[2] };
	const size_t offset[] = { launch->offset[0], launch->offset[1], launch->offset[2] };
	size_t group = local[0] * local[1] * local[2];
	cl_int status = cl->clEnqueueNDRangeKernel(
		queue->handle, launch->kernel->handle, launch->dimensions,
		offset[0] | offset[1] | offset[2] ? offset : NULL, global, local, 0, NULL, NULL);

	if ((status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE) &&
	    opencl_is_nvidia(&queue->device->info) && group > NVIDIA_SAFE_GROUP) {
		error_set(EINVAL, "kernel '%s' needs too many registers for work-groups of %zu",
			  launch->kernel->name, group);
		error_figures(SAFEDMA_CODE_LOCAL_SIZE, group, NVIDIA_SAFE_GROUP);
		return error_remedy("use work-groups of %d or fewer", NVIDIA_SAFE_GROUP);
	}
	return opencl_check_work(queue->device, status, "launch the kernel");
}

int opencl_queue_launch(struct backend_queue *queue, const struct backend_launch *launch)
{
	cl_mem parts[BACKEND_MAX_PARAMETERS] = { 0 };
	pthread_mutex_t *lock = &opencl_device(queue->device)->launch_lock;
	int ret = 0;

	pthread_mutex_lock(lock);
	for (uint32_t i = 0; !ret && i < launch->argument_count; i++)
		if (argument_set(launch, i, parts))
			ret = error_context("argument %u of kernel '%s'", i + 1,
					    launch->kernel->name);
	ret = ret ?: kernel_enqueue(queue, launch);
	pthread_mutex_unlock(lock);
	for (uint32_t i = 0; i < launch->argument_count; i++)
		if (parts[i])
			cl->clReleaseMemObject(parts[i]);
	return ret;
}

static cl_int copy_row(cl_command_queue queue, const struct backend_place *to,
		       const struct backend_place *from, size_t size)
{
	if (backend_memory_mirrored(from->memory))
		return cl->clEnqueueWriteBuffer(queue, to->memory->handle, CL_FALSE, to->offset,
						size, from->memory->host + from->offset, 0, NULL,
						NULL);
	if (backend_memory_mirrored(to->memory))
		return cl->clEnqueueReadBuffer(queue, from->memory->handle, CL_FALSE, from->offset,
					       size, to->memory->host + to->offset, 0, NULL, NULL);
	return cl->clEnqueueCopyBuffer(queue, from->memory->handle, to->memory->handle,
				       from->offset, to->offset, size, 0, NULL, NULL);
}

static cl_int copy_rows(cl_command_queue queue, const struct backend_place *to,
			const struct backend_place *from, size_t width, size_t height)
{
	const size_t to_origin[] = { to->offset % to->pitch, to->offset / to->pitch, 0 };
	const size_t from_origin[] = { from->offset % from->pitch, from->offset / from->pitch, 0 };
	const size_t region[] = { width, height, 1 };

	if (backend_memory_mirrored(from->memory))
		return cl->clEnqueueWriteBufferRect(queue, to->memory->handle, CL_FALSE, to_origin,
						    from_origin, region, to->pitch, 0, from->pitch,
						    0, from->memory->host, 0, NULL, NULL);
	if (backend_memory_mirrored(to->memory))
		return cl->clEnqueueReadBufferRect(queue, from->memory->handle, CL_FALSE,
						   from_origin, to_origin, region, from->pitch, 0,
						   to->pitch, 0, to->memory->host, 0, NULL, NULL);
	return cl->clEnqueueCopyBufferRect(queue, from->memory->handle, to->memory->handle,
					   from_origin, to_origin, region, from->pitch, 0,
					   to->pitch, 0, 0, NULL, NULL);
}

int opencl_queue_copy(struct backend_queue *queue, const struct backend_copy *copy)
{
	struct backend_place to = copy->to, from = copy->from;
	int ret = opencl_memory_ready(to.memory) ?: opencl_memory_ready(from.memory);
	cl_int status = CL_INVALID_VALUE;

	if (ret)
		return ret;
	if (copy->height > 1)
		status = copy_rows(queue->handle, &to, &from, copy->width, copy->height);
	/* OpenCL refuses some sound rectangles, such as one buffer's with two pitches. */
	if (status == CL_INVALID_VALUE) {
		status = CL_SUCCESS;
		for (uint64_t row = 0; status == CL_SUCCESS && row < copy->height; row++) {
			status = copy_row(queue->handle, &to, &from, copy->width);
			to.offset += to.pitch;
			from.offset += from.pitch;
		}
	}
	return opencl_check_work(queue->device, status, "copy");
}

static cl_int fill_near(cl_command_queue queue, cl_mem buffer, size_t offset, size_t size,
			const struct backend_fill *fill)
{
	uint8_t pattern[SAFEDMA_MAX_PATTERN_BYTES];
	size_t width = fill->width;

	memcpy(pattern, fill->pattern, width);
	/* Drivers write one pattern at a time, so a wide one is much faster. */
	for (; width < sizeof(uint64_t) && !((offset | size) % (2 * width)); width *= 2)
		memcpy(pattern + width, pattern, width);
	return cl->clEnqueueFillBuffer(queue, buffer, pattern, width, offset, size, 0, NULL, NULL);
}

/* NVIDIA's fill faults in buffers of several GiB, so there a filled piece is copied instead. */
static cl_int fill_far(struct backend_queue *queue, const struct backend_fill *fill)
{
	cl_int status;
	cl_mem piece = cl->clCreateBuffer(opencl_device(queue->device)->context, CL_MEM_READ_WRITE,
					  FILL_PIECE, NULL, &status);

	if (!piece)
		return status;
	status = fill_near(queue->handle, piece, 0, FILL_PIECE, fill);
	for (size_t done = 0; status == CL_SUCCESS && done < fill->size; done += FILL_PIECE)
		status = cl->clEnqueueCopyBuffer(queue->handle, piece, fill->memory->handle, 0,
						 fill->offset + done,
						 MIN(fill->size - done, FILL_PIECE), 0, NULL, NULL);
	cl->clReleaseMemObject(piece);
	return status;
}

int opencl_queue_fill(struct backend_queue *queue, const struct backend_fill *fill)
{
	int ret = opencl_memory_ready(fill->memory);
	cl_int status;

	if (ret)
		return ret;
	if (fill->offset + fill->size > INT32_MAX)
		status = fill_far(queue, fill);
	else
		status = fill_near(queue->handle, fill->memory->handle, fill->offset, fill->size,
				   fill);
	return opencl_check_work(queue->device, status, "fill");
}

int opencl_queue_mark(struct backend_queue *queue, struct backend_marker *marker)
{
	cl_event event;
	cl_int status = cl->clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &event);

	if (status == CL_SUCCESS) {
		if (marker->handle)
			opencl_marker_free(marker);
		marker->handle = event;
		status = cl->clFlush(queue->handle);
	}
	return opencl_check_work(queue->device, status, "start the queued work");
}
