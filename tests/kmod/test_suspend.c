// SPDX-License-Identifier: MIT
// guest: --card nvme --card sim
/* Suspend stops a card and resume brings it back. safedma_suspend_veto says how far this goes. */
#include <errno.h>
#include <fcntl.h>

#include "child.h"
#include "marked_read.h"
#include "mapped_channel.h"
#include "watch.h"

/* Makes both cards newer than the veto, and has devices suspended strictly in turn. */
static int arrange(void **state __maybe_unused)
{
	guest_write("0", "/sys/power/pm_async");
	assert_int_equal(guest_run("modprobe safedma_suspend_veto && rmmod safedma_sim && "
				   "modprobe safedma_sim"),
			 0);
	guest_write("1", "/sys/bus/pci/devices/%s/remove", subject_nvme.device);
	guest_write("1", "/sys/bus/pci/rescan");
	return 0;
}

static int put_back(void **state __maybe_unused)
{
	guest_write("1", "/sys/power/pm_async");
	return guest_run("rmmod safedma_suspend_veto");
}

static void suspend_and_resume(void)
{
	assert_int_equal(guest_try_write("freeze", "/sys/power/state"), -EBUSY);
}

static void suspend_in_flight(struct marked_read *marked, enum safedma_event_type rung)
{
	marked_read_start(marked);
	suspend_and_resume();
	marked_read_expect(marked, ECONNRESET, SAFEDMA_CODE_SUSPENDED);
	assert_int_equal(watch_expect(rung).code, SAFEDMA_CODE_SUSPENDED);
	assert_int_equal(subject_status(marked->subject).state, SAFEDMA_CARD_READY);
	assert_true(marked_read_is_untouched(marked));

	marked->subject->mend();
	assert_int_equal(marked_read_try_submit(marked), 0);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(marked));
}

static void test_transfer_is_stopped_and_can_be_tried_again(void **state)
{
	subject_sim.hold(true);
	suspend_in_flight(marked_read_new(&subject_sim, test_channel(state)),
			  SAFEDMA_EVENT_TYPE_STOPPED);
}

static void test_card_that_will_not_stop_is_reset(void **state)
{
	sim_set("fault", "never-completes,stop-fails");
	suspend_in_flight(marked_read_new(&subject_sim, test_channel(state)),
			  SAFEDMA_EVENT_TYPE_RESET);
}

static void test_resume_does_not_end_a_quarantine(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	sim_set("fault", SIM_UNSTOPPABLE);
	marked_read_start(marked);
	suspend_and_resume();
	marked_read_expect(marked, ENOTRECOVERABLE, SAFEDMA_CODE_QUARANTINED);
	marked_read_end_all();
	assert_int_equal(subject_status(&subject_sim).state, SAFEDMA_CARD_QUARANTINED);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
}

static void test_pci_card_is_stopped_and_restored(void **state __maybe_unused)
{
	subject_nvme.hold(true);
	suspend_in_flight(marked_read_new(&subject_nvme, 0), SAFEDMA_EVENT_TYPE_STOPPED);
}

/* If the reader did not freeze, the suspend would fail before it had reached any card. */
static void suspend_under_a_read(const char *library_waits)
{
	pid_t reader;

	sim_set("library_waits", library_waits);
	subject_sim.hold(true);
	reader = child_fork();
	if (!reader)
		_exit(read(open("/dev/" SIM_NODE_NAME, O_RDONLY), memory_new(PAGE), PAGE) >= 0 ||
		      errno != ECONNRESET);
	assert_eventually(subject_counters(&subject_sim).pieces);
	suspend_and_resume();
	subject_sim.hold(false);
	child_expect_success(reader);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_STOPPED).code, SAFEDMA_CODE_SUSPENDED);
}

static void test_waiting_read_freezes(void **state __maybe_unused)
{
	suspend_under_a_read("0");
}

static void test_read_of_a_driver_that_waits_itself_freezes(void **state __maybe_unused)
{
	suspend_under_a_read("1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sim_test_in_both_tiers(test_transfer_is_stopped_and_can_be_tried_again),
		sim_test_in_both_tiers(test_card_that_will_not_stop_is_reset),
		sim_test_in_both_tiers(test_resume_does_not_end_a_quarantine),
		sim_test(test_waiting_read_freezes),
		sim_test(test_read_of_a_driver_that_waits_itself_freezes),
		nvme_test(test_pci_card_is_stopped_and_restored),
	};

	return cmocka_run_group_tests(tests, arrange, put_back);
}
