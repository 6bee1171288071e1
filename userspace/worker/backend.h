/* SPDX-License-Identifier: MIT */
/*
 * The one interface that CUDA and OpenCL sit behind.
 *
 * A call that can fail returns 0 or a negative errno, and leaves its cause and remedy in
 * common/error.h. A process probes and opens only one driver in its life, since a driver cannot be
 * unloaded and may crash or hang its host.
 *
 * Any thread may make any call, and a build holds up no other call. One queue or marker
 * is used by one thread at a time. The caller frees an object only after the work that uses it has
 * finished. A device stays open until its process ends.
 */
#ifndef WORKER_BACKEND_H
#define WORKER_BACKEND_H

#include "common/backend_info.h"
#include "common/error.h"

struct backend_device;
struct backend_memory;
struct backend_program;
struct backend_kernel;
struct backend_queue;
struct backend_marker;
struct backend_graph;

/* Drivers and devices */

/*
 * Loads @driver and describes its devices. Returns their number, or why the driver is unusable:
 * -ENOENT when it is not installed, -ENODEV when it has no device, -ENOTSUP when this build lacks
 * the back end; any other errno means that it is broken. Opens no device.
 */
__must_check int backend_driver_probe(const struct backend_driver *driver,
				      struct backend_device_info *devices, size_t capacity);

/*
 * Opens the device whose info.ordinal is @ordinal; -EBUSY when it admits one process and has one.
 * This is the slow step that a spare worker takes ahead of time.
 */
__must_check int backend_device_open(const struct backend_driver *driver, uint32_t ordinal,
				     struct backend_device **device);
const struct backend_device_info *backend_device_info(const struct backend_device *device);

/*
 * Sends a pattern through the device and checks it. It also warms the driver's lazy parts. An FPGA's
 * test is put off until its first binary is loaded.
 */
__must_check int backend_device_self_test(struct backend_device *device);

/* True once an error has spoilt the device for this process: only a new worker can use it. */
bool backend_device_lost(const struct backend_device *device);

/* Cannot fail: a figure that the driver lacks comes from our own count. */
void backend_device_statistics(struct backend_device *device, struct backend_statistics *out);

/* Memory */

/*
 * Makes @size bytes of the caller's page-aligned mapping usable by copies and kernels. Where the
 * device cannot work on them in place this still succeeds, and the memory is *mirrored*: copies may
 * go through the driver's own staging, and a launch uploads its range first and downloads it after.
 */
__must_check int backend_memory_register(struct backend_device *device, void *address,
					 uint64_t size, struct backend_memory **memory);

/* Why the memory is mirrored, as a phrase to show the user; NULL when nothing is copied. */
const char *backend_memory_mirror_reason(const struct backend_memory *memory);

/* Where registered memory lies, or NULL for the device's own. */
void *backend_memory_host(const struct backend_memory *memory, uint64_t *size);

/* Device memory, with undefined contents. -ENOMEM names the size asked and the size free. */
__must_check int backend_memory_alloc(struct backend_device *device, uint64_t size,
				      struct backend_memory **memory);

/* The same for a card to reach. The second returns a new dma-buf, or a negative errno. */
__must_check int backend_memory_alloc_exportable(struct backend_device *device, uint64_t size,
						 struct backend_memory **memory);
__must_check int backend_memory_export(struct backend_memory *memory, uint64_t offset,
				       uint64_t size);

/* @height rows of @width bytes, *@pitch bytes apart. */
__must_check int backend_memory_alloc_pitched(struct backend_device *device, uint64_t width,
					      uint64_t height, uint64_t *pitch,
					      struct backend_memory **memory);

/* Frees or unregisters. Like the other destructors, it takes NULL. */
void backend_memory_free(struct backend_memory *memory);

/* Programs */

enum backend_form_kind {
	BACKEND_FORM_CUDA_SOURCE,
	/* A cubin, PTX or fatbin, or an executable or library that holds fatbins. */
	BACKEND_FORM_CUDA_BINARY,
	BACKEND_FORM_OPENCL_SOURCE,
	BACKEND_FORM_OPENCL_BINARY,
};

/* One form of a program. The bytes need no NUL, and must not change during the build. */
struct backend_form {
	enum backend_form_kind kind;
	/* For messages and the compiler's log. */
	const char *name;
	const void *data;
	size_t size;
	/* Of a source file: its own among the build's folders. Otherwise NULL. */
	const char *folder;
};

struct backend_build {
	const struct backend_form *forms;
	size_t form_count;
	/* Searched in order, and the working folder never. /proc/self/fd/N will do. */
	const char *const *include_folders;
	size_t include_folder_count;
	/* NAME or NAME=VALUE. */
	const char *const *defines;
	size_t define_count;
	/* Words for the compiler. */
	const char *const *options;
	size_t option_count;
	/* Instances of CUDA templates, such as "scale<float>". */
	const char *const *instances;
	size_t instance_count;
	/* The folder of this user's compile cache, made if need be; NULL for no cache. */
	const char *cache_folder;
	/* In bytes; 0 for the default. */
	uint64_t cache_limit;
	/* Called, unless NULL, just before a compiler starts, with a phrase that says on what. */
	void (*compiling)(void *context, const char *what);
	void *context;
};

/*
 * Builds the best form for the device: a binary that runs as it is, else PTX, else source. Blocks
 * for as long as the compiler takes. -ENOEXEC comes with SAFEDMA_CODE_NO_IMAGE when no form suits
 * this device, though one may suit the same card under the other back end, and with
 * SAFEDMA_CODE_COMPILE and a log when the source is at fault.
 */
__must_check int backend_program_build(struct backend_device *device,
				       const struct backend_build *build,
				       struct backend_program **program);

/* Compiles nothing: 0, or the SAFEDMA_CODE_NO_IMAGE that a build is sure to end with. */
__must_check int backend_program_fits(struct backend_device *device,
				      const struct backend_build *build);
const struct backend_program_info *backend_program_info(const struct backend_program *program);

/* The compiler's warnings; never NULL. */
const char *backend_program_log(const struct backend_program *program);

/* Whether it was built from CUDA source that has __constant__ or __device__ variables. */
bool backend_program_has_variables(const struct backend_program *program);

/* The memory of such a variable, and its size. Freeing it leaves the variable alone. */
__must_check int backend_variable_find(struct backend_program *program, const char *name,
				       struct backend_memory **memory, uint64_t *size);

/* Frees its kernels too. */
void backend_program_free(struct backend_program *program);

/*
 * Finds a kernel, which belongs to the program. A C++ kernel answers to its plain name where that
 * is unambiguous. -ENOENT lists the kernels that exist.
 */
__must_check int backend_kernel_find(struct backend_program *program, const char *name,
				     struct backend_kernel **kernel);
const struct backend_kernel_info *backend_kernel_info(const struct backend_kernel *kernel);
const struct backend_kernel_types *backend_kernel_types(const struct backend_kernel *kernel);

/* Queues: work runs in order within one, and side by side across several. */

__must_check int backend_queue_create(struct backend_device *device, struct backend_queue **queue);
void backend_queue_free(struct backend_queue *queue);

struct backend_argument {
	/* Never BACKEND_PARAMETER_UNKNOWN. */
	enum backend_parameter_kind kind;
	/* Bytes of the value, of local memory, or of the memory that the kernel may touch. */
	uint64_t size;
	const void *value;
	struct backend_memory *memory;
	/* A multiple of info.offset_alignment. */
	uint64_t offset;
};

/*
 * Sizes are work-items, and 1 beyond @dimensions. The caller has checked them and the arguments
 * against the kernel's info. On CUDA, local arguments take no parameter: they add up to the
 * dynamic shared memory.
 */
struct backend_launch {
	struct backend_kernel *kernel;
	uint32_t dimensions;
	uint64_t global[3];
	/* Divides @global. */
	uint32_t local[3];
	const struct backend_argument *arguments;
	uint32_t argument_count;
	/* Only on OpenCL, and only on CUDA. */
	uint64_t offset[3];
	bool cooperative;
};

struct backend_place {
	struct backend_memory *memory;
	uint64_t offset;
	/* From one row to the next; ignored for a single row. */
	uint64_t pitch;
};

/* Between any two memories. A plain copy is one row. The two ranges must not overlap. */
struct backend_copy {
	struct backend_place to;
	struct backend_place from;
	uint64_t width;
	uint64_t height;
};

/*
 * These check their ranges, queue the work and return; nothing that they were given need outlive
 * the call. The work is sure to start only once a marker follows it. A failure of the work itself
 * shows at that marker.
 */
__must_check int backend_queue_launch(struct backend_queue *queue,
				      const struct backend_launch *launch);
__must_check int backend_queue_copy(struct backend_queue *queue, const struct backend_copy *copy);
__must_check int backend_queue_fill(struct backend_queue *queue, struct backend_memory *memory,
				    uint64_t offset, uint64_t size, uint8_t byte);

struct backend_fill {
	struct backend_memory *memory;
	uint64_t offset;
	uint64_t size;
	const void *pattern;
	/* A power of two, up to SAFEDMA_MAX_PATTERN_BYTES. */
	uint32_t width;
};

__must_check int backend_queue_fill_pattern(struct backend_queue *queue,
					    const struct backend_fill *fill);

/* Graphs: work that is recorded once, and queued again with one call. */

bool backend_device_has_graphs(const struct backend_device *device);

/*
 * Records what @issue gives to @queue, and runs none of it. It makes *@graph, or replaces the work
 * of one that is there. After a failure the graph is only to be freed.
 */
__must_check int backend_graph_record(struct backend_queue *queue, int (*issue)(void *context),
				      void *context, struct backend_graph **graph);
void backend_graph_free(struct backend_graph *graph);
__must_check int backend_queue_replay(struct backend_queue *queue, struct backend_graph *graph);

/*
 * Has the device write a word of registered memory once all before it has succeeded, and can be
 * seen by the host. -ENOTSUP where it cannot.
 */
__must_check int backend_queue_signal(struct backend_queue *queue, struct backend_memory *memory,
				      uint64_t offset, uint32_t value);

/* Markers: points in a queue. Make a few and place them again and again. */

enum backend_marker_flags {
	/* For backend_marker_elapsed(). Slower to place. */
	BACKEND_MARKER_TIMED = 1 << 0,
};

__must_check int backend_marker_create(struct backend_device *device, unsigned int flags,
				       struct backend_marker **marker);
void backend_marker_free(struct backend_marker *marker);

/* Moves @marker to the end of @queue. Once it is reached, the host sees all that came before. */
__must_check int backend_queue_mark(struct backend_queue *queue, struct backend_marker *marker);

/* Returns 1 once reached, 0 before, or the work's failure. Cheap enough to spin on. */
__must_check int backend_marker_poll(struct backend_marker *marker);

/* Blocks until the marker is reached, and uses next to no CPU over a long wait. */
__must_check int backend_marker_wait(struct backend_marker *marker);

/* The device's time between two timed markers that have been reached. */
__must_check int backend_marker_elapsed(struct backend_marker *start, struct backend_marker *end,
					uint64_t *ns);

#endif
