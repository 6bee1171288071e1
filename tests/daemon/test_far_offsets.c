// SPDX-License-Identifier: MIT
/* Fills, copies and arguments past 4 GiB in a resident buffer, on each device with room for one. */
#include "lib/testbed.h"

#define FAR (4 * GIB + 64 * KIB)
#define SIZE (FAR + 64 * KIB)

static void expect_text(struct safedma_buffer *buffer, uint64_t offset, const char *expected)
{
	char text[32] = "";

	assert_succeeds(safedma_buffer_read(buffer, offset, text, strlen(expected)));
	assert_string_equal(text, expected);
}

static void check_fills(struct safedma_queue *queue, struct safedma_buffer *buffer, uint64_t start)
{
	assert_succeeds(safedma_queue_fill(queue, buffer, start, SIZE - start, '.', NULL));
	assert_succeeds(safedma_queue_fill(queue, buffer, FAR + 1, 3, 'f', NULL));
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

	assert_succeeds(safedma_buffer_new_shared(device, 16, &rows.from));
	memcpy(safedma_buffer_data(rows.from), "abcdef", 7);
	assert_succeeds(safedma_queue_copy_2d(queue, &rows, NULL));
	assert_succeeds(safedma_queue_copy(queue, buffer, FAR + 64, buffer, FAR + 16, 12, NULL));
	expect_text(buffer, FAR + 63, ".ab..cd..ef...");
}

static void check_argument(struct testbed *bed, struct safedma_buffer *buffer)
{
	const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER_AT(buffer, FAR),
					    SAFEDMA_ARG_BUFFER_AT(buffer, FAR),
					    SAFEDMA_ARG_U32(0x01010101), SAFEDMA_ARG_U64(1) };
	const struct safedma_launch launch = {
		.size = sizeof(launch), .global = { 1 }, .args = args, .arg_count = ARRAY_SIZE(args)
	};

	assert_succeeds(
		safedma_queue_launch(bed->queue, testbed_kernel(bed, "add"), &launch, NULL));
	expect_text(buffer, FAR - 1, "./ggg.");
}

static void test_nothing_wraps_at_4_gib(void **state)
{
	bool checked = false;

	TESTBED_FOREACH(bed, state) {
		/* On a CPU only the pages that are touched cost memory. */
		uint64_t start = bed.info.type == SAFEDMA_DEVICE_CPU ? FAR - 40 * MIB : 1;
		struct safedma_buffer *buffer;

		if (bed.info.max_buffer_bytes < SIZE)
			continue;
		buffer = testbed_resident(&bed, SIZE);
		check_fills(bed.queue, buffer, start);
		check_copies(bed.device, buffer);
		check_argument(&bed, buffer);
		checked = true;
	}
	if (!checked)
		skip();
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_nothing_wraps_at_4_gib) };

	return cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
}
