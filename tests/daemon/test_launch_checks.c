// SPDX-License-Identifier: MIT
/* A launch that cannot work is refused before any data moves, with the values that would. */
#include "lib/testbed.h"

#define LAUNCH(array, ...)                                                \
	(&(struct safedma_launch){ .size = sizeof(struct safedma_launch), \
				   .args = (array),                       \
				   .arg_count = ARRAY_SIZE(array),        \
				   __VA_ARGS__ })

static struct safedma_kernel_info info_of(const struct safedma_kernel *kernel)
{
	struct safedma_kernel_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_kernel_get_info(kernel, &info));
	return info;
}

static void run(struct testbed *bed, struct safedma_kernel *kernel,
		const struct safedma_launch *launch)
{
	assert_succeeds(safedma_queue_launch(bed->queue, kernel, launch, NULL));
	assert_succeeds(safedma_queue_wait(bed->queue, PATIENCE_NS));
}

static void test_a_ragged_launch_names_both_sizes_and_pad_mends_it(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_kernel *kernel = testbed_kernel(&bed, "add_in_512s");
		struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(NULL), SAFEDMA_ARG_BUFFER(NULL),
					      SAFEDMA_ARG_U32(5), SAFEDMA_ARG_U64(100000) };
		const uint32_t *data;

		assert_fails(safedma_kernel_check_launch(
				     kernel, LAUNCH(args, .global = { 100000 }, .local = { 512 })),
			     EINVAL, SAFEDMA_CODE_GLOBAL_SIZE);
		assert_error_has("use 99840 or 100352");
		assert_int_equal(safedma_error_allowed(), 99840);
		assert_fails(safedma_kernel_check_launch(
				     kernel, LAUNCH(args, .global = { 7 }, .local = { 512 })),
			     EINVAL, SAFEDMA_CODE_GLOBAL_SIZE);
		assert_error_has("use 512,");
		assert_succeeds(safedma_kernel_check_launch(
			kernel, LAUNCH(args, .global = { 99840 }, .local = { 512 })));

		args[0].buffer = args[1].buffer = testbed_shared(&bed, 100352 * sizeof(*data));
		data = safedma_buffer_data(args[0].buffer);
		run(&bed, kernel,
		    LAUNCH(args, .global = { 100000 }, .local = { 512 },
			   .flags = SAFEDMA_LAUNCH_PAD));
		assert_int_equal(data[99999], 5);
		assert_int_equal(data[100000], 0);
	}
}

static void test_a_required_size_is_used_and_no_other(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_kernel *kernel = testbed_kernel(&bed, "add_in_512s");
		struct safedma_buffer *buffer = testbed_shared(&bed, 1024 * sizeof(uint32_t));
		const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(buffer),
						    SAFEDMA_ARG_BUFFER(buffer), SAFEDMA_ARG_U32(9),
						    SAFEDMA_ARG_U64(1024) };

		/* CUDA source can state only a limit. */
		if (bed.info.backend == SAFEDMA_BACKEND_CUDA)
			continue;
		assert_int_equal(info_of(kernel).required_local[0], 512);
		assert_fails(safedma_kernel_check_launch(
				     kernel, LAUNCH(args, .global = { 1024 }, .local = { 256 })),
			     EINVAL, SAFEDMA_CODE_LOCAL_SIZE);
		assert_int_equal(safedma_error_allowed(), 512);
		assert_fails(
			safedma_kernel_check_launch(kernel, LAUNCH(args, .global = { 100000 })),
			EINVAL, SAFEDMA_CODE_GLOBAL_SIZE);
		assert_string_equal(
			safedma_error_message(),
			"global size 100000 is not a multiple of the work-group size 512 that kernel 'add_in_512s' requires");
		run(&bed, kernel, LAUNCH(args, .global = { 1024 }));
		assert_int_equal(((uint32_t *)safedma_buffer_data(buffer))[1023], 9);
	}
}

static void test_sizes_out_of_range_are_refused(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_kernel *kernel = testbed_kernel(&bed, "place");
		const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(NULL) };
		uint32_t limit = info_of(kernel).max_group_size;

		assert_succeeds(safedma_kernel_check_launch(
			kernel, LAUNCH(args, .global = { limit }, .local = { limit })));
		assert_fails(
			safedma_kernel_check_launch(kernel, LAUNCH(args, .global = { limit, 2 },
								   .local = { limit, 2 })),
			EINVAL, SAFEDMA_CODE_LOCAL_SIZE);
		assert_int_equal(safedma_error_allowed(), limit);
		assert_fails(safedma_kernel_check_launch(
				     kernel, LAUNCH(args, .global = { 1 },
						    .local = { 1U << 31, 1U << 31, 4 })),
			     EINVAL, SAFEDMA_CODE_LOCAL_SIZE);
		assert_fails(safedma_kernel_check_launch(kernel, LAUNCH(args, .global = { 0 })),
			     EINVAL, SAFEDMA_CODE_GLOBAL_SIZE);
		assert_fails(
			safedma_kernel_check_launch(kernel, LAUNCH(args, .global = { 4, 0, 4 })),
			EINVAL, SAFEDMA_CODE_GLOBAL_SIZE);
		assert_fails(safedma_kernel_check_launch(
				     kernel, LAUNCH(args, .global = { UINT64_MAX }, .local = { 2 },
						    .flags = SAFEDMA_LAUNCH_PAD)),
			     EINVAL, SAFEDMA_CODE_GLOBAL_SIZE);
	}
}

static void test_wrong_arguments_are_refused(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_kernel *kernel = testbed_kernel(&bed, "add");
		struct safedma_buffer *buffer = testbed_shared(&bed, 4096), *staged;
		const struct safedma_arg good = SAFEDMA_ARG_BUFFER(buffer);
		struct safedma_arg args[] = { good, good, SAFEDMA_ARG_U64(1), SAFEDMA_ARG_U64(1) };
		struct safedma_launch *launch = LAUNCH(args, .global = { 1 });
		static char memory[SAFEDMA_MAX_SCALAR_BYTES + 1];

		assert_fails(safedma_kernel_check_launch(kernel, launch), EINVAL,
			     SAFEDMA_CODE_ARGUMENTS);
		assert_error_has("argument 3 of kernel 'add' has 8 bytes, and the kernel takes 4");
		args[2] = good;
		assert_fails(safedma_kernel_check_launch(kernel, launch), EINVAL,
			     SAFEDMA_CODE_ARGUMENTS);
		assert_error_has("must be a scalar, not a buffer");
		args[2] = (struct safedma_arg)SAFEDMA_ARG_VALUE(memory);
		assert_fails(safedma_kernel_check_launch(kernel, launch), EINVAL,
			     SAFEDMA_CODE_ARGUMENTS);
		args[2].bytes = 4;
		assert_succeeds(safedma_kernel_check_launch(kernel, launch));

		args[0].offset = 4096;
		assert_fails(safedma_kernel_check_launch(kernel, launch), ERANGE,
			     SAFEDMA_CODE_BUFFER_RANGE);
		assert_succeeds(safedma_buffer_new_staged(bed.device, memory, 4, &staged));
		args[0] = (struct safedma_arg)SAFEDMA_ARG_BUFFER(staged);
		assert_fails(safedma_kernel_check_launch(kernel, launch), EINVAL,
			     SAFEDMA_CODE_ARGUMENTS);
		args[0].buffer = NULL;
		assert_fails(safedma_queue_launch(bed.queue, kernel, launch, NULL), EINVAL,
			     SAFEDMA_CODE_ARGUMENTS);

		launch->arg_count = 3;
		assert_fails(safedma_kernel_check_launch(kernel, launch), EINVAL,
			     SAFEDMA_CODE_ARGUMENTS);
		assert_error_has("takes 4 arguments, not 3");
		assert_fails(safedma_kernel_open(bed.device, bed.program, "absent", &kernel),
			     ENOENT, SAFEDMA_CODE_NO_KERNEL);
	}
}

static void test_any_shape_runs_with_no_local_size_given(void **state)
{
	static const uint64_t shapes[][3] = {
		{ 1, 1, 1 }, { 997, 1, 1 }, { 96, 35, 1 }, { 6, 10, 7 }
	};

	TESTBED_FOREACH(bed, state) {
		struct safedma_kernel *kernel = testbed_kernel(&bed, "place");

		for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
			uint64_t x = shapes[i][0], y = shapes[i][1], z = shapes[i][2];
			struct safedma_buffer *buffer =
				testbed_shared(&bed, (x * y * z + 1) * sizeof(uint32_t));
			const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(buffer) };
			const uint32_t *data = safedma_buffer_data(buffer);

			run(&bed, kernel, LAUNCH(args, .global = { x, y, z }));
			for (uint64_t k = 0; k < x * y * z; k++)
				assert_int_equal(data[k],
						 k % x | k / x % y << 10 | k / x / y << 20);
			assert_int_equal(data[x * y * z], 0);
		}
	}
}

static void test_local_memory_and_offsets_reach_the_kernel(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_kernel *kernel = testbed_kernel(&bed, "reverse");
		struct safedma_buffer *buffer = testbed_shared(&bed, 2048 * sizeof(uint32_t));
		struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER_AT(buffer, 4096),
					      SAFEDMA_ARG_LOCAL(256) };
		uint32_t *data = safedma_buffer_data(buffer);

		for (uint32_t i = 0; i < 2048; i++)
			data[i] = i;
		run(&bed, kernel, LAUNCH(args, .global = { 128 }, .local = { 64 }));
		for (uint32_t i = 0; i < 2048; i++)
			assert_int_equal(data[i], i >= 1024 && i < 1152 ? i ^ 63 : i);

		args[1].bytes = info_of(kernel).max_local_arg_bytes + 1;
		assert_fails(safedma_kernel_check_launch(kernel, LAUNCH(args, .global = { 64 })),
			     EINVAL, SAFEDMA_CODE_ARGUMENTS);
		assert_int_equal(safedma_error_allowed(), args[1].bytes - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_ragged_launch_names_both_sizes_and_pad_mends_it),
		cmocka_unit_test(test_a_required_size_is_used_and_no_other),
		cmocka_unit_test(test_sizes_out_of_range_are_refused),
		cmocka_unit_test(test_wrong_arguments_are_refused),
		cmocka_unit_test(test_any_shape_runs_with_no_local_size_given),
		cmocka_unit_test(test_local_memory_and_offsets_reach_the_kernel),
	};

	return cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
}
