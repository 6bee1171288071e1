// SPDX-License-Identifier: MIT
// guest: --card nvme --card sim
/* A library-tier channel that is lent to a check, of a driver that does its own waiting. */
#include <fcntl.h>

#include "child.h"
#include "mapped_channel.h"
#include "watch.h"

#define LIBRARY_CHANNEL 3

static int setup(void **state)
{
	watch_nvme_setup(state);
	guest_set(subject_nvme.module, "library_lends", "1");
	subject_rebind_with(&subject_nvme, "library_tier", "1");
	return 0;
}

static int teardown(void **state)
{
	guest_set(subject_nvme.module, "library_lends", "0");
	watch_teardown(state);
	subject_renew(&subject_nvme);
	return 0;
}

/* Through the driver's own node. Returns 0 or the errno. */
static int own_read(uint8_t *page)
{
	const int fd = open("/sys/kernel/debug/safedma_nvme_test", O_RDONLY);
	const int error = read(fd, page, PAGE) == (ssize_t)PAGE ? 0 : errno;

	close(fd);
	return error;
}

static struct safedma_channel *borrow(struct safedma_card *card)
{
	struct safedma_channel *channel;

	assert_succeeds(safedma_channel_claim(card, LIBRARY_CHANNEL, SAFEDMA_CLAIM_CHECK,
					      PATIENCE_NS, &channel));
	return channel;
}

static int write_page(struct safedma_channel *channel, uint8_t *page, uint64_t timeout_ns)
{
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = SAFEDMA_TO_CARD,
		.data = page,
		.bytes = PAGE,
		.timeout_ns = timeout_ns,
	};

	return safedma_channel_oneshot(channel, &oneshot);
}

static void only_root_that_asks_for_it_gets_the_channel(void)
{
	struct safedma_card *card = subject_open(&subject_nvme);
	struct safedma_channel *channel;

	assert_fails(safedma_channel_claim(card, LIBRARY_CHANNEL, 0, 0, &channel), EOPNOTSUPP,
		     SAFEDMA_CODE_CHANNEL_UNSUITED);
	assert_fails(safedma_channel_claim(subject_open(&subject_sim), SIM_CHANNEL_LIBRARY,
					   SAFEDMA_CLAIM_CHECK, 0, &channel),
		     EOPNOTSUPP, SAFEDMA_CODE_CHANNEL_UNSUITED);
	child_become(CHILD_UID);
	assert_fails(safedma_channel_claim(card, LIBRARY_CHANNEL, SAFEDMA_CLAIM_CHECK, 0, &channel),
		     EPERM, SAFEDMA_CODE_CHECK_PRIVILEGED);
}

static void the_driver_has_its_channel_back_after_a_check(void)
{
	struct safedma_channel *channel = borrow(subject_open(&subject_nvme));
	uint8_t *page = memory_new(PAGE);

	subject_nvme.hold(true);
	assert_fails(write_page(channel, page, 50 * NS_PER_MS), ETIMEDOUT, SAFEDMA_CODE_DEADLINE);
	subject_nvme.hold(false);
	pattern_fill(page, PAGE, 7);
	assert_succeeds(write_page(channel, page, PATIENCE_NS));
	memset(page, 0, PAGE);
	assert_int_equal(own_read(page), EBUSY);
	safedma_channel_release(channel);
	assert_int_equal(own_read(page), 0);
	assert_true(pattern_holds(page, PAGE, 7));
	assert_int_equal(subject_counters(&subject_nvme).stray_completions, 0);
}

static void a_check_waits_for_the_drivers_transfer(void)
{
	struct safedma_card *card = subject_open(&subject_nvme);
	struct safedma_channel *channel;
	pid_t reader;

	subject_nvme.hold(true);
	reader = child_fork();
	if (!reader)
		_exit(own_read(memory_new(PAGE)));
	assert_eventually(subject_counters(&subject_nvme).pieces == 1);
	assert_fails(safedma_channel_claim(card, LIBRARY_CHANNEL, SAFEDMA_CLAIM_CHECK, 0, &channel),
		     EBUSY, SAFEDMA_CODE_CHANNEL_DRAINING);
	subject_nvme.hold(false);
	borrow(card);
	child_expect_success(reader);
}

static void unbind_ends_the_wait(void)
{
	pid_t writer;

	subject_nvme.hold(true);
	writer = child_fork();
	if (!writer)
		_exit(write_page(borrow(subject_open(&subject_nvme)), memory_new(PAGE),
				 PATIENCE_NS) != -ENODEV);
	assert_eventually(subject_counters(&subject_nvme).pieces == 1);
	subject_unbind(&subject_nvme);
	child_expect_success(writer);
}

static void card_check_passes(void)
{
	if (!test_count(0, 1))
		child_skip("only under make test-full");
	assert_int_equal(guest_run("safedma card check 0000:01:00.0 --yes >/tmp/check && "
				   "grep -Eq '^passed +channel 3 +kill ' /tmp/check || "
				   "! sed 's/^/# /' /tmp/check"),
			 0);
}

/* clang-format off */
#define lent_test(test) { #test, child_test_run, setup, teardown, &(struct child_test){ test } }
/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		lent_test(only_root_that_asks_for_it_gets_the_channel),
		lent_test(the_driver_has_its_channel_back_after_a_check),
		lent_test(a_check_waits_for_the_drivers_transfer),
		lent_test(unbind_ends_the_wait),
		lent_test(card_check_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
