/* SPDX-License-Identifier: MIT */
/*
 * The few things that the compute rows do with a device, through safedma or straight through CUDA
 * or OpenCL. A row is written once against this, so its two sides do the same work.
 */
#ifndef BENCH_ENGINE_H
#define BENCH_ENGINE_H

#include "bench/bench.h"
#include "common/embedded.h"

#define ENGINE_QUEUES 3
#define ENGINE_GROUP_SIZE 256

extern const struct builtin_program builtin_program_bench;

/* Of those kernels. It is to be freed on failure too. */
__must_check int bench_program_new(struct safedma_program **program);

enum memory_kind {
	/* A shared buffer, or the driver's own pinned memory. */
	MEMORY_PINNED,
	/* From malloc(). */
	MEMORY_PLAIN,
	MEMORY_DEVICE,
};

/* All zero is none. */
struct memory {
	struct engine *engine;
	enum memory_kind kind;
	uint64_t bytes;
	/* NULL for device memory. */
	void *data;
	/* The engine's own name for it. */
	union {
		void *handle;
		uint64_t address;
	};
};

/* A copy between host and device memory; @offset is into the host's. */
struct engine_copy {
	struct memory *host;
	struct memory *device;
	uint64_t offset;
	uint64_t bytes;
	bool to_device;
};

enum engine_kernel {
	/* Their memories: none; a counter; words and the same plus 1; two terms and their sum. */
	ENGINE_EMPTY,
	ENGINE_TALLY,
	ENGINE_ADVANCE,
	ENGINE_VADD,
	ENGINE_KERNELS,
};

struct engine_launch {
	enum engine_kernel kernel;
	struct memory *memories[3];
	/* Of ENGINE_VADD, or the words of ENGINE_ADVANCE in whole groups. */
	uint64_t floats;
};

struct engine_shape {
	unsigned int memories;
	unsigned int groups;
	unsigned int group_size;
};

extern const char *const engine_kernel_names[ENGINE_KERNELS];
const struct builtin_program *engine_kernel_program(enum engine_kernel kernel);
struct engine_shape engine_launch_shape(const struct engine_launch *launch);

struct engine_ops {
	/* How the results name this engine's pinned memory, plain copies and launches. */
	const char *pinned_name;
	const char *plain_name;
	const char *launch_name;
	/* Whether its kernels can work on pinned memory. */
	bool in_place;
	/* Each of these two sees plain memory with its data allocated. */
	int (*memory_new)(struct engine *engine, struct memory *memory);
	void (*memory_free)(struct engine *engine, struct memory *memory);
	int (*copy)(struct engine *engine, unsigned int queue, const struct engine_copy *copy);
	int (*launch)(struct engine *engine, unsigned int queue,
		      const struct engine_launch *launch);
	int (*wait)(struct engine *engine, unsigned int queue);
	void (*close)(struct engine *engine);
};

struct engine {
	const struct engine_ops *ops;
};

/* Each sets *@engine, even when it fails, for engine_close(). A peer may return BENCH_SKIPPED. */
__must_check int engine_safedma_open(struct safedma_session *session,
				     const struct job_options *options, struct engine **engine);
__must_check int engine_cuda_open(const char *bus_address, struct engine **engine);
__must_check int engine_opencl_open(const char *model, struct engine **engine);
void engine_close(struct engine *engine);

/*
 * For the CUDA peer: launches in a graph behind a kernel that waits for a word of host memory. It is
 * the fastest way known, but what has been queued will run whether or not its data comes.
 */
struct engine_ahead;

/* It is to be freed on failure too. */
__must_check int engine_ahead_new(struct engine *engine, const struct engine_launch *launches,
				  unsigned int count, struct engine_ahead **ahead);
void engine_ahead_free(struct engine_ahead *ahead);
__must_check int engine_ahead_queue(struct engine_ahead *ahead);
/* Lets what was queued run, and waits for it. */
__must_check int engine_ahead_release(struct engine_ahead *ahead);

/* Where a peer's function goes in its table of them. */
struct engine_symbol {
	const char *name;
	size_t offset;
};

/* Loads a peer's library for good. Returns BENCH_SKIPPED if it, or one of the symbols, is missing. */
__must_check int engine_library_load(const char *library, const struct engine_symbol *symbols,
				     size_t count, void *table);

#define ENGINE_SIDES 2

/* Ours, then the peer. They stay open for later rows. */
__must_check int engines_get(struct bench *bench, struct engine *engines[ENGINE_SIDES]);

/*
 * Runs one empty job. Each sample follows one: the device has just served the other side's process,
 * and the switch back is no cost of the work.
 */
__must_check int engine_run_empty(struct engine *engine);

__must_check int memory_new(struct engine *engine, struct memory *memory, enum memory_kind kind,
			    uint64_t bytes);
void memory_free(struct memory *memory);

/* Host memory's words become floats that differ with the place and @seed, and add exactly. */
void memory_fill(struct memory *memory, uint32_t seed);
__must_check int memory_verify(const struct memory *memory, uint32_t seed);

/* Copies all of @device, on the first queue, and waits. */
__must_check int memory_move(struct memory *host, struct memory *device, bool to_device);

#endif
