// SPDX-License-Identifier: MIT
#include "worker/opencl/opencl.h"

void opencl_marker_free(struct backend_marker *marker)
{
	cl->clReleaseEvent(marker->handle);
}

int opencl_marker_poll(struct backend_marker *marker)
{
	cl_int state = CL_QUEUED;
	cl_int status = cl->clGetEventInfo(marker->handle, CL_EVENT_COMMAND_EXECUTION_STATUS,
					   sizeof(state), &state, NULL);

	if (status == CL_SUCCESS && state == CL_COMPLETE && marker->device->prints)
		cl->clWaitForEvents(1, (cl_event[]){ marker->handle });
	if (status == CL_SUCCESS && state >= CL_COMPLETE)
		return state == CL_COMPLETE;
	opencl_check(status ?: state, "finish the work");
	error_set(EIO, "%s %s", marker->device->info.name, safedma_error_message());
	return backend_device_lose(marker->device);
}

bool opencl_marker_sleep(struct backend_marker *marker)
{
	cl_event event = marker->handle;

	/* NVIDIA's wait spins. */
	return !opencl_is_nvidia(&marker->device->info) &&
	       cl->clWaitForEvents(1, &event) == CL_SUCCESS;
}

static cl_int marker_time(const struct backend_marker *marker, cl_ulong *ns)
{
	return cl->clGetEventProfilingInfo(marker->handle, CL_PROFILING_COMMAND_END, sizeof(*ns),
					   ns, NULL);
}

int opencl_marker_elapsed(struct backend_marker *start, struct backend_marker *end, uint64_t *ns)
{
	cl_ulong from = 0, to = 0;
	cl_int status = marker_time(start, &from) ?: marker_time(end, &to);

	*ns = to > from ? to - from : 0;
	return opencl_check(status, "time the work");
}
