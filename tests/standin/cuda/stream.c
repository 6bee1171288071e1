// SPDX-License-Identifier: MIT
#include "standin/cuda/standin.h"

struct CUevent_st {
	uint64_t reached_at;
	bool timed;
};

/* Of the busiest stream. */
static _Atomic uint64_t context_busy_until;

void stream_occupy(CUstream stream, uint64_t ns)
{
	uint64_t now = monotonic_ns(), seen = context_busy_until;

	stream->busy_until = MAX(stream->busy_until, now) + ns;
	while (seen < stream->busy_until &&
	       !atomic_compare_exchange_weak(&context_busy_until, &seen, stream->busy_until))
		;
}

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

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, __maybe_unused unsigned int Flags)
{
	fleet_record(__func__);
	/* The default streams run nothing here. */
	if ((uintptr_t)hStream > (uintptr_t)CU_STREAM_PER_THREAD)
		hStream->busy_until = MAX(hStream->busy_until, hEvent->reached_at);
	return context_check();
}

CUresult cuCtxRecordEvent(__maybe_unused CUcontext hCtx, CUevent hEvent)
{
	driver_require(12050, __func__);
	hEvent->reached_at = context_busy_until;
	return context_check();
}

CUresult cuCtxSynchronize(void)
{
	return cuEventSynchronize(&(struct CUevent_st){ .reached_at = context_busy_until });
}

CUresult cuThreadExchangeStreamCaptureMode(__maybe_unused CUstreamCaptureMode *mode)
{
	return CUDA_SUCCESS;
}
