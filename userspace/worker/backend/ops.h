/* SPDX-License-Identifier: MIT */
/* What a back end supplies. Range checks, mirrors and accounting are done above it. */
#ifndef WORKER_BACKEND_OPS_H
#define WORKER_BACKEND_OPS_H

#include <pthread.h>
#include <safedma/job.h>
#include <safedma/session.h>
#include <stdatomic.h>

#include "common/peer_memory.h"
#include "worker/backend.h"

struct backend_device {
	const struct backend_ops *ops;
	struct backend_device_info info;
	void *handle;
	atomic_bool lost;
	/* Some program may print, and NVIDIA's drivers hold that back until they are waited on. */
	atomic_bool prints;
	/* An FPGA that has been given no binary yet, and so may have no memory either. */
	atomic_bool blank;
	/* Guards the two counts, and each program's list of kernels. */
	pthread_mutex_t lock;
	uint64_t used;
	uint64_t used_peak;
};

struct backend_memory {
	struct backend_device *device;
	uint64_t size;
	/* NULL for device memory. */
	uint8_t *host;
	/* How the driver knows it. Of mirrored memory, at most a pin that speeds up copies. */
	union {
		void *handle;
		uint64_t pointer;
	};
	/* A program's variable, which is not ours to free. */
	bool borrowed;
	/* Its size is 0 unless it can be exported, which only CUDA's can. */
	struct peer_memory peer;
	/* Empty unless it is mirrored. */
	char mirror_reason[160];
	/* Device memory of the same size, made at the first need. */
	struct backend_memory *_Atomic mirror;
};

struct backend_program {
	struct backend_device *device;
	struct backend_program_info info;
	void *handle;
	char *log;
	/* See facts.h. */
	char *facts;
	size_t facts_size;
	bool has_variables;
	struct backend_kernel *kernels;
};

struct backend_kernel {
	struct backend_kernel *next;
	struct backend_kernel_info info;
	struct backend_kernel_types types;
	/* It cannot run unless all its groups run at once. */
	bool syncs_grid;
	/* A bit for each argument that points to const, and so needs no download from a mirror. */
	uint64_t read_only;
	void *handle;
	char name[];
};

struct backend_queue {
	struct backend_device *device;
	void *handle;
};

struct backend_marker {
	struct backend_device *device;
	unsigned int flags;
	void *handle;
};

struct backend_graph {
	struct backend_device *device;
	void *handle;
};

/* The others are called only if exist() says that the driver has them. */
struct backend_graph_ops {
	bool (*exist)(void);
	int (*record)(struct backend_queue *queue, int (*issue)(void *context), void *context,
		      struct backend_graph *graph);
	void (*free)(struct backend_graph *graph);
	int (*replay)(struct backend_queue *queue, struct backend_graph *graph);
	int (*signal)(struct backend_queue *queue, struct backend_memory *memory, uint64_t offset,
		      uint32_t value);
};

/* Each call that makes an object fills in the handle of one that is otherwise ready. */
struct backend_ops {
	int (*probe)(const struct backend_driver *driver, struct backend_device_info *devices,
		     size_t capacity);
	int (*open)(struct backend_device *device, const struct backend_driver *driver,
		    uint32_t ordinal);
	/* Optional. Replaces those of our figures that the driver knows better. */
	void (*statistics)(struct backend_device *device, struct backend_statistics *statistics);

	/* May give a reason for mirroring. If it fails, its message is the reason. */
	int (*memory_register)(struct backend_memory *memory);
	int (*memory_alloc)(struct backend_memory *memory);
	void (*memory_free)(struct backend_memory *memory);
	/* Only for a device with BACKEND_DEVICE_EXPORTS. */
	int (*memory_export)(struct backend_memory *memory, uint64_t offset, uint64_t size);

	int (*program_fits)(struct backend_program *program, const struct backend_build *build);
	int (*program_build)(struct backend_program *program, const struct backend_build *build);
	/* Also after a failed build. */
	void (*program_free)(struct backend_program *program);
	int (*kernel_find)(struct backend_program *program, struct backend_kernel *kernel);
	/* Optional. */
	void (*kernel_free)(struct backend_kernel *kernel);
	/* Optional. Sets the memory's size too. */
	int (*variable_find)(struct backend_program *program, const char *name,
			     struct backend_memory *memory);

	int (*queue_create)(struct backend_queue *queue);
	void (*queue_free)(struct backend_queue *queue);
	/* Sees no mirrored memory. */
	int (*launch)(struct backend_queue *queue, const struct backend_launch *launch);
	/* One side at most is mirrored. A single row's pitches equal its width. */
	int (*copy)(struct backend_queue *queue, const struct backend_copy *copy);
	/* Sees no mirrored memory. */
	int (*fill)(struct backend_queue *queue, const struct backend_fill *fill);
	int (*mark)(struct backend_queue *queue, struct backend_marker *marker);

	/* These see only markers that have been placed. */
	void (*marker_free)(struct backend_marker *marker);
	int (*marker_poll)(struct backend_marker *marker);
	/* Optional. Returns once the marker may have been reached; false if it cannot sleep. */
	bool (*marker_sleep)(struct backend_marker *marker);
	int (*marker_elapsed)(struct backend_marker *start, struct backend_marker *end,
			      uint64_t *ns);

	/* Optional. */
	const struct backend_graph_ops *graphs;
};

extern const struct backend_ops cuda_ops;
extern const struct backend_ops opencl_ops;

static inline bool backend_memory_mirrored(const struct backend_memory *memory)
{
	return memory->mirror_reason[0];
}

/* The device memory that stands in for a mirrored one. */
__must_check int backend_memory_mirror(struct backend_memory *memory,
				       struct backend_memory **mirror);

/* Makes the current error the one that spoilt the device, with a stray access as the likely cause. */
int backend_device_lose(struct backend_device *device);

/* The first form of that kind, or NULL. */
const struct backend_form *backend_form_find(const struct backend_build *build,
					     enum backend_form_kind kind);

/* Adds a phrase to the program's note. */
void backend_program_note(struct backend_program *program, const char *format, ...) __printf(2, 3);

/* Tells the caller of the build that a compiler is about to start on the program's image. */
void backend_program_compiling(const struct backend_program *program,
			       const struct backend_build *build);

/* The error for source that does not compile. */
int backend_program_refuse_source(const struct backend_program *program,
				  const struct backend_form *form, const char *log);

/* The error for options that the compiler does not take. */
int backend_program_refuse_options(const struct backend_program *program,
				   const struct backend_build *build, const char *log);

/* The error for a kernel that is not among @known, a list to show; NULL if there is no telling. */
int backend_kernel_refuse_name(const struct backend_kernel *kernel, const char *known);

#endif
