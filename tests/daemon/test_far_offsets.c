// SPDX-License-Identifier: MIT
/* Fills, copies and arguments past 4 GiB in a resident buffer, on each device with room for one. */
#include <safedma/compute.h>
#include <string.h>

#include "common/util.h"
#include "lib/test.h"

#define FAR (4 * GIB + 64 * KIB)
#define SIZE (FAR + 64 * KIB)

static const char cuda_source[] = "__global__ void mark(char *at) { *at = 'k'; }";
static const char opencl_source[] = "__kernel void mark(__global char *at) { *at = 'k'; }";

#define expect_done(call)                                                   \
	do {                                                                \
		if (call)                                                   \
			fail_msg("%s: %s", #call, safedma_error_message()); \
	} while (0)

static void expect_text(struct safedma_buffer *buffer, uint64_t offset, const char *expected)
{
	char text[32] = "";

	expect_done(safedma_buffer_read(buffer, offset, text, strlen(expected)));
	assert_string_equal(text, expected);
}

static void check_fills(struct safedma_queue *queue, struct safedma_buffer *buffer, uint64_t start)
{
	expect_done(safedma_queue_fill(queue, buffer, start, SIZE - start, '.', NULL));
	expect_done(safedma_queue_fill(queue, buffer, FAR + 1, 3, 'f', NULL));
	for (uint64_t at = start; at < FAR; at += GIB)
		expect_text(buffer, at, "....");
	expect_text(buffer, FAR, ".fff.");
	expect_text(buffer, SIZE - 4, "....");
}

static void check_copies(struct safedma_device *device, struct safedma_buffer *buffer)
{
	struct safedma_copy_2d rows = { .size = sizeof(rows),
					.to = buffer,
					.to_offset = FAR + 16,
					.to_pitch = 4,
					.row_bytes = 2,
					.rows = 3 };
	struct safedma_queue *queue = safedma_device_queue(device);

	expect_done(safedma_buffer_new_shared(device, 16, &rows.from));
	memcpy(safedma_buffer_data(rows.from), "abcdef", 7);
	expect_done(safedma_queue_copy_2d(queue, &rows, NULL));
	expect_done(safedma_queue_copy(queue, buffer, FAR + 64, buffer, FAR + 16, 12, NULL));
	expect_text(buffer, FAR + 63, ".ab..cd..ef...");
}

static void check_argument(struct safedma_device *device, struct safedma_program *program,
			   struct safedma_buffer *buffer)
{
	const struct safedma_arg argument = SAFEDMA_ARG_BUFFER_AT(buffer, FAR);
	const struct safedma_launch launch = {
		.size = sizeof(launch), .global = { 1 }, .args = &argument, .arg_count = 1
	};
	struct safedma_kernel *kernel = NULL;

	expect_done(safedma_kernel_open(device, program, "mark", &kernel));
	expect_done(safedma_queue_launch(safedma_device_queue(device), kernel, &launch, NULL));
	expect_text(buffer, FAR - 1, ".kfff.");
}

static void check_device(struct safedma_session *session, struct safedma_program *program,
			 const struct safedma_device_info *info)
{
	struct safedma_buffer *buffer = NULL;
	struct safedma_device *device = NULL;

	print_message("on %s\n", info->name);
	expect_done(safedma_device_open(session, info->name, program, &device));
	expect_done(safedma_buffer_new_resident(device, SIZE, &buffer));
	/* On a CPU only the pages that are touched cost memory. */
	check_fills(safedma_device_queue(device), buffer,
		    info->type == SAFEDMA_DEVICE_CPU ? FAR - 40 * MIB : 1);
	check_copies(device, buffer);
	check_argument(device, program, buffer);
	safedma_device_close(device);
}

static void test_nothing_wraps_at_4_gib(__maybe_unused void **state)
{
	struct safedma_device_info info = { .size = sizeof(info) };
	struct safedma_device_list *list = NULL;
	struct safedma_session *session = NULL;
	struct safedma_program *program = NULL;
	bool checked = false;

	expect_done(safedma_connect(NULL, &session) ?: safedma_device_list_get(session, &list));
	expect_done(safedma_program_new(&program));
	expect_done(safedma_program_add(program, SAFEDMA_FORM_CUDA_SOURCE, "mark.cu", cuda_source,
					strlen(cuda_source)));
	expect_done(safedma_program_add(program, SAFEDMA_FORM_OPENCL_SOURCE, "mark.cl",
					opencl_source, strlen(opencl_source)));
	for (size_t i = 0; i < safedma_device_list_count(list); i++) {
		expect_done(safedma_device_list_device(list, i, &info));
		if (info.health != SAFEDMA_HEALTH_OK || info.max_buffer_bytes < SIZE)
			continue;
		check_device(session, program, &info);
		checked = true;
	}
	safedma_program_free(program);
	safedma_device_list_free(list);
	safedma_disconnect(session);
	if (!checked)
		skip();
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_nothing_wraps_at_4_gib) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
