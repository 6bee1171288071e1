// SPDX-License-Identifier: MIT
#include "worker/cuda/backend.h"

void cuda_marker_free(struct backend_marker *marker)
{
	cuda_device_bind(marker->device);
	cu.event_destroy(marker->handle);
}

int cuda_marker_poll(struct backend_marker *marker)
{
	CUresult result;

	cuda_device_bind(marker->device);
	result = cu.event_query(marker->handle);
	if (result == CUDA_ERROR_NOT_READY)
		return 0;
	if (marker->device->prints)
		cu.event_wait(marker->handle);
	return cuda_check(marker->device, result, "finish the work") ?: 1;
}

int cuda_marker_elapsed(struct backend_marker *start, struct backend_marker *end, uint64_t *ns)
{
	CUresult result;
	float ms = 0;

	cuda_device_bind(start->device);
	result = cu.event_elapsed(&ms, start->handle, end->handle);
	*ns = ms > 0 ? (uint64_t)((double)ms * NS_PER_MS) : 0;
	return cuda_check(start->device, result, "time the work");
}
