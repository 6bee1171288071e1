// SPDX-License-Identifier: MIT
// guest: --kernel debug --card sim
// timeout: 1800
/*
 * Each call with its first allocation or user copy failing, then its second, and so on until it
 * runs out of them. The rig finds what a failure leaks or corrupts.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "story.h"

#define INJECTOR "/sys/kernel/debug/"
#define LIBRARY_BYTES (16 * PAGE)

static int fail_nth;
static unsigned int nth;
static bool exhausted;

static void fault_arm(void)
{
	char text[16];

	assert_true(pwrite(fail_nth, text, (size_t)sprintf(text, "%u", nth), 0) > 0);
}

/* Keeps errno. Reading the count copies to user space, and so may be the one that fails. */
static void fault_disarm(void)
{
	const int errnum = errno;
	char text[16] = "";

	exhausted = pread(fail_nth, text, sizeof(text) - 1, 0) < 0 || strtoul(text, NULL, 10);
	while (pwrite(fail_nth, "0", 1, 0) != 1)
		assert_true(errno == EFAULT || errno == ENOMEM);
	errno = errnum;
}

static void errno_check(int errnum)
{
	/* The DMA API does not say why it failed, and a driver's own failure is always EIO. */
	if (errnum && errnum != ENOMEM && errnum != EFAULT && errnum != ENOSPC && errnum != EIO)
		fail_msg("fault %u gave errno %d", nth, errnum);
	if (exhausted)
		assert_int_equal(errnum, 0);
}

static void sweep(void (*attempt)(const void *what), const void *what)
{
	exhausted = false;
	for (nth = 1; !exhausted; nth++) {
		assert_in_range(nth, 1, 1000);
		attempt(what);
		assert_eventually(guest_read_number("/sys/class/safedma/control/regions") == 0);
	}
	assert_int_equal(guest_pinned_pages(), 0);
	/* Or nothing was ever made to fail. */
	assert_in_range(nth, 3, 1000);
}

static void ioctl_attempt(const void *faulty)
{
	struct story story = story_new();

	for (const struct step *step = steps; step <= (const struct step *)faulty; step++) {
		union call call;
		int errnum;

		call_fill(&call, step, &story);
		if (step == faulty)
			fault_arm();
		errnum = ioctl(story.fd, step->request, &call) ? errno : 0;
		if (step == faulty) {
			fault_disarm();
			errno_check(errnum);
		} else {
			assert_int_equal(errnum, 0);
		}
		story_note(&story, step, &call);
	}
	close(story.fd);
	munmap(story.data, PAGE);
}

static void each_ioctl_survives_each_fault(void **state __maybe_unused)
{
	for (const struct step *step = steps; step < steps + STEPS; step++)
		sweep(ioctl_attempt, step);
}

static void open_attempt(const void *path)
{
	int fd;

	fault_arm();
	fd = open(path, O_RDWR | O_CLOEXEC);
	fault_disarm();
	errno_check(fd < 0 ? errno : 0);
	if (fd >= 0)
		close(fd);
}

static void opening_survives_each_fault(void **state __maybe_unused)
{
	sweep(open_attempt, "/dev/safedma/control");
	sweep(open_attempt, "/dev/safedma/card0");
}

/* Pins, maps, begins and ends, and then does the same as a one-shot. */
static void library_attempt(const void *memory)
{
	struct sim_ioc map = { .address = (uintptr_t)memory,
			       .length = LIBRARY_BYTES,
			       .directions = SAFEDMA_FROM_CARD };
	struct sim_ioc piece = { .length = LIBRARY_BYTES,
				 .directions = SAFEDMA_FROM_CARD,
				 .timeout_ms = PATIENCE_NS / NS_PER_MS };
	const int fd = open("/dev/" SIM_NODE_NAME, O_RDWR | O_CLOEXEC);
	bool failed;

	fault_arm();
	failed = ioctl(fd, SIM_IOC_MAP, &map) || ioctl(fd, SIM_IOC_BEGIN, &piece) < 0 ||
		 ioctl(fd, SIM_IOC_END, &piece) < 0 || read(fd, (void *)memory, LIBRARY_BYTES) < 0;
	fault_disarm();
	errno_check(failed ? errno : 0);
	close(fd);
}

static void the_library_tier_survives_each_fault(void **state __maybe_unused)
{
	sweep(library_attempt, memory_new(LIBRARY_BYTES));
}

static void netlink_attempt(const void *what __maybe_unused)
{
	struct safedma_module_info info = { .size = sizeof(info) };
	struct safedma_card_list *list = NULL;
	int ret;

	fault_arm();
	ret = safedma_module_get_info(&info) ?: safedma_card_list_get(&list);
	ret = ret ?: safedma_card_reset(subject_sim.device);
	fault_disarm();
	if (exhausted)
		assert_succeeds(ret);
	safedma_card_list_free(list);
}

static void netlink_commands_survive_each_fault(void **state __maybe_unused)
{
	sweep(netlink_attempt, NULL);
	subject_assert_works(&subject_sim);
}

static void bind_attempt(const void *what __maybe_unused)
{
	const int fd = open("/sys/bus/platform/drivers/safedma_sim/bind", O_WRONLY | O_CLOEXEC);
	bool bound;

	fault_arm();
	bound = write(fd, subject_sim.device, strlen(subject_sim.device)) > 0;
	fault_disarm();
	close(fd);
	assert_true(bound || !exhausted);
	if (bound)
		subject_unbind(&subject_sim);
}

static void registering_a_card_survives_each_fault(void **state __maybe_unused)
{
	subject_unbind(&subject_sim);
	sweep(bind_attempt, NULL);
	subject_renew(&subject_sim);
	subject_assert_works(&subject_sim);
}

static int injector_setup(void **state __maybe_unused)
{
	/* By default only allocations that cannot sleep fail, and each failure dumps a stack. */
	guest_write("0", INJECTOR "failslab/ignore-gfp-wait");
	guest_write("0", INJECTOR "failslab/verbose");
	guest_write("0", INJECTOR "fail_usercopy/verbose");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	return fail_nth < 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_ioctl_survives_each_fault),
		cmocka_unit_test(opening_survives_each_fault),
		cmocka_unit_test(the_library_tier_survives_each_fault),
		cmocka_unit_test(netlink_commands_survive_each_fault),
		cmocka_unit_test(registering_a_card_survives_each_fault),
	};

	return cmocka_run_group_tests(tests, injector_setup, NULL);
}
