// SPDX-License-Identifier: MIT
#include "common/libcuda.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define LIBRARY "libcuda.so.1"

struct libcuda libcuda;

static int refuse_driver(const char *problem, const char *detail)
{
	error_set(ENODEV, "cannot use CUDA in this process: %s%s", problem, detail);
	error_remedy("'safedma doctor' checks the NVIDIA driver and its devices");
	return error_figures(SAFEDMA_CODE_NO_DEVICE, 0, 0);
}

static __must_check int calls_resolve(void *library, int version)
{
	static const struct {
		void *member;
		const char *symbol;
		int since;
	} calls[] = {
#define LIBCUDA_ENTRY(member, symbol, since, ...) { &libcuda.member, #symbol, since },
		LIBCUDA_CALLS(LIBCUDA_ENTRY)
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		void *call = version >= calls[i].since ? dlsym(library, calls[i].symbol) : NULL;

		if (!call && !calls[i].since)
			return refuse_driver(LIBRARY " lacks ", calls[i].symbol);
		memcpy(calls[i].member, &call, sizeof(call));
	}
	return 0;
}

static __must_check int driver_start(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	int (*get_version)(int *version), (*init)(unsigned int flags);
	int version = 0, ret;

	if (!library)
		return refuse_driver("", dlerror());
	init = dlsym(library, "cuInit");
	get_version = dlsym(library, "cuDriverGetVersion");
	if (!init || !get_version)
		return refuse_driver(LIBRARY " is not a CUDA driver", "");
	ret = init(0) ?: get_version(&version);
	if (calls_resolve(library, version))
		return -ENODEV;
	return libcuda_check(ret, "start " LIBRARY) ? refuse_driver("", safedma_error_message()) :
						      0;
}

int libcuda_load(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool is_loaded;
	int ret;

	pthread_mutex_lock(&lock);
	ret = is_loaded ? 0 : driver_start();
	is_loaded = !ret;
	pthread_mutex_unlock(&lock);
	return ret;
}

int libcuda_check(int result, const char *action)
{
	bool is_full = result == LIBCUDA_ERROR_OUT_OF_MEMORY;
	const char *text = NULL;

	if (!result)
		return 0;
	libcuda.error_string(result, &text);
	error_set(is_full ? ENOMEM : EIO, "cannot %s: %s (CUDA error %d)", action,
		  text ?: "unknown cause", result);
	return error_remedy(is_full ? "ask for fewer or smaller slots, or free device memory" :
				      "check this program's earlier CUDA calls and kernels");
}
