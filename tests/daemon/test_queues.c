// SPDX-License-Identifier: MIT
#include <poll.h>
#include <signal.h>

#include "lib/compute/objects.h"
#include "lib/testbed.h"

static struct safedma_queue *queue_new(struct testbed *bed, uint64_t flags)
{
	struct safedma_queue *queue;

	assert_succeeds(safedma_queue_new(bed->device, flags, &queue));
	return queue;
}

static uint32_t first_word(const struct safedma_buffer *buffer)
{
	return *(const uint32_t *)safedma_buffer_data(buffer);
}

static void test_far_more_jobs_than_slots_all_run(void **state)
{
	const uint32_t count = 5 * QUEUE_SLOTS + 3;

	TESTBED_FOREACH(bed, state) {
		struct safedma_buffer *sum = testbed_resident(&bed, sizeof(uint32_t));
		struct safedma_job *early, *dropped;
		uint32_t got;

		assert_succeeds(safedma_queue_fill(bed.queue, sum, 0, sizeof(got), 0, &early));
		for (uint32_t i = 1; i <= count; i++) {
			assert_succeeds(
				testbed_add(&bed, bed.queue, sum, sum, i, i % 7 ? NULL : &dropped));
			if (!(i % 7))
				safedma_job_free(dropped);
		}
		assert_succeeds(safedma_buffer_read(sum, 0, &got, sizeof(got)));
		assert_int_equal(got, count * (count + 1) / 2);
		assert_succeeds(safedma_job_wait(early, 0));
	}
}

static void follow(struct safedma_queue *queue, struct safedma_job *job)
{
	if (job)
		assert_succeeds(safedma_queue_after(queue, job));
	safedma_job_free(job);
}

/* Two device buffers serve all the frames, so each stage must wait for two others. */
static void test_three_queues_make_a_pipeline(void **state)
{
	enum {
		FRAMES = 400,
		WORDS = 4096,
		BYTES = WORDS * sizeof(uint32_t)
	};

	TESTBED_FOREACH(bed, state) {
		struct safedma_queue *up = queue_new(&bed, 0), *down = queue_new(&bed, 0);
		struct safedma_buffer *in = testbed_shared(&bed, FRAMES * BYTES),
				      *out = testbed_shared(&bed, FRAMES * BYTES);
		struct safedma_buffer *work[] = { testbed_resident(&bed, BYTES),
						  testbed_resident(&bed, BYTES) };
		const uint32_t *before = safedma_buffer_data(in), *after = safedma_buffer_data(out);
		struct safedma_job *emptied[2] = { NULL }, *job;

		testbed_fill(safedma_buffer_data(in), FRAMES * BYTES, 0);
		for (size_t i = 0; i < FRAMES; i++) {
			follow(up, emptied[i % 2]);
			assert_succeeds(
				safedma_queue_copy(up, work[i % 2], 0, in, i * BYTES, BYTES, &job));
			follow(bed.queue, job);
			assert_succeeds(
				testbed_add(&bed, bed.queue, work[i % 2], work[i % 2], i, &job));
			follow(down, job);
			assert_succeeds(safedma_queue_copy(down, out, i * BYTES, work[i % 2], 0,
							   BYTES, &emptied[i % 2]));
		}
		assert_succeeds(safedma_queue_wait(down, PATIENCE_NS));
		for (size_t i = 0; i < (size_t)FRAMES * WORDS; i++)
			assert_int_equal(after[i], (uint32_t)(before[i] + i / WORDS));
	}
}

/* The library refuses all that a worker would, so a failure that spares the worker needs a lie. */
static struct safedma_job *submit_failing(struct safedma_queue *queue,
					  struct safedma_buffer *buffer)
{
	struct safedma_job *job;

	buffer->handle += 1000;
	assert_succeeds(safedma_queue_fill(queue, buffer, 0, 1, 0, &job));
	buffer->handle -= 1000;
	return job;
}

static void test_a_failure_cancels_what_is_behind_it_until_it_is_reported(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_buffer *sum = testbed_shared(&bed, 4),
				      *other = testbed_shared(&bed, 4);
		struct safedma_queue *second = queue_new(&bed, 0);
		struct safedma_job *before, *failing, *behind, *beside;

		assert_succeeds(testbed_add(&bed, bed.queue, sum, sum, 1, &before));
		failing = submit_failing(bed.queue, sum);
		assert_succeeds(testbed_add(&bed, bed.queue, sum, sum, 10, &behind));
		assert_succeeds(safedma_queue_after(second, failing));
		assert_succeeds(testbed_add(&bed, second, other, other, 1, &beside));
		assert_fails(safedma_job_wait(beside, PATIENCE_NS), ECANCELED,
			     SAFEDMA_CODE_DEPENDENCY);
		assert_error_has("no buffer has the handle");

		for (int i = 0; i < 2 * QUEUE_SLOTS; i++)
			assert_succeeds(testbed_add(&bed, bed.queue, sum, sum, 100, NULL));
		assert_fails(safedma_queue_wait(bed.queue, PATIENCE_NS), EPROTO,
			     SAFEDMA_CODE_PROTOCOL);
		assert_succeeds(safedma_job_wait(before, 0));
		assert_fails(safedma_job_wait(failing, 0), EPROTO, SAFEDMA_CODE_PROTOCOL);
		assert_fails(safedma_job_wait(behind, 0), ECANCELED, SAFEDMA_CODE_DEPENDENCY);

		/* A job that failed long ago still fails those that are put behind it. */
		assert_succeeds(safedma_queue_after(second, failing));
		assert_succeeds(testbed_add(&bed, second, other, other, 1, NULL));
		assert_fails(safedma_queue_wait(second, PATIENCE_NS), ECANCELED,
			     SAFEDMA_CODE_DEPENDENCY);

		assert_succeeds(testbed_add(&bed, bed.queue, sum, sum, 1000, NULL));
		assert_succeeds(safedma_queue_wait(bed.queue, PATIENCE_NS));
		assert_int_equal(first_word(sum), 1001);
		assert_int_equal(first_word(other), 0);
	}
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

static void test_a_wait_can_time_out_and_poll_tells_of_the_end(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_buffer *sum = testbed_shared(&bed, 4);
		int fd = safedma_device_fd(bed.device);
		struct safedma_job *job;
		pid_t worker;

		testbed_check_works(&bed);
		worker = testbed_freeze(&bed);
		safedma_device_acknowledge(bed.device);
		assert_succeeds(testbed_add(&bed, bed.queue, sum, sum, 3, &job));
		assert_fails(safedma_job_wait(job, 0), EAGAIN, 0);
		assert_fails(safedma_queue_wait(bed.queue, 20 * NS_PER_MS), EAGAIN, 0);
		assert_false(is_readable(fd, 0));

		kill(worker, SIGCONT);
		/* The worker may have been frozen just before it told of the previous job. */
		do {
			assert_true(is_readable(fd, PATIENCE_NS / NS_PER_MS));
			safedma_device_acknowledge(bed.device);
		} while (safedma_job_wait(job, 0) == -EAGAIN);
		assert_succeeds(safedma_job_wait(job, 0));
		assert_int_equal(first_word(sum), 3);
		testbed_freeze(&bed);
		safedma_device_acknowledge(bed.device);
		assert_false(is_readable(fd, 0));

		kill(worker, SIGKILL);
		assert_true(is_readable(fd, PATIENCE_NS / NS_PER_MS));
		safedma_device_acknowledge(bed.device);
		assert_false(is_readable(fd, 0));
		testbed_check_works(&bed);
		assert_true(is_readable(fd, PATIENCE_NS / NS_PER_MS));
	}
}

static void test_a_timed_job_takes_some_time_and_no_more_than_passed(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_queue *queue = queue_new(&bed, SAFEDMA_QUEUE_TIMED);
		struct safedma_buffer *buffer = testbed_resident(&bed, 16 * MIB);
		uint64_t start = monotonic_ns();
		struct safedma_job *timed, *plain;

		assert_succeeds(testbed_add(&bed, queue, buffer, buffer, 1, &timed));
		assert_succeeds(safedma_job_wait(timed, PATIENCE_NS));
		assert_in_range(safedma_job_device_ns(timed), 1, monotonic_ns() - start);
		assert_succeeds(testbed_add(&bed, bed.queue, buffer, buffer, 1, &plain));
		assert_succeeds(safedma_job_wait(plain, PATIENCE_NS));
		assert_int_equal(safedma_job_device_ns(plain), 0);
	}
}

static void test_freeing_waits_for_jobs_and_gives_the_queue_back(void **state)
{
	struct safedma_buffer *from, *to;
	struct safedma_queue *queue, *none;
	struct safedma_job *job;
	struct testbed bed;

	testbed_open(&bed, *state, NULL);
	for (int i = 1; i < SAFEDMA_MAX_QUEUES; i++)
		queue = queue_new(&bed, 0);
	assert_fails(safedma_queue_new(bed.device, 0, &none), EMFILE, 0);

	from = testbed_shared(&bed, 8 * MIB);
	to = testbed_shared(&bed, 8 * MIB);
	assert_succeeds(testbed_add(&bed, queue, to, from, 5, &job));
	safedma_buffer_free(from);
	assert_succeeds(safedma_job_wait(job, 0));
	assert_int_equal(first_word(to), 5);

	job = submit_failing(queue, to);
	safedma_queue_free(queue);
	queue = queue_new(&bed, 0);
	assert_succeeds(testbed_add(&bed, queue, to, to, 1, NULL));
	assert_succeeds(safedma_queue_wait(queue, PATIENCE_NS));
	assert_int_equal(first_word(to), 6);
	assert_fails(safedma_job_wait(job, 0), EPROTO, SAFEDMA_CODE_PROTOCOL);
	testbed_close(&bed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_far_more_jobs_than_slots_all_run),
		cmocka_unit_test(test_three_queues_make_a_pipeline),
		cmocka_unit_test(test_a_failure_cancels_what_is_behind_it_until_it_is_reported),
		cmocka_unit_test(test_a_wait_can_time_out_and_poll_tells_of_the_end),
		cmocka_unit_test(test_a_timed_job_takes_some_time_and_no_more_than_passed),
		cmocka_unit_test(test_freeing_waits_for_jobs_and_gives_the_queue_back),
	};

	return cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
}
