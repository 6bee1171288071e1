// SPDX-License-Identifier: MIT
/* The rules that libsafedma(7) states for all calls, by which the interface can grow. */
#include <poll.h>

#include "lib/testbed.h"

#define UNKNOWN_FLAG (1U << 30)

/* A failed call leaves NULL in place of whatever @handle held. */
#define assert_leaves_null(handle, call)      \
	do {                                  \
		(handle) = (void *)&(handle); \
		assert_true((call) < 0);      \
		assert_null(handle);          \
	} while (0)

static void test_a_failed_call_leaves_null(void **state)
{
	const struct safedma_connect_options nowhere = { .size = sizeof(nowhere), .socket = "/" };
	struct safedma_session *session;
	struct safedma_device *device;
	struct safedma_buffer *buffer;
	struct safedma_region *region;
	struct safedma_kernel *kernel;
	struct safedma_queue *queue;
	struct safedma_card *card;
	struct safedma_job *job;
	struct testbed bed;

	testbed_open(&bed, *state, NULL);
	bed.add = testbed_kernel(&bed, "add");
	assert_leaves_null(session, safedma_connect(&nowhere, &session));
	assert_leaves_null(card, safedma_card_open("/", &card));
	assert_leaves_null(device, safedma_device_open(*state, "none", NULL, &device));
	assert_leaves_null(kernel, safedma_kernel_open(bed.device, bed.program, "none", &kernel));
	assert_leaves_null(queue, safedma_queue_new(bed.device, UNKNOWN_FLAG, &queue));
	assert_leaves_null(buffer, safedma_buffer_new_shared(bed.device, 0, &buffer));
	assert_leaves_null(buffer, safedma_buffer_new_staged(bed.device, NULL, 1, &buffer));
	assert_leaves_null(buffer, safedma_buffer_new_pitched(bed.device, 1, 0, &buffer));
	assert_leaves_null(region, safedma_buffer_region(testbed_resident(&bed, 4), &region));
	assert_leaves_null(job, safedma_queue_launch(bed.queue, bed.add, NULL, &job));
	assert_leaves_null(job, safedma_queue_copy(bed.queue, NULL, 0, NULL, 0, 1, &job));
	assert_leaves_null(job, safedma_queue_copy_2d(bed.queue, NULL, &job));
	assert_leaves_null(job, safedma_queue_fill(bed.queue, NULL, 0, 1, 0, &job));
	testbed_close(&bed);
}

static void test_what_a_later_release_may_define_is_refused(void **state)
{
	const struct safedma_connect_options connect = { sizeof(connect), UNKNOWN_FLAG, NULL };
	const struct safedma_compile_options compile = { .size = sizeof(compile), .reserved = 1 };
	const struct safedma_launch launch = { .size = sizeof(launch), .flags = UNKNOWN_FLAG };
	const struct safedma_copy_2d copy = { .size = sizeof(copy), .reserved = 1 };
	struct safedma_session *session;
	struct safedma_queue *queue;
	struct testbed bed;

	testbed_open(&bed, *state, NULL);
	bed.add = testbed_kernel(&bed, "add");
	assert_fails(safedma_connect(&connect, &session), EOPNOTSUPP, SAFEDMA_CODE_UNKNOWN_FLAGS);
	assert_fails(safedma_queue_new(bed.device, UNKNOWN_FLAG, &queue), EOPNOTSUPP,
		     SAFEDMA_CODE_UNKNOWN_FLAGS);
	assert_fails(safedma_kernel_check_launch(bed.add, &launch), EOPNOTSUPP,
		     SAFEDMA_CODE_UNKNOWN_FLAGS);
	assert_int_equal(safedma_error_allowed(), SAFEDMA_LAUNCH_PAD | SAFEDMA_LAUNCH_COOPERATIVE);
	assert_fails(safedma_program_compile(bed.program, bed.device, &compile, NULL), EOPNOTSUPP,
		     SAFEDMA_CODE_UNKNOWN_VALUE);
	assert_fails(safedma_queue_copy_2d(bed.queue, &copy, NULL), EOPNOTSUPP,
		     SAFEDMA_CODE_UNKNOWN_VALUE);
	testbed_close(&bed);
}

static void test_structs_of_other_releases_work(void **state)
{
	struct {
		struct safedma_compile_options known;
		uint64_t later;
	} options = { .known.size = sizeof(options) };
	struct {
		struct safedma_device_info known;
		uint64_t later;
	} info = { .known.size = sizeof(info), .later = 1 };
	struct testbed bed;

	testbed_open(&bed, *state, NULL);
	assert_succeeds(safedma_program_compile(bed.program, bed.device, &options.known, NULL));
	options.later = 1;
	assert_fails(safedma_program_compile(bed.program, bed.device, &options.known, NULL), E2BIG,
		     SAFEDMA_CODE_UNKNOWN_FIELD);

	assert_succeeds(safedma_device_get_info(bed.device, &info.known));
	assert_int_equal(info.known.size, sizeof(info));
	assert_int_equal(info.later, 0);
	info.known = (struct safedma_device_info){ offsetof(struct safedma_device_info, name),
						   .name = "untouched" };
	assert_succeeds(safedma_device_get_info(bed.device, &info.known));
	assert_int_equal(info.known.backend, bed.info.backend);
	assert_string_equal(info.known.name, "untouched");

	info.known.size = sizeof(void *);
	assert_fails(safedma_device_get_info(bed.device, &info.known), EINVAL,
		     SAFEDMA_CODE_STRUCT_SIZE);
	testbed_close(&bed);
}

static void test_a_bad_size_loses_no_event(void **state)
{
	struct safedma_daemon_event event = { 0 };
	struct safedma_daemon_events *events;
	struct pollfd ready = { .events = POLLIN };
	struct testbed bed;

	assert_succeeds(safedma_daemon_events_open(*state, &events));
	testbed_open(&bed, *state, NULL);
	testbed_close(&bed);
	ready.fd = safedma_daemon_events_fd(events);
	assert_eventually(poll(&ready, 1, 0) == 1);
	for (int i = 0; i < 100; i++)
		assert_fails(safedma_daemon_events_read(events, &event), EINVAL,
			     SAFEDMA_CODE_STRUCT_SIZE);
	event.size = sizeof(event);
	assert_succeeds(safedma_daemon_events_read(events, &event));
	safedma_daemon_events_close(events);
}

static void test_codes_of_both_kinds_have_names(void **state __maybe_unused)
{
	assert_string_equal(safedma_code_name(SAFEDMA_CODE_OWNER_LEFT), "owner-left");
	assert_string_equal(safedma_code_name(SAFEDMA_CODE_NO_KERNEL), "no-kernel");
	assert_string_equal(safedma_code_name(UINT32_MAX), "unknown");
}

/* The number is written in <safedma/version.h>, and the text in the Makefile. */
static void test_the_version_has_one_value(void **state __maybe_unused)
{
	const uint32_t number = safedma_version();
	char text[32];

	snprintf(text, sizeof(text), "%u.%u.%u", number / 1000000, number / 1000 % 1000,
		 number % 1000);
	assert_string_equal(text, safedma_version_text());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_failed_call_leaves_null),
		cmocka_unit_test(test_what_a_later_release_may_define_is_refused),
		cmocka_unit_test(test_structs_of_other_releases_work),
		cmocka_unit_test(test_a_bad_size_loses_no_event),
		cmocka_unit_test(test_codes_of_both_kinds_have_names),
		cmocka_unit_test(test_the_version_has_one_value),
	};

	return cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
}
