// SPDX-License-Identifier: MIT
/* A vendor's application, which knows only the example driver's node. The argument names it. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../kmod/examples/edu_library/edu_library.h"
#include "common/util.h"
#include "kmod/page_trap.h"
#include "lib/test.h"

#define CARD_BYTES 4095

static const char *path;
static int node;
static _Alignas(4096) uint8_t memory[4 * 4096];
/* Each crosses a page, and so takes two pieces unless the pages happen to be neighbours. */
static uint8_t *const sent = memory + 1001, *const received = memory + 2 * 4096 + 2002;

static int setup(void **state __maybe_unused)
{
	const struct edu_buffer buffer = { (uintptr_t)memory, sizeof(memory) };

	arc4random_buf(memory, sizeof(memory));
	node = open(path, O_RDWR);
	return node < 0 ? -1 : ioctl(node, EDU_SET_BUFFER, &buffer);
}

static int teardown(void **state __maybe_unused)
{
	return close(node);
}

static int copy(unsigned long command, const uint8_t *data, uint64_t card_offset, uint64_t length)
{
	const struct edu_copy request = { data - memory, card_offset, length };

	return ioctl(node, command, &request) ? errno : 0;
}

static void test_read_returns_what_was_written(void **state __maybe_unused)
{
	assert_int_equal(write(node, sent, CARD_BYTES), CARD_BYTES);
	assert_int_equal(pread(node, received, CARD_BYTES, 0), CARD_BYTES);
	assert_memory_equal(sent, received, CARD_BYTES);
}

static void test_buffer_serves_both_directions(void **state __maybe_unused)
{
	assert_int_equal(copy(EDU_TO_CARD, sent, 5, CARD_BYTES - 5), 0);
	assert_int_equal(copy(EDU_FROM_CARD, received, 5, CARD_BYTES - 5), 0);
	assert_memory_equal(sent, received, CARD_BYTES - 5);
}

static void test_bad_ranges_are_refused(void **state __maybe_unused)
{
	assert_int_equal(copy(EDU_TO_CARD, sent, 1, CARD_BYTES), ERANGE);
	assert_int_equal(copy(EDU_FROM_CARD, memory + sizeof(memory) - 1, 0, 2), ERANGE);
	assert_int_equal(copy(EDU_TO_CARD, sent, UINT64_MAX, 2), EOVERFLOW);
	assert_int_equal(copy(EDU_TO_CARD, sent, 0, 0), EINVAL);
	assert_int_equal(read(node, (void *)4096, 100), -1);
	assert_int_equal(errno, EFAULT);
}

/* The card takes 100 ms over each piece, so the reader is nearly always waiting for it. */
static void test_killed_reader_leaves_the_card_working(void **state)
{
	pid_t reader = fork();
	int status;

	if (!reader) {
		while (pread(node, received, CARD_BYTES, 0) > 0)
			;
		_exit(1);
	}
	usleep(250000);
	kill(reader, SIGKILL);
	assert_int_equal(waitpid(reader, &status, 0), reader);
	assert_true(WIFSIGNALED(status));
	test_read_returns_what_was_written(state);
}

static void *read_into(void *page)
{
	return pread(node, page, 1, 0) == 1 ? page : NULL;
}

static void test_stalled_reader_holds_up_no_other(void **state)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const int trap = page_trap_set(page);
	pthread_t reader;
	void *outcome;

	/* A call that waited for the reader would wait for ever. */
	alarm(60);
	assert_int_equal(pthread_create(&reader, NULL, read_into, page), 0);
	while (!page_trap_is_sprung(trap))
		usleep(5000);
	test_read_returns_what_was_written(state);
	test_buffer_serves_both_directions(state);
	close(trap);
	pthread_join(reader, &outcome);
	alarm(0);
	assert_ptr_equal(outcome, page);
}

static void test_open_file_outlives_the_card(void **state __maybe_unused)
{
	FILE *unbind = fopen("/sys/bus/pci/drivers/edu_library/unbind", "w");

	assert_non_null(unbind);
	fputs(strchr(path, '-') + 1, unbind);
	assert_int_equal(fclose(unbind), 0);
	assert_int_equal(copy(EDU_TO_CARD, sent, 0, 1), ENODEV);
	assert_int_equal(read(node, received, 1), -1);
	assert_int_equal(errno, ENODEV);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_read_returns_what_was_written, setup,
						teardown),
		cmocka_unit_test_setup_teardown(test_buffer_serves_both_directions, setup,
						teardown),
		cmocka_unit_test_setup_teardown(test_bad_ranges_are_refused, setup, teardown),
		cmocka_unit_test_setup_teardown(test_killed_reader_leaves_the_card_working, setup,
						teardown),
		cmocka_unit_test_setup_teardown(test_stalled_reader_holds_up_no_other, setup,
						teardown),
		cmocka_unit_test_setup_teardown(test_open_file_outlives_the_card, setup, teardown),
	};

	path = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
