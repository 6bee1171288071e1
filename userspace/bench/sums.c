// SPDX-License-Identifier: MIT
/* The rows that add two vectors of 256 MiB, from host memory to host memory. */
#include "bench/engine.h"

#define VECTOR_BYTES (256 * MIB)
#define PIPELINE_STEPS 16
#define MAX_SIDES 5

enum vector {
	TERM_A,
	TERM_B,
	SUM,
	VECTORS
};

struct method {
	/* NULL for the engine's name for plain copies. */
	const char *name;
	enum memory_kind host_kind;
	/* Pieces to copy the vectors in; 0 for a kernel on host memory. */
	unsigned int steps;
};

static const struct method plain = { NULL, MEMORY_PLAIN, 1 };
static const struct method copied = { "pinned memory, copied", MEMORY_PINNED, 1 };
static const struct method pipelined = { "pinned memory, pipelined", MEMORY_PINNED,
					 PIPELINE_STEPS };
static const struct method in_place = { "pinned memory, in place", MEMORY_PINNED, 0 };

struct addition {
	struct engine *engine;
	unsigned int steps;
	struct memory host[VECTORS];
	struct memory device[ENGINE_QUEUES][VECTORS];
};

/* The sum's is the sum of the other two. */
static uint32_t vector_seed(enum vector vector)
{
	return vector + 1;
}

static int kernel_queue(struct engine *engine, unsigned int queue, struct memory *vectors)
{
	const struct engine_launch launch = {
		.kernel = ENGINE_VADD,
		.memories = { &vectors[TERM_A], &vectors[TERM_B], &vectors[SUM] },
		.floats = vectors->bytes / sizeof(float),
	};

	return engine->ops->launch(engine, queue, &launch);
}

static int step_queue(struct addition *addition, unsigned int step)
{
	struct engine *engine = addition->engine;
	unsigned int queue = step % ENGINE_QUEUES;
	struct memory *device = addition->device[queue];
	int ret = 0;

	for (enum vector vector = TERM_A; !ret && vector < VECTORS; vector++) {
		const struct engine_copy copy = { &addition->host[vector], &device[vector],
						  step * device->bytes, device->bytes,
						  vector != SUM };

		if (vector == SUM)
			ret = kernel_queue(engine, queue, device);
		if (!ret)
			ret = engine->ops->copy(engine, queue, &copy);
	}
	return ret;
}

static int addition_work(void *context)
{
	struct addition *addition = context;
	struct engine *engine = addition->engine;
	int ret = addition->steps ? 0 : kernel_queue(engine, 0, addition->host);

	for (unsigned int step = 0; !ret && step < addition->steps; step++)
		ret = step_queue(addition, step);
	for (unsigned int queue = 0; !ret && queue < ENGINE_QUEUES; queue++)
		ret = engine->ops->wait(engine, queue);
	return ret;
}

static int addition_prepare(void *context, bool checked)
{
	struct addition *addition = context;

	if (checked)
		memory_fill(&addition->host[SUM], 0);
	return engine_run_empty(addition->engine);
}

static int addition_finish(void *context, bool checked)
{
	struct addition *addition = context;

	return checked ? memory_verify(&addition->host[SUM], vector_seed(SUM)) : 0;
}

static int addition_make(struct addition *addition, struct engine *engine,
			 const struct method *method, uint64_t bytes)
{
	int ret = 0;

	addition->engine = engine;
	addition->steps = method->steps;
	for (enum vector vector = TERM_A; !ret && vector < VECTORS; vector++) {
		ret = memory_new(engine, &addition->host[vector], method->host_kind, bytes);
		if (!ret)
			memory_fill(&addition->host[vector],
				    vector == SUM ? 0 : vector_seed(vector));
		for (size_t queue = 0; !ret && queue < MIN(method->steps, ENGINE_QUEUES); queue++)
			ret = memory_new(engine, &addition->device[queue][vector], MEMORY_DEVICE,
					 bytes / method->steps);
	}
	return ret;
}

static void addition_free(struct addition *addition)
{
	for (enum vector vector = TERM_A; vector < VECTORS; vector++) {
		memory_free(&addition->host[vector]);
		for (size_t queue = 0; queue < ENGINE_QUEUES; queue++)
			memory_free(&addition->device[queue][vector]);
	}
}

/* @methods ends with NULL, and the first @our_count are ours. */
static int additions_compare(struct bench *bench, const struct method *const *methods,
			     size_t our_count)
{
	struct addition additions[MAX_SIDES] = {};
	struct engine *engines[ENGINE_SIDES];
	struct bench_side sides[MAX_SIDES];
	int ret = engines_get(bench, engines);
	size_t count = 0;

	for (; !ret && *methods; methods++) {
		struct engine *engine = engines[count >= our_count];
		const char *name = (*methods)->name ?: engine->ops->plain_name;

		if (*methods == &in_place && !engine->ops->in_place)
			continue;
		sides[count] =
			(struct bench_side){ count < our_count ? NULL : name, &additions[count],
					     addition_prepare, addition_work, addition_finish };
		ret = addition_make(&additions[count++], engine, *methods,
				    bench_scale(bench, VECTOR_BYTES));
	}
	if (!ret)
		ret = bench_compare(bench, sides, count, 1);
	while (count)
		addition_free(&additions[--count]);
	return ret;
}

static int vadd_run(struct bench *bench)
{
	static const struct method *const methods[] = { &in_place,  &pipelined, &copied,
							&pipelined, &in_place,	NULL };

	return additions_compare(bench, methods, 2);
}

static int vadd_plain_run(struct bench *bench)
{
	static const struct method *const methods[] = { &in_place, &plain, NULL };

	return additions_compare(bench, methods, 1);
}

static const struct bench_row vadd_row = {
	.name = "vadd",
	.summary = "3 x 256 MiB, host to host, each side in its best way on pinned memory",
	.unit = BENCH_MS,
	.target = 1.03,
	.needs_device = true,
	.samples = 27,
	.run = vadd_run,
};
BENCH_REGISTER(vadd_row);

static const struct bench_row vadd_plain_row = {
	.name = "vadd-plain",
	.summary = "the same against a plain program on malloc memory",
	.unit = BENCH_MS,
	.target = 1.0 / 6,
	.needs_device = true,
	.run = vadd_plain_run,
};
BENCH_REGISTER(vadd_plain_row);
