// SPDX-License-Identifier: MIT
/* Streams between files, pipes and the caller, with and without a chain. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "lib/scratch.h"
#include "lib/stream/latency.h"
#include "lib/testbed.h"

#define WORDS 1000
#define SLOT_BYTES (WORDS * sizeof(uint32_t))
#define SLOT                                               \
	{                                                  \
		.size = sizeof(struct safedma_stream_slot) \
	}
#define STREAM(...) stream_new((struct safedma_stream_options){ __VA_ARGS__ })

static struct safedma_stream *stream_new(struct safedma_stream_options options)
{
	struct safedma_stream *stream;

	options.size = sizeof(options);
	options.slot_bytes = options.slot_bytes ?: SLOT_BYTES;
	assert_succeeds(safedma_stream_new(&options, &stream));
	return stream;
}

static struct safedma_stream_info info_of(struct safedma_stream *stream)
{
	struct safedma_stream_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_stream_get_info(stream, &info));
	return info;
}

/* Word i of the file is i. */
static void file_of_words(const char *path, uint32_t count)
{
	FILE *file = fopen(path, "we");

	for (uint32_t i = 0; i < count; i++)
		fwrite(&i, sizeof(i), 1, file);
	assert_int_equal(fclose(file), 0);
}

static void expect_words(const char *path, uint32_t count, uint32_t first)
{
	FILE *file = fopen(path, "re");
	uint32_t word, i = 0;

	for (; fread(&word, sizeof(word), 1, file); i++)
		assert_int_equal(word, first + i);
	assert_int_equal(i, count);
	assert_int_equal(ftell(file), count * sizeof(word));
	fclose(file);
}

static void send_words(struct safedma_stream *stream, uint32_t count, uint32_t value)
{
	struct safedma_stream_slot slot = SLOT;

	assert_int_equal(safedma_stream_acquire(stream, PATIENCE_NS, &slot), 0);
	for (uint32_t i = 0; i < count; i++)
		((uint32_t *)slot.data)[i] = value;
	slot.bytes = count * sizeof(value);
	assert_succeeds(safedma_stream_send(stream, &slot));
}

static struct safedma_stream_slot take(struct safedma_stream *stream)
{
	struct safedma_stream_slot slot = SLOT;
	int ret = safedma_stream_take(stream, PATIENCE_NS, &slot);

	assert_succeeds(ret);
	assert_int_equal(ret, 0);
	return slot;
}

static uint32_t word_of(const struct safedma_stream_slot *slot, size_t index)
{
	return ((const uint32_t *)slot->data)[index];
}

static void chain_add(struct safedma_stream *stream, const struct testbed *bed, const char *name,
		      uint64_t items, const struct safedma_arg *args, uint32_t count)
{
	const struct safedma_launch launch = {
		.size = sizeof(launch), .global = { items }, .args = args, .arg_count = count
	};

	assert_succeeds(safedma_stream_add_kernel(stream, testbed_kernel(bed, name), &launch));
}

#define CHAIN_ADD(stream, bed, name, items, ...)                               \
	do {                                                                   \
		const struct safedma_arg args_[] = { __VA_ARGS__ };            \
                                                                               \
		chain_add(stream, bed, name, items, args_, ARRAY_SIZE(args_)); \
	} while (0)

/* The arguments are the output, the input and the addend. */
#define ADD(stream, bed, ...) \
	CHAIN_ADD(stream, bed, "add", WORDS, __VA_ARGS__, SAFEDMA_ARG_U64(WORDS))

static void test_file_is_copied_with_its_short_last_slot(void **state __maybe_unused)
{
	struct safedma_stream_info info;
	struct safedma_stream *stream;

	file_of_words("in", 100 * WORDS + 7);
	file_of_words("out", 200 * WORDS);
	stream = STREAM(.source = "in", .sink = "out");
	expect_words("out", 200 * WORDS, 0);
	assert_succeeds(safedma_stream_run(stream, PATIENCE_NS));
	info = info_of(stream);
	assert_int_equal(info.slots_out, 101);
	assert_int_equal(info.bytes_out, 100 * SLOT_BYTES + 28);
	assert_in_range(info.latency_median_ns, 1, info.latency_max_ns);
	safedma_stream_free(stream);
	expect_words("out", 100 * WORDS + 7, 0);
}

static void test_held_slots_stay_valid_and_go_back_in_any_order(void **state __maybe_unused)
{
	struct safedma_stream_slot held[3], none = SLOT;
	struct safedma_stream *stream;

	file_of_words("in", 20 * WORDS);
	stream = STREAM(.source = "in", .slots = 3, .limit = 10);
	for (size_t i = 0; i < 3; i++)
		held[i] = take(stream);
	assert_fails(safedma_stream_take(stream, SAFEDMA_FOREVER, &none), EDEADLK,
		     SAFEDMA_CODE_SLOTS_HELD);
	for (uint32_t i = 3; i < 10; i++) {
		safedma_stream_give(&held[1]);
		safedma_stream_give(&held[1]);
		held[1] = take(stream);
		assert_int_equal(held[1].sequence, i);
		assert_int_equal(word_of(&held[1], 0), i * WORDS);
	}
	assert_int_equal(safedma_stream_take(stream, PATIENCE_NS, &none), SAFEDMA_STREAM_END);
	safedma_stream_free(stream);
	assert_int_equal(word_of(&held[0], 5), 5);
	assert_int_equal(word_of(&held[2], 5), 2 * WORDS + 5);
	for (size_t i = 0; i < 3; i++)
		safedma_stream_give(&held[i]);
}

static void on_alarm(int number __maybe_unused)
{
}

static void test_wait_ends_at_a_signal_and_stop_keeps_what_came(void **state __maybe_unused)
{
	const struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };
	const struct itimerval often = { { 0, 20000 }, { 0, 20000 } }, never = { 0 };
	struct safedma_stream_slot slot = SLOT;
	struct safedma_stream *stream;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	stream = STREAM(.flags = SAFEDMA_STREAM_SOURCE_FD, .source_fd = ends[0]);
	assert_int_equal(write(ends[1], "part", 4), 4);
	assert_fails(safedma_stream_take(stream, NS_PER_MS, &slot), EAGAIN, 0);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	assert_fails(safedma_stream_take(stream, PATIENCE_NS, &slot), EINTR, 0);
	setitimer(ITIMER_REAL, &never, NULL);
	safedma_stream_stop(stream);
	slot = take(stream);
	assert_int_equal(slot.bytes, 4);
	assert_memory_equal(slot.data, "part", 4);
	safedma_stream_give(&slot);
	assert_int_equal(safedma_stream_take(stream, 0, &slot), SAFEDMA_STREAM_END);
	assert_true(info_of(stream).flags & SAFEDMA_STREAM_IS_STOPPED);
	safedma_stream_free(stream);
	close(ends[0]);
	close(ends[1]);
}

static void test_full_disk_leaves_whole_slots(void **state __maybe_unused)
{
	struct safedma_stream *stream;
	struct rlimit before, small;
	int ret;

	file_of_words("in", 10 * WORDS);
	stream = STREAM(.source = "in", .sink = "out");
	getrlimit(RLIMIT_FSIZE, &before);
	small = (struct rlimit){ 3 * SLOT_BYTES + 100, before.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &small);
	ret = safedma_stream_run(stream, PATIENCE_NS);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_fails(ret, EFBIG, 0);
	assert_error_has("cannot write 'out'");
	assert_int_equal(info_of(stream).slots_out, 3);
	safedma_stream_free(stream);
	expect_words("out", 3 * WORDS, 0);
}

static void expect_refusal(struct safedma_stream_options options, const char *text)
{
	struct safedma_stream *stream;

	options.size = sizeof(options);
	assert_true(safedma_stream_new(&options, &stream) < 0);
	assert_null(stream);
	assert_error_has(text);
}

#define EXPECT_REFUSAL(text, ...) \
	expect_refusal((struct safedma_stream_options){ __VA_ARGS__ }, text)

static void test_bad_options_and_calls_are_refused(void **state __maybe_unused)
{
	struct safedma_stream *stream = STREAM(.slots = 1);
	struct safedma_stream_slot slot = SLOT;

	file_of_words("in", 10);
	EXPECT_REFUSAL("cannot have 0 bytes", .source = "in");
	EXPECT_REFUSAL("cannot have 4294967296 bytes", .slot_bytes = 4 * GIB);
	EXPECT_REFUSAL("cannot read 'missing'", .source = "missing", .slot_bytes = 1);
	EXPECT_REFUSAL("directory", .source = ".", .slot_bytes = 1);
	EXPECT_REFUSAL("both the source and", .source = "in", .sink = "./in", .slot_bytes = 1);
	EXPECT_REFUSAL("'in' is no card", .source = "in", .source_channel = "0", .slot_bytes = 1);
	EXPECT_REFUSAL("no device", .slot_bytes = 1, .flags = SAFEDMA_STREAM_RESERVE);
	expect_words("in", 10, 0);

	assert_fails(safedma_stream_run(stream, 0), EINVAL, 0);
	assert_fails(safedma_stream_take(stream, SAFEDMA_FOREVER, &slot), EDEADLK,
		     SAFEDMA_CODE_SLOTS_HELD);
	assert_fails(safedma_stream_send(stream, &slot), EPERM, 0);
	assert_succeeds(safedma_stream_acquire(stream, 0, &slot));
	slot.bytes++;
	assert_fails(safedma_stream_send(stream, &slot), ERANGE, SAFEDMA_CODE_PAST_SLOT);
	slot.bytes--;
	assert_succeeds(safedma_stream_send(stream, &slot));
	assert_fails(safedma_stream_acquire(stream, SAFEDMA_FOREVER, &slot), EDEADLK,
		     SAFEDMA_CODE_SLOTS_HELD);
	safedma_stream_free(stream);
}

static void test_percentiles_are_exact_to_three_percent(void **state __maybe_unused)
{
	static struct latencies latencies;

	assert_int_equal(latencies_percentile(&latencies, 99), 0);
	for (uint64_t ns = 1; ns <= 100000; ns++)
		latencies_add(&latencies, ns);
	assert_in_range(latencies_percentile(&latencies, 50), 48500, 51500);
	assert_in_range(latencies_percentile(&latencies, 99), 96030, 100000);
	latencies_add(&latencies, UINT64_MAX);
	assert_true(latencies_percentile(&latencies, 100) > UINT64_MAX / 100 * 97);
}

/* Both in place and through copies, on each device. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares a name. */
#define FOREACH_WAY(bed, flags, state) \
	TESTBED_FOREACH(bed, state)    \
		for (uint32_t flags = 0; flags <= SAFEDMA_STREAM_COPY; flags += SAFEDMA_STREAM_COPY)
/* NOLINTEND(bugprone-macro-parentheses) */

static void test_three_kernels_turn_a_file_into_a_file(void **state)
{
	file_of_words("in", 700 * WORDS + 3);
	FOREACH_WAY(bed, flags, state)
	{
		struct safedma_stream *stream =
			STREAM(.source = "in", .sink = "out", .device = bed.device, .flags = flags);
		struct safedma_buffer *first, *second;

		assert_succeeds(safedma_stream_add_buffer(stream, SLOT_BYTES, &first));
		assert_succeeds(safedma_stream_add_buffer(stream, SLOT_BYTES, &second));
		ADD(stream, &bed, SAFEDMA_ARG_BUFFER(first), SAFEDMA_ARG_SLOT_IN,
		    SAFEDMA_ARG_U32(1));
		ADD(stream, &bed, SAFEDMA_ARG_BUFFER(second), SAFEDMA_ARG_BUFFER(first),
		    SAFEDMA_ARG_U32(20));
		ADD(stream, &bed, SAFEDMA_ARG_SLOT_OUT, SAFEDMA_ARG_BUFFER(second),
		    SAFEDMA_ARG_U32(300));
		assert_succeeds(safedma_stream_run(stream, PATIENCE_NS));
		if (flags)
			assert_false(info_of(stream).flags & SAFEDMA_STREAM_IS_IN_PLACE);
		assert_fails(safedma_stream_add_buffer(stream, 1, &first), EBUSY, 0);
		safedma_stream_free(stream);
		expect_words("out", 700 * WORDS + 3, 321);
	}
}

static void test_kernels_see_length_sequence_state_and_a_zeroed_tail(void **state)
{
	FOREACH_WAY(bed, flags, state)
	{
		struct safedma_stream *stream = STREAM(.device = bed.device, .flags = flags,
						       .out_slot_bytes = SLOT_BYTES, .slots = 2);
		struct safedma_buffer *total;
		uint32_t sum = 0;

		/* The result is the input, but for as many words as its sequence, which hold a sum. */
		assert_succeeds(safedma_stream_add_buffer(stream, SLOT_BYTES, &total));
		ADD(stream, &bed, SAFEDMA_ARG_BUFFER(total), SAFEDMA_ARG_BUFFER(total),
		    SAFEDMA_ARG_SLOT_BYTES);
		CHAIN_ADD(stream, &bed, "add", WORDS, SAFEDMA_ARG_SLOT_IN,
			  SAFEDMA_ARG_BUFFER(total), SAFEDMA_ARG_U32(0), SAFEDMA_ARG_SLOT_SEQUENCE);
		for (uint32_t i = 0; i < 40; i++) {
			uint32_t words = i % 3 ? WORDS : WORDS / 2 - i;
			struct safedma_stream_slot slot;

			send_words(stream, words, 7);
			slot = take(stream);
			sum += words * sizeof(uint32_t);
			assert_int_equal(slot.bytes, SLOT_BYTES);
			for (uint32_t k = 0; k < WORDS; k++)
				assert_int_equal(word_of(&slot, k), k < i     ? sum :
								    k < words ? 7 :
										0);
			safedma_stream_give(&slot);
		}
		safedma_stream_free(stream);
	}
}

static void test_recorded_jobs_run_once_for_each_slot_and_never_ahead(void **state)
{
	FOREACH_WAY(bed, flags, state)
	{
		struct safedma_stream *stream =
			STREAM(.device = bed.device, .flags = flags, .out_slot_bytes = 8);
		struct safedma_buffer *runs = testbed_resident(&bed, SLOT_BYTES), *in, *out;
		struct safedma_stream_slot slot;
		struct safedma_queue *queue;
		struct safedma_job *job;
		uint32_t count = 0;

		assert_succeeds(safedma_buffer_write(runs, 0, &count, sizeof(count)));
		assert_succeeds(safedma_stream_record(stream, &queue, &in, &out));
		assert_succeeds(safedma_queue_fill(queue, out, 0, 4, 1, NULL));
		assert_succeeds(safedma_queue_copy(queue, out, 4, in, SLOT_BYTES - 4, 4, NULL));
		assert_fails(safedma_queue_copy(queue, out, 8, in, 0, 1, NULL), ERANGE,
			     SAFEDMA_CODE_BUFFER_RANGE);
		assert_fails(safedma_queue_fill(queue, out, 0, 4, 2, &job), EINVAL, 0);
		ADD(stream, &bed, SAFEDMA_ARG_BUFFER(runs), SAFEDMA_ARG_BUFFER(runs),
		    SAFEDMA_ARG_U32(1));
		for (uint32_t i = 0; i < 5; i++)
			send_words(stream, WORDS, i);
		for (uint32_t i = 0; i < 5; i++) {
			slot = take(stream);
			assert_int_equal(slot.bytes, 8);
			assert_int_equal(word_of(&slot, 0), 0x01010101);
			assert_int_equal(word_of(&slot, 1), i);
			safedma_stream_give(&slot);
		}
		safedma_stream_free(stream);
		assert_succeeds(safedma_buffer_read(runs, 0, &count, sizeof(count)));
		assert_int_equal(count, 5);
	}
}

static void test_chain_starts_behind_the_jobs_that_fill_its_buffers(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_stream *stream = STREAM(.device = bed.device);
		struct safedma_buffer *table = testbed_resident(&bed, SLOT_BYTES);
		const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(table),
						    SAFEDMA_ARG_U64(20000000) };
		const struct safedma_launch busy = {
			.size = sizeof(busy), .global = { 1 }, .args = args, .arg_count = 2
		};
		struct safedma_kernel *kernel = testbed_kernel(&bed, "busy");
		struct safedma_stream_slot slot;
		struct safedma_job *filled;

		ADD(stream, &bed, SAFEDMA_ARG_SLOT_OUT, SAFEDMA_ARG_BUFFER(table),
		    SAFEDMA_ARG_U32(1));
		assert_succeeds(safedma_queue_launch(bed.queue, kernel, &busy, NULL));
		assert_succeeds(safedma_queue_fill(bed.queue, table, 0, SLOT_BYTES, 2, &filled));
		assert_succeeds(safedma_stream_prepare(stream));
		assert_succeeds(safedma_job_wait(filled, 0));
		send_words(stream, WORDS, 0);
		slot = take(stream);
		assert_int_equal(word_of(&slot, 0), 0x02020203);
		safedma_stream_give(&slot);
		safedma_stream_free(stream);
	}
}

static void *produce(void *stream)
{
	for (uint32_t i = 0; i < 2000; i++)
		send_words(stream, 1, i);
	safedma_stream_stop(stream);
	return NULL;
}

static void test_one_thread_sends_while_another_takes(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_stream *stream =
			STREAM(.device = bed.device, .flags = SAFEDMA_STREAM_THREADED, .slots = 3);
		struct safedma_stream_slot slot;
		pthread_t producer;

		ADD(stream, &bed, SAFEDMA_ARG_SLOT_OUT, SAFEDMA_ARG_SLOT_IN, SAFEDMA_ARG_U32(9));
		assert_int_equal(pthread_create(&producer, NULL, produce, stream), 0);
		for (uint32_t i = 0; i < 2000; i++) {
			slot = take(stream);
			assert_int_equal(word_of(&slot, 0), i + 9);
			safedma_stream_give(&slot);
		}
		assert_int_equal(safedma_stream_take(stream, PATIENCE_NS, &slot),
				 SAFEDMA_STREAM_END);
		pthread_join(producer, NULL);
		safedma_stream_free(stream);
	}
}

static void test_lost_worker_ends_the_stream_after_its_finished_slots(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_stream *stream = STREAM(.device = bed.device);
		struct safedma_stream_slot kept, none = SLOT;
		pid_t worker;

		ADD(stream, &bed, SAFEDMA_ARG_SLOT_OUT, SAFEDMA_ARG_SLOT_IN, SAFEDMA_ARG_U32(1));
		send_words(stream, WORDS, 41);
		kept = take(stream);
		worker = testbed_freeze(&bed);
		send_words(stream, WORDS, 0);
		kill(worker, SIGKILL);
		for (int i = 0; i < 2; i++) {
			assert_fails(safedma_stream_take(stream, PATIENCE_NS, &none), EIO,
				     SAFEDMA_CODE_WORKER_LOST);
			assert_error_has("slot 1: the worker");
		}
		safedma_stream_free(stream);
		testbed_check_works(&bed);
		testbed_close(&bed);
		assert_int_equal(word_of(&kept, WORDS - 1), 42);
		safedma_stream_give(&kept);
	}
}

static void test_late_slot_ends_its_worker_but_an_idle_stream_is_not_late(void **state)
{
	TESTBED_FOREACH(bed, state) {
		struct safedma_stream *stream =
			STREAM(.device = bed.device, .timeout_ns = 200 * NS_PER_MS);
		struct safedma_stream_slot none = SLOT;

		ADD(stream, &bed, SAFEDMA_ARG_SLOT_OUT, SAFEDMA_ARG_SLOT_IN, SAFEDMA_ARG_U32(1));
		assert_succeeds(safedma_stream_start(stream));
		usleep(400000);
		testbed_freeze(&bed);
		send_words(stream, WORDS, 0);
		assert_fails(safedma_stream_take(stream, PATIENCE_NS, &none), ETIMEDOUT,
			     SAFEDMA_CODE_JOB_DEADLINE);
		safedma_stream_free(stream);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_file_is_copied_with_its_short_last_slot),
		cmocka_unit_test(test_held_slots_stay_valid_and_go_back_in_any_order),
		cmocka_unit_test(test_wait_ends_at_a_signal_and_stop_keeps_what_came),
		cmocka_unit_test(test_full_disk_leaves_whole_slots),
		cmocka_unit_test(test_bad_options_and_calls_are_refused),
		cmocka_unit_test(test_percentiles_are_exact_to_three_percent),
		cmocka_unit_test(test_three_kernels_turn_a_file_into_a_file),
		cmocka_unit_test(test_kernels_see_length_sequence_state_and_a_zeroed_tail),
		cmocka_unit_test(test_recorded_jobs_run_once_for_each_slot_and_never_ahead),
		cmocka_unit_test(test_chain_starts_behind_the_jobs_that_fill_its_buffers),
		cmocka_unit_test(test_one_thread_sends_while_another_takes),
		cmocka_unit_test(test_lost_worker_ends_the_stream_after_its_finished_slots),
		cmocka_unit_test(test_late_slot_ends_its_worker_but_an_idle_stream_is_not_late),
	};
	void *folder;
	int failed;

	if (scratch_enter(&folder))
		return EXIT_FAILURE;
	failed = cmocka_run_group_tests(tests, testbed_connect, testbed_disconnect);
	return scratch_leave(&folder) ?: failed;
}
