// SPDX-License-Identifier: MIT
#include "common/peer_memory.h"

#include <fcntl.h>

#include "common/standard_fds.h"
#include "common/libcuda.h"

/* 0 where the driver does not know it. */
static int device_attribute(int attribute)
{
	int device, value;

	if (libcuda.context_device(&device) || libcuda.device_attribute(&value, attribute, device))
		return 0;
	return value;
}

static bool device_needs_flush(void)
{
	int ordering = device_attribute(LIBCUDA_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING);
	int ways = device_attribute(LIBCUDA_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS);

	/* Where there is no flush, the queueing of work orders the writes that ended before it. */
	return libcuda.flush_writes && ordering < LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER &&
	       ways & LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST;
}

int peer_memory_alloc(struct peer_memory *memory, uint64_t bytes)
{
	int ret = libcuda_load();

	*memory = (struct peer_memory){ .bytes = roundup(bytes, PEER_GRANULE) };
	if (ret)
		return ret;
	memory->needs_flush = device_needs_flush();
	/* Memory from a pool cannot be exported. */
	return libcuda_check(libcuda.memory_alloc(&memory->data, memory->bytes),
			     "allocate device memory");
}

void peer_memory_free(struct peer_memory *memory)
{
	if (memory->data)
		libcuda.memory_free(memory->data);
	memory->data = NULL;
}

static int range_export(char *data, uint64_t bytes, unsigned long long flags, int *fd)
{
	return libcuda.range_export(fd, data, bytes, LIBCUDA_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
				    flags);
}

int peer_memory_refuse(const char *device)
{
	error_set(EOPNOTSUPP, "%s does not export its memory as dma-bufs", device);
	return error_remedy(
		"that takes CUDA 11.7, NVIDIA's open kernel module, and a data-centre or workstation GPU from Turing on");
}

int peer_memory_export(const struct peer_memory *memory, uint64_t offset, uint64_t bytes)
{
	const unsigned int yes = 1;
	int fd = -1, result;

	if (!libcuda.range_export || !device_attribute(LIBCUDA_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED))
		return peer_memory_refuse("this GPU");
	standard_fds_hold();
	result = libcuda.pointer_set(&yes, LIBCUDA_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory->data);
	/* Only a GPU with a second link to its CPU, such as Grace's, takes this flag, and needs it. */
	if (!result && range_export(memory->data + offset, bytes,
				    LIBCUDA_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE, &fd))
		result = range_export(memory->data + offset, bytes, 0, &fd);
	if (libcuda_check(result, "export device memory as a dma-buf"))
		return error_remedy("see the kernel's log (dmesg), and BAR1 in 'nvidia-smi -q'");
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

int peer_memory_flush(const struct peer_memory *memory)
{
	if (!memory->needs_flush)
		return 0;
	return libcuda_check(
		libcuda.flush_writes(LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
				     LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER),
		"flush the card's writes to device memory");
}
