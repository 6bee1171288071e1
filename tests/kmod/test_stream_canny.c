// SPDX-License-Identifier: MIT
// guest: --card sim
// not on arm64: its guest has no OpenCL device
// long: an emulated guest takes minutes to compile Canny
// timeout: 1800
/* Frames from sim, on its own clock, through a ring and Canny. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "kmod/guest.h"
#include "lib/canny_reference.h"

#define WIDTH 320
#define HEIGHT 240
#define FRAME_BYTES ((size_t)WIDTH * HEIGHT)
/* What an emulated CPU keeps up with, on a busy host too. */
#define RATE "5"
#define CACHE "tests/kmod/compile-cache.tar"
#define MESSAGES "/tmp/messages"
#define VIDEO "/tmp/edges.y4m"

struct stream {
	pid_t pid;
	FILE *frames;
};

static struct stream stream_start(const char *options)
{
	struct stream stream;
	char command[256];
	int ends[2];

	snprintf(command, sizeof(command), "exec safedma stream canny card0 %s 2>" MESSAGES,
		 options);
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	stream.pid = fork();
	if (!stream.pid) {
		dup2(ends[1], STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	stream.frames = fdopen(ends[0], "r");
	assert_non_null(stream.frames);
	return stream;
}

/* Returns its status, as wait() gives it. */
static int stream_end(struct stream stream)
{
	int status;

	assert_int_equal(waitpid(stream.pid, &status, 0), stream.pid);
	fclose(stream.frames);
	assert_int_equal(guest_run("sed 's/^/# /' " MESSAGES), 0);
	return status;
}

static void expect_message(const char *text)
{
	char command[256];

	snprintf(command, sizeof(command), "grep -q -- '%s' " MESSAGES, text);
	if (guest_run(command))
		fail_msg("the messages lack '%s'", text);
}

static void expect_summary(uint32_t frames, uint32_t dropped)
{
	char text[128];

	snprintf(text, sizeof(text), " %u frames, .* frames a second, %u dropped", frames, dropped);
	expect_message(text);
}

static bool frame_read(FILE *file, uint8_t *edges)
{
	char line[128];

	do {
		if (!fgets(line, sizeof(line), file))
			return false;
	} while (!strncmp(line, "YUV4MPEG2 W320 H240 ", strlen("YUV4MPEG2 W320 H240 ")));
	assert_string_equal(line, "FRAME\n");
	assert_int_equal(fread(edges, 1, FRAME_BYTES, file), FRAME_BYTES);
	return true;
}

static bool frame_is(const uint8_t *edges, uint32_t number)
{
	static uint8_t pixels[FRAME_BYTES];
	uint8_t *expected;
	bool same;

	for (uint32_t y = 0; y < HEIGHT; y++) {
		for (uint32_t x = number; x < number + WIDTH; x++)
			pixels[y * WIDTH + x - number] =
				(uint8_t)(((x * x + 3 * y * y) >> 7) + number);
	}
	memcpy(pixels, &number, sizeof(number));
	expected = canny_reference(pixels, WIDTH, HEIGHT, 50, 100);
	same = !memcmp(edges, expected, FRAME_BYTES);
	free(expected);
	return same;
}

/* The video holds frames 0, 1, 2 and so on, and no other would pass for them. Returns their count. */
static uint32_t video_check(void)
{
	static uint8_t edges[FRAME_BYTES];
	FILE *file = fopen(VIDEO, "re");
	uint32_t number;

	assert_non_null(file);
	for (number = 0; frame_read(file, edges); number++) {
		if (!frame_is(edges, number))
			fail_msg("frame %u is lost or torn", number);
	}
	assert_false(frame_is(edges, number));
	fclose(file);
	unlink(VIDEO);
	return number;
}

/* Enters the build's folder, and takes the compiled kernels that `make guest-cache` left there. */
static int build_enter(void **state __maybe_unused)
{
	return chdir(getenv("BUILD") ?: "build") || setenv("SAFEDMA_CACHE_DIR", "/tmp/cache", 1) ||
	       (!access(CACHE, F_OK) && guest_run("tar -C /tmp --no-same-owner -xf " CACHE));
}

static int sim_prepare(void **state __maybe_unused)
{
	sim_set("frame_rate", RATE);
	sim_set("frame_count", "0");
	sim_set("frame_width", "320");
	sim_set("frame_height", "240");
	return 0;
}

static void test_no_frame_is_lost_or_torn(void **state __maybe_unused)
{
	uint32_t count = test_count(20, 1000);
	uint64_t lost = sim_counter("source_lost");
	char text[64];

	snprintf(text, sizeof(text), "%u", count);
	sim_set("frame_count", text);
	snprintf(text, sizeof(text), "--frames %u --timeout 900 -o " VIDEO, count);
	assert_int_equal(stream_end(stream_start(text)), 0);
	expect_summary(count, 0);
	assert_int_equal(sim_counter("source_lost"), lost);
	assert_int_equal(video_check(), count);
}

static void test_slow_reader_is_told_the_true_count_of_drops(void **state __maybe_unused)
{
	enum {
		FRAMES = 8,
		LEAST_DROPS = 6,
		MOST_DROPS = 1000
	};
	static uint8_t edges[FRAMES][FRAME_BYTES];
	uint64_t lost = sim_counter("source_lost");
	struct stream stream = stream_start("--frames 8 --slots 2 -o -");
	uint32_t number = 0;

	assert_true(frame_read(stream.frames, edges[0]));
	assert_eventually(sim_counter("source_lost") >= lost + LEAST_DROPS);
	for (size_t i = 1; i < FRAMES; i++)
		assert_true(frame_read(stream.frames, edges[i]));
	assert_int_equal(stream_end(stream), 0);

	/* The pictures themselves tell which frames came through. */
	for (size_t i = 0; i < FRAMES; number++) {
		assert_true(number < MOST_DROPS);
		i += frame_is(edges[i], number);
	}
	assert_in_range(number - FRAMES, LEAST_DROPS, sim_counter("source_lost") - lost);
	expect_summary(FRAMES, number - FRAMES);
}

static void test_kill_in_mid_stream_leaks_nothing(void **state __maybe_unused)
{
	static uint8_t edges[FRAME_BYTES];
	uint64_t pinned = guest_pinned_pages();

	sim_set("frame_rate", "200");
	for (unsigned long round = 0; round < test_count(1, 10); round++) {
		struct stream stream = stream_start("-o -");

		for (unsigned long i = 0; i <= round; i++)
			assert_true(frame_read(stream.frames, edges));
		assert_true(guest_pinned_pages() > pinned);
		kill(stream.pid, SIGKILL);
		assert_true(WIFSIGNALED(stream_end(stream)));
		assert_eventually(guest_pinned_pages() == pinned);
		assert_eventually(guest_run("pgrep -r DRS 'safedma(d|-w)' >/dev/null"));
	}
}

static void test_interrupt_keeps_the_output(void **state __maybe_unused)
{
	uint64_t sent = sim_counter("source_frames");
	struct stream stream = stream_start("-o " VIDEO);

	assert_eventually(sim_counter("source_frames") >= sent + 5);
	kill(stream.pid, SIGINT);
	assert_int_equal(stream_end(stream), 0);
	expect_summary(video_check(), 0);
}

static void test_frames_of_another_size_are_refused(void **state __maybe_unused)
{
	assert_int_equal(WEXITSTATUS(stream_end(stream_start("--size 640x480 -o " VIDEO))), 1);
	expect_message("76800 bytes, but 640 x 480 pixels are 307200");
	assert_int_not_equal(access(VIDEO, F_OK), 0);
}

static void test_slots_of_25000_bytes_are_laid_out_to_fit(void **state __maybe_unused)
{
	sim_set("frame_rate", "0");
	sim_set("frame_width", "250");
	sim_set("frame_height", "100");
	assert_int_equal(stream_end(stream_start("--size 250x100 --frames 5 -o /dev/null")), 0);
	expect_summary(5, 0);
}

static void test_frame_longer_than_its_slot_is_refused(void **state __maybe_unused)
{
	sim_set("frame_width", "250");
	sim_set("frame_height", "100");
	assert_int_equal(
		WEXITSTATUS(stream_end(stream_start("--size 100x100 --frames 3 -o " VIDEO))), 1);
	expect_message("longer than its slot");
	assert_int_not_equal(access(VIDEO, F_OK), 0);
}

static void test_example_takes_frames_from_card_to_file(void **state __maybe_unused)
{
	sim_set("frame_rate", "0");
	assert_int_equal(guest_run("examples/card_to_file card0 " VIDEO " >" MESSAGES), 0);
	expect_message("10 frames, 0 dropped");
	assert_int_equal(video_check(), 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_no_frame_is_lost_or_torn, sim_prepare),
		cmocka_unit_test_setup(test_slow_reader_is_told_the_true_count_of_drops,
				       sim_prepare),
		cmocka_unit_test_setup(test_kill_in_mid_stream_leaks_nothing, sim_prepare),
		cmocka_unit_test_setup(test_interrupt_keeps_the_output, sim_prepare),
		cmocka_unit_test_setup(test_frames_of_another_size_are_refused, sim_prepare),
		cmocka_unit_test_setup(test_example_takes_frames_from_card_to_file, sim_prepare),
		cmocka_unit_test_setup(test_slots_of_25000_bytes_are_laid_out_to_fit, sim_prepare),
		cmocka_unit_test_setup(test_frame_longer_than_its_slot_is_refused, sim_prepare),
	};

	return cmocka_run_group_tests(tests, build_enter, NULL);
}
