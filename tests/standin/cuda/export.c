// SPDX-License-Identifier: MIT
/* Device memory as a dma-buf, with the real driver's demands. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "standin/cuda/standin.h"

#define UDMABUF_NODE "/dev/udmabuf"

bool memory_is_exportable(void)
{
	return fleet.driver >= 11070 && !fleet_has_fault(&fleet, "no-export") &&
	       (fleet_has_fault(&fleet, "false-export") || !access(UDMABUF_NODE, W_OK));
}

/* Moves the range's bytes into a memfd, which takes its place. */
static int range_share(void *start, size_t size)
{
	int fd = memfd_create("stand-in", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || write(fd, start, size) != (ssize_t)size ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) ||
	    mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		abort();
	return fd;
}

CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr dptr, size_t size,
				       __maybe_unused CUmemRangeHandleType handleType,
				       unsigned long long flags)
{
	struct udmabuf_create create = { .size = size };
	int *dmabuf = handle, memfd, node;

	driver_require(11070, __func__);
	if (flags || !memory_is_exportable())
		return CUDA_ERROR_NOT_SUPPORTED;
	if ((dptr | size) % getpagesize() || !memory_reachable(dptr, size))
		return CUDA_ERROR_INVALID_VALUE;
	*dmabuf = memfd = range_share(memory_pointer(dptr), size);
	if (fleet_has_fault(&fleet, "false-export"))
		return context_check();
	create.memfd = memfd;
	node = open(UDMABUF_NODE, O_RDWR | O_CLOEXEC);
	*dmabuf = ioctl(node, UDMABUF_CREATE, &create);
	fd_close(&node);
	close(memfd);
	return *dmabuf < 0 ? CUDA_ERROR_INVALID_VALUE : context_check();
}

CUresult cuPointerSetAttribute(__maybe_unused const void *value,
			       __maybe_unused CUpointer_attribute attribute, CUdeviceptr ptr)
{
	return memory_reachable(ptr, 1) ? context_check() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFlushGPUDirectRDMAWrites(__maybe_unused CUflushGPUDirectRDMAWritesTarget target,
				    __maybe_unused CUflushGPUDirectRDMAWritesScope scope)
{
	driver_require(11030, __func__);
	fleet_record(__func__);
	return context_check();
}
