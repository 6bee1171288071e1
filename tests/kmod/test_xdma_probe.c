// SPDX-License-Identifier: MIT
// guest: --kernel debug --card xdma --card xdma-stream
/* A probe that fails has the engines stopped, whichever of them have their descriptors by then. */
#include "sweep.h"
#include "xdma.h"

static void bind_attempt(const void *what)
{
	const struct subject *design = what;
	const int fd = open("/sys/bus/pci/drivers/safedma_xdma/bind", O_WRONLY | O_CLOEXEC);
	int errnum;

	sweep_arm();
	errnum = sweep_judge(write(fd, design->device, strlen(design->device)) < 0 ? errno : 0);
	close(fd);
	if (!errnum)
		subject_unbind(design);
	assert_int_equal(subject_status(design).state, SAFEDMA_CARD_GONE);
}

static void test_probe_survives_each_failed_page_allocation(void **state __maybe_unused)
{
	subject_unbind(&xdma_stream);
	sweep_pages(bind_attempt, &xdma_stream);
	assert_int_equal(subject_try_bind(&xdma_stream), 0);
	xdma_assert_works(&xdma_stream, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_probe_survives_each_failed_page_allocation),
	};

	return cmocka_run_group_tests(tests, sweep_setup, sweep_teardown);
}
