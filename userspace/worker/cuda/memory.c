// SPDX-License-Identifier: MIT
#include "worker/cuda/backend.h"

/* What a pool keeps of freed memory, for the next allocation. The rest goes back to the card. */
#define POOL_KEEP (256 * MIB)

static CUresult pool_alloc(const struct cuda_device *cuda, CUdeviceptr *pointer, size_t size)
{
	return cu.pool_alloc(pointer, size, cuda->stream) ?: cu.stream_wait(cuda->stream);
}

static CUresult pool_free(const struct cuda_device *cuda, CUdeviceptr pointer)
{
	return cu.pool_free(pointer, cuda->stream) ?: cu.stream_wait(cuda->stream);
}

/* The attribute is not the last word: a trial allocation is. */
void cuda_pool_open(struct backend_device *device)
{
	struct cuda_device *cuda = cuda_device_bind(device);
	cuuint64_t keep = POOL_KEEP;
	CUdeviceptr trial = 0;

	if (!(device->info.flags & BACKEND_DEVICE_POOLS))
		return;
	if (cu.stream_create(&cuda->stream, CU_STREAM_NON_BLOCKING) ||
	    cu.pool_get(&cuda->pool, cuda->id) ||
	    cu.pool_set_attribute(cuda->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep) ||
	    pool_alloc(cuda, &trial, 1) || pool_free(cuda, trial)) {
		cuda->pool = NULL;
		device->info.flags &= ~(BACKEND_DEVICE_POOLS | BACKEND_DEVICE_POOL_STATISTICS);
	}
}

void cuda_pool_statistics(struct backend_device *device, struct backend_statistics *statistics)
{
	const struct cuda_device *cuda = cuda_device_bind(device);
	cuuint64_t used, peak, reserved;
	size_t free_bytes, total;

	if (cu.memory_info(&free_bytes, &total) == CUDA_SUCCESS)
		statistics->free = free_bytes;
	if (!(device->info.flags & BACKEND_DEVICE_POOL_STATISTICS) ||
	    cu.pool_statistic(cuda->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used) ||
	    cu.pool_statistic(cuda->pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &peak) ||
	    cu.pool_statistic(cuda->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved))
		return;
	statistics->used = used;
	statistics->used_peak = peak;
	statistics->reserved = reserved;
	statistics->from_pool = 1;
}

int cuda_memory_register(struct backend_memory *memory)
{
	CUdeviceptr pointer = 0;
	CUresult result;

	cuda_device_bind(memory->device);
	result = cu.host_register(memory->host, memory->size, CU_MEMHOSTREGISTER_DEVICEMAP);
	if (result == CUDA_SUCCESS) {
		result = cu.host_pointer(&pointer, memory->host, 0);
		if (result != CUDA_SUCCESS)
			cu.host_unregister(memory->host);
	}
	memory->pointer = pointer;
	return cuda_check(memory->device, result, "register host memory");
}

int cuda_memory_alloc(struct backend_memory *memory)
{
	const struct cuda_device *cuda = cuda_device_bind(memory->device);
	CUdeviceptr pointer = 0;
	CUresult result;

	if (memory->peer.bytes) {
		int ret = peer_memory_alloc(&memory->peer, memory->size);

		memory->handle = memory->peer.data;
		return ret;
	}
	result = cuda->pool ? pool_alloc(cuda, &pointer, memory->size) :
			      cu.memory_alloc(&pointer, memory->size);
	memory->pointer = pointer;
	return cuda_check(memory->device, result, "allocate device memory");
}

void cuda_memory_free(struct backend_memory *memory)
{
	const struct cuda_device *cuda = cuda_device_bind(memory->device);

	if (memory->host)
		cu.host_unregister(memory->host);
	else if (cuda->pool && !memory->peer.data)
		pool_free(cuda, memory->pointer);
	else
		cu.memory_free(memory->pointer);
}

int cuda_memory_export(struct backend_memory *memory, uint64_t offset, uint64_t size)
{
	cuda_device_bind(memory->device);
	return peer_memory_export(&memory->peer, offset, size);
}
