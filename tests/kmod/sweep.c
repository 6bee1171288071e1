// SPDX-License-Identifier: MIT
#include "sweep.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sem.h>

#define MOST_FAULTS 2000

static int fail_nth;
static unsigned int nth, failures;
static bool exhausted;

int sweep_setup(void **state __maybe_unused)
{
	/* Or each failure dumps a stack. */
	guest_write("0", INJECTOR "failslab/verbose");
	guest_write("0", INJECTOR "fail_page_alloc/verbose");
	guest_write("0", INJECTOR "fail_usercopy/verbose");
	guest_write("0", INJECTOR "fail_page_alloc/ignore-gfp-highmem");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC);
	return fail_nth < 0;
}

int sweep_teardown(void **state __maybe_unused)
{
	return close(fail_nth);
}

void sweep_arm(void)
{
	char text[16];

	assert_true(pwrite(fail_nth, text, (size_t)sprintf(text, "%u", nth), 0) > 0);
}

/* Reading the count copies to user space, and so may be the one that fails. */
static void fault_disarm(void)
{
	char text[16] = "";

	exhausted = pread(fail_nth, text, sizeof(text) - 1, 0) < 0 || strtoul(text, NULL, 10);
	while (pwrite(fail_nth, "0", 1, 0) != 1)
		assert_true(errno == EFAULT || errno == ENOMEM);
}

int sweep_judge(int errnum)
{
	/* The DMA API does not say why it failed, a driver's failure is EIO, and netlink's ENOBUFS. */
	const bool explained = errnum == ENOMEM || errnum == EFAULT || errnum == ENOSPC ||
			       errnum == EIO || errnum == ENOBUFS;

	fault_disarm();
	if (errnum && (!explained || exhausted || !nth))
		fail_msg("fault %u gave errno %d", nth, errnum);
	failures += errnum != 0;
	return errnum;
}

/*
 * A fault may hit the DMA checker's own radix tree, which then falls back on the CPU's spare nodes,
 * and turns the checker off if there is none. Making an IPC object tops them up.
 */
static void spare_nodes_refill(void)
{
	assert_return_code(semctl(semget(IPC_PRIVATE, 1, 0600), 0, IPC_RMID), errno);
}

/* The first attempt has no fault, and brings in the program's own pages. */
static void sweep_once(bool pages, void (*attempt)(const void *what), const void *what)
{
	guest_write(pages ? "1" : "0", INJECTOR "failslab/ignore-gfp-wait");
	guest_write(pages ? "0" : "1", INJECTOR "fail_page_alloc/ignore-gfp-wait");
	guest_write(pages ? "0" : "99", INJECTOR "fail_page_alloc/min-order");
	for (nth = 0, exhausted = false; !exhausted; nth++) {
		const uint64_t regions = guest_read_number("/sys/class/safedma/control/regions");

		assert_in_range(nth, 0, MOST_FAULTS);
		spare_nodes_refill();
		attempt(what);
		assert_eventually(guest_read_number("/sys/class/safedma/control/regions") ==
				  regions);
	}
}

/* Slabs take pages at odd times, which would shift the count. So pages fail in a pass of their own. */
void sweep(void (*attempt)(const void *what), const void *what)
{
	const uint64_t pinned = guest_pinned_pages();

	failures = 0;
	sweep_once(false, attempt, what);
	sweep_once(true, attempt, what);
	assert_int_equal(guest_pinned_pages(), pinned);
	assert_int_not_equal(failures, 0);
}

void sweep_pages(void (*attempt)(const void *what), const void *what)
{
	failures = 0;
	sweep_once(true, attempt, what);
	assert_int_not_equal(failures, 0);
}
