// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "worker/opencl/opencl.h"

/* Of cl_nv_device_attribute_query, though Khronos's headers lack them. */
#define DEVICE_PCI_BUS_ID_NV 0x4008
#define DEVICE_PCI_SLOT_ID_NV 0x4009
#define DEVICE_PCI_DOMAIN_ID_NV 0x400A

/* Of cl_amd_device_attribute_query, and likewise missing. */
#define TOPOLOGY_PCIE_AMD 1

struct topology_amd {
	cl_uint type;
	cl_uchar unused[17];
	cl_uchar bus;
	cl_uchar device;
	cl_uchar function;
};

#define MAX_DIMENSIONS 16
#define MAX_TEXT (16 * KIB)

/* What the driver does not tell stays as it was. */
static bool query(cl_device_id id, cl_device_info name, void *value, size_t size)
{
	return cl->clGetDeviceInfo(id, name, size, value, NULL) == CL_SUCCESS;
}

static uint32_t query_u32(cl_device_id id, cl_device_info name)
{
	cl_uint value = 0;

	query(id, name, &value, sizeof(value));
	return value;
}

static uint64_t query_u64(cl_device_id id, cl_device_info name)
{
	cl_ulong value = 0;

	query(id, name, &value, sizeof(value));
	return value;
}

static void text_trim(char *to, size_t size, const char *text)
{
	size_t length;

	text += strspn(text, " ");
	length = strnlen(text, size - 1);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	memcpy(to, text, length);
	to[length] = '\0';
}

static void query_text(cl_device_id id, cl_device_info name, char *to, size_t size)
{
	char text[MAX_TEXT] = "";

	query(id, name, text, sizeof(text) - 1);
	text_trim(to, size, text);
}

/* ROCm does not tell the domain, so it is that of the one AMD device with the rest of the address. */
static bool query_amd_address(cl_device_id id, cl_device_pci_bus_info_khr *pci)
{
	struct topology_amd topology = { 0 };
	unsigned int matches = 0;
	char pattern[PATH_MAX];
	glob_t paths;

	if (!query(id, CL_DEVICE_TOPOLOGY_AMD, &topology, sizeof(topology)) ||
	    topology.type != TOPOLOGY_PCIE_AMD)
		return false;
	*pci = (cl_device_pci_bus_info_khr){ 0, topology.bus, topology.device, topology.function };
	snprintf(pattern, sizeof(pattern), "%s/bus/pci/drivers/amdgpu/*:%02x:%02x.%x",
		 variable("SAFEDMA_SYSFS") ?: "/sys", topology.bus, topology.device,
		 topology.function);
	if (!glob(pattern, 0, NULL, &paths)) {
		matches = paths.gl_pathc;
		pci->pci_domain = strtoul(basename(paths.gl_pathv[0]), NULL, 16);
		globfree(&paths);
	}
	return matches <= 1;
}

static void describe_identity(cl_device_id id, const char *extensions,
			      struct backend_device_info *info)
{
	bool nvidia = strstr(extensions, "cl_nv_device_attribute_query");
	cl_device_pci_bus_info_khr pci = { 0 };
	bool on_pci = false;

	if (strstr(extensions, "cl_khr_device_uuid"))
		query(id, CL_DEVICE_UUID_KHR, info->uuid, sizeof(info->uuid));
	if (nvidia)
		info->architecture = query_u32(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) * 10 +
				     query_u32(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
	if (strstr(extensions, "cl_khr_pci_bus_info")) {
		on_pci = query(id, CL_DEVICE_PCI_BUS_INFO_KHR, &pci, sizeof(pci));
	} else if (nvidia) {
		on_pci = query(id, DEVICE_PCI_BUS_ID_NV, &pci.pci_bus, sizeof(pci.pci_bus));
		pci.pci_domain = query_u32(id, DEVICE_PCI_DOMAIN_ID_NV);
		pci.pci_device = query_u32(id, DEVICE_PCI_SLOT_ID_NV);
	} else if (strstr(extensions, "cl_amd_device_attribute_query")) {
		on_pci = query_amd_address(id, &pci);
	}
	if (on_pci)
		snprintf(info->pci_address, sizeof(info->pci_address), "%04x:%02x:%02x.%x",
			 pci.pci_domain & 0xfffff, pci.pci_bus & 0xff, pci.pci_device & 0x1f,
			 pci.pci_function & 7);
}

static void describe_limits(cl_device_id id, struct backend_device_info *info)
{
	size_t sizes[MAX_DIMENSIONS] = { 1, 1, 1 };
	size_t group_size = 1;

	query(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, &group_size, sizeof(group_size));
	query(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes, sizeof(sizes));
	info->max_group_size = MIN(group_size, UINT32_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(info->max_local); i++) {
		info->max_local[i] = MIN(sizes[i], UINT32_MAX);
		/* OpenCL states no limit, but drivers count groups in 32 bits. */
		info->max_groups[i] = INT32_MAX;
	}
	info->memory_size = query_u64(id, CL_DEVICE_GLOBAL_MEM_SIZE);
	info->max_allocation = query_u64(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
	info->local_memory_size = query_u64(id, CL_DEVICE_LOCAL_MEM_SIZE);
	info->compute_units = query_u32(id, CL_DEVICE_MAX_COMPUTE_UNITS);
	info->offset_alignment = MAX(query_u32(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
	info->pitch_alignment = info->offset_alignment;
}

static void describe_abilities(cl_device_id id, struct backend_device_info *info)
{
	cl_device_type type = query_u64(id, CL_DEVICE_TYPE);

	if (type & CL_DEVICE_TYPE_GPU)
		info->kind = BACKEND_DEVICE_GPU;
	else if (type & CL_DEVICE_TYPE_CPU)
		info->kind = BACKEND_DEVICE_CPU;
	else
		info->kind = BACKEND_DEVICE_ACCELERATOR;
	if (query_u32(id, CL_DEVICE_COMPILER_AVAILABLE)) {
		info->flags |= BACKEND_DEVICE_COMPILER;
		query_text(id, CL_DEVICE_OPENCL_C_VERSION, info->compiler, sizeof(info->compiler));
	} else if (info->kind == BACKEND_DEVICE_ACCELERATOR) {
		/* An FPGA holds one program, and OpenCL has no way to ask about that. */
		info->flags |= BACKEND_DEVICE_EXCLUSIVE;
	}
	/* XRT claims it for cards with memory of their own, and a trial would need a binary. */
	if (!opencl_is_fpga(info) && query_u32(id, CL_DEVICE_HOST_UNIFIED_MEMORY))
		info->flags |= BACKEND_DEVICE_HOST_MEMORY | BACKEND_DEVICE_IN_PLACE;
}

void opencl_device_describe(const struct opencl_device *device, uint32_t ordinal,
			    struct backend_device_info *info)
{
	char text[MAX_TEXT] = "";

	*info = (struct backend_device_info){ .type = BACKEND_OPENCL, .ordinal = ordinal };
	cl->clGetPlatformInfo(device->platform, CL_PLATFORM_NAME, sizeof(text) - 1, text, NULL);
	text_trim(info->platform, sizeof(info->platform), text);
	query_text(device->id, CL_DEVICE_NAME, info->name, sizeof(info->name));
	query_text(device->id, CL_DRIVER_VERSION, info->driver_version,
		   sizeof(info->driver_version));
	query_text(device->id, CL_DEVICE_EXTENSIONS, text, sizeof(text));
	describe_identity(device->id, text, info);
	describe_limits(device->id, info);
	describe_abilities(device->id, info);
}
