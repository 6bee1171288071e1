// SPDX-License-Identifier: MIT
/* The library's side of typed arguments, wide fills, printing, templates and an FPGA's habits. */
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>

#include "lib/scratch.h"
#include "lib/testbed.h"

#define PART_BYTES 4096

static int run(struct safedma_device *device, struct safedma_kernel *kernel,
	       const struct safedma_arg *args, uint32_t count)
{
	const struct safedma_launch launch = {
		.size = sizeof(launch), .global = { 1 }, .args = args, .arg_count = count
	};
	struct safedma_queue *queue = safedma_device_queue(device);

	return safedma_queue_launch(queue, kernel, &launch, NULL) ?:
		       safedma_queue_wait(queue, PATIENCE_NS);
}

static struct safedma_program *program_of(enum safedma_form form, const char *source)
{
	struct safedma_program *program;

	assert_succeeds(safedma_program_new(&program));
	assert_succeeds(safedma_program_add(program, form, "source", source, strlen(source)));
	return program;
}

static void test_only_an_argument_that_states_its_type_is_held_to_it(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_buffer *buffer = testbed_shared(&bed, sizeof(uint32_t));
		struct safedma_parameter_info parameter = { .size = sizeof(parameter) };
		struct safedma_kernel *kernel = testbed_kernel(&bed, "add");
		const float one = 1;
		struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(buffer),
					      SAFEDMA_ARG_BUFFER(buffer), SAFEDMA_ARG_F32(1),
					      SAFEDMA_ARG_U64(1) };

		assert_succeeds(run(bed.device, kernel, args, 4));
		assert_int_equal(*(uint32_t *)safedma_buffer_data(buffer), 0x3f800000);
		args[2] =
			(struct safedma_arg)SAFEDMA_ARG_TYPED(SAFEDMA_TYPE_F32, &one, sizeof(one));
		assert_fails(run(bed.device, kernel, args, 4), EINVAL, SAFEDMA_CODE_ARGUMENTS);
		args[2] = (struct safedma_arg)SAFEDMA_ARG_TYPED(99, &one, sizeof(one));
		assert_fails(run(bed.device, kernel, args, 4), EINVAL, SAFEDMA_CODE_ARGUMENTS);

		assert_succeeds(safedma_kernel_get_parameter(kernel, 2, &parameter));
		assert_true(parameter.type == SAFEDMA_TYPE_U32 && parameter.lanes == 1 &&
			    parameter.bytes == 4 && !parameter.flags);
		assert_fails(safedma_kernel_get_parameter(kernel, 4, &parameter), EINVAL, 0);
	}
}

static void fills_check(struct safedma_device *device)
{
	struct safedma_queue *queue = safedma_device_queue(device);
	uint8_t pattern[SAFEDMA_MAX_PATTERN_BYTES], data[PART_BYTES];
	struct safedma_buffer *buffers[2];

	testbed_fill(pattern, sizeof(pattern), 1);
	assert_succeeds(safedma_buffer_new_shared(device, sizeof(data), &buffers[0]));
	assert_succeeds(safedma_buffer_new_resident(device, sizeof(data), &buffers[1]));
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++) {
		for (size_t width = 1; width <= sizeof(pattern); width *= 2) {
			assert_succeeds(
				safedma_queue_fill(queue, buffers[i], 0, sizeof(data), 0, NULL));
			assert_succeeds(safedma_queue_fill_pattern(
				queue, buffers[i], 4 * width, 8 * width, pattern, width, NULL));
			assert_succeeds(safedma_buffer_read(buffers[i], 0, data, sizeof(data)));
			for (size_t at = 0; at < sizeof(data); at++)
				assert_int_equal(data[at], at >= 4 * width && at < 12 * width ?
								   pattern[at % width] :
								   0);
		}
		assert_fails(safedma_queue_fill_pattern(queue, buffers[i], 0, 12, pattern, 3, NULL),
			     EINVAL, 0);
		assert_fails(safedma_queue_fill_pattern(queue, buffers[i], 2, 8, pattern, 4, NULL),
			     EINVAL, 0);
	}
}

static void test_a_pattern_of_any_width_fills_exactly_its_range(void **state)
{
	TESTBED_FOREACH(bed, state)
		fills_check(bed.device);
}

static void test_printing_follows_the_chosen_descriptor_to_a_new_worker(void **state)
{
	TESTBED_FOREACH(bed, state) {
		bool cuda = bed.info.backend == SAFEDMA_BACKEND_CUDA;
		struct safedma_program *program =
			program_of(SAFEDMA_FORM_DETECT,
				   cuda ? "__global__ void k(int n) { printf(\"n=%d;\", n); }" :
					  "__kernel void k(int n) { printf(\"n=%d;\", n); }");
		struct safedma_kernel *kernel;
		char text[16] = "";
		int ends[2];

		assert_int_equal(pipe2(ends, O_NONBLOCK | O_CLOEXEC), 0);
		assert_succeeds(safedma_kernel_open(bed.device, program, "k", &kernel));
		assert_succeeds(safedma_device_set_output(bed.device, ends[1]));
		close(ends[1]);
		assert_succeeds(
			run(bed.device, kernel, (struct safedma_arg[]){ SAFEDMA_ARG_I32(1) }, 1));
		assert_int_equal(read(ends[0], text, sizeof(text) - 1), 4);
		assert_string_equal(text, "n=1;");

		assert_succeeds(testbed_write_wildly(&bed));
		assert_fails(safedma_queue_wait(bed.queue, PATIENCE_NS), EIO,
			     SAFEDMA_CODE_WORKER_LOST);
		assert_succeeds(
			run(bed.device, kernel, (struct safedma_arg[]){ SAFEDMA_ARG_I32(2) }, 1));
		assert_int_equal(read(ends[0], text, sizeof(text) - 1), 4);
		assert_string_equal(text, "n=2;");
		close(ends[0]);
		safedma_program_free(program);
	}
}

/* Points a variable at a file of the stand-ins. False if that was not built. */
static bool standin_name(const char *name, const char *file)
{
	char own[PATH_MAX], path[2 * PATH_MAX];

	assert_non_null(realpath("/proc/self/exe", own));
	snprintf(path, sizeof(path), "%s/../standin/%s", dirname(own), file);
	return !access(path, F_OK) && !setenv(name, path, 1);
}

static struct safedma_device *device_open(const char *name)
{
	struct safedma_device *device;
	void *session;

	testbed_connect(&session);
	assert_succeeds(safedma_device_open(session, name, NULL, &device));
	safedma_disconnect(session);
	return device;
}

/* The second part of a cache entry is the binary. Returns its size. */
static size_t pocl_binary_make(const char *source, char *binary, size_t room)
{
	struct safedma_program *program = program_of(SAFEDMA_FORM_OPENCL_SOURCE, source);
	struct safedma_device *device;
	uint64_t size = 0;
	glob_t entries;
	int fd;

	setenv("SAFEDMA_CACHE_DIR", "cache", 1);
	unsetenv("OCL_ICD_FILENAMES");
	setenv("OCL_ICD_VENDORS", "libpocl.so.2", 1);
	device = device_open("opencl:0");
	assert_succeeds(safedma_program_compile(program, device, NULL, NULL));
	safedma_device_close(device);
	safedma_program_free(program);
	assert_int_equal(glob("cache/*", 0, NULL, &entries), 0);
	fd = open(entries.gl_pathv[0], O_RDONLY | O_CLOEXEC);
	assert_true(pread(fd, &size, sizeof(size), 16) > 0 && size <= room);
	assert_int_equal(pread(fd, binary, size, 88), size);
	close(fd);
	globfree(&entries);
	return size;
}

static void test_an_fpga_takes_early_buffers_and_two_parts_of_one(__maybe_unused void **state)
{
	static char binary[MIB];
	size_t size = pocl_binary_make(
		"__kernel void k(__global int *a, __global int *b) { *a += 1; *b += 2; }", binary,
		sizeof(binary));
	struct safedma_arg args[2] = { SAFEDMA_ARG_BUFFER_RANGE(NULL, 0, PART_BYTES),
				       SAFEDMA_ARG_BUFFER_AT(NULL, PART_BYTES) };
	struct safedma_program *program;
	struct safedma_kernel *kernel;
	struct safedma_device *device;
	int data[2 * PART_BYTES / sizeof(int)] = { 0 };

	assert_true(standin_name("OCL_ICD_VENDORS", "libstandin-opencl.so"));
	setenv("STANDIN_CARDS", "Alveo:0", 1);
	setenv("STANDIN_OPENCL_FAULTS", "xrt", 1);
	device = device_open("opencl:0");
	assert_succeeds(safedma_buffer_new_resident(device, sizeof(data), &args[0].buffer));
	args[1].buffer = args[0].buffer;
	assert_true(safedma_buffer_write(args[0].buffer, 0, data, sizeof(data)) < 0);
	assert_error_has("has no binary loaded");

	assert_succeeds(safedma_program_new(&program));
	assert_succeeds(
		safedma_program_add(program, SAFEDMA_FORM_DETECT, "k.xclbin", binary, size));
	assert_succeeds(safedma_kernel_open(device, program, "k", &kernel));
	assert_succeeds(safedma_buffer_write(args[0].buffer, 0, data, sizeof(data)));
	assert_succeeds(run(device, kernel, args, 2));
	assert_succeeds(safedma_buffer_read(args[0].buffer, 0, data, sizeof(data)));
	assert_true(data[0] == 1 && data[PART_BYTES / sizeof(int)] == 2);

	args[0].bytes = 0;
	assert_fails(run(device, kernel, args, 2), EINVAL, SAFEDMA_CODE_ARGUMENTS);
	assert_error_has("overlaps argument 1");
	args[0] = args[1];
	assert_succeeds(run(device, kernel, args, 2));
	fills_check(device);
	safedma_device_close(device);
	safedma_program_free(program);
	unsetenv("STANDIN_CARDS");
}

#define TEMPLATE \
	"template <class T> __global__ void scale(T *x, T f, unsigned n) { *x = f + EXTRA; }\n"

static void
test_a_late_instance_is_compiled_unless_it_would_miss_variables(__maybe_unused void **state)
{
	struct safedma_program *plain =
		program_of(SAFEDMA_FORM_CUDA_SOURCE, "#define EXTRA 1\n" TEMPLATE);
	struct safedma_program *with_variable =
		program_of(SAFEDMA_FORM_CUDA_SOURCE, "__constant__ float EXTRA;\n" TEMPLATE);
	struct safedma_device_info info = { .size = sizeof(info) };
	struct safedma_kernel *kernel;
	struct safedma_device *device;
	struct safedma_buffer *buffer;

	if (!standin_name("LD_LIBRARY_PATH", "cuda"))
		skip();
	device = device_open("cuda:0");
	fills_check(device);
	assert_succeeds(safedma_device_get_info(device, &info));
	if (!(info.flags & SAFEDMA_DEVICE_COMPILER))
		skip();
	assert_succeeds(safedma_kernel_open(device, plain, "scale<float>", &kernel));
	assert_succeeds(safedma_kernel_open(device, plain, "scale<int>", &kernel));
	assert_succeeds(safedma_kernel_open(device, plain, "scale<float>", &kernel));
	assert_succeeds(safedma_buffer_new_shared(device, sizeof(float), &buffer));
	*(float *)safedma_buffer_data(buffer) = 3;
	assert_succeeds(run(device, kernel,
			    (struct safedma_arg[]){ SAFEDMA_ARG_BUFFER(buffer), SAFEDMA_ARG_F32(2),
						    SAFEDMA_ARG_U32(1) },
			    3));
	assert_true(*(float *)safedma_buffer_data(buffer) == 6);

	assert_fails(safedma_kernel_open(device, with_variable, "scale<float>", &kernel), ENOENT,
		     SAFEDMA_CODE_NO_KERNEL);
	assert_error_has("safedma_program_add_kernel");
	safedma_device_close(device);
	safedma_program_free(plain);
	safedma_program_free(with_variable);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_an_argument_that_states_its_type_is_held_to_it),
		cmocka_unit_test(test_a_pattern_of_any_width_fills_exactly_its_range),
		cmocka_unit_test(test_printing_follows_the_chosen_descriptor_to_a_new_worker),
		/* These change the environment, so they come last. */
		scratch_test(test_an_fpga_takes_early_buffers_and_two_parts_of_one),
		scratch_test(test_a_late_instance_is_compiled_unless_it_would_miss_variables),
	};

	return cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
}
