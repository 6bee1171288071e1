// SPDX-License-Identifier: MIT
/* A fault or a missed deadline costs one worker. The times that matter are printed, not asserted. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "lib/testbed.h"

/* Some seconds on any device: the kernel ends by itself if nothing ends it. */
#define BUSY_ROUNDS 1500000000ULL
#define DEADLINE_NS (300 * NS_PER_MS)

struct bystander {
	struct testbed bed;
	struct safedma_buffer *sum;
	_Atomic bool stop;
	_Atomic uint32_t jobs;
	bool wrong;
};

static void *bystander_work(void *context)
{
	struct bystander *other = context;
	const uint32_t *sum = safedma_buffer_data(other->sum);

	while (!other->stop && !other->wrong) {
		other->wrong = testbed_add(&other->bed, other->bed.queue, other->sum, other->sum, 1,
					   NULL) ||
			       safedma_queue_wait(other->bed.queue, PATIENCE_NS) ||
			       *sum != ++other->jobs;
		usleep(200);
	}
	return NULL;
}

static void test_wild_writes_cost_only_their_own_worker(void **state)
{
	TESTBED_FOREACH(bed, state) {
		unsigned long faults = test_count(3, bed.info.type == SAFEDMA_DEVICE_GPU ? 50 : 10);
		uint64_t lost = testbed_status(*state).workers_lost, slowest = 0;
		struct bystander other = { 0 };
		pthread_t thread;

		testbed_open(&other.bed, *state, bed.info.name);
		testbed_check_works(&other.bed);
		other.sum = testbed_shared(&other.bed, sizeof(uint32_t));
		assert_int_equal(pthread_create(&thread, NULL, bystander_work, &other), 0);
		for (unsigned long i = 0; i < faults; i++) {
			uint64_t start;

			assert_succeeds(testbed_write_wildly(&bed));
			assert_fails(safedma_queue_wait(bed.queue, PATIENCE_NS), EIO,
				     SAFEDMA_CODE_WORKER_LOST);
			assert_error_has("check the kernel's indices");
			if (!i)
				print_message("# %s\n", safedma_error_message());
			start = monotonic_ns();
			testbed_check_works(&bed);
			start = monotonic_ns() - start;
			slowest = MAX(slowest, start);
		}
		other.stop = true;
		pthread_join(thread, NULL);
		assert_false(other.wrong);
		assert_true(other.jobs > 0);
		assert_int_equal(testbed_status(*state).workers_lost, lost + faults);
		print_message(
			"# %s: %lu faults beside %u right jobs; the next job took at most %.0f ms\n",
			bed.info.name, faults, other.jobs, (double)slowest / NS_PER_MS);
		testbed_close(&other.bed);
	}
}

static bool is_lost(const struct safedma_buffer *buffer)
{
	struct safedma_buffer_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_buffer_get_info(buffer, &info));
	return info.flags & SAFEDMA_BUFFER_IS_LOST;
}

static void test_a_loss_names_the_lost_buffers_and_spares_the_rest(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_buffer *shared = testbed_shared(&bed, 4),
				      *resident = testbed_resident(&bed, 4);
		const uint32_t *sum = safedma_buffer_data(shared);
		struct safedma_job *done, *pending;
		pid_t worker;

		assert_succeeds(testbed_add(&bed, bed.queue, shared, shared, 1, &done));
		assert_succeeds(safedma_queue_wait(bed.queue, PATIENCE_NS));
		worker = testbed_freeze(&bed);
		assert_succeeds(testbed_add(&bed, bed.queue, shared, shared, 10, &pending));
		kill(worker, SIGKILL);
		assert_eventually(is_lost(resident));
		assert_succeeds(testbed_add(&bed, bed.queue, shared, shared, 100, NULL));
		assert_fails(safedma_job_wait(pending, PATIENCE_NS), EIO, SAFEDMA_CODE_WORKER_LOST);
		assert_error_has("was killed by SIGKILL");
		assert_error_has("lost with it: resident buffer 2");
		assert_succeeds(safedma_job_wait(done, 0));
		assert_false(is_lost(shared));

		assert_fails(testbed_add(&bed, bed.queue, resident, shared, 0, NULL), ESTALE,
			     SAFEDMA_CODE_BUFFER_LOST);
		assert_succeeds(testbed_add(&bed, bed.queue, shared, shared, 1000, NULL));
		assert_succeeds(safedma_queue_wait(bed.queue, PATIENCE_NS));
		assert_int_equal(*sum, 1001);
		assert_true(is_lost(resident));
		safedma_buffer_free(resident);
	}
}

static int launch_busy(struct testbed *bed, struct safedma_buffer *out, uint64_t rounds)
{
	const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(out), SAFEDMA_ARG_VALUE(rounds) };
	const struct safedma_launch launch = {
		.size = sizeof(launch), .global = { 1 }, .args = args, .arg_count = 2
	};

	return safedma_queue_launch(bed->queue, testbed_kernel(bed, "busy"), &launch, NULL);
}

static void test_a_kernel_is_stopped_at_its_deadline(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_buffer *out = testbed_shared(&bed, 4);
		uint64_t latest = 0, start;

		for (unsigned long i = test_count(2, 10); i; i--) {
			/* A later deadline is being watched when the early one comes. */
			safedma_queue_set_timeout(bed.queue, PATIENCE_NS);
			assert_succeeds(launch_busy(&bed, out, 1));
			assert_succeeds(safedma_queue_wait(bed.queue, PATIENCE_NS));

			safedma_queue_set_timeout(bed.queue, DEADLINE_NS);
			start = monotonic_ns();
			assert_succeeds(launch_busy(&bed, out, BUSY_ROUNDS));
			assert_fails(safedma_queue_wait(bed.queue, PATIENCE_NS), ETIMEDOUT,
				     SAFEDMA_CODE_JOB_DEADLINE);
			start = monotonic_ns() - start;
			assert_true(start >= DEADLINE_NS);
			assert_error_has("deadline of 0.3 s");
			latest = MAX(latest, start - DEADLINE_NS);
		}
		safedma_queue_set_timeout(bed.queue, 0);
		testbed_check_works(&bed);
		print_message("# %s: reported at most %.0f ms after the deadline\n", bed.info.name,
			      (double)latest / NS_PER_MS);
	}
}

static void test_only_a_missed_deadline_is_enforced_and_with_nobody_waiting(void **state)
{
	struct safedma_buffer *out;
	struct testbed bed;
	pid_t worker;

	testbed_open(&bed, *state, NULL);
	testbed_check_works(&bed);
	out = testbed_shared(&bed, 4);
	worker = testbed_worker(&bed);
	safedma_queue_set_timeout(bed.queue, 3 * NS_PER_S);
	assert_succeeds(safedma_queue_fill(bed.queue, out, 0, 4, 1, NULL));
	usleep(3200 * 1000);
	assert_int_equal(testbed_freeze(&bed), worker);

	safedma_queue_set_timeout(bed.queue, NS_PER_MS);
	assert_succeeds(safedma_queue_fill(bed.queue, out, 0, 4, 2, NULL));
	assert_eventually(kill(worker, 0));
	assert_fails(safedma_queue_wait(bed.queue, PATIENCE_NS), ETIMEDOUT,
		     SAFEDMA_CODE_JOB_DEADLINE);
	assert_int_equal(*(uint8_t *)safedma_buffer_data(out), 1);
	testbed_close(&bed);
}

static void test_a_compile_is_stopped_at_its_deadline(void **state)
{
	const struct safedma_compile_options options = { .size = sizeof(options),
							 .timeout_ns = DEADLINE_NS };
	struct testbed bed;

	testbed_open(&bed, *state, NULL);
	testbed_freeze(&bed);
	assert_fails(safedma_program_compile(bed.program, bed.device, &options, NULL), ETIMEDOUT,
		     SAFEDMA_CODE_JOB_DEADLINE);
	assert_error_has("a compile on");
	testbed_check_works(&bed);
	testbed_close(&bed);
}

static void test_a_loss_in_mid_staging_is_an_error(void **state)
{
	const size_t bytes = 96 * MIB;
	char *data = calloc(1, bytes);
	struct safedma_buffer *resident;
	struct testbed bed;

	for (int upload = 0; upload < 2; upload++) {
		testbed_open(&bed, *state, NULL);
		resident = testbed_resident(&bed, bytes);
		assert_succeeds(safedma_buffer_write(resident, 0, data, bytes));
		testbed_freeze(&bed);
		safedma_queue_set_timeout(bed.queue, DEADLINE_NS);
		assert_true((upload ? safedma_buffer_write(resident, 0, data, bytes) :
				      safedma_buffer_read(resident, 0, data, bytes)) < 0);
		assert_error_has("missed its deadline");
		testbed_close(&bed);
	}
	free(data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_wild_writes_cost_only_their_own_worker),
		cmocka_unit_test(test_a_loss_names_the_lost_buffers_and_spares_the_rest),
		cmocka_unit_test(test_a_kernel_is_stopped_at_its_deadline),
		cmocka_unit_test(test_only_a_missed_deadline_is_enforced_and_with_nobody_waiting),
		cmocka_unit_test(test_a_compile_is_stopped_at_its_deadline),
		cmocka_unit_test(test_a_loss_in_mid_staging_is_an_error),
	};

	return cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
}
