/* SPDX-License-Identifier: MIT */
/* CUDA and OpenCL devices: safedma_device(3). */
#ifndef SAFEDMA_DEVICE_H
#define SAFEDMA_DEVICE_H

#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

struct safedma_device;
struct safedma_device_list;
struct safedma_program;
struct safedma_session;

enum safedma_backend {
	SAFEDMA_BACKEND_CUDA = 1,
	SAFEDMA_BACKEND_OPENCL = 2,
};

enum safedma_device_type {
	SAFEDMA_DEVICE_GPU = 1,
	SAFEDMA_DEVICE_ACCELERATOR = 2,
	SAFEDMA_DEVICE_CPU = 3,
};

enum safedma_device_flags {
	/* It can compile source. */
	SAFEDMA_DEVICE_COMPILER = 1 << 0,
	/* Its buffers come from the driver's memory pool, and the driver has figures for that. */
	SAFEDMA_DEVICE_POOLS = 1 << 1,
	SAFEDMA_DEVICE_POOL_STATISTICS = 1 << 2,
	/* It allows one process at a time. */
	SAFEDMA_DEVICE_EXCLUSIVE = 1 << 3,
	/* Its memory is the host's, so a copy from a shared buffer gains nothing. */
	SAFEDMA_DEVICE_HOST_MEMORY = 1 << 4,
	/* It can export its memory as dma-bufs, for a card to reach. */
	SAFEDMA_DEVICE_EXPORTS = 1 << 5,
};

enum safedma_health {
	SAFEDMA_HEALTH_OK = 0,
	/* Of a driver: not installed, or without devices. Nothing is wrong unless one is expected. */
	SAFEDMA_HEALTH_ABSENT = 1,
	/* See the problem and the remedy. */
	SAFEDMA_HEALTH_BROKEN = 2,
};

/* A device as one back end sees it. */
struct safedma_device_info {
	uint32_t size;
	uint32_t backend; /* enum safedma_backend */
	uint32_t type; /* enum safedma_device_type */
	uint32_t health; /* enum safedma_health */
	uint64_t flags; /* enum safedma_device_flags */
	uint64_t memory_bytes;
	uint64_t max_buffer_bytes;
	uint64_t local_memory_bytes;
	uint32_t compute_units;
	/* The most work-items in a group, in all and in each dimension. */
	uint32_t max_group_size;
	uint32_t max_local[3];
	/* CUDA only: 86 for sm_86; 11060 for a driver of CUDA 11.6. */
	uint32_t architecture;
	uint32_t cuda_version;
	/* Workers in use, and how many have been lost since the daemon started. */
	uint32_t workers;
	uint32_t workers_lost;
	uint32_t reserved;
	char name[32]; /* "cuda:0" */
	/* The name of the same hardware in the other back end, or empty. */
	char same_as[32];
	char model[128];
	char driver[128];
	char bus_address[32]; /* "0000:01:00.0", or empty */
	char problem[512];
	char remedy[512];
};

/* The CUDA driver, or one OpenCL driver. */
struct safedma_driver_info {
	uint32_t size;
	uint32_t backend; /* enum safedma_backend */
	uint32_t health; /* enum safedma_health */
	uint32_t device_count;
	char library[256];
	char version[128];
	char problem[512];
	char remedy[512];
};

/* Takes a snapshot. Drivers that were absent or broken are asked again first. */
SAFEDMA_MUST_CHECK int safedma_device_list_get(struct safedma_session *session,
					       struct safedma_device_list **list);
void safedma_device_list_free(struct safedma_device_list *list);

/* CUDA devices come first, so an OpenCL entry with `same_as` set repeats an earlier one. */
size_t safedma_device_list_count(const struct safedma_device_list *list);
SAFEDMA_MUST_CHECK int safedma_device_list_device(const struct safedma_device_list *list,
						  size_t index, struct safedma_device_info *info);

size_t safedma_device_list_driver_count(const struct safedma_device_list *list);
SAFEDMA_MUST_CHECK int safedma_device_list_driver(const struct safedma_device_list *list,
						  size_t index, struct safedma_driver_info *info);

/*
 * Opens the device called @name, or with NULL the best working one: a GPU before an accelerator
 * before a CPU, and among equals the least used. A card's name, such as "card0", stands for the
 * device that is paired with it, or where that will not do for the next nearest.
 *
 * With a @program, only a device that can run it will do; nothing is compiled yet. Where no image
 * fits a CUDA device and the program has an OpenCL form, the same hardware is opened through OpenCL.
 */
SAFEDMA_MUST_CHECK int safedma_device_open(struct safedma_session *session, const char *name,
					   struct safedma_program *program,
					   struct safedma_device **device);

/* Abandons unfinished jobs, and frees the device's buffers, kernels, queues and jobs. */
void safedma_device_close(struct safedma_device *device);

const char *safedma_device_name(const struct safedma_device *device);
SAFEDMA_MUST_CHECK int safedma_device_get_info(const struct safedma_device *device,
					       struct safedma_device_info *info);

/*
 * One line for the user if opening took a slower way than might be expected: a change of back end,
 * a move to a CPU past a GPU that is broken or cannot run the program, or another device than a
 * card's own. Otherwise empty.
 */
const char *safedma_device_notice(const struct safedma_device *device);

/*
 * Returns a descriptor for poll(), or a negative errno. It turns readable when a job with a handle
 * ends, when a queue runs empty and when the worker is lost. Then call safedma_device_acknowledge(),
 * and after that wait, with a timeout of 0, for whatever is of interest, which may still be
 * running. The device owns it.
 */
SAFEDMA_MUST_CHECK int safedma_device_fd(struct safedma_device *device);
void safedma_device_acknowledge(struct safedma_device *device);

SAFEDMA_END_DECLS

#endif
