// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/mman.h>

#include "standin/cuda/standin.h"

#define POOL_GRANULE (32 * MIB)

struct range {
	struct range *next;
	CUdeviceptr start;
	size_t size;
	bool registered;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *ranges;
static uint64_t used, used_peak;

static CUresult range_add(const void *start, size_t size, bool registered)
{
	struct range *range = malloc(sizeof(*range));
	bool fits;

	pthread_mutex_lock(&lock);
	fits = range && (registered || size <= fleet.memory - used);
	if (fits) {
		*range = (struct range){ ranges, (uintptr_t)start, size, registered };
		ranges = range;
		used += registered ? 0 : size;
		used_peak = MAX(used_peak, used);
	} else {
		free(range);
	}
	pthread_mutex_unlock(&lock);
	return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult range_remove(CUdeviceptr start, bool registered)
{
	struct range **link = &ranges, *range;

	pthread_mutex_lock(&lock);
	while (*link && ((*link)->start != start || (*link)->registered != registered))
		link = &(*link)->next;
	range = *link;
	if (!range)
		abort();
	*link = range->next;
	if (!registered) {
		used -= range->size;
		munmap(memory_pointer(start), range->size);
	}
	pthread_mutex_unlock(&lock);
	free(range);
	return context_check();
}

bool memory_reachable(CUdeviceptr start, size_t size)
{
	const struct range *range;

	pthread_mutex_lock(&lock);
	range = ranges;
	while (range && (start < range->start || start + size > range->start + range->size))
		range = range->next;
	pthread_mutex_unlock(&lock);
	return range;
}

static CUresult memory_alloc(CUdeviceptr *address, size_t size)
{
	CUresult result = context_check();
	void *start;

	if (result)
		return result;
	start = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	result = range_add(start, size, false);
	if (result)
		munmap(start, size);
	*address = (uintptr_t)start;
	return result;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
	fleet_record("cuMemAlloc");
	return memory_alloc(dptr, bytesize);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
	return range_remove(dptr, false);
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
	pthread_mutex_lock(&lock);
	*free = fleet.memory - used;
	pthread_mutex_unlock(&lock);
	*total = fleet.memory;
	return context_check();
}

CUresult cuMemHostRegister(void *p, size_t bytesize, __maybe_unused unsigned int Flags)
{
	if (fleet_has_fault(&fleet, "no-register"))
		return CUDA_ERROR_NOT_SUPPORTED;
	return context_check() ?: range_add(p, bytesize, true);
}

CUresult cuMemHostUnregister(void *p)
{
	return range_remove((uintptr_t)p, true);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, __maybe_unused unsigned int Flags)
{
	*pdptr = (uintptr_t)p;
	return memory_reachable(*pdptr, 1) ? context_check() : CUDA_ERROR_INVALID_VALUE;
}

static CUresult pool_check(const char *call)
{
	driver_require(11020, call);
	fleet_record(call);
	return fleet_has_fault(&fleet, "no-pools") ? CUDA_ERROR_NOT_SUPPORTED : context_check();
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, __maybe_unused CUdevice dev)
{
	*pool_out = (CUmemoryPool)&ranges;
	return pool_check(__func__);
}

CUresult cuMemPoolSetAttribute(__maybe_unused CUmemoryPool pool,
			       __maybe_unused CUmemPool_attribute attr, __maybe_unused void *value)
{
	return pool_check(__func__);
}

CUresult cuMemPoolGetAttribute(__maybe_unused CUmemoryPool pool, CUmemPool_attribute attr,
			       void *value)
{
	CUresult result = pool_check(__func__);
	cuuint64_t *figure = value;

	if (result || fleet.driver < 11030)
		return result ?: CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	if (attr == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
		*figure = roundup(used, POOL_GRANULE);
	else
		*figure = attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH ? used_peak : used;
	pthread_mutex_unlock(&lock);
	return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, __maybe_unused CUstream hStream)
{
	if (fleet_has_fault(&fleet, "pools-lie"))
		return CUDA_ERROR_NOT_SUPPORTED;
	return pool_check(__func__) ?: memory_alloc(dptr, bytesize);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, __maybe_unused CUstream hStream)
{
	driver_require(11020, __func__);
	return range_remove(dptr, false);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
	CUresult result = context_check() ?: graph_capture_other(hStream);

	if (result)
		return result;
	memcpy(memory_pointer(dst), memory_pointer(src), ByteCount);
	if (fleet_has_fault(&fleet, "bad-memory"))
		*(uint8_t *)memory_pointer(dst + ByteCount - 1) |= 0x80;
	return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
	const CUDA_MEMCPY2D *copy = pCopy;
	CUdeviceptr to = copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost :
								     copy->dstDevice;
	CUdeviceptr from = copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost :
								       copy->srcDevice;
	CUresult result = CUDA_SUCCESS;

	for (size_t row = 0; !result && row < copy->Height; row++)
		result = cuMemcpyAsync(to + row * copy->dstPitch, from + row * copy->srcPitch,
				       copy->WidthInBytes, hStream);
	return result;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
	if (graph_capture_other(hStream))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	if (!memory_reachable(dstDevice, N))
		return CUDA_ERROR_INVALID_VALUE;
	memset(memory_pointer(dstDevice), uc, N);
	return context_check();
}

static CUresult fill_rows(CUdeviceptr start, size_t pitch, const void *value, size_t size,
			  size_t rows)
{
	if (start % size || !memory_reachable(start, (rows - 1) * pitch + size))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t row = 0; row < rows; row++)
		memcpy(memory_pointer(start + row * pitch), value, size);
	return context_check();
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N,
			  __maybe_unused CUstream hStream)
{
	return fill_rows(dstDevice, sizeof(us), &us, sizeof(us), N);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N,
			  __maybe_unused CUstream hStream)
{
	return fill_rows(dstDevice, sizeof(ui), &ui, sizeof(ui), N);
}

CUresult cuMemsetD2D32Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned int ui, size_t Width,
			    size_t Height, __maybe_unused CUstream hStream)
{
	return Width == 1 ? fill_rows(dstDevice, dstPitch, &ui, sizeof(ui), Height) :
			    CUDA_ERROR_NOT_SUPPORTED;
}
