// SPDX-License-Identifier: MIT
// guest: --card sim
/* Calls that meet a channel which is slow to drain. A kill ends each wait, and releases no page. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "child.h"
#include "marked_read.h"
#include "mapped_channel.h"
#include "watch.h"

static volatile bool *about_to_wait;

static int setup(void **state)
{
	watch_sim_setup(state);
	subject_rebind_with(&subject_sim, "drain_ms", "60000");
	subject_sim.hold(true);
	about_to_wait = child_flag_new();
	return 0;
}

/* Returns a child that sleeps in the system call @number, which @wait makes last. */
static pid_t waiter_start(void (*wait)(void), unsigned long long number)
{
	const pid_t child = child_fork();

	if (!child) {
		wait();
		_exit(0);
	}
	assert_eventually(*about_to_wait &&
			  strcmp(guest_read("/proc/%d/syscall", child), "running") != 0 &&
			  guest_read_number("/proc/%d/syscall", child) == number);
	return child;
}

/* Had the kill waited for the ladder, the card would have been stopped and the pages released. */
static void kill_while_the_card_holds(pid_t waiter, uint64_t pages)
{
	assert_eventually(subject_counters(&subject_sim).pieces == 1);
	child_kill(waiter);
	assert_eventually(guest_pinned_pages() == pages);
	assert_int_equal(subject_counters(&subject_sim).stops, 0);
	subject_sim.hold(false);
	assert_eventually(guest_pinned_pages() == 0);
	watch_expect(SAFEDMA_EVENT_TYPE_DRAINED);
}

static void wait_in_a_one_shot(void)
{
	const struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);

	*about_to_wait = true;
	assert_succeeds(
		mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, memory_new(PAGE), 0, PAGE));
}

static void test_a_one_shot_can_be_killed(void **state __maybe_unused)
{
	kill_while_the_card_holds(waiter_start(wait_in_a_one_shot, SYS_ioctl), 1);
}

static void wait_in_a_read(void)
{
	const int node = open("/dev/" SIM_NODE_NAME, O_RDONLY | O_CLOEXEC);

	*about_to_wait = true;
	assert_int_equal(read(node, memory_new(PAGE), PAGE), PAGE);
}

static void test_a_library_tier_read_can_be_killed(void **state __maybe_unused)
{
	kill_while_the_card_holds(waiter_start(wait_in_a_read, SYS_read), 1);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED).code,
			 SAFEDMA_CODE_OWNER_LEFT);
}

static void wait_in_a_rings_release(void)
{
	const struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_FIXED, memory_new(PAGE), PAGE, SAFEDMA_FROM_CARD);
	const struct safedma_ring_options options = {
		.size = sizeof(options),
		.direction = SAFEDMA_FROM_CARD,
		.mapping = mapped.mapping,
		.slot_bytes = PAGE,
		.slots = 1,
	};
	struct safedma_ring *ring;

	assert_succeeds(safedma_ring_new(mapped.channel, &options, &ring));
	*about_to_wait = true;
	safedma_ring_free(ring);
}

static void test_releasing_a_ring_can_be_killed(void **state __maybe_unused)
{
	kill_while_the_card_holds(waiter_start(wait_in_a_rings_release, SYS_ioctl), 1);
}

static void wait_in_a_begin(void)
{
	struct marked_read *marked = marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY);

	marked_read_prepare(marked);
	*about_to_wait = true;
	assert_int_equal(marked_read_try_submit(marked), 0);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(marked));
}

static void test_a_begin_can_be_killed(void **state __maybe_unused)
{
	marked_read_start_and_exit(marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY));
	kill_while_the_card_holds(waiter_start(wait_in_a_begin, SYS_ioctl), MARKED_READ_PAGES);
}

static void test_a_begin_goes_on_after_the_drain(void **state __maybe_unused)
{
	pid_t waiter;

	marked_read_start_and_exit(marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY));
	waiter = waiter_start(wait_in_a_begin, SYS_ioctl);
	assert_int_equal(subject_counters(&subject_sim).pieces, 1);
	subject_sim.hold(false);
	child_expect_success(waiter);
}

static void test_a_claim_says_that_the_channel_drains(void **state __maybe_unused)
{
	struct safedma_card *card = subject_open(&subject_sim);
	struct safedma_channel *channel;

	marked_read_start_and_exit(marked_read_new(&subject_sim, SIM_CHANNEL_DMA0));
	assert_fails(safedma_channel_claim(card, SIM_CHANNEL_DMA0, 0, 0, &channel), EBUSY,
		     SAFEDMA_CODE_CHANNEL_DRAINING);
	subject_sim.hold(false);
	assert_succeeds(safedma_channel_claim(card, SIM_CHANNEL_DMA0, 0, PATIENCE_NS, &channel));
	safedma_channel_release(channel);
	safedma_card_close(card);
}

#define wait_test(test) cmocka_unit_test_setup_teardown(test, setup, watch_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		wait_test(test_a_one_shot_can_be_killed),
		wait_test(test_a_library_tier_read_can_be_killed),
		wait_test(test_releasing_a_ring_can_be_killed),
		wait_test(test_a_begin_can_be_killed),
		wait_test(test_a_begin_goes_on_after_the_drain),
		wait_test(test_a_claim_says_that_the_channel_drains),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
