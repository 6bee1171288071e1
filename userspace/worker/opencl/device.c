// SPDX-License-Identifier: MIT
#include "worker/opencl/opencl.h"

#define MAX_DEVICES 64

static int opencl_probe(const struct backend_driver *driver, struct backend_device_info *infos,
			size_t capacity)
{
	struct opencl_device devices[MAX_DEVICES];
	int count = opencl_driver_load(driver, devices, MIN(capacity, MAX_DEVICES));

	for (int i = 0; i < count; i++)
		opencl_device_describe(&devices[i], i, &infos[i]);
	return count;
}

static void device_abandon(struct opencl_device *opencl)
{
	if (opencl->context)
		cl->clReleaseContext(opencl->context);
	pthread_mutex_destroy(&opencl->launch_lock);
	pthread_mutex_destroy(&opencl->late_lock);
	free(opencl);
}

static int device_connect(struct opencl_device *opencl, struct backend_device_info *info)
{
	const cl_context_properties properties[] = { CL_CONTEXT_PLATFORM,
						     (cl_context_properties)opencl->platform, 0 };
	cl_int status;

	opencl->context = cl->clCreateContext(properties, 1, &opencl->id, NULL, NULL, &status);
	if (opencl->context)
		opencl->queue = cl->clCreateCommandQueue(opencl->context, opencl->id, 0, &status);
	if (status == CL_DEVICE_NOT_AVAILABLE) {
		error_set(EBUSY, "%s admits one process at a time, and has one", info->name);
		return error_remedy("wait until that process has finished, or name another device");
	}
	if (opencl_check(status, "open it"))
		return error_context("%s", info->name);
	if (info->flags & BACKEND_DEVICE_IN_PLACE && !opencl_memory_coherent(opencl))
		info->flags &= ~BACKEND_DEVICE_IN_PLACE;
	return 0;
}

static int opencl_open(struct backend_device *device, const struct backend_driver *driver,
		       uint32_t ordinal)
{
	struct opencl_device devices[MAX_DEVICES];
	int ret = opencl_driver_load(driver, devices, MAX_DEVICES);
	struct opencl_device *opencl;

	if (ret < 0)
		return ret;
	if (ordinal >= (uint32_t)ret)
		return error_set(ENODEV, "the OpenCL driver %s no longer has a device %u",
				 driver->library, ordinal);
	opencl = malloc(sizeof(*opencl));
	if (!opencl)
		return error_no_memory();
	*opencl = devices[ordinal];
	pthread_mutex_init(&opencl->launch_lock, NULL);
	pthread_mutex_init(&opencl->late_lock, NULL);
	device->handle = opencl;
	opencl_device_describe(opencl, ordinal, &device->info);
	device->blank = opencl_is_fpga(&device->info);
	ret = device_connect(opencl, &device->info);
	if (ret)
		device_abandon(opencl);
	return ret;
}

const struct backend_ops opencl_ops = {
	.probe = opencl_probe,
	.open = opencl_open,
	.memory_register = opencl_memory_register,
	.memory_alloc = opencl_memory_alloc,
	.memory_free = opencl_memory_free,
	.program_fits = opencl_program_fits,
	.program_build = opencl_program_build,
	.program_free = opencl_program_free,
	.kernel_find = opencl_kernel_find,
	.kernel_free = opencl_kernel_free,
	.queue_create = opencl_queue_create,
	.queue_free = opencl_queue_free,
	.launch = opencl_queue_launch,
	.copy = opencl_queue_copy,
	.fill = opencl_queue_fill,
	.mark = opencl_queue_mark,
	.marker_free = opencl_marker_free,
	.marker_poll = opencl_marker_poll,
	.marker_sleep = opencl_marker_sleep,
	.marker_elapsed = opencl_marker_elapsed,
};
