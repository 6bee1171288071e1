// SPDX-License-Identifier: MIT
/* The rows that move 1 GiB, or make it ready to be moved. */
#include "bench/engine.h"

#define COPY_BYTES GIB

enum way {
	UP,
	DOWN,
	WAYS
};

/* One side of a row. Only the memory of the ways in use is made. */
struct traffic {
	struct memory host[WAYS];
	struct memory device[WAYS];
};

/* What each way carries in the checked sample, and what is uploaded before that. */
static const uint32_t way_seeds[WAYS] = { [UP] = 1, [DOWN] = 2 };
#define STALE_SEED 3

static int way_spoil(struct traffic *traffic, enum way way)
{
	memory_fill(&traffic->host[way], way == UP ? way_seeds[UP] : 0);
	return 0;
}

static int way_check(struct traffic *traffic, enum way way)
{
	struct memory *host = &traffic->host[way];
	int ret = 0;

	if (way == UP) {
		memory_fill(host, 0);
		ret = memory_move(host, &traffic->device[way], false);
	}
	return ret ?: memory_verify(host, way_seeds[way]);
}

static int way_start(struct traffic *traffic, enum way way)
{
	struct memory *host = &traffic->host[way];
	const struct engine_copy copy = { host, &traffic->device[way], 0, host->bytes, way == UP };

	return host->engine->ops->copy(host->engine, way, &copy);
}

static int way_wait(struct traffic *traffic, enum way way)
{
	struct engine *engine = traffic->host[way].engine;

	return engine->ops->wait(engine, way);
}

static int each_way(struct traffic *traffic, int (*step)(struct traffic *traffic, enum way way))
{
	int ret = 0;

	for (enum way way = UP; !ret && way < WAYS; way++)
		ret = traffic->host[way].engine ? step(traffic, way) : 0;
	return ret;
}

static int traffic_work(void *context)
{
	return each_way(context, way_start) ?: each_way(context, way_wait);
}

static int traffic_prepare(void *context, bool checked)
{
	struct traffic *traffic = context;
	int ret = checked ? each_way(traffic, way_spoil) : 0;

	return ret ?: engine_run_empty(traffic->host[UP].engine ?: traffic->host[DOWN].engine);
}

static int traffic_finish(void *context, bool checked)
{
	return checked ? each_way(context, way_check) : 0;
}

static int way_make(struct traffic *traffic, enum way way, struct engine *engine,
		    enum memory_kind kind, uint64_t bytes)
{
	int ret = memory_new(engine, &traffic->device[way], MEMORY_DEVICE, bytes);

	if (!ret)
		ret = memory_new(engine, &traffic->host[way], kind, bytes);
	if (ret)
		return ret;
	memory_fill(&traffic->host[way], way == UP ? STALE_SEED : way_seeds[DOWN]);
	return memory_move(&traffic->host[way], &traffic->device[way], true);
}

static int traffic_compare(struct bench *bench, enum memory_kind kind, enum way first,
			   enum way last)
{
	uint64_t bytes = bench_scale(bench, COPY_BYTES);
	struct traffic traffics[ENGINE_SIDES] = {};
	struct bench_side sides[ENGINE_SIDES];
	struct engine *engines[ENGINE_SIDES];
	int ret = engines_get(bench, engines);

	for (size_t i = 0; !ret && i < ENGINE_SIDES; i++) {
		const struct engine_ops *ops = engines[i]->ops;

		sides[i] = (struct bench_side){ kind == MEMORY_PINNED ? ops->pinned_name :
									ops->plain_name,
						&traffics[i], traffic_prepare, traffic_work,
						traffic_finish };
		for (enum way way = first; !ret && way <= last; way++)
			ret = way_make(&traffics[i], way, engines[i], kind, bytes);
	}
	if (!ret)
		ret = bench_compare(bench, sides, ENGINE_SIDES, bytes * (last - first + 1));
	for (size_t i = 0; i < ENGINE_SIDES; i++) {
		for (enum way way = first; way <= last; way++) {
			memory_free(&traffics[i].host[way]);
			memory_free(&traffics[i].device[way]);
		}
	}
	return ret;
}

static int upload_run(struct bench *bench)
{
	return traffic_compare(bench, MEMORY_PINNED, UP, UP);
}

static int download_run(struct bench *bench)
{
	return traffic_compare(bench, MEMORY_PINNED, DOWN, DOWN);
}

static int duplex_run(struct bench *bench)
{
	return traffic_compare(bench, MEMORY_PINNED, UP, DOWN);
}

static int upload_malloc_run(struct bench *bench)
{
	return traffic_compare(bench, MEMORY_PLAIN, UP, UP);
}

static int download_malloc_run(struct bench *bench)
{
	return traffic_compare(bench, MEMORY_PLAIN, DOWN, DOWN);
}

static int ready_work(void *context)
{
	struct traffic *traffic = context;
	const struct memory *device = &traffic->device[UP];

	return memory_new(device->engine, &traffic->host[UP], MEMORY_PINNED, device->bytes);
}

static int ready_finish(void *context, bool checked)
{
	struct traffic *traffic = context;
	int ret = 0;

	if (checked) {
		memory_fill(&traffic->host[UP], way_seeds[UP]);
		ret = traffic_work(traffic) ?: way_check(traffic, UP);
	}
	memory_free(&traffic->host[UP]);
	return ret;
}

static int ready_run(struct bench *bench)
{
	struct traffic traffics[ENGINE_SIDES] = {};
	struct bench_side sides[ENGINE_SIDES];
	struct engine *engines[ENGINE_SIDES];
	int ret = engines_get(bench, engines);

	for (size_t i = 0; !ret && i < ENGINE_SIDES; i++) {
		sides[i] = (struct bench_side){ engines[i]->ops->pinned_name, &traffics[i], NULL,
						ready_work, ready_finish };
		ret = memory_new(engines[i], &traffics[i].device[UP], MEMORY_DEVICE,
				 bench_scale(bench, COPY_BYTES));
	}
	if (!ret)
		ret = bench_compare(bench, sides, ENGINE_SIDES, 1);
	for (size_t i = 0; i < ENGINE_SIDES; i++)
		memory_free(&traffics[i].device[UP]);
	return ret;
}

static const struct bench_row upload_row = {
	.name = "upload",
	.summary = "1 GiB from a shared buffer to the device",
	.unit = BENCH_GB_PER_S,
	.target = 0.98,
	.needs_device = true,
	.run = upload_run,
};
BENCH_REGISTER(upload_row);

static const struct bench_row download_row = {
	.name = "download",
	.summary = "1 GiB from the device to a shared buffer",
	.unit = BENCH_GB_PER_S,
	.target = 0.98,
	.needs_device = true,
	.run = download_run,
};
BENCH_REGISTER(download_row);

static const struct bench_row duplex_row = {
	.name = "duplex",
	.summary = "1 GiB each way at once",
	.unit = BENCH_GB_PER_S,
	.target = 0.98,
	.needs_device = true,
	.samples = 81,
	.run = duplex_run,
};
BENCH_REGISTER(duplex_row);

static const struct bench_row upload_malloc_row = {
	.name = "upload-malloc",
	.summary = "1 GiB from malloc memory to the device",
	.unit = BENCH_GB_PER_S,
	.target = 3.5,
	.needs_device = true,
	.run = upload_malloc_run,
};
BENCH_REGISTER(upload_malloc_row);

static const struct bench_row download_malloc_row = {
	.name = "download-malloc",
	.summary = "1 GiB from the device to malloc memory",
	.unit = BENCH_GB_PER_S,
	.target = 2,
	.needs_device = true,
	.run = download_malloc_run,
};
BENCH_REGISTER(download_malloc_row);

static const struct bench_row ready_row = {
	.name = "buffer-ready",
	.summary = "making a shared buffer of 1 GiB",
	.unit = BENCH_MS,
	.target = 1,
	.needs_device = true,
	.run = ready_run,
};
BENCH_REGISTER(ready_row);
