// SPDX-License-Identifier: MIT
#include "bench/engine.h"

#include <dlfcn.h>
#include <string.h>

#include "common/error.h"

/* A prime number of floats, so that a misplaced page or chunk does not match. */
#define PERIOD_BYTES (65521 * sizeof(float))

const char *const engine_kernel_names[ENGINE_KERNELS] = {
	[ENGINE_EMPTY] = "empty",
	[ENGINE_TALLY] = "tally",
	[ENGINE_ADVANCE] = "advance",
	[ENGINE_VADD] = "vadd",
};

int bench_program_new(struct safedma_program **program)
{
	const struct builtin_program *bench = &builtin_program_bench;
	int ret = safedma_program_new(program);

	if (!ret && bench->fatbin_size)
		ret = safedma_program_add(*program, SAFEDMA_FORM_FATBIN, "bench", bench->fatbin,
					  bench->fatbin_size);
	ret = ret   ?:
		      safedma_program_add(*program, SAFEDMA_FORM_CUDA_SOURCE, "bench",
					  bench->source, bench->source_size);
	return ret   ?:
		       safedma_program_add(*program, SAFEDMA_FORM_OPENCL_SOURCE, "bench",
					   bench->source, bench->source_size);
}

const struct builtin_program *engine_kernel_program(enum engine_kernel kernel)
{
	return kernel == ENGINE_VADD ? &builtin_program_vadd : &builtin_program_bench;
}

struct engine_shape engine_launch_shape(const struct engine_launch *launch)
{
	uint64_t items = howmany(launch->floats, VADD_FLOATS_PER_ITEM);

	if (launch->kernel == ENGINE_VADD)
		return (struct engine_shape){ 3, howmany(items, ENGINE_GROUP_SIZE),
					      ENGINE_GROUP_SIZE };
	if (launch->kernel == ENGINE_ADVANCE)
		return (struct engine_shape){ 2, launch->floats / ENGINE_GROUP_SIZE,
					      ENGINE_GROUP_SIZE };
	return (struct engine_shape){ launch->kernel == ENGINE_TALLY, 1, 1 };
}

int engine_library_load(const char *library, const struct engine_symbol *symbols, size_t count,
			void *table)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);

	if (!handle)
		return bench_skip("%s", dlerror());
	for (size_t i = 0; i < count; i++) {
		void *function = dlsym(handle, symbols[i].name);

		if (!function)
			return bench_skip("%s lacks %s", library, symbols[i].name);
		memcpy((char *)table + symbols[i].offset, &function, sizeof(function));
	}
	return 0;
}

void engine_close(struct engine *engine)
{
	if (engine)
		engine->ops->close(engine);
}

static int peer_open(const struct safedma_device_info *device, struct engine **engine)
{
	if (device->flags & SAFEDMA_DEVICE_EXCLUSIVE)
		return bench_skip("%s allows one process, so no peer can run beside safedma",
				  device->name);
	if (device->backend == SAFEDMA_BACKEND_CUDA)
		return engine_cuda_open(device->bus_address, engine);
	return engine_opencl_open(device->model, engine);
}

int engines_get(struct bench *bench, struct engine *engines[ENGINE_SIDES])
{
	int ret = 0;

	if (!bench->peer) {
		ret = peer_open(&bench->device, &bench->peer);
		if (!ret)
			ret = engine_safedma_open(bench->session, &bench->options, &bench->ours);
	}
	if (ret) {
		engine_close(bench->ours);
		engine_close(bench->peer);
		bench->ours = bench->peer = NULL;
	}
	engines[0] = bench->ours;
	engines[1] = bench->peer;
	return ret;
}

int engine_run_empty(struct engine *engine)
{
	static const struct engine_launch launch = { .kernel = ENGINE_EMPTY };

	return engine->ops->launch(engine, 0, &launch) ?: engine->ops->wait(engine, 0);
}

int memory_new(struct engine *engine, struct memory *memory, enum memory_kind kind, uint64_t bytes)
{
	void *plain = kind == MEMORY_PLAIN ? malloc(bytes) : NULL;
	int ret;

	*memory = (struct memory){ .engine = engine, .kind = kind, .bytes = bytes, .data = plain };
	ret = kind == MEMORY_PLAIN && !plain ? error_no_memory() :
					       engine->ops->memory_new(engine, memory);
	if (ret) {
		free(plain);
		*memory = (struct memory){};
	}
	return ret;
}

void memory_free(struct memory *memory)
{
	if (!memory->engine)
		return;
	memory->engine->ops->memory_free(memory->engine, memory);
	if (memory->kind == MEMORY_PLAIN)
		free(memory->data);
	*memory = (struct memory){};
}

/* Linear in @seed, so the patterns of two small seeds add up to that of their sum. */
static const void *period_make(uint32_t seed)
{
	static float period[PERIOD_BYTES / sizeof(float)];

	for (size_t i = 0; i < ARRAY_SIZE(period); i++)
		period[i] = (float)((i + 1) * seed);
	return period;
}

void memory_fill(struct memory *memory, uint32_t seed)
{
	const void *period = period_make(seed);

	for (uint64_t at = 0; at < memory->bytes; at += PERIOD_BYTES)
		memcpy((char *)memory->data + at, period, MIN(memory->bytes - at, PERIOD_BYTES));
}

int memory_verify(const struct memory *memory, uint32_t seed)
{
	const void *period = period_make(seed);

	for (uint64_t at = 0; at < memory->bytes; at += PERIOD_BYTES) {
		if (memcmp((char *)memory->data + at, period,
			   MIN(memory->bytes - at, PERIOD_BYTES)) != 0)
			return bench_wrong_result(at);
	}
	return 0;
}

int memory_move(struct memory *host, struct memory *device, bool to_device)
{
	const struct engine_copy copy = { host, device, 0, device->bytes, to_device };
	struct engine *engine = device->engine;

	return engine->ops->copy(engine, 0, &copy) ?: engine->ops->wait(engine, 0);
}
