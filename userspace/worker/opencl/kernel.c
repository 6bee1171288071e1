// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "worker/opencl/opencl.h"

#define MAX_VALUE_SIZE 128

static int kernel_refuse(cl_program program, const struct backend_kernel *kernel)
{
	char known[900] = "";
	size_t size = 0, used = 0;
	char *names, *rest;

	cl->clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
	names = calloc(1, size + 1);
	if (!names)
		return error_no_memory();
	cl->clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL);
	for (const char *name = strtok_r(names, ";", &rest); name && used < sizeof(known);
	     name = strtok_r(NULL, ";", &rest))
		used += snprintf(known + used, sizeof(known) - used, "%s%s", used ? ", " : "",
				 name);
	free(names);
	return backend_kernel_refuse_name(kernel, known);
}

/* XRT answers with its own numbers for the address spaces. */
enum xrt_space {
	XRT_SCALAR = 0,
	XRT_LOCAL = 3,
};

static enum backend_parameter_kind parameter_kind(cl_kernel kernel, cl_uint index)
{
	cl_kernel_arg_address_qualifier space;

	if (cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(space),
				   &space, NULL) == CL_SUCCESS) {
		if (space == CL_KERNEL_ARG_ADDRESS_LOCAL || space == XRT_LOCAL)
			return BACKEND_PARAMETER_LOCAL;
		if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE || space == XRT_SCALAR)
			return BACKEND_PARAMETER_VALUE;
		return BACKEND_PARAMETER_MEMORY;
	}
	/* A binary need not tell. Only buffers and local memory may be given no value. */
	if (cl->clSetKernelArg(kernel, index, sizeof(cl_mem), NULL) == CL_SUCCESS)
		return BACKEND_PARAMETER_UNKNOWN;
	return BACKEND_PARAMETER_VALUE;
}

static bool parameter_is_const(cl_kernel kernel, cl_uint index)
{
	cl_kernel_arg_type_qualifier qualifiers = 0;

	cl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof(qualifiers),
			       &qualifiers, NULL);
	return qualifiers & CL_KERNEL_ARG_TYPE_CONST;
}

/* A driver that knows the size refuses every other. */
static uint32_t size_by_trial(cl_kernel kernel, cl_uint index)
{
	static const uint8_t zeros[MAX_VALUE_SIZE] __attribute__((aligned(MAX_VALUE_SIZE)));
	uint32_t found = 0;

	for (uint32_t size = 1; size <= sizeof(zeros); size++) {
		if (cl->clSetKernelArg(kernel, index, size, zeros) != CL_SUCCESS)
			continue;
		if (found)
			return 0;
		found = size;
	}
	return found;
}

static cl_int kernel_limits(const struct backend_device *device, cl_kernel kernel,
			    struct backend_kernel_info *info)
{
	cl_device_id id = opencl_device(device)->id;
	size_t group_size = 0, multiple = 1, required[3] = { 0 };
	cl_ulong local_memory = 0;
	cl_int status;

	status =
		cl->clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(group_size), &group_size, NULL) ?:
			cl->clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
						     sizeof(required), required, NULL);
	cl->clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
				     sizeof(multiple), &multiple, NULL);
	cl->clGetKernelWorkGroupInfo(kernel, id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(local_memory),
				     &local_memory, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(required); i++)
		info->required_local[i] = required[i];
	/* NVIDIA answers 256 for every kernel, and runs larger groups if their registers fit. */
	if (opencl_is_nvidia(&device->info))
		group_size = device->info.max_group_size;
	info->max_group_size = MIN(group_size, device->info.max_group_size);
	info->preferred_multiple = MAX(multiple, 1);
	info->static_local_memory = local_memory;
	info->max_local_memory =
		device->info.local_memory_size - MIN(local_memory, device->info.local_memory_size);
	return status;
}

static int parameter_describe(const struct backend_program *program, struct backend_kernel *kernel,
			      cl_uint index)
{
	struct backend_parameter *parameter = &kernel->info.parameters[index];
	int ret;

	parameter->kind = parameter_kind(kernel->handle, index);
	ret = opencl_type_describe(program, kernel, index);
	if (ret)
		return ret;
	kernel->read_only |= (uint64_t)parameter_is_const(kernel->handle, index) << index;
	if (parameter->kind == BACKEND_PARAMETER_VALUE && !parameter->size)
		parameter->size = size_by_trial(kernel->handle, index);
	return 0;
}

int opencl_kernel_find(struct backend_program *program, struct backend_kernel *kernel)
{
	struct backend_kernel_info *info = &kernel->info;
	cl_int status;
	int ret;

	kernel->handle = cl->clCreateKernel(program->handle, kernel->name, &status);
	if (status == CL_INVALID_KERNEL_NAME)
		return kernel_refuse(program->handle, kernel);
	if (!kernel->handle)
		return opencl_check(status, "look up the kernel");
	status = kernel_limits(program->device, kernel->handle, info) ?:
			 cl->clGetKernelInfo(kernel->handle, CL_KERNEL_NUM_ARGS,
					     sizeof(info->parameter_count), &info->parameter_count,
					     NULL);
	ret = opencl_check(status, "ask for the kernel's limits");
	for (cl_uint i = 0; !ret && i < MIN(info->parameter_count, BACKEND_MAX_PARAMETERS); i++)
		ret = parameter_describe(program, kernel, i);
	if (ret)
		opencl_kernel_free(kernel);
	return ret;
}

void opencl_kernel_free(struct backend_kernel *kernel)
{
	cl->clReleaseKernel(kernel->handle);
}
