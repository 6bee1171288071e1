// SPDX-License-Identifier: MIT
// guest: --card sim
/* A card that completes wrongly costs its caller an errno, and nothing more. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "marked_read.h"
#include "watch.h"

static struct marked_read *fly_with(void **state, const char *fault)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	sim_set("fault", fault);
	marked_read_start(marked);
	return marked;
}

/* The same channel and mapping then serve a well-behaved card. */
static void assert_recovers(struct marked_read *marked)
{
	subject_sim.mend();
	marked->deadline_ms = 0;
	assert_int_equal(marked_read_try_submit(marked), 0);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(marked));
}

static void test_pages_stay_pinned_while_the_card_holds_them(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	subject_rebind_with(&subject_sim, "drain_ms", "60000");
	subject_sim.hold(true);
	marked_read_start_and_exit(marked);

	/* Other work goes on meanwhile, and gives an early release time to show. */
	for (int i = 0; i < 10; i++) {
		assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
		assert_int_equal(subject_counters(&subject_sim).drains, 0);
	}
	subject_sim.hold(false);
	assert_eventually(guest_pinned_pages() == 0);
	assert_true(marked_read_has_landed(marked));
}

static void test_late_completion_does_not_end_the_next_transfer(void **state)
{
	struct marked_read *marked = fly_with(state, "completes-late");
	uint64_t ended;

	marked_read_cancel(marked);
	marked_read_expect(marked, ECANCELED, SAFEDMA_CODE_CANCELLED);
	ended = subject_counters(&subject_sim).transfers;

	subject_sim.hold(true);
	assert_int_equal(marked_read_try_submit(marked), 0);
	watch_expect(SAFEDMA_EVENT_TYPE_STRAY_COMPLETION);
	assert_int_equal(subject_counters(&subject_sim).stray_completions, 1);
	assert_int_equal(subject_counters(&subject_sim).transfers, ended);
	assert_true(marked_read_is_untouched(marked));

	subject_sim.hold(false);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(marked));
}

static void test_second_completion_is_reported_and_ignored(void **state)
{
	struct marked_read *marked = fly_with(state, "completes-twice");

	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	watch_expect(SAFEDMA_EVENT_TYPE_STRAY_COMPLETION);
	assert_int_equal(subject_counters(&subject_sim).transfers, 1);
	assert_int_equal(subject_counters(&subject_sim).bytes_from_card, MARKED_READ_BYTES);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
	assert_recovers(marked);
}

static void test_too_many_bytes_are_refused_with_the_figures(void **state)
{
	struct marked_read *marked = fly_with(state, "too-many-bytes");

	marked_read_expect(marked, EIO, SAFEDMA_CODE_OVERLONG);
	assert_int_equal(marked->result.asked, MARKED_READ_BYTES);
	assert_int_equal(marked->result.allowed, MARKED_READ_BYTES + getpagesize());
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED).code,
			 SAFEDMA_CODE_OVERLONG);
	assert_in_range(subject_counters(&subject_sim).bytes_from_card, 0, MARKED_READ_BYTES);
	assert_recovers(marked);
}

static void test_too_few_bytes_fail_on_an_addressed_channel(void **state)
{
	struct marked_read *marked = fly_with(state, "completes-short");

	marked_read_expect(marked, EIO, SAFEDMA_CODE_SHORT);
	assert_int_equal(marked->result.asked, MARKED_READ_BYTES);
	assert_int_equal(marked->result.allowed, MARKED_READ_BYTES / 2);
	assert_recovers(marked);
}

static void test_errno_of_a_completion_becomes_eio(void **state)
{
	struct marked_read *marked = fly_with(state, "completes-with-error");

	marked_read_expect(marked, EIO, SAFEDMA_CODE_CARD_ERROR);
	assert_int_equal(marked->result.asked, EREMOTEIO);
	assert_recovers(marked);
}

static void test_errno_of_a_submit_becomes_eio(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	sim_set("fault", "submit-fails");
	marked_read_prepare(marked);
	assert_int_equal(marked_read_try_submit(marked) ?: marked_read_wait(marked), -EIO);
	assert_int_equal(marked->result.code, SAFEDMA_CODE_CARD_ERROR);
	assert_int_equal(marked->result.asked, EREMOTEIO);
	assert_true(marked_read_is_untouched(marked));
	assert_recovers(marked);
}

static void test_read_gives_only_documented_errnos(void **state __maybe_unused)
{
	static const struct {
		const char *fault;
		int errnum;
	} cases[] = {
		{ "never-completes", ETIMEDOUT }, { "completes-late", ETIMEDOUT },
		{ "too-many-bytes", EIO },	  { "completes-short", EIO },
		{ "completes-with-error", EIO },  { "submit-fails", EIO },
		{ "vanishes", ENODEV },
	};
	struct marked_read *marked = marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY);

	marked->node = open("/dev/" SIM_NODE_NAME, O_RDONLY);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sim_set("library_timeout_ms", cases[i].errnum == EIO ? "60000" : "50");
		sim_set("fault", cases[i].fault);
		assert_int_equal(read(marked->node, marked->data, MARKED_READ_BYTES), -1);
		if (errno != cases[i].errnum)
			fail_msg("%s: %m", cases[i].fault);
		assert_eventually(guest_pinned_pages() == 0);
	}
}

static void test_lying_stop_writes_only_to_its_victim(void **state)
{
	struct marked_read *marked = fly_with(state, "never-completes,stop-lies");

	marked_read_cancel(marked);
	marked_read_expect(marked, ECANCELED, SAFEDMA_CODE_CANCELLED);
	assert_eventually(!marked_read_is_untouched(marked));

	/* The card still writes as the pages are given back; the debug kernel checks free ones. */
	marked_read_end_all();
	subject_sim.mend();
	subject_assert_works(&subject_sim);
}

static void test_piece_that_its_driver_never_ends_goes_with_its_mapping(void **state __maybe_unused)
{
	struct marked_read *forgotten = marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY);
	struct marked_read *later = marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY);

	marked_read_start(forgotten);
	marked_read_start(later);
	marked_read_expect(later, 0, SAFEDMA_CODE_OK);
	marked_read_close(forgotten);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED).code,
			 SAFEDMA_CODE_OWNER_LEFT);
	assert_int_equal(subject_counters(&subject_sim).stops, 0);
}

static void test_unknown_fault_changes_nothing(void **state __maybe_unused)
{
	const char *const path = "/sys/module/safedma_sim/parameters/fault";

	guest_write("stop-fails, never-completes\n", "%s", path);
	assert_int_equal(guest_try_write("vanishes,stop", "%s", path), -EINVAL);
	assert_string_equal(guest_read("%s", path), "never-completes,stop-fails");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sim_test_in_both_tiers(test_pages_stay_pinned_while_the_card_holds_them),
		sim_test_in_both_tiers(test_late_completion_does_not_end_the_next_transfer),
		sim_test_in_both_tiers(test_second_completion_is_reported_and_ignored),
		sim_test_in_both_tiers(test_too_many_bytes_are_refused_with_the_figures),
		sim_test_in_both_tiers(test_too_few_bytes_fail_on_an_addressed_channel),
		sim_test_in_both_tiers(test_errno_of_a_completion_becomes_eio),
		sim_test_in_both_tiers(test_errno_of_a_submit_becomes_eio),
		sim_test(test_read_gives_only_documented_errnos),
		sim_test_in_both_tiers(test_lying_stop_writes_only_to_its_victim),
		sim_test(test_piece_that_its_driver_never_ends_goes_with_its_mapping),
		sim_test(test_unknown_fault_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
