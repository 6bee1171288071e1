// SPDX-License-Identifier: MIT
#include "standin/cuda/standin.h"

struct CUevent_st {
	uint64_t reached_at;
	bool timed;
};

CUresult cuStreamCreate(CUstream *phStream, __maybe_unused unsigned int Flags)
{
	CUresult result = context_check();

	*phStream = result ? NULL : calloc(1, sizeof(**phStream));
	return *phStream ? CUDA_SUCCESS : result ?: CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamDestroy(CUstream hStream)
{
	free(hStream);
	return context_check();
}

CUresult cuStreamSynchronize(CUstream hStream)
{
	while (!context_check() && monotonic_ns() < hStream->busy_until)
		usleep(1000);
	return context_check();
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
	CUresult result = context_check();

	*phEvent = result ? NULL : calloc(1, sizeof(**phEvent));
	if (!*phEvent)
		return result ?: CUDA_ERROR_OUT_OF_MEMORY;
	(*phEvent)->timed = !(Flags & CU_EVENT_DISABLE_TIMING);
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
	free(hEvent);
	return context_check();
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
	uint64_t now = monotonic_ns();

	hEvent->reached_at = MAX(now, hStream->busy_until);
	return context_check();
}

CUresult cuEventQuery(CUevent hEvent)
{
	if (!context_check() && monotonic_ns() < hEvent->reached_at)
		return CUDA_ERROR_NOT_READY;
	return context_check();
}

CUresult cuEventSynchronize(CUevent hEvent)
{
	while (cuEventQuery(hEvent) == CUDA_ERROR_NOT_READY)
		usleep(1000);
	return context_check();
}

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
	if (!start->timed || !end->timed)
		return CUDA_ERROR_INVALID_HANDLE;
	*ms = (float)(int64_t)(end->reached_at - start->reached_at) / NS_PER_MS;
	return cuEventQuery(start) ?: cuEventQuery(end);
}
