// SPDX-License-Identifier: MIT
/* The rows that pin and release memory. */
#include <linux/io_uring.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "bench/cost.h"
#include "common/error.h"

#define PIN_BYTES (256 * MIB)
#define GROWTH_BYTES (32 * MIB)
#define GROWTH_REGIONS 1024

/* Pins @count regions of @bytes each, then releases them all; and that @rounds times. */
struct pinning {
	uint8_t *data;
	uint64_t bytes;
	size_t count;
	size_t rounds;
	struct safedma_region **regions;
	bool checked;
};

static int pinning_round(const struct pinning *pinning, uint8_t *data)
{
	size_t pinned = 0;
	int ret = 0;

	while (!ret && pinned < pinning->count) {
		ret = safedma_region_new(data + pinned * pinning->bytes, pinning->bytes,
					 SAFEDMA_BOTH_WAYS, 0, &pinning->regions[pinned]);
		pinned += !ret;
	}
	if (!ret && pinning->checked)
		ret = cost_check_pinned(pinning->count * pinning->bytes);
	for (size_t i = 0; i < pinned; i++)
		safedma_region_free(pinning->regions[i]);
	return ret;
}

static int pinning_work(void *context)
{
	const struct pinning *pinning = context;
	int ret = 0;

	for (size_t round = 0; !ret && round < pinning->rounds; round++)
		ret = pinning_round(pinning,
				    pinning->data + round * pinning->count * pinning->bytes);
	return ret;
}

/* A pin can be seen only while it lasts, so the check is a run of its own, off the clock. */
static int pinning_finish(void *context, bool checked)
{
	struct pinning again = *(struct pinning *)context;

	again.checked = true;
	return checked ? pinning_work(&again) : 0;
}

struct uring {
	int fd;
	struct iovec buffer;
};

static int uring_pin(const struct uring *uring, bool checked)
{
	int ret;

	if (syscall(SYS_io_uring_register, uring->fd, IORING_REGISTER_BUFFERS, &uring->buffer, 1))
		return error_system(errno, "cannot register the buffer");
	ret = checked ? cost_check_pinned(uring->buffer.iov_len) : 0;
	if (syscall(SYS_io_uring_register, uring->fd, IORING_UNREGISTER_BUFFERS, NULL, 0))
		return error_system(errno, "cannot unregister the buffer");
	return ret;
}

static int uring_work(void *context)
{
	return uring_pin(context, false);
}

static int uring_finish(void *context, bool checked)
{
	return checked ? uring_pin(context, true) : 0;
}

static int pin_compare(struct bench *bench, const struct cost_memory *memory)
{
	struct io_uring_params parameters = {};
	struct safedma_region *region;
	struct pinning ours = { memory->data, memory->bytes, 1, 1, &region, false };
	struct uring uring = {
		.fd = (int)syscall(SYS_io_uring_setup, 1, &parameters),
		.buffer = { memory->data, memory->bytes },
	};
	const struct bench_side sides[] = {
		{ .context = &ours, .work = pinning_work, .finish = pinning_finish },
		{ .name = "io_uring buffer registration",
		  .context = &uring,
		  .work = uring_work,
		  .finish = uring_finish },
	};
	int ret;

	if (uring.fd < 0)
		return bench_skip("io_uring cannot be used: %s", strerror(errno));
	ret = bench_compare(bench, sides, ARRAY_SIZE(sides), 1);
	close(uring.fd);
	return ret;
}

static int pin_run(struct bench *bench, bool huge)
{
	struct cost_memory memory;
	int ret = cost_memory_new(&memory, bench_scale(bench, PIN_BYTES), huge) ?:
			  pin_compare(bench, &memory);

	cost_memory_free(&memory);
	return ret;
}

static int pin_small_run(struct bench *bench)
{
	return pin_run(bench, false);
}

static int pin_huge_run(struct bench *bench)
{
	return pin_run(bench, true);
}

/* Both pin the same memory: @large at once, and @small in BENCH_GROWTH rounds. */
static int growth_compare(struct bench *bench, struct pinning large, struct pinning small)
{
	const struct bench_side sides[] = {
		{ .context = &large, .work = pinning_work, .finish = pinning_finish },
		{ .name = "a tenth as many at a time",
		  .context = &small,
		  .work = pinning_work,
		  .finish = pinning_finish },
	};
	struct cost_memory memory;
	int ret = cost_memory_new(&memory, large.count * large.bytes, false);

	large.regions = calloc(large.count, sizeof(struct safedma_region *));
	large.data = memory.data;
	large.rounds = 1;
	small.regions = large.regions;
	small.data = memory.data;
	small.rounds = BENCH_GROWTH;
	if (!ret)
		ret = large.regions ? bench_compare(bench, sides, ARRAY_SIZE(sides), large.count) :
				      error_no_memory();
	free(large.regions);
	cost_memory_free(&memory);
	return ret;
}

static int growth_bytes_run(struct bench *bench)
{
	uint64_t bytes = bench_scale(bench, GROWTH_BYTES);

	return growth_compare(bench, (struct pinning){ .bytes = BENCH_GROWTH * bytes, .count = 1 },
			      (struct pinning){ .bytes = bytes, .count = 1 });
}

static int growth_regions_run(struct bench *bench)
{
	size_t count = bench_scale(bench, GROWTH_REGIONS);
	uint64_t page = (uint64_t)getpagesize();

	return growth_compare(bench,
			      (struct pinning){ .bytes = page, .count = BENCH_GROWTH * count },
			      (struct pinning){ .bytes = page, .count = count });
}

static const struct bench_row pin_small_row = {
	.name = "pin-4k",
	.summary = "pin and release 256 MiB of small pages",
	.unit = BENCH_MS,
	.target = 1.0,
	.clock = cost_clock,
	.run = pin_small_run,
};
BENCH_REGISTER(pin_small_row);

static const struct bench_row pin_huge_row = {
	.name = "pin-huge",
	.summary = "pin and release 256 MiB of huge pages",
	.unit = BENCH_MS,
	.target = 0.5,
	.clock = cost_clock,
	.run = pin_huge_run,
};
BENCH_REGISTER(pin_huge_row);

static const struct bench_row growth_bytes_row = {
	.name = "growth-bytes",
	.summary = "pin and release 320 MiB as one region, not ten",
	.unit = BENCH_MS,
	.target = 1.2,
	.clock = cost_clock,
	.run = growth_bytes_run,
};
BENCH_REGISTER(growth_bytes_row);

static const struct bench_row growth_regions_row = {
	.name = "growth-regions",
	.summary = "a region among 10,240, not among 1,024",
	.unit = BENCH_US,
	.target = 1.2,
	.clock = cost_clock,
	.run = growth_regions_run,
};
BENCH_REGISTER(growth_regions_row);
