/* SPDX-License-Identifier: MIT */
/* The few calls of libcuda.so.1 that the library makes. It builds without the toolkit's headers. */
#ifndef COMMON_LIBCUDA_H
#define COMMON_LIBCUDA_H

#include <safedma/cuda.h>

#include "common/error.h"

struct CUctx_st;
struct CUevent_st;

/* Each by its exact symbol, with the first driver that has it. On an older one it stays NULL. */
#define LIBCUDA_CALLS(CALL)                                                                  \
	CALL(error_string, cuGetErrorString, 0, int, const char **)                          \
	CALL(device_get, cuDeviceGet, 0, int *, int)                                         \
	CALL(device_attribute, cuDeviceGetAttribute, 0, int *, int, int)                     \
	CALL(primary_retain, cuDevicePrimaryCtxRetain, 0, struct CUctx_st **, int)           \
	CALL(primary_release, cuDevicePrimaryCtxRelease_v2, 0, int)                          \
	CALL(context_get, cuCtxGetCurrent, 0, struct CUctx_st **)                            \
	CALL(context_push, cuCtxPushCurrent_v2, 0, struct CUctx_st *)                        \
	CALL(context_pop, cuCtxPopCurrent_v2, 0, struct CUctx_st **)                         \
	CALL(context_device, cuCtxGetDevice, 0, int *)                                       \
	CALL(context_wait, cuCtxSynchronize, 0, void)                                        \
	CALL(capture_mode, cuThreadExchangeStreamCaptureMode, 0, int *)                      \
	CALL(memory_alloc, cuMemAlloc_v2, 0, char **, size_t)                                \
	CALL(memory_free, cuMemFree_v2, 0, char *)                                           \
	CALL(pointer_set, cuPointerSetAttribute, 0, const void *, int, char *)               \
	CALL(host_register, cuMemHostRegister_v2, 0, void *, size_t, unsigned int)           \
	CALL(host_unregister, cuMemHostUnregister, 0, void *)                                \
	CALL(copy, cuMemcpyAsync, 0, char *, const char *, size_t, struct CUstream_st *)     \
	CALL(stream_create, cuStreamCreate, 0, struct CUstream_st **, unsigned int)          \
	CALL(stream_destroy, cuStreamDestroy_v2, 0, struct CUstream_st *)                    \
	CALL(stream_after, cuStreamWaitEvent, 0, struct CUstream_st *, struct CUevent_st *,  \
	     unsigned int)                                                                   \
	CALL(event_create, cuEventCreate, 0, struct CUevent_st **, unsigned int)             \
	CALL(event_destroy, cuEventDestroy_v2, 0, struct CUevent_st *)                       \
	CALL(event_record, cuEventRecord, 0, struct CUevent_st *, struct CUstream_st *)      \
	CALL(event_wait, cuEventSynchronize, 0, struct CUevent_st *)                         \
	CALL(flush_writes, cuFlushGPUDirectRDMAWrites, 11030, int, int)                      \
	CALL(range_export, cuMemGetHandleForAddressRange, 11070, int *, char *, size_t, int, \
	     unsigned long long)                                                             \
	CALL(context_record, cuCtxRecordEvent, 12050, struct CUctx_st *, struct CUevent_st *)

/* cuda.h's values, without the CU_ of their names. */
enum libcuda_constant {
	LIBCUDA_ERROR_OUT_OF_MEMORY = 2,
	LIBCUDA_STREAM_NON_BLOCKING = 1,
	LIBCUDA_EVENT_BLOCKING_SYNC = 1,
	LIBCUDA_EVENT_DISABLE_TIMING = 2,
	LIBCUDA_STREAM_CAPTURE_MODE_RELAXED = 2,
	LIBCUDA_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
	LIBCUDA_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS = 117,
	LIBCUDA_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING = 118,
	LIBCUDA_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED = 124,
	LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST = 1,
	LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX = 0,
	LIBCUDA_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER = 100,
	LIBCUDA_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1,
	LIBCUDA_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE = 1,
};

struct libcuda {
#define LIBCUDA_MEMBER(member, symbol, since, ...) int (*(member))(__VA_ARGS__);
	LIBCUDA_CALLS(LIBCUDA_MEMBER)
#undef LIBCUDA_MEMBER
};

extern struct libcuda libcuda;

/* Fills in `libcuda` and initialises the driver. It stays loaded. */
__must_check int libcuda_load(void);

/* Returns 0 for CUDA_SUCCESS; otherwise sets the error "cannot <action>: <result>". */
int libcuda_check(int result, const char *action);

#endif
