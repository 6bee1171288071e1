/* SPDX-License-Identifier: MIT */
/*
 * How a row joins safedma bench. A row describes itself, registers with BENCH_REGISTER(), sets up
 * its two sides in run(), and hands them to bench_compare().
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <jansson.h>
#include <safedma/compute.h>

#include "cli/job.h"

enum bench_unit {
	/* The time for one of the sample's operations. */
	BENCH_MS,
	BENCH_US,
	/* The sample's bytes, or its operations, over its time. */
	BENCH_GB_PER_S,
	BENCH_PER_S,
};

struct bench;

struct bench_row {
	const char *name;
	const char *summary;
	enum bench_unit unit;
	/* For ours / peer: the most for a time, the least for a rate; 0 for none. */
	double target;
	/* The target is set for a CPU device, where the others are for a GPU. */
	bool target_is_for_cpu;
	/* For a noisy row or a slow one: its own count, unless the user gives one. */
	unsigned int samples;
	/* Where there is no GPU, such a row runs only on request. */
	bool needs_device;
	/* In nanoseconds. NULL is the time that passes. */
	uint64_t (*clock)(void);
	/* Returns 0, a negative errno, or bench_skip(). */
	int (*run)(struct bench *bench);
};

#define BENCH_REGISTER(definition)                              \
	static const struct bench_row *const definition##_entry \
		__attribute__((used, section("bench_rows"))) = &(definition)

/* Defines and registers a row that needs a device and is timed in milliseconds. @call sees `bench`. */
#define BENCH_DEVICE_ROW(id, row_name, row_summary, row_target, call) \
	static int id##_run(struct bench *bench)                      \
	{                                                             \
		return call;                                          \
	}                                                             \
	static const struct bench_row id = {                          \
		.name = (row_name),                                   \
		.summary = (row_summary),                             \
		.unit = BENCH_MS,                                     \
		.target = (row_target),                               \
		.needs_device = true,                                 \
		.run = id##_run,                                      \
	};                                                            \
	BENCH_REGISTER(id)

struct bench {
	const struct bench_row *row;
	bool quick;
	unsigned int samples;
	/* For a row that needs a device: which, and the way to it. */
	struct job_options options;
	struct safedma_session *session;
	struct safedma_device_info device;
	/* The rest is not for rows. */
	json_t *results;
	struct engine *ours;
	struct engine *peer;
};

#define BENCH_SKIPPED 1

/* A growth row holds the cost of one among this many times more against its cost among the few. */
#define BENCH_GROWTH 10

/* Says why this machine cannot run the row. Returns BENCH_SKIPPED. */
__must_check int bench_skip(const char *format, ...) __printf(1, 2);

/* @full, a size or a count, or a 64th of it under --quick. */
uint64_t bench_scale(const struct bench *bench, uint64_t full);

/* Only work() is timed, and the other two may be NULL. */
struct bench_side {
	/* Of a peer: how it does the work. NULL for ours. */
	const char *name;
	void *context;
	/* For a @checked sample, prepare() spoils the old result and finish() checks the new one. */
	int (*prepare)(void *context, bool checked);
	int (*work)(void *context);
	int (*finish)(void *context, bool checked);
};

/*
 * Runs the sides in turn, and records the row. The best of ours stands against the best of the
 * peer's. @amount is the bytes or operations in one call of work().
 */
__must_check int bench_compare(struct bench *bench, const struct bench_side *sides, size_t count,
			       uint64_t amount);

/* The error for a check that failed. */
__must_check int bench_wrong_result(uint64_t offset);

#endif
