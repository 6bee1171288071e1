/* SPDX-License-Identifier: MIT */
/* libcuda.so.1, loaded at run time. */
#ifndef WORKER_CUDA_DRIVER_H
#define WORKER_CUDA_DRIVER_H

#include <cuda.h>

#include "worker/backend/ops.h"

/*
 * Each call by its exact symbol, since cuda.h renames some to versions that older drivers lack,
 * and with the first driver that has it. On an older driver its pointer stays NULL.
 */
#define CUDA_CALLS(CALL)                                                \
	CALL(error_name, cuGetErrorName, 0)                             \
	CALL(error_string, cuGetErrorString, 0)                         \
	CALL(device_count, cuDeviceGetCount, 0)                         \
	CALL(device_get, cuDeviceGet, 0)                                \
	CALL(device_name, cuDeviceGetName, 0)                           \
	CALL(device_attribute, cuDeviceGetAttribute, 0)                 \
	CALL(device_memory, cuDeviceTotalMem_v2, 0)                     \
	CALL(device_uuid, cuDeviceGetUuid, 0)                           \
	CALL(context_retain, cuDevicePrimaryCtxRetain, 0)               \
	CALL(context_release, cuDevicePrimaryCtxRelease_v2, 0)          \
	CALL(context_set, cuCtxSetCurrent, 0)                           \
	CALL(memory_info, cuMemGetInfo_v2, 0)                           \
	CALL(memory_alloc, cuMemAlloc_v2, 0)                            \
	CALL(memory_free, cuMemFree_v2, 0)                              \
	CALL(host_register, cuMemHostRegister_v2, 0)                    \
	CALL(host_unregister, cuMemHostUnregister, 0)                   \
	CALL(host_pointer, cuMemHostGetDevicePointer_v2, 0)             \
	CALL(copy, cuMemcpyAsync, 0)                                    \
	CALL(copy_2d, cuMemcpy2DAsync_v2, 0)                            \
	CALL(fill, cuMemsetD8Async, 0)                                  \
	CALL(fill_16, cuMemsetD16Async, 0)                              \
	CALL(fill_32, cuMemsetD32Async, 0)                              \
	CALL(fill_32_rows, cuMemsetD2D32Async, 0)                       \
	CALL(link_create, cuLinkCreate_v2, 0)                           \
	CALL(link_add, cuLinkAddData_v2, 0)                             \
	CALL(link_complete, cuLinkComplete, 0)                          \
	CALL(link_destroy, cuLinkDestroy, 0)                            \
	CALL(module_load, cuModuleLoadData, 0)                          \
	CALL(module_unload, cuModuleUnload, 0)                          \
	CALL(variable_get, cuModuleGetGlobal_v2, 0)                     \
	CALL(function_get, cuModuleGetFunction, 0)                      \
	CALL(function_attribute, cuFuncGetAttribute, 0)                 \
	CALL(function_set_attribute, cuFuncSetAttribute, 0)             \
	CALL(launch, cuLaunchKernel, 0)                                 \
	CALL(launch_cooperative, cuLaunchCooperativeKernel, 0)          \
	CALL(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor, 0) \
	CALL(stream_create, cuStreamCreate, 0)                          \
	CALL(stream_destroy, cuStreamDestroy_v2, 0)                     \
	CALL(stream_wait, cuStreamSynchronize, 0)                       \
	CALL(event_create, cuEventCreate, 0)                            \
	CALL(event_destroy, cuEventDestroy_v2, 0)                       \
	CALL(event_record, cuEventRecord, 0)                            \
	CALL(event_query, cuEventQuery, 0)                              \
	CALL(event_wait, cuEventSynchronize, 0)                         \
	CALL(event_elapsed, cuEventElapsedTime, 0)                      \
	CALL(pool_get, cuDeviceGetDefaultMemPool, 11020)                \
	CALL(pool_alloc, cuMemAllocAsync, 11020)                        \
	CALL(pool_free, cuMemFreeAsync, 11020)                          \
	CALL(pool_set_attribute, cuMemPoolSetAttribute, 11020)          \
	CALL(pool_statistic, cuMemPoolGetAttribute, 11030)              \
	CALL(partition_uuid, cuDeviceGetUuid_v2, 11040)                 \
	CALL(capture_begin, cuStreamBeginCapture_v2, 12000)             \
	CALL(capture_end, cuStreamEndCapture, 12000)                    \
	CALL(graph_instantiate, cuGraphInstantiateWithFlags, 12000)     \
	CALL(graph_update, cuGraphExecUpdate_v2, 12000)                 \
	CALL(graph_upload, cuGraphUpload, 12000)                        \
	CALL(graph_launch, cuGraphLaunch, 12000)                        \
	CALL(graph_destroy, cuGraphDestroy, 12000)                      \
	CALL(graph_release, cuGraphExecDestroy, 12000)                  \
	CALL(write_word, cuStreamWriteValue32_v2, 12000)                \
	CALL(function_count, cuModuleGetFunctionCount, 12040)           \
	CALL(function_list, cuModuleEnumerateFunctions, 12040)          \
	CALL(function_name, cuFuncGetName, 12040)                       \
	CALL(function_parameter, cuFuncGetParamInfo, 12040)

#if CUDA_VERSION < 11040
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device);
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
				     unsigned long long flags);
#endif
#if CUDA_VERSION < 12000
typedef struct {
	int result;
	CUgraphNode nodes[2];
} CUgraphExecUpdateResultInfo;
CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
			      CUgraphExecUpdateResultInfo *why);
CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
				 unsigned int flags);
#endif
#if CUDA_VERSION < 12040
CUresult cuModuleGetFunctionCount(unsigned int *count, CUmodule module);
CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned int count, CUmodule module);
CUresult cuFuncGetName(const char **name, CUfunction function);
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
#endif

struct cuda_driver {
	int version;
#define CUDA_MEMBER(member, symbol, since) typeof(symbol) *(member);
	CUDA_CALLS(CUDA_MEMBER)
#undef CUDA_MEMBER
};

extern struct cuda_driver cu;

/* Fills in `cu` and initialises the driver, or says why it is unusable. */
__must_check int cuda_driver_load(const struct backend_driver *driver);

/*
 * Returns 0 for CUDA_SUCCESS; otherwise sets the error "cannot <action>: <result>". A sticky error
 * marks @device, which may be NULL, as lost.
 */
int cuda_check(struct backend_device *device, CUresult result, const char *action);

#endif
