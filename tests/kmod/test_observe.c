// SPDX-License-Identifier: MIT
// guest: --card sim
/* What sysfs and the tracepoints show of known work. */
#include <errno.h>

#include "marked_read.h"
#include "tracing.h"
#include "watch.h"

#define card_file(name) \
	guest_read("/sys/class/safedma/card%u/%s", subject_status(&subject_sim).index, name)
#define counter(name) strtoull(card_file("counters/" name), NULL, 10)
#define total(name) guest_read_number("/sys/class/safedma/control/" name)

/* One transfer lands, and the next is cancelled. The marked read stays open. */
static struct marked_read *land_and_cancel(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));

	marked_read_start(marked);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	subject_sim.hold(true);
	assert_int_equal(marked_read_try_submit(marked), 0);
	marked_read_cancel(marked);
	marked_read_expect(marked, ECANCELED, SAFEDMA_CODE_CANCELLED);
	watch_expect(SAFEDMA_EVENT_TYPE_STOPPED);
	return marked;
}

static void test_sysfs_counts_the_work(void **state)
{
	struct marked_read *marked = land_and_cancel(state);

	assert_string_equal(card_file("name"), "sim");
	assert_string_equal(card_file("state"), "ready");
	assert_int_equal(counter("transfers"), 2);
	assert_int_equal(counter("failures"), 1);
	assert_int_equal(counter("pieces"), 2);
	assert_int_equal(counter("bytes_from_card"), MARKED_READ_BYTES);
	assert_int_equal(counter("bytes_to_card"), 0);
	assert_int_equal(counter("bounced_bytes"), 0);
	assert_int_equal(counter("stops"), 1);
	assert_int_equal(counter("drains") + counter("resets") + counter("stray_completions"), 0);
	assert_int_equal(total("regions"), 1);
	assert_int_equal(total("pinned_bytes"), MARKED_READ_BYTES);

	marked_read_close(marked);
	assert_eventually(total("regions") == 0 && total("pinned_bytes") == 0);
}

static void test_sysfs_shows_a_quarantine(void **state)
{
	sim_set("fault", SIM_UNSTOPPABLE);
	marked_read_start_and_exit(marked_read_new(&subject_sim, test_channel(state)));
	watch_expect(SAFEDMA_EVENT_TYPE_QUARANTINED);
	assert_string_equal(card_file("state"), "quarantined");
	assert_int_equal(atoll(card_file("quarantined_bytes")), MARKED_READ_BYTES);
	assert_int_equal(counter("quarantines"), 1);
	assert_int_equal(total("pinned_bytes"), MARKED_READ_BYTES);

	sim_set("fault", "reset-fails");
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_string_equal(card_file("state"), "ready");
	assert_string_equal(card_file("quarantined_bytes"), "0");
	assert_int_equal(counter("function_resets"), 1);
}

static void test_tracepoints_follow_the_work(void **state)
{
	tracing_start("safedma", "0");
	marked_read_close(land_and_cancel(state));
	assert_eventually(tracing_total("safedma_unpin", "length").sum == MARKED_READ_BYTES);

	assert_int_equal(tracing_total("safedma_pin", "length").sum, MARKED_READ_BYTES);
	assert_int_equal(tracing_total("safedma_map", "length").sum, MARKED_READ_BYTES);
	assert_int_equal(tracing_total("safedma_unmap", "length").sum, MARKED_READ_BYTES);
	assert_int_equal(tracing_total("safedma_piece_start", "length").sum, 2 * MARKED_READ_BYTES);
	assert_int_equal(tracing_total("safedma_piece_start", "channel").max, test_channel(state));
	assert_int_equal(tracing_total("safedma_piece_end", "ticket").sum,
			 tracing_total("safedma_piece_start", "ticket").sum);
	assert_int_equal(tracing_total("safedma_piece_end", "bytes").sum, MARKED_READ_BYTES);
	assert_int_equal(tracing_total("safedma_piece_end", "code").sum, SAFEDMA_CODE_CANCELLED);
	assert_int_equal(tracing_total("safedma_event", "type").max, SAFEDMA_EVENT_TYPE_STOPPED);
	tracing_stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sim_test_in_both_tiers(test_sysfs_counts_the_work),
		sim_test_in_both_tiers(test_sysfs_shows_a_quarantine),
		sim_test_in_both_tiers(test_tracepoints_follow_the_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
