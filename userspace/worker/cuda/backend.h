/* SPDX-License-Identifier: MIT */
/* What the files of the CUDA back end share. */
#ifndef WORKER_CUDA_BACKEND_H
#define WORKER_CUDA_BACKEND_H

#include "worker/cuda/compiler.h"
#include "worker/cuda/driver.h"

struct cuda_device {
	CUdevice id;
	CUcontext context;
	/* NULL without pools. */
	CUmemoryPool pool;
	/* For the pool's work, which must not wait behind a client's. */
	CUstream stream;
	/* NULL if none suits the device. */
	const struct cuda_compiler *compiler;
};

/* A program's handle is a list of these: one, unless its file holds several fatbins. */
struct cuda_module {
	struct cuda_module *next;
	CUmodule handle;
	size_t image_size;
	/* A cubin, or a fatbin of one. A driver that loads lazily comes back to it. */
	uint8_t image[] __attribute__((aligned(16)));
};

/* Returns the device, with its context current on this thread. Every call starts here. */
struct cuda_device *cuda_device_bind(const struct backend_device *device);

void cuda_pool_open(struct backend_device *device);
void cuda_pool_statistics(struct backend_device *device, struct backend_statistics *statistics);
int cuda_memory_register(struct backend_memory *memory);
int cuda_memory_alloc(struct backend_memory *memory);
void cuda_memory_free(struct backend_memory *memory);
int cuda_memory_export(struct backend_memory *memory, uint64_t offset, uint64_t size);

/* Each adds a module to the program. */
__must_check int cuda_module_load(struct backend_program *program, const void *image, size_t size);
__must_check int cuda_module_from_ptx(struct backend_program *program,
				      const struct backend_build *build, const void *image,
				      size_t size);
__must_check int cuda_module_from_source(struct backend_program *program,
					 const struct backend_build *build,
					 const struct backend_form *form);

int cuda_program_fits(struct backend_program *program, const struct backend_build *build);
int cuda_program_build(struct backend_program *program, const struct backend_build *build);
void cuda_program_free(struct backend_program *program);
int cuda_kernel_find(struct backend_program *program, struct backend_kernel *kernel);
int cuda_variable_find(struct backend_program *program, const char *name,
		       struct backend_memory *memory);

/* Adds what the first @size bytes of some PTX tell of its kernels to the program's facts. */
__must_check int cuda_ptx_learn(struct backend_program *program, const char *ptx, size_t size);

/* From those facts, and from a mangled name. It comes after the parameters' sizes. */
void cuda_kernel_describe_types(const struct backend_program *program, const char *symbol,
				struct backend_kernel *kernel);

int cuda_queue_create(struct backend_queue *queue);
void cuda_queue_free(struct backend_queue *queue);
int cuda_queue_launch(struct backend_queue *queue, const struct backend_launch *launch);
int cuda_queue_copy(struct backend_queue *queue, const struct backend_copy *copy);
int cuda_queue_fill(struct backend_queue *queue, const struct backend_fill *fill);
int cuda_queue_mark(struct backend_queue *queue, struct backend_marker *marker);

extern const struct backend_graph_ops cuda_graph_ops;

void cuda_marker_free(struct backend_marker *marker);
int cuda_marker_poll(struct backend_marker *marker);
int cuda_marker_elapsed(struct backend_marker *start, struct backend_marker *end, uint64_t *ns);

#endif
