// SPDX-License-Identifier: MIT
/* The kernels of kernels.ptx and the built-in vadd, in C. */
#include <string.h>

#include "standin/cuda/standin.h"

struct launch {
	void **values;
	uint64_t items;
	CUstream stream;
};

/* Arguments need not be aligned. */
#define ARGUMENT(type, index)                                         \
	({                                                            \
		type value;                                           \
		memcpy(&value, launch->values[index], sizeof(value)); \
		value;                                                \
	})

static float *floats_reach(CUdeviceptr address, uint64_t count)
{
	if (memory_reachable(address, count * sizeof(float)))
		return memory_pointer(address);
	sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
	return NULL;
}

static void vadd(const struct launch *launch)
{
	uint64_t asked = ARGUMENT(uint64_t, 3), count = MIN(asked, launch->items * 4);
	const float *a = floats_reach(ARGUMENT(CUdeviceptr, 0), count);
	const float *b = floats_reach(ARGUMENT(CUdeviceptr, 1), count);
	float *sum = floats_reach(ARGUMENT(CUdeviceptr, 2), count);

	for (uint64_t i = 0; a && b && sum && i < count; i++)
		sum[i] = a[i] + b[i];
}

static void scale(const struct launch *launch)
{
	uint64_t asked = ARGUMENT(uint32_t, 2), count = MIN(asked, launch->items);
	float *data = floats_reach(ARGUMENT(CUdeviceptr, 0), count);

	for (uint64_t i = 0; data && i < count; i++)
		data[i] *= ARGUMENT(float, 1);
}

static void wild(__maybe_unused const struct launch *launch)
{
	sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
}

static void spin(const struct launch *launch)
{
	stream_occupy(launch->stream, ARGUMENT(uint32_t, 0) * NS_PER_MS);
}

static const struct {
	const char *name;
	void (*run)(const struct launch *launch);
} kernels[] = { { "vadd", vadd }, { "scale", scale }, { "wild", wild }, { "spin", spin } };

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
			unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
			unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
			void **kernelParams, __maybe_unused void **extra)
{
	const struct launch launch = { kernelParams, (uint64_t)gridDimX * blockDimX, hStream };
	uint64_t threads = (uint64_t)blockDimX * blockDimY * blockDimZ;
	CUresult result = context_check();

	if (result)
		return result;
	if (!launch.items || !gridDimY || !gridDimZ || !threads || threads > STANDIN_MAX_THREADS ||
	    sharedMemBytes > STANDIN_SHARED_MEMORY)
		return CUDA_ERROR_INVALID_VALUE;
	if (hStream->capture)
		return graph_capture_launch(hStream, f, gridDimX, blockDimX, kernelParams);
	/* By part of the name, so that a mangled one matches too. */
	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		if (strstr(f->name, kernels[i].name)) {
			kernels[i].run(&launch);
			return CUDA_SUCCESS;
		}
	}
	return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, __maybe_unused CUfunction func,
						     int blockSize,
						     __maybe_unused size_t dynamicSMemSize)
{
	*numBlocks = STANDIN_MAX_THREADS / blockSize;
	return context_check();
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
				   unsigned int gridDimZ, unsigned int blockDimX,
				   unsigned int blockDimY, unsigned int blockDimZ,
				   unsigned int sharedMemBytes, CUstream hStream,
				   void **kernelParams)
{
	unsigned int each = STANDIN_MAX_THREADS / (blockDimX * blockDimY * blockDimZ);
	int units = 0;

	fleet_record(__func__);
	cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0);
	if ((uint64_t)gridDimX * gridDimY * gridDimZ > (uint64_t)each * units)
		return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
	return cuLaunchKernel(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
			      sharedMemBytes, hStream, kernelParams, NULL);
}
