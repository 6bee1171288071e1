// SPDX-License-Identifier: MIT
#include "worker/opencl/opencl.h"

/* What NVIDIA's driver answers once a kernel has touched memory that it must not. */
#define NVIDIA_ILLEGAL_ACCESS (-9999)

#define STATUS(name, errnum)        \
	{                           \
		name, errnum, #name \
	}

static const struct {
	cl_int status;
	int errnum;
	const char *name;
} statuses[] = {
	STATUS(CL_DEVICE_NOT_AVAILABLE, EBUSY),
	STATUS(CL_COMPILER_NOT_AVAILABLE, ENOEXEC),
	STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, ENOMEM),
	STATUS(CL_OUT_OF_RESOURCES, EIO),
	STATUS(CL_OUT_OF_HOST_MEMORY, ENOMEM),
	STATUS(CL_PROFILING_INFO_NOT_AVAILABLE, ENOTSUP),
	STATUS(CL_MEM_COPY_OVERLAP, EINVAL),
	STATUS(CL_BUILD_PROGRAM_FAILURE, EINVAL),
	STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET, EINVAL),
	STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, EIO),
	STATUS(CL_INVALID_VALUE, EINVAL),
	STATUS(CL_INVALID_DEVICE, ENODEV),
	STATUS(CL_INVALID_CONTEXT, EIO),
	STATUS(CL_INVALID_COMMAND_QUEUE, EIO),
	STATUS(CL_INVALID_HOST_PTR, EINVAL),
	STATUS(CL_INVALID_MEM_OBJECT, EINVAL),
	STATUS(CL_INVALID_BINARY, ENOEXEC),
	STATUS(CL_INVALID_BUILD_OPTIONS, EINVAL),
	STATUS(CL_INVALID_ARG_INDEX, EINVAL),
	STATUS(CL_INVALID_ARG_VALUE, EINVAL),
	STATUS(CL_INVALID_ARG_SIZE, EINVAL),
	STATUS(CL_INVALID_KERNEL_ARGS, EINVAL),
	STATUS(CL_INVALID_WORK_GROUP_SIZE, EINVAL),
	STATUS(CL_INVALID_WORK_ITEM_SIZE, EINVAL),
	STATUS(CL_INVALID_OPERATION, EINVAL),
	STATUS(CL_INVALID_BUFFER_SIZE, ENOMEM),
	STATUS(CL_INVALID_GLOBAL_WORK_SIZE, EINVAL),
	{ NVIDIA_ILLEGAL_ACCESS, EIO, "an illegal memory access" },
};

int opencl_check(cl_int status, const char *action)
{
	if (status == CL_SUCCESS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if (statuses[i].status == status)
			return error_set(statuses[i].errnum, "cannot %s: %s", action,
					 statuses[i].name);
	return error_set(EIO, "cannot %s: OpenCL error %d", action, status);
}

int opencl_check_work(struct backend_device *device, cl_int status, const char *action)
{
	int ret = opencl_check(status, action);

	/* OpenCL has no word for a spoilt context, so anything but a plain refusal counts as one. */
	return ret == -EIO ? backend_device_lose(device) : ret;
}
