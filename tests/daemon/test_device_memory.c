// SPDX-License-Identifier: MIT
/* Allocation and its figures, on stand-in drivers with and without pools. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

#include "lib/expect.h"
#include "lib/scratch.h"

#define CARD_BYTES (64 * MIB)

static const struct safedma_connect_options private_daemon = { .size = sizeof(private_daemon),
							       .flags = SAFEDMA_CONNECT_PRIVATE };
static struct safedma_session *session;
static struct safedma_device *device;

static void standin_set(const char *variable, const char *file)
{
	char self[PATH_MAX] = "", path[2 * PATH_MAX];

	assert_true(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	snprintf(path, sizeof(path), "%s/../standin/%s", dirname(self), file);
	if (access(path, F_OK))
		skip();
	setenv(variable, path, 1);
}

static void card_open(const char *name, const char *driver, const char *faults)
{
	char here[PATH_MAX];

	assert_non_null(getcwd(here, sizeof(here)));
	standin_set("LD_LIBRARY_PATH", "cuda");
	standin_set("OCL_ICD_VENDORS", "libstandin-opencl.so");
	unsetenv("OCL_ICD_FILENAMES");
	setenv("STANDIN_FOLDER", here, 1);
	setenv("SAFEDMA_CACHE_DIR", here, 1);
	setenv("STANDIN_CARDS", "Tesla T4:75", 1);
	setenv("STANDIN_MEMORY_MIB", "64", 1);
	setenv("STANDIN_JIT_MS", "600000", 1);
	setenv("STANDIN_DRIVER", driver, 1);
	setenv("STANDIN_CUDA_FAULTS", faults, 1);
	assert_succeeds(safedma_connect(&private_daemon, &session));
	assert_succeeds(safedma_device_open(session, name, NULL, &device));
}

static int card_close(void **state)
{
	safedma_device_close(device);
	safedma_disconnect(session);
	device = NULL;
	session = NULL;
	return scratch_leave(state);
}

static bool driver_saw(const char *call)
{
	FILE *calls = fopen("calls", "re");
	char line[64];
	bool seen = false;

	while (calls && !seen && fscanf(calls, "%63s", line) == 1)
		seen = !strcmp(line, call);
	if (calls)
		fclose(calls);
	return seen;
}

static uint64_t pool_flags(void)
{
	struct safedma_device_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_device_get_info(device, &info));
	return info.flags & (SAFEDMA_DEVICE_POOLS | SAFEDMA_DEVICE_POOL_STATISTICS);
}

/* Holds 3 MiB after a peak of 8, and returns what the device says of that. */
static struct safedma_memory_info memory_exercise(void)
{
	struct safedma_memory_info info = { .size = sizeof(info) };
	struct safedma_buffer *kept, *freed;
	char text[5];

	assert_succeeds(safedma_buffer_new_resident(device, 3 * MIB, &kept));
	assert_succeeds(safedma_buffer_new_resident(device, 5 * MIB, &freed));
	safedma_buffer_free(freed);
	assert_succeeds(safedma_buffer_write(kept, 3 * MIB - 5, "last", 5));
	assert_succeeds(safedma_buffer_read(kept, 3 * MIB - 5, text, 5));
	assert_string_equal(text, "last");
	assert_succeeds(safedma_device_get_memory(device, &info));
	assert_int_equal(info.pool_used_bytes, 3 * MIB);
	assert_int_equal(info.pool_peak_bytes, 8 * MIB);
	assert_int_equal(info.free_bytes, CARD_BYTES - 3 * MIB);
	return info;
}

static void test_a_pool_and_its_figures_are_used_where_they_exist(__maybe_unused void **state)
{
	struct safedma_memory_info info;

	card_open("cuda:0", "11.3", "");
	info = memory_exercise();
	assert_int_equal(pool_flags(), SAFEDMA_DEVICE_POOLS | SAFEDMA_DEVICE_POOL_STATISTICS);
	assert_int_equal(info.flags, SAFEDMA_MEMORY_FROM_DRIVER);
	assert_int_equal(info.pool_reserved_bytes, 32 * MIB);
	assert_false(driver_saw("cuMemAlloc"));
}

static void test_a_driver_without_statistics_is_not_asked_for_them(__maybe_unused void **state)
{
	card_open("cuda:0", "11.2", "");
	assert_int_equal(memory_exercise().flags, 0);
	assert_int_equal(pool_flags(), SAFEDMA_DEVICE_POOLS);
	assert_true(driver_saw("cuMemAllocAsync"));
	assert_false(driver_saw("cuMemPoolGetAttribute"));
}

static void expect_plain_allocation(const char *driver, const char *faults)
{
	card_open("cuda:0", driver, faults);
	assert_int_equal(memory_exercise().flags, 0);
	assert_true(driver_saw("cuMemAlloc"));
	assert_false(driver_saw("cuMemAllocAsync"));
}

static void test_a_card_without_pools_allocates_plainly(__maybe_unused void **state)
{
	expect_plain_allocation("12.2", "no-pools");
	assert_int_equal(pool_flags(), 0);
}

static void test_a_driver_older_than_pools_allocates_plainly(__maybe_unused void **state)
{
	expect_plain_allocation("11.0", "");
	assert_int_equal(pool_flags(), 0);
}

static void test_a_pool_that_is_promised_but_refused_is_done_without(__maybe_unused void **state)
{
	expect_plain_allocation("12.2", "pools-lie");
}

static void expect_refusal(uint64_t bytes, uint64_t allowed)
{
	struct safedma_buffer *buffer;
	char figure[24];

	assert_int_equal(safedma_buffer_new_resident(device, bytes, &buffer), -ENOMEM);
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_DEVICE_MEMORY);
	assert_int_equal(safedma_error_asked(), bytes);
	assert_int_equal(safedma_error_allowed(), allowed);
	snprintf(figure, sizeof(figure), " %llu ", (unsigned long long)allowed);
	assert_error_has(figure);
}

static void expect_card_to_fill_up(void)
{
	struct safedma_buffer *buffer;

	for (int i = 0; i < 4; i++)
		assert_succeeds(safedma_buffer_new_resident(device, 15 * MIB, &buffer));
	expect_refusal(5 * MIB, 4 * MIB);
	safedma_buffer_free(buffer);
	assert_succeeds(safedma_buffer_new_resident(device, 5 * MIB, &buffer));
}

static void test_a_full_card_refuses_with_the_sizes_and_goes_on(__maybe_unused void **state)
{
	card_open("cuda:0", "13.0", "");
	expect_card_to_fill_up();
}

static void test_opencl_also_names_its_limit_on_one_buffer(__maybe_unused void **state)
{
	card_open("opencl:0", "13.0", "");
	expect_refusal(17 * MIB, CARD_BYTES / 4);
	expect_card_to_fill_up();
}

static void test_mirrored_memory_takes_fills_and_copies_like_any(__maybe_unused void **state)
{
	struct safedma_buffer_info info = { .size = sizeof(info) };
	struct safedma_copy_2d rows = {
		.size = sizeof(rows), .to_offset = 1, .to_pitch = 3, .row_bytes = 2, .rows = 3
	};
	struct safedma_queue *queue;

	card_open("cuda:0", "13.0", "no-register");
	queue = safedma_device_queue(device);
	assert_succeeds(safedma_buffer_new_shared(device, 16, &rows.from));
	assert_succeeds(safedma_buffer_new_shared(device, 16, &rows.to));
	assert_succeeds(safedma_buffer_get_info(rows.to, &info));
	assert_true(info.flags & SAFEDMA_BUFFER_IS_UNREGISTERED);
	memcpy(safedma_buffer_data(rows.from), "abcdef", 7);
	memcpy(safedma_buffer_data(rows.to), "..........", 11);
	assert_succeeds(safedma_queue_fill(queue, rows.from, 2, 1, '!', NULL));
	assert_succeeds(safedma_queue_copy_2d(queue, &rows, NULL));
	assert_succeeds(safedma_queue_wait(queue, SAFEDMA_FOREVER));
	assert_string_equal(safedma_buffer_data(rows.to), ".ab.!d.ef.");
}

/* This stand-in would take ten minutes over the PTX. */
static void test_a_pitched_allocation_waits_for_no_compile(__maybe_unused void **state)
{
	static const char ptx[] = ".version 6.0\n.target sm_50\n.entry edges() { ret; }\n";
	struct safedma_program *program;
	struct safedma_buffer *frame;

	card_open("cuda:0", "13.0", "");
	safedma_device_close(device);
	assert_succeeds(safedma_program_new(&program));
	assert_succeeds(
		safedma_program_add(program, SAFEDMA_FORM_PTX, "edges.ptx", ptx, strlen(ptx)));
	assert_succeeds(safedma_device_open(session, "cuda:0", program, &device));
	safedma_program_free(program);
	assert_succeeds(safedma_buffer_new_pitched(device, 720, 480, &frame));
	assert_int_equal(safedma_buffer_pitch(frame), 1024);
	assert_false(driver_saw("cuLinkAddData"));
}

#define card_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, card_close)

int main(void)
{
	const struct CMUnitTest tests[] = {
		card_test(test_a_pool_and_its_figures_are_used_where_they_exist),
		card_test(test_a_driver_without_statistics_is_not_asked_for_them),
		card_test(test_a_card_without_pools_allocates_plainly),
		card_test(test_a_driver_older_than_pools_allocates_plainly),
		card_test(test_a_pool_that_is_promised_but_refused_is_done_without),
		card_test(test_a_full_card_refuses_with_the_sizes_and_goes_on),
		card_test(test_opencl_also_names_its_limit_on_one_buffer),
		card_test(test_mirrored_memory_takes_fills_and_copies_like_any),
		card_test(test_a_pitched_allocation_waits_for_no_compile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
