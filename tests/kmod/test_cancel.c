// SPDX-License-Identifier: MIT
// guest: --card sim
/* What is to end early does so: whatever runs on a channel, many transfers, and a wait for a reset. */
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "child.h"
#include "mapped_channel.h"

#define MANY 16000
#define LONG_DRAIN_MS "60000"
#define PROMPT_NS (20 * NS_PER_S)

static uint64_t thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* The time that each cancel takes, from the queue's far end on. Those at its head are left. */
static uint64_t cancel_cost_ns(size_t queued, size_t cancelled)
{
	static struct safedma_request requests[SAFEDMA_MAX_BATCH];
	static struct safedma_transfer *transfers[MANY];
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0,
							   memory_new(PAGE), PAGE, SAFEDMA_TO_CARD);
	uint64_t least = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		requests[i] = mapped_channel_request(&mapped, SAFEDMA_TO_CARD, 0, 0, 64);
	for (size_t done = 0; done < queued; done += ARRAY_SIZE(requests))
		assert_succeeds(safedma_channel_submit_batch(
			mapped.channel, requests, MIN(ARRAY_SIZE(requests), queued - done),
			transfers + done));
	/* The quickest call is the one that a busy host has disturbed least. */
	for (size_t i = 0; i < cancelled; i++) {
		const uint64_t start = thread_ns();

		assert_succeeds(safedma_transfer_cancel(transfers[queued - 1 - i]));
		least = MIN(least, thread_ns() - start);
	}
	assert_fails(safedma_transfer_wait(transfers[queued - cancelled], PATIENCE_NS), ECANCELED,
		     SAFEDMA_CODE_CANCELLED);
	mapped_channel_close(&mapped);
	return least;
}

static void a_cancel_costs_the_same_however_long_the_queue_is(void)
{
	uint64_t among_few, among_many;

	subject_sim.hold(true);
	among_few = cancel_cost_ns(MANY / 40, 200);
	among_many = cancel_cost_ns(MANY, 200);
	assert_in_range(among_many, 0, 4 * among_few);
}

static void *one_shot_until_cancelled(void *mapped)
{
	assert_fails(mapped_channel_oneshot(mapped, SAFEDMA_FROM_CARD, memory_new(16 * MIB), 0,
					    16 * MIB),
		     ECANCELED, SAFEDMA_CODE_CANCELLED);
	return NULL;
}

static void cancelling_a_channel_ends_its_one_shots(void)
{
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	const uint64_t pieces = card_counters_get(mapped.card).pieces;
	pthread_t thread;

	guest_set("safedma", "default_timeout_ms", "10000");
	subject_sim.hold(true);
	assert_int_equal(pthread_create(&thread, NULL, one_shot_until_cancelled, &mapped), 0);
	assert_eventually(card_counters_get(mapped.card).pieces > pieces);
	assert_succeeds(safedma_channel_cancel(mapped.channel));
	assert_int_equal(pthread_join(thread, NULL), 0);

	sim_let_go();
	mapped_channel_load(&mapped, PAGE, 1);
	assert_true(mapped_channel_card_holds(&mapped, PAGE, 1));
}

static void cancelling_a_channel_ends_its_ring(void)
{
	struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_FIXED, memory_new(PAGE), PAGE, SAFEDMA_FROM_CARD);
	struct safedma_slot slot = { .size = sizeof(slot) };
	struct safedma_ring *ring;

	subject_sim.hold(true);
	ring = mapped_channel_ring_new(&mapped, 4);
	assert_succeeds(safedma_channel_cancel(mapped.channel));
	assert_fails(safedma_ring_take(ring, PROMPT_NS, &slot), ECANCELED, SAFEDMA_CODE_CANCELLED);

	safedma_ring_free(ring);
	sim_let_go();
	ring = mapped_channel_ring_new(&mapped, 4);
	assert_succeeds(safedma_ring_take(ring, PATIENCE_NS, &slot));
}

/* The card has a minute to drain: for the reset itself, or for a cancel that the reset waits for. */
static void reset_kill(bool behind_a_cancel)
{
	struct safedma_transfer *transfer;
	struct mapped_channel mapped;
	uint64_t start;
	pid_t resetter;

	subject_rebind_with(&subject_sim, "drain_ms", LONG_DRAIN_MS);
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, memory_new(PAGE), PAGE,
				     SAFEDMA_FROM_CARD);
	transfer = mapped_channel_hold(&mapped, PAGE);
	if (behind_a_cancel)
		assert_succeeds(safedma_transfer_cancel(transfer));
	resetter = child_fork();
	if (!resetter)
		_exit(safedma_card_reset(subject_sim.device));
	assert_eventually(strstr(guest_read("/proc/%d/stat", resetter), ") D ") &&
			  atoi(guest_read("/proc/%d/syscall", resetter)) == SYS_sendmsg);
	start = monotonic_ns();
	child_kill(resetter);
	assert_in_range(monotonic_ns() - start, 0, PROMPT_NS);

	/* The card comes to no harm. */
	sim_let_go();
	assert_int_not_equal(safedma_transfer_wait(transfer, PATIENCE_NS), -EAGAIN);
	assert_eventually(subject_status(&subject_sim).state == SAFEDMA_CARD_READY);
	subject_assert_works(&subject_sim);
	subject_rebind_with(&subject_sim, "drain_ms", "0");
}

static void a_reset_that_waits_for_the_card_can_be_killed(void)
{
	reset_kill(false);
}

static void a_reset_that_waits_for_a_channel_can_be_killed(void)
{
	reset_kill(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_cancel_costs_the_same_however_long_the_queue_is),
		child_test(cancelling_a_channel_ends_its_one_shots),
		child_test(cancelling_a_channel_ends_its_ring),
		child_test(a_reset_that_waits_for_the_card_can_be_killed),
		child_test(a_reset_that_waits_for_a_channel_can_be_killed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
