// SPDX-License-Identifier: MIT
// guest: --card sim
/* Each rung of the stop ladder, by each way in, in both tiers. */
#include <errno.h>
#include <stdio.h>

#include "child.h"
#include "marked_read.h"
#include "watch.h"

#define DEADLINE_MS 50

struct tier {
	const char *name;
	uint32_t channel;
};

struct way {
	const char *name;
	/* Starts the marked read, and has the ladder run for it. */
	void (*enter)(struct marked_read *marked);
	int errnum;
	enum safedma_code code;
};

struct rung {
	const char *name;
	const char *faults;
	enum safedma_event_type event;
};

struct climb {
	const struct tier *tier;
	const struct way *way;
	const struct rung *rung;
	char name[96];
};

static void enter_by_deadline(struct marked_read *marked)
{
	marked->deadline_ms = DEADLINE_MS;
	marked_read_start(marked);
}

static void enter_by_cancel(struct marked_read *marked)
{
	marked_read_start(marked);
	marked_read_cancel(marked);
}

static void enter_by_unbind(struct marked_read *marked)
{
	marked_read_start(marked);
	subject_unbind(marked->subject);
}

static const struct tier tiers[] = {
	{ "engine", SIM_CHANNEL_DMA0 },
	{ "library", SIM_CHANNEL_LIBRARY },
};

static const struct way ways[] = {
	{ "deadline", enter_by_deadline, ETIMEDOUT, SAFEDMA_CODE_DEADLINE },
	{ "cancel", enter_by_cancel, ECANCELED, SAFEDMA_CODE_CANCELLED },
	{ "close", marked_read_start_and_exit, ECANCELED, SAFEDMA_CODE_OWNER_LEFT },
	{ "unbind", enter_by_unbind, ENODEV, SAFEDMA_CODE_CARD_GONE },
};

static const struct rung rungs[] = {
	{ "a_drain", "never-completes", SAFEDMA_EVENT_TYPE_DRAINED },
	{ "a_stop", "never-completes", SAFEDMA_EVENT_TYPE_STOPPED },
	{ "a_reset", "never-completes,stop-fails", SAFEDMA_EVENT_TYPE_RESET },
	{ "a_function_reset", "never-completes,stop-fails,reset-fails",
	  SAFEDMA_EVENT_TYPE_FUNCTION_RESET },
	{ "absence", "vanishes", SAFEDMA_EVENT_TYPE_ABSENT },
	{ "quarantine", SIM_UNSTOPPABLE, SAFEDMA_EVENT_TYPE_QUARANTINED },
};

/* A worker's name ends in "+" and its work queue while it runs an item. */
static bool ladder_work_is_running(void)
{
	return !guest_run("grep -qs +safedma-ladder /proc/[0-9]*/comm");
}

/* Unbinding climbs in its own thread, which first sleeps in the drain. */
static bool unbind_is_draining(pid_t thread)
{
	return subject_status(&subject_sim).state == SAFEDMA_CARD_GONE &&
	       strstr(guest_read("/proc/%d/stat", thread), ") D");
}

/* Returns a child that lets the card finish as soon as the ladder waits for that. */
static pid_t drain_arrange(bool by_unbind)
{
	pid_t releaser;

	subject_rebind_with(&subject_sim, "drain_ms", "60000");
	releaser = child_fork();
	if (!releaser) {
		assert_eventually(by_unbind ? unbind_is_draining(getppid()) :
					      ladder_work_is_running());
		subject_sim.hold(false);
		_exit(0);
	}
	return releaser;
}

static void expect_outcome(const struct climb *climb, struct marked_read *marked)
{
	enum safedma_event_type rung = climb->rung->event;
	enum safedma_code code = climb->way->code;
	int errnum = climb->way->errnum;

	if (rung == SAFEDMA_EVENT_TYPE_QUARANTINED) {
		code = SAFEDMA_CODE_QUARANTINED;
		errnum = ENOTRECOVERABLE;
	} else if (rung == SAFEDMA_EVENT_TYPE_ABSENT) {
		code = SAFEDMA_CODE_CARD_GONE;
		errnum = ENODEV;
	} else if (rung == SAFEDMA_EVENT_TYPE_DRAINED && code == SAFEDMA_CODE_CARD_GONE) {
		/* Nobody asked it to end, so it may have succeeded. */
		int error = marked_read_wait(marked);

		assert_true(!error || error == -ENODEV);
		return;
	}
	if (climb->way->enter != marked_read_start_and_exit)
		marked_read_expect(marked, errnum, code);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED).code, code);
}

static void expect_counted(enum safedma_event_type rung)
{
	const struct safedma_card_counters counters = subject_counters(&subject_sim);

	assert_int_equal(counters.drains, rung == SAFEDMA_EVENT_TYPE_DRAINED);
	assert_int_equal(counters.stops, rung == SAFEDMA_EVENT_TYPE_STOPPED);
	assert_int_equal(counters.resets, rung == SAFEDMA_EVENT_TYPE_RESET);
	assert_int_equal(counters.function_resets, rung == SAFEDMA_EVENT_TYPE_FUNCTION_RESET);
	assert_int_equal(counters.quarantines, rung == SAFEDMA_EVENT_TYPE_QUARANTINED);
}

/* The channel runs in order, so once a later marked read has landed, an earlier one never will. */
static void fly_again(uint32_t channel)
{
	struct marked_read *marked = marked_read_new(&subject_sim, channel);

	marked_read_start(marked);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(marked));
}

static void test_climb(void **state)
{
	const struct climb *climb = *state;
	struct marked_read *marked = marked_read_new(&subject_sim, climb->tier->channel);
	enum safedma_event_type rung = climb->rung->event;
	bool unbound = climb->way->enter == enter_by_unbind;
	const pid_t releaser = rung == SAFEDMA_EVENT_TYPE_DRAINED ? drain_arrange(unbound) : 0;

	sim_set("fault", climb->rung->faults);
	climb->way->enter(marked);
	expect_outcome(climb, marked);
	if (releaser)
		child_expect_success(releaser);
	assert_int_equal(watch_expect(rung).code, climb->way->code);
	if (!unbound)
		expect_counted(rung);

	marked_read_close(marked);
	subject_sim.mend();
	if (rung == SAFEDMA_EVENT_TYPE_QUARANTINED) {
		assert_eventually(marked_read_has_landed(marked));
		assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
		return;
	}
	assert_eventually(guest_pinned_pages() == 0);
	if (unbound || rung == SAFEDMA_EVENT_TYPE_ABSENT)
		subject_renew(&subject_sim);
	fly_again(climb->tier->channel);
	assert_true(rung == SAFEDMA_EVENT_TYPE_DRAINED ? marked_read_has_landed(marked) :
							 marked_read_is_untouched(marked));
}

int main(void)
{
	static struct climb climbs[ARRAY_SIZE(tiers) * ARRAY_SIZE(ways) * ARRAY_SIZE(rungs)];
	/* The sample has each rung and each way in both tiers, and the full run every pairing. */
	const size_t sample = ARRAY_SIZE(tiers) * ARRAY_SIZE(rungs);
	const size_t count = test_count(sample, ARRAY_SIZE(climbs));
	struct CMUnitTest tests[ARRAY_SIZE(climbs)];

	for (size_t i = 0; i < count; i++) {
		struct climb *climb = &climbs[i];
		size_t round = i / sample, tier = i / ARRAY_SIZE(rungs) % ARRAY_SIZE(tiers);

		climb->tier = &tiers[tier];
		climb->rung = &rungs[i % ARRAY_SIZE(rungs)];
		climb->way = &ways[(i + round) % ARRAY_SIZE(ways)];
		snprintf(climb->name, sizeof(climb->name), "test_%s_ends_in_%s_in_the_%s_tier",
			 climb->way->name, climb->rung->name, climb->tier->name);
		tests[i] = (struct CMUnitTest){ climb->name, test_climb, watch_sim_setup,
						watch_teardown, climb };
	}
	return _cmocka_run_group_tests("tests", tests, count, NULL, NULL);
}
