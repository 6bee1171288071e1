// SPDX-License-Identifier: MIT
/*
 * A driver is loaded through its cl_khr_icd entry point rather than libOpenCL.so.1. Loaders take
 * every driver at once, disagree on how to name a single one, and hide why one failed.
 */
#include <dlfcn.h>
#include <string.h>

#include "worker/opencl/opencl.h"

#define MAX_PLATFORMS 8
#define MAX_PLATFORM_DEVICES 64

const cl_icd_dispatch *cl;

static int driver_remedy(const struct backend_driver *driver)
{
	if (driver->optional)
		return error_remedy("if this machine has such a device, install its driver again");
	return error_remedy("install that driver again, or drop it from %s", driver->origin);
}

static int driver_refuse(const struct backend_driver *driver, int errnum, const char *cause)
{
	error_set(errnum, "cannot load the OpenCL driver %s: %s", driver->library, cause);
	return driver_remedy(driver);
}

static int driver_platforms(const struct backend_driver *driver, cl_platform_id *platforms)
{
	void *(CL_API_CALL * find)(const char *name);
	clIcdGetPlatformIDsKHR_fn list;
	cl_uint count = 0;
	cl_int status;
	void *library;

	if (!driver->library[0]) {
		error_set(EINVAL, "%s cannot be read, or names no library", driver->origin);
		return error_remedy("install that driver again, or remove the file");
	}
	if (strstr(driver->library, "pocl"))
		opencl_pocl_prepare();
	library = dlopen(driver->library, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return driver_refuse(driver, driver->optional ? ENOENT : ELIBACC, dlerror());
	find = dlsym(library, "clGetExtensionFunctionAddress");
	list = find ? find("clIcdGetPlatformIDsKHR") : NULL;
	if (!list)
		return driver_refuse(driver, ELIBBAD, "it lacks clIcdGetPlatformIDsKHR");
	status = list(MAX_PLATFORMS, platforms, &count);
	/* NVIDIA gives the second where all its cards are hidden. */
	if (status == CL_PLATFORM_NOT_FOUND_KHR || status == CL_DEVICE_NOT_FOUND)
		return 0;
	if (opencl_check(status, "list its platforms")) {
		error_context("OpenCL driver %s", driver->library);
		return driver_remedy(driver);
	}
	return (int)MIN(count, MAX_PLATFORMS);
}

int opencl_driver_load(const struct backend_driver *driver, struct opencl_device *devices,
		       size_t capacity)
{
	cl_platform_id platforms[MAX_PLATFORMS] = { 0 };
	int platform_count = driver_platforms(driver, platforms);
	size_t count = 0;

	if (platform_count < 0)
		return platform_count;
	for (int i = 0; i < platform_count && platforms[i]; i++) {
		cl_device_id ids[MAX_PLATFORM_DEVICES];
		cl_uint found = 0;
		cl_int status;

		/* cl_khr_icd: every object begins with the table of its driver's calls. */
		cl = *(const cl_icd_dispatch *const *)platforms[i];
		status = cl->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, ARRAY_SIZE(ids), ids,
					    &found);
		if (status == CL_DEVICE_NOT_FOUND)
			continue;
		if (opencl_check(status, "list its devices")) {
			error_context("OpenCL driver %s", driver->library);
			return driver_remedy(driver);
		}
		for (size_t j = 0; j < MIN(found, ARRAY_SIZE(ids)) && count < capacity; j++)
			devices[count++] =
				(struct opencl_device){ .platform = platforms[i], .id = ids[j] };
	}
	if (count)
		return (int)count;
	error_set(ENODEV, "the OpenCL driver %s finds no device", driver->library);
	return error_remedy(
		"check that the device's kernel driver is loaded, and that you may use its node under /dev");
}
