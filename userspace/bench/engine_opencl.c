// SPDX-License-Identifier: MIT
/* The OpenCL peer: the ICD loader in this process, with nothing of safedma's in the way. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

#include "bench/engine.h"
#include "common/error.h"

#define MAX_PLATFORMS 16
#define MAX_DEVICES 64

#define OPENCL_CALLS(CALL)              \
	CALL(clGetPlatformIDs)          \
	CALL(clGetDeviceIDs)            \
	CALL(clGetDeviceInfo)           \
	CALL(clCreateContext)           \
	CALL(clReleaseContext)          \
	CALL(clCreateCommandQueue)      \
	CALL(clReleaseCommandQueue)     \
	CALL(clCreateProgramWithSource) \
	CALL(clBuildProgram)            \
	CALL(clReleaseProgram)          \
	CALL(clCreateKernel)            \
	CALL(clReleaseKernel)           \
	CALL(clSetKernelArg)            \
	CALL(clCreateBuffer)            \
	CALL(clReleaseMemObject)        \
	CALL(clEnqueueMapBuffer)        \
	CALL(clEnqueueUnmapMemObject)   \
	CALL(clEnqueueWriteBuffer)      \
	CALL(clEnqueueReadBuffer)       \
	CALL(clEnqueueNDRangeKernel)    \
	CALL(clFlush)                   \
	CALL(clFinish)

#define OPENCL_MEMBER(name) typeof(name) *(name);
#define OPENCL_SYMBOL(name) { #name, offsetof(struct opencl_calls, name) },

static struct opencl_calls {
	OPENCL_CALLS(OPENCL_MEMBER)
} opencl;

static const struct engine_symbol opencl_symbols[] = { OPENCL_CALLS(OPENCL_SYMBOL) };

#define OPENCL_TRY(name, ...) status_check(opencl.name(__VA_ARGS__), #name)

struct opencl_peer {
	struct engine engine;
	cl_device_id device;
	cl_context context;
	cl_command_queue queues[ENGINE_QUEUES];
	/* Built at first use. */
	cl_kernel kernels[ENGINE_KERNELS];
};

static int status_check(cl_int status, const char *call)
{
	return status ? error_set(EIO, "%s: OpenCL error %d", call, status) : 0;
}

static struct opencl_peer *peer_of(struct engine *engine)
{
	return container_of(engine, struct opencl_peer, engine);
}

/* A buffer that the driver allocates on the host, kept mapped, is OpenCL's pinned memory. */
static int opencl_memory_new(struct engine *engine, struct memory *memory)
{
	struct opencl_peer *peer = peer_of(engine);
	bool pinned = memory->kind == MEMORY_PINNED;
	cl_int status;

	if (memory->kind == MEMORY_PLAIN)
		return 0;
	memory->handle = opencl.clCreateBuffer(peer->context, pinned ? CL_MEM_ALLOC_HOST_PTR : 0,
					       memory->bytes, NULL, &status);
	if (status || !pinned)
		return status_check(status, "clCreateBuffer");
	memory->data = opencl.clEnqueueMapBuffer(peer->queues[0], memory->handle, CL_TRUE,
						 CL_MAP_READ | CL_MAP_WRITE, 0, memory->bytes, 0,
						 NULL, NULL, &status);
	if (status)
		opencl.clReleaseMemObject(memory->handle);
	return status_check(status, "clEnqueueMapBuffer");
}

static void opencl_memory_free(struct engine *engine, struct memory *memory)
{
	struct opencl_peer *peer = peer_of(engine);

	if (memory->kind == MEMORY_PINNED)
		opencl.clEnqueueUnmapMemObject(peer->queues[0], memory->handle, memory->data, 0,
					       NULL, NULL);
	for (size_t i = 0; i < ENGINE_QUEUES; i++)
		opencl.clFinish(peer->queues[i]);
	if (memory->kind != MEMORY_PLAIN)
		opencl.clReleaseMemObject(memory->handle);
}

static int opencl_copy(struct engine *engine, unsigned int queue, const struct engine_copy *copy)
{
	cl_command_queue commands = peer_of(engine)->queues[queue];
	void *host = (char *)copy->host->data + copy->offset;
	cl_mem device = copy->device->handle;
	int ret;

	if (copy->to_device)
		ret = OPENCL_TRY(clEnqueueWriteBuffer, commands, device, CL_FALSE, 0, copy->bytes,
				 host, 0, NULL, NULL);
	else
		ret = OPENCL_TRY(clEnqueueReadBuffer, commands, device, CL_FALSE, 0, copy->bytes,
				 host, 0, NULL, NULL);
	return ret ?: OPENCL_TRY(clFlush, commands);
}

static int kernel_ready(struct opencl_peer *peer, enum engine_kernel kernel)
{
	const char *source = engine_kernel_program(kernel)->source;
	cl_program program;
	cl_int status;

	if (peer->kernels[kernel])
		return 0;
	program = opencl.clCreateProgramWithSource(peer->context, 1, &source, NULL, &status);
	if (status)
		return status_check(status, "clCreateProgramWithSource");
	status = opencl.clBuildProgram(program, 1, &peer->device, "", NULL, NULL);
	if (!status)
		peer->kernels[kernel] =
			opencl.clCreateKernel(program, engine_kernel_names[kernel], &status);
	opencl.clReleaseProgram(program);
	return status_check(status, "building a kernel");
}

static int opencl_launch(struct engine *engine, unsigned int queue,
			 const struct engine_launch *launch)
{
	struct engine_shape shape = engine_launch_shape(launch);
	size_t local = shape.group_size, global = local * shape.groups;
	struct opencl_peer *peer = peer_of(engine);
	int ret = kernel_ready(peer, launch->kernel);
	cl_kernel kernel = peer->kernels[launch->kernel];

	for (cl_uint i = 0; !ret && i < shape.memories; i++)
		ret = OPENCL_TRY(clSetKernelArg, kernel, i, sizeof(cl_mem),
				 &launch->memories[i]->handle);
	if (!ret && launch->kernel == ENGINE_VADD)
		ret = OPENCL_TRY(clSetKernelArg, kernel, shape.memories, sizeof(launch->floats),
				 &launch->floats);
	return ret   ?:
		       OPENCL_TRY(clEnqueueNDRangeKernel, peer->queues[queue], kernel, 1, NULL,
				  &global, &local, 0, NULL, NULL);
}

static int opencl_wait(struct engine *engine, unsigned int queue)
{
	return OPENCL_TRY(clFinish, peer_of(engine)->queues[queue]);
}

static void opencl_close(struct engine *engine)
{
	struct opencl_peer *peer = peer_of(engine);

	for (size_t i = 0; i < ENGINE_KERNELS; i++) {
		if (peer->kernels[i])
			opencl.clReleaseKernel(peer->kernels[i]);
	}
	for (size_t i = 0; i < ENGINE_QUEUES && peer->queues[i]; i++)
		opencl.clReleaseCommandQueue(peer->queues[i]);
	if (peer->context)
		opencl.clReleaseContext(peer->context);
	free(peer);
}

static const struct engine_ops opencl_ops = {
	.pinned_name = "CL_MEM_ALLOC_HOST_PTR",
	.plain_name = "malloc and OpenCL copies",
	.launch_name = "clEnqueueNDRangeKernel",
	.memory_new = opencl_memory_new,
	.memory_free = opencl_memory_free,
	.copy = opencl_copy,
	.launch = opencl_launch,
	.wait = opencl_wait,
	.close = opencl_close,
};

static cl_device_id platform_find(cl_platform_id platform, const char *model)
{
	cl_device_id devices[MAX_DEVICES];
	cl_uint count;

	if (opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count))
		return NULL;
	for (size_t i = 0; i < MIN(count, MAX_DEVICES); i++) {
		char name[1024];

		if (!opencl.clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof(name), name, NULL) &&
		    strstr(name, model))
			return devices[i];
	}
	return NULL;
}

/* Khronos's loader cuts this variable up where it lies, and the processes that we start need it. */
static cl_uint platforms_list(cl_platform_id platforms[MAX_PLATFORMS])
{
	const char *drivers = getenv("OCL_ICD_FILENAMES");
	char *whole = drivers ? strdup(drivers) : NULL;
	cl_uint count;

	if (opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count))
		count = 0;
	if (whole)
		setenv("OCL_ICD_FILENAMES", whole, 1);
	free(whole);
	return count;
}

static int device_find(struct opencl_peer *peer, const char *model)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_uint count = platforms_list(platforms);

	for (size_t i = 0; !peer->device && i < MIN(count, MAX_PLATFORMS); i++)
		peer->device = platform_find(platforms[i], model);
	return peer->device ?
		       0 :
		       bench_skip(
			       "the OpenCL loader does not list %s; it needs a file in /etc/OpenCL/vendors",
			       model);
}

int engine_opencl_open(const char *model, struct engine **engine)
{
	struct opencl_peer *peer = calloc(1, sizeof(*peer));
	cl_int status;
	int ret;

	*engine = peer ? &peer->engine : NULL;
	if (!peer)
		return error_no_memory();
	peer->engine.ops = &opencl_ops;
	ret = engine_library_load("libOpenCL.so.1", opencl_symbols, ARRAY_SIZE(opencl_symbols),
				  &opencl);
	if (!ret)
		ret = device_find(peer, model);
	if (ret)
		return ret;
	peer->context = opencl.clCreateContext(NULL, 1, &peer->device, NULL, NULL, &status);
	for (size_t i = 0; !status && i < ENGINE_QUEUES; i++)
		peer->queues[i] =
			opencl.clCreateCommandQueue(peer->context, peer->device, 0, &status);
	return status_check(status, "making a context");
}
