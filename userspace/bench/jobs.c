// SPDX-License-Identifier: MIT
/* The rows that show what a job costs apart from its work. */
#include "bench/tally.h"

#define EMPTY_JOBS 4096
#define SMALL_JOBS 16384
#define BATCH 256
#define SWEEP_LAUNCHES 1500
#define SWEEP_FLOATS 4096

struct series {
	struct engine *engine;
	struct tally tally;
	uint32_t jobs;
};

static int empty_prepare(void *context, bool checked __maybe_unused)
{
	return engine_run_empty(((struct series *)context)->engine);
}

static int empty_work(void *context)
{
	struct series *series = context;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < series->jobs; i++)
		ret = engine_run_empty(series->engine);
	return ret;
}

static int small_prepare(void *context, bool checked)
{
	return tally_reset(&((struct series *)context)->tally) ?: empty_prepare(context, checked);
}

static int small_work(void *context)
{
	struct series *series = context;
	int ret = 0;

	for (uint32_t done = 0; !ret && done < series->jobs; done += BATCH)
		ret = tally_run(&series->tally, BATCH);
	return ret;
}

static int small_finish(void *context, bool checked __maybe_unused)
{
	struct series *series = context;

	return tally_check(&series->tally, series->jobs);
}

static int series_compare(struct bench *bench, const struct bench_side *model, uint32_t jobs)
{
	struct series series[ENGINE_SIDES] = {};
	struct bench_side sides[ENGINE_SIDES];
	struct engine *engines[ENGINE_SIDES];
	int ret = engines_get(bench, engines);

	for (size_t i = 0; !ret && i < ENGINE_SIDES; i++) {
		series[i] = (struct series){ .engine = engines[i], .jobs = jobs };
		sides[i] = *model;
		sides[i].name = engines[i]->ops->launch_name;
		sides[i].context = &series[i];
		ret = tally_new(&series[i].tally, engines[i]);
	}
	if (!ret)
		ret = bench_compare(bench, sides, ENGINE_SIDES, jobs);
	for (size_t i = 0; i < ENGINE_SIDES; i++)
		tally_free(&series[i].tally);
	return ret;
}

static int empty_run(struct bench *bench)
{
	static const struct bench_side model = { .prepare = empty_prepare, .work = empty_work };

	return series_compare(bench, &model, bench_scale(bench, EMPTY_JOBS));
}

static int small_run(struct bench *bench)
{
	static const struct bench_side model = { .prepare = small_prepare,
						 .work = small_work,
						 .finish = small_finish };

	return series_compare(bench, &model, bench_scale(bench, SMALL_JOBS));
}

/* As an iterative solver launches them: many, each with a few groups, and one wait. */
struct sweep {
	struct engine *engine;
	struct memory host;
	/* The sum is added to again and again. */
	struct memory sum, term;
	uint32_t launches;
};

static int sweep_prepare(void *context, bool checked __maybe_unused)
{
	struct sweep *sweep = context;

	memory_fill(&sweep->host, 0);
	return memory_move(&sweep->host, &sweep->sum, true) ?: engine_run_empty(sweep->engine);
}

static int sweep_work(void *context)
{
	struct sweep *sweep = context;
	const struct engine_launch launch = { .kernel = ENGINE_VADD,
					      .memories = { &sweep->sum, &sweep->term,
							    &sweep->sum },
					      .floats = SWEEP_FLOATS };
	int ret = 0;

	for (uint32_t i = 0; !ret && i < sweep->launches; i++)
		ret = sweep->engine->ops->launch(sweep->engine, 0, &launch);
	return ret ?: sweep->engine->ops->wait(sweep->engine, 0);
}

static int sweep_finish(void *context, bool checked __maybe_unused)
{
	struct sweep *sweep = context;

	return memory_move(&sweep->host, &sweep->sum, false) ?:
		       memory_verify(&sweep->host, sweep->launches);
}

static int sweep_new(struct sweep *sweep)
{
	const uint64_t bytes = SWEEP_FLOATS * sizeof(float);
	int ret = memory_new(sweep->engine, &sweep->host, MEMORY_PINNED, bytes)	       ?:
			  memory_new(sweep->engine, &sweep->sum, MEMORY_DEVICE, bytes) ?:
			  memory_new(sweep->engine, &sweep->term, MEMORY_DEVICE, bytes);

	if (ret)
		return ret;
	memory_fill(&sweep->host, 1);
	return memory_move(&sweep->host, &sweep->term, true);
}

static int sweep_run(struct bench *bench)
{
	struct sweep sweeps[ENGINE_SIDES] = {};
	struct bench_side sides[ENGINE_SIDES];
	struct engine *engines[ENGINE_SIDES];
	int ret = engines_get(bench, engines);

	for (size_t i = 0; !ret && i < ENGINE_SIDES; i++) {
		sweeps[i] = (struct sweep){ .engine = engines[i],
					    .launches = bench_scale(bench, SWEEP_LAUNCHES) };
		sides[i] = (struct bench_side){ .name = engines[i]->ops->launch_name,
						.context = &sweeps[i],
						.prepare = sweep_prepare,
						.work = sweep_work,
						.finish = sweep_finish };
		ret = sweep_new(&sweeps[i]);
	}
	if (!ret)
		ret = bench_compare(bench, sides, ENGINE_SIDES, 1);
	for (size_t i = 0; i < ENGINE_SIDES; i++) {
		memory_free(&sweeps[i].term);
		memory_free(&sweeps[i].sum);
		memory_free(&sweeps[i].host);
	}
	return ret;
}

static const struct bench_row empty_row = {
	.name = "empty-job",
	.summary = "an empty job, submitted and awaited",
	.unit = BENCH_US,
	.target = 1.3,
	.needs_device = true,
	.run = empty_run,
};
BENCH_REGISTER(empty_row);

static const struct bench_row small_row = {
	.name = "small-jobs",
	.summary = "small jobs in batches of 256",
	.unit = BENCH_PER_S,
	.target = 0.9,
	.needs_device = true,
	.samples = 27,
	.run = small_run,
};
BENCH_REGISTER(small_row);

static const struct bench_row sweep_row = {
	.name = "small-launches",
	.summary = "1,500 launches on 4,096 floats, and one wait",
	.unit = BENCH_MS,
	.target = 1.2,
	.target_is_for_cpu = true,
	.needs_device = true,
	.samples = 27,
	.run = sweep_run,
};
BENCH_REGISTER(sweep_row);
