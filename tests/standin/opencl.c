// SPDX-License-Identifier: MIT
/*
 * An OpenCL driver for cards that are not at hand. PoCL does the work, so any kernel runs. This
 * puts the fleet's names and limits on it, and the habits of separate cards: host buffers are
 * cached on the device, and an FPGA has no compiler. PoCL's objects keep PoCL's table of calls, so
 * it serves only callers that take the table from the platform, as the back end does.
 */
#include <dlfcn.h>
#include <string.h>

#include "standin/fleet.h"
#include "worker/opencl/opencl.h"

#define NVIDIA_EXTENSIONS "cl_khr_device_uuid cl_khr_pci_bus_info cl_nv_device_attribute_query"
#define AMD_EXTENSIONS "cl_amd_device_attribute_query"

static struct fleet fleet;
static const cl_icd_dispatch *pocl;
static cl_device_id pocl_device;
static cl_icd_dispatch calls;
static const cl_icd_dispatch *platform = &calls;

static bool is_fpga, has_binary;
/* The buffers that are the arguments of the launch to come. */
static cl_mem arguments[BACKEND_MAX_PARAMETERS];

/* A device's id is the address of its card. */
static const struct fleet_card *card_of(cl_device_id id)
{
	return (const struct fleet_card *)id;
}

static bool is_gpu(const struct fleet_card *card)
{
	return card->architecture || card->is_amd;
}

static cl_int answer(const void *value, size_t size, size_t room, void *to, size_t *size_out)
{
	if (to && room < size)
		return CL_INVALID_VALUE;
	if (to)
		memcpy(to, value, size);
	if (size_out)
		*size_out = size;
	return CL_SUCCESS;
}

#define ANSWER(type, ...) answer(&(type){ __VA_ARGS__ }, sizeof(type), room, to, size)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, to, size)

static cl_int platform_info(__maybe_unused cl_platform_id id, cl_platform_info name, size_t room,
			    void *to, size_t *size)
{
	return name == CL_PLATFORM_NAME ? ANSWER_TEXT("Stand-in OpenCL") : CL_INVALID_VALUE;
}

static cl_int devices_list(__maybe_unused cl_platform_id id, __maybe_unused cl_device_type type,
			   cl_uint room, cl_device_id *ids, cl_uint *count)
{
	*count = fleet_has_fault(&fleet, "no-device") ? 0 : fleet.card_count;
	for (cl_uint i = 0; i < MIN(room, *count); i++)
		ids[i] = (cl_device_id)&fleet.cards[i];
	return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t room, void *to, size_t *size)
{
	const struct fleet_card *card = card_of(id);
	const char *extensions = card->architecture ? NVIDIA_EXTENSIONS :
				 card->is_amd	    ? AMD_EXTENSIONS :
						      "";

	switch (name) {
	case CL_DEVICE_NAME:
		return ANSWER_TEXT(card->name);
	case CL_DEVICE_EXTENSIONS:
		return ANSWER_TEXT(extensions);
	case CL_DEVICE_TYPE:
		return ANSWER(cl_device_type,
			      is_gpu(card) ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ACCELERATOR);
	case CL_DEVICE_COMPILER_AVAILABLE:
		return ANSWER(cl_bool, is_gpu(card));
	case CL_DEVICE_HOST_UNIFIED_MEMORY:
		return ANSWER(cl_bool, fleet_has_fault(&fleet, "claims-unified") ||
					       fleet_has_fault(&fleet, "xrt"));
	case CL_DEVICE_GLOBAL_MEM_SIZE:
		return ANSWER(cl_ulong, fleet.memory);
	case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
		return ANSWER(cl_ulong, fleet.memory / 4);
	case CL_DEVICE_UUID_KHR:
		return answer(card->uuid, sizeof(card->uuid), room, to, size);
	case CL_DEVICE_PCI_BUS_INFO_KHR:
		return ANSWER(cl_device_pci_bus_info_khr, .pci_bus = card->pci_bus);
	case CL_DEVICE_TOPOLOGY_AMD:
		return answer((const uint8_t[24]){ 1, [21] = card->pci_bus }, 24, room, to, size);
	case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
		return ANSWER(cl_uint, card->architecture / 10);
	case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
		return ANSWER(cl_uint, card->architecture % 10);
	default:
		return pocl->clGetDeviceInfo(pocl_device, name, room, to, size);
	}
}

static cl_context context_create(__maybe_unused const cl_context_properties *properties,
				 __maybe_unused cl_uint count, const cl_device_id *ids,
				 void (*notify)(const char *, const void *, size_t, void *),
				 void *data, cl_int *status)
{
	const struct fleet_card *card = card_of(*ids);

	if ((!is_gpu(card) || fleet_has_fault(&fleet, "exclusive")) &&
	    !fleet_claim(card - fleet.cards)) {
		*status = CL_DEVICE_NOT_AVAILABLE;
		return NULL;
	}
	is_fpga = !is_gpu(card);
	return pocl->clCreateContext(NULL, 1, &pocl_device, notify, data, status);
}

static cl_command_queue queue_create(cl_context context, __maybe_unused cl_device_id id,
				     cl_command_queue_properties properties, cl_int *status)
{
	return pocl->clCreateCommandQueue(context, pocl_device, properties, status);
}

static cl_mem buffer_create(cl_context context, cl_mem_flags flags, size_t size, void *host,
			    cl_int *status)
{
	if (!has_binary && fleet_has_fault(&fleet, "xrt")) {
		*status = CL_OUT_OF_HOST_MEMORY;
		return NULL;
	}
	if (flags & CL_MEM_USE_HOST_PTR)
		flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
	return pocl->clCreateBuffer(context, flags, size, host, status);
}

static cl_program binary_load(cl_context context, __maybe_unused cl_uint count,
			      __maybe_unused const cl_device_id *ids, const size_t *sizes,
			      const unsigned char **binaries, cl_int *statuses, cl_int *status)
{
	has_binary = true;
	return pocl->clCreateProgramWithBinary(context, 1, &pocl_device, sizes, binaries, statuses,
					       status);
}

static cl_int program_build(cl_program program, __maybe_unused cl_uint count,
			    const cl_device_id *ids, const char *options,
			    void (*notify)(cl_program, void *), void *data)
{
	size_t source_size = 0;

	pocl->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &source_size);
	if (source_size > 1 && !is_gpu(card_of(*ids)))
		return CL_COMPILER_NOT_AVAILABLE;
	if (source_size > 1)
		fleet_record("clBuildProgram");
	return pocl->clBuildProgram(program, 1, &pocl_device, options, notify, data);
}

static cl_int build_info(cl_program program, __maybe_unused cl_device_id id,
			 cl_program_build_info name, size_t room, void *to, size_t *size)
{
	return pocl->clGetProgramBuildInfo(program, pocl_device, name, room, to, size);
}

static cl_int group_info(cl_kernel kernel, __maybe_unused cl_device_id id,
			 cl_kernel_work_group_info name, size_t room, void *to, size_t *size)
{
	return pocl->clGetKernelWorkGroupInfo(kernel, pocl_device, name, room, to, size);
}

/* XRT numbers the address spaces from 0, as scalar, global, constant and local. */
static cl_int parameter_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
			     void *to, size_t *size)
{
	cl_int status = pocl->clGetKernelArgInfo(kernel, index, name, room, to, size);
	cl_uint *number = to;

	if (status != CL_SUCCESS || !fleet_has_fault(&fleet, "xrt"))
		return status;
	if (name == CL_KERNEL_ARG_ADDRESS_QUALIFIER)
		*number = (*number == CL_KERNEL_ARG_ADDRESS_GLOBAL) +
			  2 * (*number == CL_KERNEL_ARG_ADDRESS_CONSTANT) +
			  3 * (*number == CL_KERNEL_ARG_ADDRESS_LOCAL);
	if (name == CL_KERNEL_ARG_ACCESS_QUALIFIER)
		*number = 0;
	return name == CL_KERNEL_ARG_TYPE_QUALIFIER ? CL_INVALID_VALUE : CL_SUCCESS;
}

static cl_int argument_set(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	cl_kernel_arg_address_qualifier space = 0;

	pocl->clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(space),
				 &space, NULL);
	if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL && value && index < ARRAY_SIZE(arguments))
		arguments[index] = *(const cl_mem *)value;
	return pocl->clSetKernelArg(kernel, index, size, value);
}

/* OpenCL leaves a launch with a buffer and its sub-buffer undefined, and this FPGA does nothing. */
static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
		     const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
		     const cl_event *events, cl_event *event)
{
	bool undefined = false;

	for (size_t i = 0; is_fpga && i < ARRAY_SIZE(arguments); i++) {
		cl_mem parent = NULL;

		if (arguments[i])
			pocl->clGetMemObjectInfo(arguments[i], CL_MEM_ASSOCIATED_MEMOBJECT,
						 sizeof(cl_mem), &parent, NULL);
		for (size_t k = 0; parent && k < ARRAY_SIZE(arguments); k++)
			undefined |= arguments[k] == parent;
	}
	memset(arguments, 0, sizeof(arguments));
	if (undefined)
		return CL_SUCCESS;
	return pocl->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
					    events, event);
}

static bool pocl_load(void)
{
	void *library = dlopen("libpocl.so.2", RTLD_LAZY | RTLD_LOCAL);
	void *(*find)(const char *name) =
		library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
	clIcdGetPlatformIDsKHR_fn list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
	cl_platform_id id;

	setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
	if (!list || list(1, &id, NULL) != CL_SUCCESS)
		return false;
	pocl = *(const cl_icd_dispatch *const *)id;
	calls = *pocl;
	calls.clGetPlatformInfo = platform_info;
	calls.clGetDeviceIDs = devices_list;
	calls.clGetDeviceInfo = device_info;
	calls.clCreateContext = context_create;
	calls.clCreateCommandQueue = queue_create;
	calls.clCreateBuffer = buffer_create;
	calls.clCreateProgramWithBinary = binary_load;
	calls.clBuildProgram = program_build;
	calls.clGetProgramBuildInfo = build_info;
	calls.clGetKernelWorkGroupInfo = group_info;
	calls.clGetKernelArgInfo = parameter_info;
	calls.clSetKernelArg = argument_set;
	calls.clEnqueueNDRangeKernel = launch;
	return pocl->clGetDeviceIDs(id, CL_DEVICE_TYPE_CPU, 1, &pocl_device, NULL) == CL_SUCCESS;
}

static cl_int platforms_list(cl_uint room, cl_platform_id *ids, cl_uint *count)
{
	if (!fleet.driver)
		fleet_load(&fleet, "STANDIN_OPENCL_FAULTS");
	if (!pocl_device && !pocl_load())
		return CL_PLATFORM_NOT_FOUND_KHR;
	if (room)
		*ids = (cl_platform_id)&platform;
	*count = 1;
	return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *func_name)
{
	return strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0 ? platforms_list : NULL;
}
