/* SPDX-License-Identifier: MIT */
/*
 * A libcuda.so.1 for fleets that are not at hand. It follows the documented rules for images,
 * versions, pools and sticky errors. Work happens when it is queued, and of the kernels it can run
 * only those that launch.c has in C.
 */
#ifndef STANDIN_CUDA_H
#define STANDIN_CUDA_H

#include <stdatomic.h>

#include "standin/fleet.h"
#include "worker/cuda/driver.h"

/* cuda.h renames these, but the back end asks for the oldest names that will do. */
#undef cuDeviceGetUuid
#undef cuEventElapsedTime
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end);

#if CUDA_VERSION < 11070
typedef int CUmemRangeHandleType;
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr dptr, size_t size,
				       CUmemRangeHandleType handleType, unsigned long long flags);
#endif
#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent);
#endif

#define STANDIN_SHARED_MEMORY (48 * KIB)
#define STANDIN_MAX_THREADS 1024
/* An attribute that old headers lack. */
#define STANDIN_DMA_BUF_SUPPORTED 124

struct CUfunc_st {
	const char *name;
	struct backend_kernel_info info;
};

struct CUstream_st {
	uint64_t busy_until;
	/* Takes the work instead, while it is not NULL. */
	CUgraph capture;
};

extern struct fleet fleet;
extern _Atomic CUresult sticky_error;

/* What a call that needs a context must fail with, if anything. */
CUresult context_check(void);
const struct fleet_card *context_card(void);

/* A real driver of an older version would lack the symbol, so this aborts. */
void driver_require(unsigned int version, const char *call);

/* Whether the card can reach these bytes: they are its own, or registered. */
bool memory_reachable(CUdeviceptr start, size_t size);

/* Its memory goes out through udmabuf, where the kernel has that. */
bool memory_is_exportable(void);

/* The stream stays busy for that much longer. */
void stream_occupy(CUstream stream, uint64_t ns);

/* For a stream that is capturing. Other work than a launch spoils the capture, if there is one. */
CUresult graph_capture_launch(CUstream stream, CUfunction function, unsigned int groups,
			      unsigned int group_size, void **values);
CUresult graph_capture_other(CUstream stream);

static inline void *memory_pointer(CUdeviceptr address)
{
	return (void *)(uintptr_t)address;
}

#endif
