// SPDX-License-Identifier: MIT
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

/* An offset takes a sub-buffer, which the caller releases once the launch is queued. */
static cl_int argument_set(cl_kernel kernel, cl_uint index, const struct backend_argument *argument,
			   cl_mem *part)
{
	const cl_buffer_region region = { argument->offset, argument->size };
	cl_int status = CL_SUCCESS;
	cl_mem buffer;

	if (argument->kind == BACKEND_PARAMETER_LOCAL)
		return cl->clSetKernelArg(kernel, index, argument->size, NULL);
	if (argument->kind != BACKEND_PARAMETER_MEMORY)
		return cl->clSetKernelArg(kernel, index, argument->size, argument->value);
	buffer = argument->memory->handle;
	if (region.origin && region.size)
		buffer = *part = cl->clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
						       &region, &status);
	return status ?: cl->clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer);
}

static int kernel_enqueue(struct backend_queue *queue, const struct backend_launch *launch)
{
	const size_t global[] = { launch->global[0], launch->global[1], launch->global[2] };
	const size_t local[] = { launch->local[0], launch->local[1], launch->local[2] };
	size_t group = local[0] * local[1] * local[2];
	cl_int status =
		cl->clEnqueueNDRangeKernel(queue->handle, launch->kernel->handle,
					   launch->dimensions, NULL, global, local, 0, NULL, NULL);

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
	cl_kernel kernel = launch->kernel->handle;
	pthread_mutex_t *lock = &opencl_device(queue->device)->launch_lock;
	int ret = 0;

	pthread_mutex_lock(lock);
	for (uint32_t i = 0; !ret && i < launch->argument_count; i++)
		if (opencl_check(argument_set(kernel, i, &launch->arguments[i], &parts[i]),
				 "pass it"))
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
	cl_int status = CL_INVALID_VALUE;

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
			uint8_t byte)
{
	/* Drivers write one pattern at a time, so a wide one is much faster. */
	const uint64_t pattern = byte * 0x0101010101010101ULL;
	size_t width = (offset | size) % sizeof(pattern) ? 1 : sizeof(pattern);

	return cl->clEnqueueFillBuffer(queue, buffer, &pattern, width, offset, size, 0, NULL, NULL);
}

/* NVIDIA's fill faults in buffers of several GiB, so there a filled piece is copied instead. */
static cl_int fill_far(struct backend_queue *queue, cl_mem buffer, size_t offset, size_t size,
		       uint8_t byte)
{
	cl_int status;
	cl_mem piece = cl->clCreateBuffer(opencl_device(queue->device)->context, CL_MEM_READ_WRITE,
					  FILL_PIECE, NULL, &status);

	if (!piece)
		return status;
	status = fill_near(queue->handle, piece, 0, FILL_PIECE, byte);
	for (size_t done = 0; status == CL_SUCCESS && done < size; done += FILL_PIECE)
		status = cl->clEnqueueCopyBuffer(queue->handle, piece, buffer, 0, offset + done,
						 MIN(size - done, FILL_PIECE), 0, NULL, NULL);
	cl->clReleaseMemObject(piece);
	return status;
}

int opencl_queue_fill(struct backend_queue *queue, struct backend_memory *memory, uint64_t offset,
		      uint64_t size, uint8_t byte)
{
	cl_int status = offset + size > INT32_MAX ?
				fill_far(queue, memory->handle, offset, size, byte) :
				fill_near(queue->handle, memory->handle, offset, size, byte);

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
