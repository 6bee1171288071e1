// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "standin/cuda/standin.h"

struct fleet fleet;
_Atomic CUresult sticky_error;
static __thread const struct fleet_card *current, *pushed[4];
static __thread size_t push_count;

CUresult context_check(void)
{
	return current ? sticky_error : CUDA_ERROR_INVALID_CONTEXT;
}

const struct fleet_card *context_card(void)
{
	return current;
}

void driver_require(unsigned int version, const char *call)
{
	if (fleet.driver >= version)
		return;
	fprintf(stderr, "a driver of version %u has no %s\n", fleet.driver, call);
	abort();
}

CUresult cuInit(__maybe_unused unsigned int flags)
{
	static const struct {
		const char *fault;
		int result;
	} failures[] = {
		{ "stub", 34 }, { "no-device", 100 }, { "mismatch", 803 }, { "forward", 804 }
	};

	if (!fleet.driver)
		fleet_load(&fleet, "STANDIN_CUDA_FAULTS");
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++)
		if (fleet_has_fault(&fleet, failures[i].fault))
			return failures[i].result;
	return fleet.card_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
	*driverVersion = (int)fleet.driver;
	return CUDA_SUCCESS;
}

#define RESULT(name, text)        \
	{                         \
		name, #name, text \
	}

static const struct {
	CUresult result;
	const char *name;
	const char *text;
} results[] = {
	RESULT(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
	RESULT(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
	RESULT(CUDA_ERROR_INVALID_IMAGE, "the image is invalid"),
	RESULT(CUDA_ERROR_INVALID_CONTEXT, "no context is current"),
	RESULT(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available"),
	RESULT(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
	RESULT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is from an unsupported toolchain"),
	RESULT(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
	RESULT(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
};

static CUresult result_describe(CUresult result, const char **to, bool by_name)
{
	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		if (results[i].result == result) {
			*to = by_name ? results[i].name : results[i].text;
			return CUDA_SUCCESS;
		}
	}
	*to = NULL;
	return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
	return result_describe(error, pStr, true);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
	return result_describe(error, pStr, false);
}

CUresult cuDeviceGetCount(int *count)
{
	*count = (int)fleet.card_count;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	*device = ordinal;
	return (unsigned int)ordinal < fleet.card_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
	if (!dev && fleet_has_fault(&fleet, "first-card-lost"))
		return CUDA_ERROR_UNKNOWN;
	snprintf(name, len, "%s", fleet.cards[dev].name);
	return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, __maybe_unused CUdevice dev)
{
	*bytes = fleet.memory;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
	memcpy(uuid->bytes, fleet.cards[device].uuid, sizeof(uuid->bytes));
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
	driver_require(11040, __func__);
	return cuDeviceGetUuid(uuid, dev);
}

static int compute_mode(void)
{
	if (fleet_has_fault(&fleet, "prohibited"))
		return CU_COMPUTEMODE_PROHIBITED;
	return fleet_has_fault(&fleet, "exclusive") ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS :
						      CU_COMPUTEMODE_DEFAULT;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
	const struct fleet_card *card = &fleet.cards[dev];
	const int values[MAX(CU_DEVICE_ATTRIBUTE_MAX, STANDIN_DMA_BUF_SUPPORTED + 1)] = {
		[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = STANDIN_MAX_THREADS,
		[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = STANDIN_MAX_THREADS,
		[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = STANDIN_MAX_THREADS,
		[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
		[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
		[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = UINT16_MAX,
		[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = UINT16_MAX,
		[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = STANDIN_SHARED_MEMORY,
		[CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
		[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 20,
		[CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
		[CU_DEVICE_ATTRIBUTE_COMPUTE_MODE] = compute_mode(),
		[CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = (int)card->pci_bus,
		[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = (int)card->architecture / 10,
		[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = (int)card->architecture % 10,
		[CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS] =
			CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST,
		[STANDIN_DMA_BUF_SUPPORTED] = memory_is_exportable(),
		[CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = !fleet_has_fault(&fleet, "no-pools"),
	};

	if (attrib == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED && fleet.driver < 11020)
		return CUDA_ERROR_INVALID_VALUE;
	*pi = values[attrib];
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
	if (compute_mode() == CU_COMPUTEMODE_PROHIBITED ||
	    (compute_mode() == CU_COMPUTEMODE_EXCLUSIVE_PROCESS && !fleet_claim(dev)))
		return CUDA_ERROR_INVALID_DEVICE;
	*pctx = (CUcontext)&fleet.cards[dev];
	return sticky_error;
}

CUresult cuDevicePrimaryCtxRelease(__maybe_unused CUdevice dev)
{
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
	current = (const struct fleet_card *)ctx;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
	*pctx = (CUcontext)current;
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
	if (push_count == ARRAY_SIZE(pushed))
		abort();
	pushed[push_count++] = current;
	return cuCtxSetCurrent(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
	if (!push_count)
		abort();
	*pctx = (CUcontext)current;
	current = pushed[--push_count];
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	*device = current ? (CUdevice)(current - fleet.cards) : 0;
	return context_check();
}
