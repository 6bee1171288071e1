// SPDX-License-Identifier: MIT
// long: an emulated guest takes a minute to compile its kernel
// guest: --card sim
// not on arm64: its guest has no OpenCL device
/* A card and a device work on the same pinned pages, and a job follows its transfer's fate. */
#include <sys/resource.h>

#include "../../kmod/cards/sim_user.h"
#include "kmod/guest.h"
#include "lib/testbed.h"

#define WORDS 65536
#define BYTES (WORDS * sizeof(uint32_t))
#define NOBODY 65534

static struct testbed bed;
static struct safedma_card *card;
static struct safedma_channel *channel;
static struct safedma_buffer *in, *out;
static struct safedma_mapping *mapping;
static uint32_t on_card[WORDS];

static int set_up(void **state)
{
	struct safedma_region *region;

	testbed_connect(state);
	testbed_open(&bed, *state, NULL);
	in = testbed_shared(&bed, BYTES);
	out = testbed_shared(&bed, BYTES);
	testbed_fill(on_card, BYTES, 1);
	assert_succeeds(safedma_card_open("card0", &card));
	assert_succeeds(safedma_card_write(card, 0, on_card, BYTES));
	assert_succeeds(safedma_channel_claim(card, SIM_CHANNEL_DMA0, 0, PATIENCE_NS, &channel));
	assert_succeeds(safedma_buffer_region(in, &region));
	assert_succeeds(safedma_mapping_new(card, region, SAFEDMA_FROM_CARD, &mapping));
	return 0;
}

static int tear_down(void **state)
{
	safedma_mapping_free(mapping);
	safedma_channel_release(channel);
	safedma_card_close(card);
	testbed_close(&bed);
	return testbed_disconnect(state);
}

static int clear(__maybe_unused void **state)
{
	sim_set("fault", "none");
	memset(safedma_buffer_data(in), 0, BYTES);
	memset(safedma_buffer_data(out), 0, BYTES);
	return 0;
}

/* Queues a read from the card, and behind it a kernel that adds 1. */
static struct safedma_job *read_then_add(uint64_t timeout_ns)
{
	const struct safedma_request request = { .size = sizeof(request),
						 .direction = SAFEDMA_FROM_CARD,
						 .mapping = mapping,
						 .bytes = BYTES,
						 .timeout_ns = timeout_ns };
	struct safedma_transfer *transfer;
	struct safedma_job *job;

	assert_succeeds(safedma_channel_submit(channel, &request, &transfer));
	assert_succeeds(safedma_queue_after_transfer(bed.queue, transfer));
	safedma_transfer_free(transfer);
	assert_succeeds(testbed_add(&bed, bed.queue, out, in, 1, &job));
	return job;
}

static uint64_t flags_of(const struct safedma_buffer *buffer)
{
	struct safedma_buffer_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_buffer_get_info(buffer, &info));
	return info.flags;
}

static void
test_a_kernel_reads_what_the_card_wrote_with_no_copy_between(__maybe_unused void **state)
{
	struct safedma_memory_info memory = { .size = sizeof(memory) };
	const uint32_t *result = safedma_buffer_data(out);
	struct safedma_job *job;

	/* Were the job not held back, it would now read zeroes. */
	testbed_check_works(&bed);
	sim_set("fault", "never-completes");
	job = read_then_add(SAFEDMA_FOREVER);
	assert_fails(safedma_job_wait(job, NS_PER_S), EAGAIN, 0);
	sim_set("fault", "none");
	assert_succeeds(safedma_job_wait(job, 10 * PATIENCE_NS));
	for (size_t i = 0; i < WORDS; i++)
		assert_int_equal(result[i], on_card[i] + 1);

	/* Nothing was bounced for the card, staged by the library, or mirrored for the device. */
	assert_false(safedma_mapping_properties(mapping) & SAFEDMA_BOUNCED);
	assert_succeeds(safedma_device_get_memory(bed.device, &memory));
	assert_int_equal(memory.staged_bytes, 0);
	assert_int_equal(memory.pool_used_bytes, 0);
	assert_int_equal(flags_of(in), SAFEDMA_BUFFER_IS_REGION);
}

static void test_a_job_fails_with_its_transfer_and_the_daemon_hears_of_it(void **state)
{
	struct safedma_daemon_event event = { .size = sizeof(event) };
	struct safedma_daemon_events *events;

	assert_succeeds(safedma_daemon_events_open(*state, &events));
	assert_true(testbed_status(*state).flags & SAFEDMA_DAEMON_HEARS_MODULE);
	sim_set("fault", "never-completes");
	assert_fails(safedma_job_wait(read_then_add(200 * NS_PER_MS), PATIENCE_NS), ECANCELED,
		     SAFEDMA_CODE_DEPENDENCY);
	assert_error_has("since the transfer before it failed");
	assert_int_equal(*(uint32_t *)safedma_buffer_data(out), 0);

	assert_eventually(!safedma_daemon_events_read(events, &event) &&
			  event.code == SAFEDMA_CODE_DEADLINE);
	assert_int_equal(event.type, SAFEDMA_DAEMON_EVENT_MODULE);
	assert_string_equal(event.subject, "card0");
	safedma_daemon_events_close(events);

	sim_set("fault", "none");
	assert_succeeds(safedma_job_wait(read_then_add(0), PATIENCE_NS));
	assert_int_equal(*(uint32_t *)safedma_buffer_data(out), on_card[0] + 1);
}

static void test_the_memlock_limit_fails_no_job_and_yields_to_a_card(__maybe_unused void **state)
{
	const struct rlimit limit = { 8 * MIB, 8 * MIB };
	struct safedma_buffer *first, *second, *large;
	struct safedma_region *region;

	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	assert_int_equal(setresuid(NOBODY, NOBODY, 0), 0);
	first = testbed_shared(&bed, 5 * MIB);
	second = testbed_shared(&bed, 5 * MIB);
	large = testbed_shared(&bed, 9 * MIB);
	assert_int_equal(flags_of(first), SAFEDMA_BUFFER_IS_REGION);
	assert_int_equal(flags_of(second) | flags_of(large), 0);
	assert_succeeds(safedma_queue_fill(bed.queue, large, 0, 9 * MIB, 7, NULL));
	assert_succeeds(safedma_queue_wait(bed.queue, PATIENCE_NS));
	assert_int_equal(((uint8_t *)safedma_buffer_data(large))[9 * MIB - 1], 7);

	assert_succeeds(safedma_buffer_region(second, &region));
	assert_int_equal(flags_of(first), 0);
	assert_int_equal(flags_of(second), SAFEDMA_BUFFER_IS_REGION);
	assert_true(safedma_buffer_region(first, &region) < 0);
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_MEMLOCK);
	assert_int_equal(setresuid(0, 0, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(
			test_a_kernel_reads_what_the_card_wrote_with_no_copy_between, clear),
		cmocka_unit_test_teardown(
			test_a_job_fails_with_its_transfer_and_the_daemon_hears_of_it, clear),
		cmocka_unit_test(test_the_memlock_limit_fails_no_job_and_yields_to_a_card),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
