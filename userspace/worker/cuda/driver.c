// SPDX-License-Identifier: MIT
#include "worker/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

#include "image/image.h"

#define OLDEST_DRIVER 11000
#define REINSTALL "install the NVIDIA driver again"

struct cuda_driver cu;

static const struct {
	size_t offset;
	const char *symbol;
	int since;
} calls[] = {
#define CUDA_ENTRY(member, symbol, since) { offsetof(struct cuda_driver, member), #symbol, since },
	CUDA_CALLS(CUDA_ENTRY)
};

/* A stub cannot name its errors, so these are spelt out. */
static const struct {
	int result;
	int errnum;
	const char *cause;
	const char *remedy;
} init_failures[] = {
	{ 34, ELIBBAD, "is the toolkit's stub, which is only for linking",
	  "take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, and install the NVIDIA driver" },
	{ 100, ENODEV, "finds no device",
	  "check that the nvidia module is loaded, that /dev/nvidia* are there, and CUDA_VISIBLE_DEVICES" },
	{ 802, EAGAIN, "finds the system not yet ready",
	  "start nvidia-fabricmanager, or wait until it has started" },
	{ 803, EPROTO, "and the loaded nvidia kernel module are of different versions",
	  "reboot or reload the nvidia module after a driver update; in a container, use the host's libcuda" },
	{ 804, EPROTO, "is a forward-compatibility library, which this card does not support",
	  "remove cuda-compat from the library path, so that the driver's own libcuda is used" },
	{ 999, EIO, "cannot reach the kernel's driver",
	  "load the nvidia-uvm module, check /dev/nvidia-uvm, and look in the kernel's log (dmesg)" },
};

static int init_refuse(const char *path, int result)
{
	for (size_t i = 0; i < ARRAY_SIZE(init_failures); i++) {
		if (init_failures[i].result != result)
			continue;
		error_set(init_failures[i].errnum, "%s %s (CUDA error %d)", path,
			  init_failures[i].cause, result);
		return error_remedy("%s", init_failures[i].remedy);
	}
	error_set(EIO, "%s does not start (CUDA error %d)", path, result);
	return error_remedy("see what nvidia-smi and the kernel's log (dmesg) say");
}

static int library_refuse(const char *library, const char *cause)
{
	/* The loader's text starts with the name of the file that it could not use. */
	if (!strncmp(cause, library, strlen(library)) && strstr(cause, strerror(ENOENT))) {
		error_set(ENOENT, "%s is not installed", library);
		return error_remedy(
			"for an NVIDIA card, install its driver; in a container, pass the GPU in");
	}
	error_set(ELIBACC, "cannot load %s: %s", library, cause);
	return error_remedy(REINSTALL);
}

static int calls_resolve(void *library, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		void *call = cu.version >= calls[i].since ? dlsym(library, calls[i].symbol) : NULL;

		if (!call && cu.version >= calls[i].since) {
			error_set(ELIBBAD, "%s lacks %s", path, calls[i].symbol);
			return error_remedy(REINSTALL);
		}
		memcpy((char *)&cu + calls[i].offset, &call, sizeof(call));
	}
	return 0;
}

int cuda_driver_load(const struct backend_driver *driver)
{
	void *library = dlopen(driver->library, RTLD_NOW | RTLD_LOCAL);
	typeof(cuDriverGetVersion) *get_version;
	typeof(cuInit) *init;
	CUresult result;
	Dl_info place;

	if (!library)
		return library_refuse(driver->library, dlerror());
	init = dlsym(library, "cuInit");
	get_version = dlsym(library, "cuDriverGetVersion");
	if (!init || !get_version || !dladdr(init, &place))
		return library_refuse(driver->library, "it is not a CUDA driver");
	result = init(0) ?: get_version(&cu.version);
	if (result != CUDA_SUCCESS)
		return init_refuse(place.dli_fname, (int)result);
	if (cu.version < OLDEST_DRIVER) {
		error_set(EPROTO, "%s is a driver for CUDA %s, and 11.0 is the oldest that works",
			  place.dli_fname, image_version_name(cu.version).text);
		return error_remedy(
			"update the NVIDIA driver to 450 or later, or use the card through OpenCL");
	}
	return calls_resolve(library, place.dli_fname);
}

#define CHECK_INDICES "check the kernel's indices against the sizes of its buffers"
#define CHECK_CARD "look for the card's faults (Xid) in the kernel's log (dmesg)"

/* After one of these, every call fails until the process ends. Old headers lack some names. */
static const struct {
	int result;
	const char *remedy;
} sticky_results[] = {
	{ 214, CHECK_CARD },
	{ 220, CHECK_CARD },
	{ 226, CHECK_CARD },
	{ 700, CHECK_INDICES },
	{ 702,
	  "the card drives a display, which limits a kernel's time: give each launch less to do" },
	{ 710, "see why the kernel's assertion does not hold" },
	{ 714, "make the kernel's recursion shallower, and check the indices of its local arrays" },
	{ 715, "look for a call through a bad pointer, or for inline PTX that this card lacks" },
	{ 716, "align each pointer and offset to the type that the kernel reads through it" },
	{ 717, "look for a pointer that the kernel uses in the wrong address space" },
	{ 718, "look for a call through a bad pointer" },
	{ 719,
	  "look for a trap in the kernel; one that synchronises its grid traps unless it is launched cooperatively (--cooperative)" },
	{ 721, "free the tensor memory that the kernel allocates" },
	{ 810, "another client of MPS has faulted: try again" },
	{ 911, CHECK_CARD },
};

/* NULL unless the result is sticky. */
static const char *sticky_remedy(int result)
{
	for (size_t i = 0; i < ARRAY_SIZE(sticky_results); i++)
		if (sticky_results[i].result == result)
			return sticky_results[i].remedy;
	return NULL;
}

static int result_errno(CUresult result)
{
	switch (result) {
	case CUDA_ERROR_OUT_OF_MEMORY:
		return ENOMEM;
	case CUDA_ERROR_INVALID_VALUE:
	case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
		return EINVAL;
	case CUDA_ERROR_NOT_SUPPORTED:
		return ENOTSUP;
	case CUDA_ERROR_INVALID_IMAGE:
	case CUDA_ERROR_NO_BINARY_FOR_GPU:
	case CUDA_ERROR_INVALID_PTX:
	case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
	case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
	case CUDA_ERROR_INVALID_SOURCE:
	case CUDA_ERROR_NOT_FOUND:
		return ENOEXEC;
	default:
		return EIO;
	}
}

int cuda_check(struct backend_device *device, CUresult result, const char *action)
{
	const char *name = NULL, *text = NULL;

	if (result == CUDA_SUCCESS)
		return 0;
	cu.error_name(result, &name);
	cu.error_string(result, &text);
	if (device && sticky_remedy((int)result)) {
		/* Only a wait makes the driver print a failed assertion. */
		cu.stream_wait(NULL);
		fflush(stdout);
		error_set(EIO, "a job failed on %s: %s (%s, %d)", device->info.name,
			  text ?: "a fault", name ?: "CUDA error", result);
		backend_device_lose(device);
		return error_remedy("%s", sticky_remedy((int)result));
	}
	return error_set(result_errno(result), "cannot %s: %s (%s, %d)", action,
			 text ?: "unknown cause", name ?: "CUDA error", result);
}
