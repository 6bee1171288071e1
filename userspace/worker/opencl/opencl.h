/* SPDX-License-Identifier: MIT */
/* What the files of the OpenCL back end share. It needs no more than OpenCL 1.2 of a driver. */
#ifndef WORKER_OPENCL_H
#define WORKER_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>

#include "worker/backend/ops.h"

struct opencl_device {
	cl_platform_id platform;
	cl_device_id id;
	cl_context context;
	/* For work of our own, which must not wait behind a client's. */
	cl_command_queue queue;
	/* A kernel holds its arguments from when they are set until it is queued. */
	pthread_mutex_t launch_lock;
	/* Guards the making of buffers that had to wait for an FPGA's binary. */
	pthread_mutex_t late_lock;
};

/* The calls of the one driver that this process has loaded. */
extern const cl_icd_dispatch *cl;

static inline struct opencl_device *opencl_device(const struct backend_device *device)
{
	return device->handle;
}

static inline bool opencl_is_nvidia(const struct backend_device_info *info)
{
	return info->architecture;
}

static inline bool opencl_is_fpga(const struct backend_device_info *info)
{
	return info->kind == BACKEND_DEVICE_ACCELERATOR && !(info->flags & BACKEND_DEVICE_COMPILER);
}

/* Returns the number of devices, with their platform and id set. */
__must_check int opencl_driver_load(const struct backend_driver *driver,
				    struct opencl_device *devices, size_t capacity);
void opencl_pocl_prepare(void);
/* PoCL makes its folder only as it starts, and a cache may be deleted at any time. */
void opencl_pocl_restore(void);

/* Delete the damaged files of PoCL's own cache: those of one of its binaries, or all. */
void opencl_pocl_mend_all(void);
void opencl_pocl_mend_binary(const void *binary, size_t size);

/* Returns 0 for CL_SUCCESS; otherwise sets the error "cannot <action>: <status>". */
int opencl_check(cl_int status, const char *action);

/* The same for calls on queues and events, which is where a kernel's fault shows. */
int opencl_check_work(struct backend_device *device, cl_int status, const char *action);

void opencl_device_describe(const struct opencl_device *device, uint32_t ordinal,
			    struct backend_device_info *info);

/* Whether the device sees the host's writes to registered memory, and the host the device's. */
bool opencl_memory_coherent(const struct opencl_device *device);
int opencl_memory_register(struct backend_memory *memory);
int opencl_memory_alloc(struct backend_memory *memory);

/* Comes before each use. Mirrored memory needs nothing. */
__must_check int opencl_memory_ready(struct backend_memory *memory);
void opencl_memory_free(struct backend_memory *memory);

int opencl_program_fits(struct backend_program *program, const struct backend_build *build);
int opencl_program_build(struct backend_program *program, const struct backend_build *build);
void opencl_program_free(struct backend_program *program);

/* Finds out what the typedefs of the program's parameters stand for. It is built from @source. */
__must_check int opencl_types_learn(struct backend_program *program, const char *source,
				    const char *options);

/* Sets the type of a parameter whose kind is set. Refuses an image, a sampler and their like. */
__must_check int opencl_type_describe(const struct backend_program *program,
				      struct backend_kernel *kernel, cl_uint index);
int opencl_kernel_find(struct backend_program *program, struct backend_kernel *kernel);
void opencl_kernel_free(struct backend_kernel *kernel);

int opencl_queue_create(struct backend_queue *queue);
void opencl_queue_free(struct backend_queue *queue);
int opencl_queue_launch(struct backend_queue *queue, const struct backend_launch *launch);
int opencl_queue_copy(struct backend_queue *queue, const struct backend_copy *copy);
int opencl_queue_fill(struct backend_queue *queue, const struct backend_fill *fill);
int opencl_queue_mark(struct backend_queue *queue, struct backend_marker *marker);

void opencl_marker_free(struct backend_marker *marker);
int opencl_marker_poll(struct backend_marker *marker);
bool opencl_marker_sleep(struct backend_marker *marker);
int opencl_marker_elapsed(struct backend_marker *start, struct backend_marker *end, uint64_t *ns);

#endif
