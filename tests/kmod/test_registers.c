// SPDX-License-Identifier: MIT
// guest: --card xdma --card xdma-stream
/* Register windows and user interrupts, on cardN and on XDMA's own nodes. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "xdma.h"

enum {
	WINDOW_USER,
	WINDOW_CONTROL,
	WINDOW_BYPASS,
	WINDOWS
};

#define H2C_IDENTIFIER 0x1fc00006

static const struct subject *const design = &xdma_memory;

static volatile uint32_t *window_map(struct safedma_card *card, uint32_t window, uint32_t ways)
{
	void *address;

	assert_succeeds(safedma_card_map_registers(card, window, ways, &address));
	return address;
}

static bool is_readable(int fd, int ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms) == 1;
}

static void test_every_way_reaches_the_same_register(void)
{
	struct safedma_registers_info info = { .size = sizeof(info) };
	struct safedma_card *card = subject_open(design);
	const int user = xdma_open(design, "user", O_RDWR);
	volatile uint32_t *ours = window_map(card, WINDOW_USER, SAFEDMA_BOTH_WAYS);
	volatile uint32_t *theirs =
		(uint32_t *)memory_map(user, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
	uint32_t values[2] = { 0 };

	assert_succeeds(safedma_card_get_registers(card, WINDOW_USER, &info));
	assert_string_equal(info.name, "user");
	assert_int_equal(info.bytes, MIB);
	assert_succeeds(safedma_card_poke(card, WINDOW_USER, 0, 11));
	ours[1] = theirs[0] + 1;
	assert_int_equal(read(user, values, sizeof(values)), 4);
	assert_int_equal(read(user, &values[1], 4), 4);
	assert_true(values[0] == 11 && values[1] == 12);
	assert_int_equal(write(user, &values[1], 4), 4);
	assert_succeeds(safedma_card_peek(card, WINDOW_USER, 8, values));
	assert_int_equal(values[0], 12);

	window_map(card, WINDOW_BYPASS, SAFEDMA_BOTH_WAYS)[PAGE / 4] = 13;
	theirs = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, xdma_open(design, "bypass", O_RDONLY),
		      PAGE);
	assert_int_equal(*theirs, 13);
}

static void test_ranges_are_checked(void)
{
	struct safedma_card *card = subject_open(design);
	const int user = xdma_open(design, "user", O_RDWR);
	uint32_t value;

	assert_fails(safedma_card_peek(card, WINDOWS, 0, &value), ENOENT,
		     SAFEDMA_CODE_NO_REGISTERS);
	assert_fails(safedma_card_peek(card, 0, 2, &value), EINVAL,
		     SAFEDMA_CODE_REGISTER_ALIGNMENT);
	assert_fails(safedma_card_poke(card, 0, MIB, 0), ERANGE, SAFEDMA_CODE_PAST_REGISTERS);
	assert_fails(safedma_card_poke(card, 0, -4ULL, 0), ERANGE, SAFEDMA_CODE_PAST_REGISTERS);
	assert_fails(safedma_card_open_interrupt(card, 16), ENOENT, SAFEDMA_CODE_NO_INTERRUPT);
	assert_errno(pread(user, &value, 4, 2), EPROTO);
	assert_errno(pread(user, &value, 2, 0), EPROTO);
	assert_errno(pwrite(user, &value, 4, MIB), ERANGE);
	assert_errno((intptr_t)mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, user, MIB - PAGE),
		     EINVAL);
	assert_errno((intptr_t)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, user, 2 * MIB), EINVAL);
	assert_errno((intptr_t)mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE, user, 0), EINVAL);
}

static void test_engines_registers_are_written_only_with_the_capability(void)
{
	struct safedma_card *card = subject_open(design);
	const int control = xdma_open(design, "control", O_RDWR);
	volatile uint32_t *mapped;
	uint32_t value = 0;
	void *address;

	assert_int_equal(*window_map(card, WINDOW_CONTROL, SAFEDMA_BOTH_WAYS), H2C_IDENTIFIER);
	assert_succeeds(safedma_card_poke(card, WINDOW_CONTROL, 0, 0));

	child_become(CHILD_UID);
	assert_fails(safedma_card_poke(card, WINDOW_CONTROL, 0, 0), EPERM,
		     SAFEDMA_CODE_REGISTERS_PRIVILEGED);
	assert_fails(safedma_card_map_registers(card, WINDOW_CONTROL, SAFEDMA_BOTH_WAYS, &address),
		     EPERM, SAFEDMA_CODE_REGISTERS_PRIVILEGED);
	assert_errno(write(control, &value, 4), EPERM);
	assert_errno((intptr_t)mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, control, 0), EPERM);
	mapped = window_map(card, WINDOW_CONTROL, SAFEDMA_FROM_CARD);
	assert_int_equal(*mapped, H2C_IDENTIFIER);
	assert_errno(mprotect((void *)mapped, PAGE, PROT_READ | PROT_WRITE), EACCES);
	assert_int_equal(read(control, &value, 4), 4);
	assert_int_equal(value, H2C_IDENTIFIER);
	assert_succeeds(safedma_card_poke(card, WINDOW_USER, 0, 1));
}

/* Otherwise the output of a privileged program could be led into the engines' registers. */
static void test_control_node_is_not_written_through_anothers_file(void)
{
	const uint32_t value = 0;
	int control;

	assert_int_equal(seteuid(CHILD_UID), 0);
	setfsuid(0);
	control = xdma_open(design, "control", O_RDWR);
	assert_int_equal(seteuid(0), 0);
	assert_errno(write(control, &value, 4), EPERM);
	assert_int_equal(write(xdma_open(design, "control", O_RDWR), &value, 4), 4);
}

static atomic_bool reading = true;

/* In a reset the card's BARs are off for a while, and a read would not find the identifier. */
static void *identifier_watch(void *mapped)
{
	while (reading) {
		assert_int_equal(*(volatile uint32_t *)mapped, H2C_IDENTIFIER);
		usleep(2000);
	}
	return NULL;
}

static void test_mapped_access_waits_out_a_reset(void)
{
	volatile uint32_t *mapped =
		window_map(subject_open(design), WINDOW_CONTROL, SAFEDMA_FROM_CARD);
	pthread_t reader;

	assert_int_equal(*mapped, H2C_IDENTIFIER);
	assert_int_equal(pthread_create(&reader, NULL, identifier_watch, (void *)mapped), 0);
	assert_succeeds(safedma_card_reset(design->device));
	reading = false;
	pthread_join(reader, NULL);
	assert_int_equal(*mapped, H2C_IDENTIFIER);
	xdma_assert_works(design, 0);
}

static void test_unbinding_revokes_mappings_for_good(void)
{
	struct safedma_card *card = subject_open(design);
	const int user = xdma_open(design, "user", O_RDWR),
		  events = xdma_open(design, "events_0", 0);
	const int channel = xdma_open(design, "c2h_0", O_RDONLY);
	const int interrupt = safedma_card_open_interrupt(card, 0);
	volatile uint32_t *mapped[] = { window_map(card, WINDOW_USER, SAFEDMA_BOTH_WAYS),
					(uint32_t *)memory_map(user, PAGE, PROT_READ, MAP_SHARED) };
	volatile bool *ready = child_flag_new(), *rebound = child_flag_new();
	pid_t children[ARRAY_SIZE(mapped)];
	uint64_t count;
	uint32_t value;
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(mapped); i++) {
		*ready = false;
		value = *mapped[i];
		children[i] = child_fork();
		if (!children[i]) {
			*ready = true;
			assert_eventually(*rebound);
			_exit(*mapped[i] == value);
		}
		assert_eventually(*ready);
	}
	xdma_rebind(design);
	*rebound = true;
	for (size_t i = 0; i < ARRAY_SIZE(mapped); i++) {
		assert_int_equal(waitpid(children[i], &status, 0), children[i]);
		assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
	}
	assert_fails(safedma_card_peek(card, 0, 0, &value), ENODEV, SAFEDMA_CODE_CARD_GONE);
	assert_errno(read(user, &value, 4), ENODEV);
	assert_errno(read(events, &value, 4), ENODEV);
	assert_errno(read(channel, &value, 4), ENODEV);
	assert_errno(read(interrupt, &count, 8), ENODEV);
	assert_true(is_readable(interrupt, 0));
}

static void interrupts_exercise(void)
{
	const int events = xdma_open(design, "events_3", O_RDONLY);
	const int other = xdma_open(design, "events_4", O_RDONLY);
	const int ours = safedma_card_open_interrupt(subject_open(design), 3);
	uint64_t count;
	uint32_t value;

	assert_succeeds(ours);
	assert_errno(read(events, &count, 8), EPROTO);
	for (int i = 0; i < 2; i++) {
		assert_false(is_readable(events, 0));
		/* The line stays up until it is served, as the core's guide asks. */
		card_knob(design, XDMA_USER_LINES) = 1U << 3;
		assert_true(is_readable(ours, 10000));
		card_knob(design, XDMA_USER_LINES) = 0;
		assert_int_equal(read(events, &value, 4), 4);
		assert_int_equal(value, 1);
		assert_int_equal(read(ours, &count, 8), 8);
		assert_int_equal(count, 1);
	}
	assert_false(is_readable(other, 0));
	assert_int_equal(fcntl(ours, F_SETFL, O_NONBLOCK), 0);
	assert_errno(read(ours, &count, 8), EAGAIN);
}

static void test_user_interrupts_come_once_in_each_mode(void)
{
	static const char *const modes[] = { "3", "1", "2" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		xdma_set("interrupt_mode", modes[i]);
		xdma_rebind(design);
		interrupts_exercise();
	}
}

static void test_jtag_shifts_any_number_of_bits(void)
{
	uint8_t tms[9] = { 0 }, tdi[9] = { 1, 2, 3, 4, 5, 6, 7, 8, 9 }, tdo[10] = { [9] = 99 };
	struct xdma_ioc_jtag scan = { XDMA_JTAG_SCAN, 69, (uintptr_t)tms, (uintptr_t)tdi,
				      (uintptr_t)tdo };
	const int fd = xdma_open(design, "xvc", O_RDWR);

	assert_int_equal(ioctl(fd, XDMA_IOC_JTAG, &scan), 0);
	assert_memory_equal(tdo, tdi, sizeof(tdi));
	assert_int_equal(tdo[9], 99);
	scan.bits = UINT32_MAX;
	assert_errno(ioctl(fd, XDMA_IOC_JTAG, &scan), EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		xdma_test(test_every_way_reaches_the_same_register),
		xdma_test(test_ranges_are_checked),
		xdma_test(test_engines_registers_are_written_only_with_the_capability),
		xdma_test(test_control_node_is_not_written_through_anothers_file),
		xdma_test(test_mapped_access_waits_out_a_reset),
		xdma_test(test_unbinding_revokes_mappings_for_good),
		xdma_test(test_user_interrupts_come_once_in_each_mode),
		xdma_test(test_jtag_shifts_any_number_of_bits),
	};

	return cmocka_run_group_tests(tests, xdma_teardown, NULL);
}
