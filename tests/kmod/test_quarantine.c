// SPDX-License-Identifier: MIT
// guest: --card sim
/* What a quarantine holds, whom it and the resets before it affect, and how it ends. */
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "marked_read.h"
#include "watch.h"

/* Leaves the card quarantined, with a marked read that its owner has given up. */
static struct marked_read *quarantine(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	sim_set("fault", SIM_UNSTOPPABLE);
	marked_read_start(marked);
	marked_read_cancel(marked);
	marked_read_expect(marked, ENOTRECOVERABLE, SAFEDMA_CODE_QUARANTINED);
	marked_read_close(marked);
	return marked;
}

static void assert_quarantined(void)
{
	struct safedma_card_status status = subject_status(&subject_sim);

	assert_int_equal(status.state, SAFEDMA_CARD_QUARANTINED);
	assert_int_equal(status.quarantined_bytes, MARKED_READ_BYTES);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
}

static void assert_released(void)
{
	watch_expect(SAFEDMA_EVENT_TYPE_QUARANTINE_ENDED);
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(subject_status(&subject_sim).state, SAFEDMA_CARD_READY);
	assert_int_equal(subject_status(&subject_sim).quarantined_bytes, 0);
	subject_sim.mend();
	subject_assert_works(&subject_sim);
}

static void test_card_may_still_write_and_only_a_reset_ends_that(void **state)
{
	struct marked_read *marked = quarantine(state);

	assert_int_equal(safedma_card_reset(subject_sim.device), -ENOTRECOVERABLE);
	assert_quarantined();

	/* Finishing is no proof: the driver has forgotten the piece. */
	subject_sim.mend();
	assert_eventually(marked_read_has_landed(marked));
	assert_quarantined();

	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_released();
}

static void test_function_reset_ends_it_too(void **state)
{
	struct marked_read *marked = quarantine(state);

	sim_set("fault", "never-completes,stop-fails,reset-fails");
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_released();
	assert_true(marked_read_is_untouched(marked));
}

static void test_new_transfers_are_refused(void **state)
{
	struct marked_read *late =
		marked_read_new(&subject_sim, test_channel(state) ?: SIM_CHANNEL_DMA1);
	uint64_t pieces;

	marked_read_prepare(late);
	quarantine(state);
	pieces = subject_counters(&subject_sim).pieces;
	assert_int_equal(marked_read_try_submit(late) ?: marked_read_wait(late), -ENOTRECOVERABLE);
	assert_int_equal(subject_counters(&subject_sim).pieces, pieces);

	/* What the card never had is not held. */
	marked_read_close(late);
	assert_eventually(guest_pinned_pages() == MARKED_READ_PAGES);
}

static void test_it_survives_unbind_and_rebind(void **state)
{
	quarantine(state);
	subject_unbind(&subject_sim);
	assert_quarantined();
	assert_int_equal(subject_status(&subject_sim).index, SAFEDMA_NO_INDEX);

	for (int i = 0; i < 2; i++) {
		assert_int_equal(subject_try_bind(&subject_sim),
				 subject_bind_error(ENOTRECOVERABLE));
		assert_quarantined();
	}

	sim_set("fault", "never-completes,stop-fails,function-reset-fails");
	assert_int_equal(subject_try_bind(&subject_sim), 0);
	assert_released();
}

static void test_it_outlives_the_driver_and_keeps_the_module_loaded(void **state)
{
	quarantine(state);
	assert_int_equal(guest_run("rmmod safedma_sim"), 0);
	assert_int_not_equal(guest_run("rmmod safedma 2>/dev/null"), 0);
	assert_quarantined();

	assert_int_equal(guest_run("modprobe safedma_sim"), 0);
	assert_released();
	assert_eventually(!guest_run("rmmod safedma_sim"));
	assert_eventually(!guest_run("rmmod safedma"));
	assert_int_equal(guest_run("modprobe safedma_sim"), 0);
}

/* Cancels a marked read while another is on the card, and returns the other. */
static struct marked_read *cancel_beside_a_bystander(void **state, const char *faults)
{
	struct marked_read *bystander = marked_read_new(&subject_sim, test_channel(state));
	struct marked_read *culprit = marked_read_new(&subject_sim, SIM_CHANNEL_DMA1);

	sim_set("fault", faults);
	marked_read_start(bystander);
	marked_read_start(culprit);
	marked_read_cancel(culprit);
	assert_int_not_equal(marked_read_wait(culprit), 0);
	assert_int_not_equal(culprit->result.error, ECONNRESET);
	return bystander;
}

static void test_stop_spares_other_channels(void **state)
{
	struct marked_read *bystander = cancel_beside_a_bystander(state, "never-completes");

	subject_sim.mend();
	marked_read_expect(bystander, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(bystander));
}

static void test_reset_gives_bystanders_an_errno_of_their_own(void **state)
{
	struct marked_read *bystander =
		cancel_beside_a_bystander(state, "never-completes,stop-fails");

	marked_read_expect(bystander, ECONNRESET, SAFEDMA_CODE_CARD_RESET);
	assert_true(marked_read_is_untouched(bystander));

	subject_sim.mend();
	assert_int_equal(marked_read_try_submit(bystander), 0);
	marked_read_expect(bystander, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(bystander));
}

/* This thread then runs as soon as it is woken, and so before the ladder has finished. */
static int outrun_the_ladder(void **state)
{
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	guest_write("1", "/sys/devices/virtual/workqueue/cpumask");
	assert_int_equal(sched_setaffinity(0, sizeof(first), &first), 0);
	assert_int_equal(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), 0);
	return watch_sim_setup(state);
}

static int keep_pace_again(void **state)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	guest_write("3", "/sys/devices/virtual/workqueue/cpumask");
	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
	assert_int_equal(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}), 0);
	return watch_teardown(state);
}

static void test_one_reset_does_not_fail_the_retry_too(void **state)
{
	test_reset_gives_bystanders_an_errno_of_their_own(state);
}

static void test_quarantine_holds_the_pages_of_bystanders(void **state)
{
	struct marked_read *bystander = cancel_beside_a_bystander(state, SIM_UNSTOPPABLE);

	marked_read_expect(bystander, ENOTRECOVERABLE, SAFEDMA_CODE_QUARANTINED);
	marked_read_end_all();
	assert_int_equal(subject_status(&subject_sim).quarantined_bytes, 2 * MARKED_READ_BYTES);
	assert_int_equal(guest_pinned_pages(), 2 * MARKED_READ_PAGES);
}

static void test_card_that_is_not_restored_is_offline_until_a_reset(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	sim_set("fault", "never-completes,stop-fails,restore-fails");
	marked_read_start(marked);
	marked_read_cancel(marked);
	marked_read_expect(marked, ECANCELED, SAFEDMA_CODE_CANCELLED);
	assert_eventually(subject_status(&subject_sim).state == SAFEDMA_CARD_OFFLINE);
	assert_int_equal(marked_read_try_submit(marked) ?: marked_read_wait(marked), -EIO);
	assert_int_equal(marked->result.code, SAFEDMA_CODE_CARD_OFFLINE);
	marked_read_close(marked);
	assert_eventually(guest_pinned_pages() == 0);

	assert_int_equal(safedma_card_reset(subject_sim.device), -EIO);
	subject_sim.mend();
	assert_succeeds(safedma_card_reset(subject_sim.device));
	subject_assert_works(&subject_sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sim_test_in_both_tiers(test_card_may_still_write_and_only_a_reset_ends_that),
		sim_test_in_both_tiers(test_function_reset_ends_it_too),
		sim_test_in_both_tiers(test_new_transfers_are_refused),
		sim_test_in_both_tiers(test_it_survives_unbind_and_rebind),
		sim_test_in_both_tiers(test_it_outlives_the_driver_and_keeps_the_module_loaded),
		sim_test_in_both_tiers(test_stop_spares_other_channels),
		sim_test_in_both_tiers(test_reset_gives_bystanders_an_errno_of_their_own),
		cmocka_unit_test_prestate_setup_teardown(test_one_reset_does_not_fail_the_retry_too,
							 outrun_the_ladder, keep_pace_again,
							 &(uint32_t){ SIM_CHANNEL_DMA0 }),
		sim_test_in_both_tiers(test_quarantine_holds_the_pages_of_bystanders),
		sim_test_in_both_tiers(test_card_that_is_not_restored_is_offline_until_a_reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
