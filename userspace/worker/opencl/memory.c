// SPDX-License-Identifier: MIT
/*
 * CL_MEM_USE_HOST_PTR lets a driver keep a copy on the device and bring it up to date only at map
 * and unmap, and those for separate cards do. A client writes to its shared buffer whenever it
 * likes, so memory is used in place only where a trial has shown that there is no such copy.
 *
 * NVIDIA has one, but it also pins the pages when such a buffer is made. So there the buffer is
 * made and never used, and plain reads and writes of its memory then go by DMA.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "worker/opencl/opencl.h"

#define TRIAL_BYTES (64 * KIB)

static cl_mem host_buffer_create(const struct opencl_device *device, void *host, size_t size,
				 cl_int *status)
{
	return cl->clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size,
				  host, status);
}

/* The second round is the one that a copy made at first use fails. */
static bool trial_run(const struct opencl_device *device, cl_mem buffer, uint8_t *bytes)
{
	for (uint8_t round = 1; round <= 2; round++) {
		bytes[0] = round;
		if (cl->clEnqueueCopyBuffer(device->queue, buffer, buffer, 0, TRIAL_BYTES / 2,
					    TRIAL_BYTES / 2, 0, NULL, NULL) != CL_SUCCESS ||
		    cl->clFinish(device->queue) != CL_SUCCESS || bytes[TRIAL_BYTES / 2] != round)
			return false;
	}
	return true;
}

bool opencl_memory_coherent(const struct opencl_device *device)
{
	uint8_t *bytes =
		mmap(NULL, TRIAL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	bool coherent = false;
	cl_int status;
	cl_mem buffer;

	if (bytes == MAP_FAILED)
		return false;
	buffer = host_buffer_create(device, bytes, TRIAL_BYTES, &status);
	if (buffer) {
		coherent = trial_run(device, buffer, bytes);
		cl->clReleaseMemObject(buffer);
	}
	munmap(bytes, TRIAL_BYTES);
	return coherent;
}

int opencl_memory_register(struct backend_memory *memory)
{
	const struct backend_device_info *info = &memory->device->info;
	bool in_place = info->flags & BACKEND_DEVICE_IN_PLACE;
	cl_int status;

	if (!in_place && !opencl_is_nvidia(info))
		return error_set(ENOTSUP, "this OpenCL driver cannot work on host memory in place");
	if (memory->size > info->max_allocation)
		return error_set(EFBIG, "this OpenCL driver allows %" PRIu64 " bytes in one buffer",
				 info->max_allocation);
	memory->handle = host_buffer_create(opencl_device(memory->device), memory->host,
					    memory->size, &status);
	if (!in_place)
		snprintf(
			memory->mirror_reason, sizeof(memory->mirror_reason),
			"NVIDIA's OpenCL cannot run kernels on host memory; copies run at link speed");
	return opencl_check(status, "register host memory");
}

/* Drivers allocate at first use, which would blame some later job for a lack of memory. */
static cl_int buffer_commit(const struct opencl_device *device, cl_mem buffer)
{
	static const uint8_t zero;

	return cl->clEnqueueWriteBuffer(device->queue, buffer, CL_TRUE, 0, sizeof(zero), &zero, 0,
					NULL, NULL);
}

static int buffer_create(struct backend_memory *memory)
{
	const struct opencl_device *device = opencl_device(memory->device);
	cl_int status;

	memory->handle =
		cl->clCreateBuffer(device->context, CL_MEM_READ_WRITE, memory->size, NULL, &status);
	if (memory->handle && memory->device->info.kind != BACKEND_DEVICE_CPU) {
		status = buffer_commit(device, memory->handle);
		if (status != CL_SUCCESS)
			opencl_memory_free(memory);
	}
	return opencl_check(status == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE :
							    status,
			    "allocate device memory");
}

int opencl_memory_alloc(struct backend_memory *memory)
{
	struct backend_statistics statistics;

	/* A CPU device would let the system overcommit, and be killed for it later. */
	backend_device_statistics(memory->device, &statistics);
	if (memory->size > statistics.free)
		return -ENOMEM;
	/* Under XRT the binary says what memory there is. */
	return memory->device->blank ? 0 : buffer_create(memory);
}

int opencl_memory_ready(struct backend_memory *memory)
{
	struct backend_device *device = memory->device;
	int ret;

	if (memory->host || !opencl_is_fpga(&device->info))
		return 0;
	pthread_mutex_lock(&opencl_device(device)->late_lock);
	ret = memory->handle ? 0 : buffer_create(memory);
	pthread_mutex_unlock(&opencl_device(device)->late_lock);
	if (!ret || !device->blank)
		return ret;
	error_context("%s has no binary loaded", device->info.name);
	return error_remedy("compile the program for it before the first copy or fill");
}

void opencl_memory_free(struct backend_memory *memory)
{
	cl->clReleaseMemObject(memory->handle);
	memory->handle = NULL;
}
