// SPDX-License-Identifier: MIT
// guest: --card sim
/* What an event holds, its sequence, and what a flood does. */
#include <sys/prctl.h>
#include <sys/socket.h>

#include "child.h"
#include "mapped_channel.h"
#include "watch.h"

#define FLOOD_WAVE 1000

static struct safedma_event event_next(struct safedma_events *events)
{
	struct safedma_event event = { .size = sizeof(event) };

	assert_eventually(!safedma_events_read(events, &event));
	return event;
}

static struct safedma_events *events_open(void)
{
	struct safedma_events *events;

	assert_succeeds(safedma_events_open(&events));
	return events;
}

/* Causes an event whose figure is @mark. */
static void refusal_cause(struct safedma_card *card, uint32_t mark)
{
	struct safedma_window_info window = { .size = sizeof(window) };

	assert_int_equal(safedma_card_get_window(card, mark, &window), -ENOENT);
}

static uint64_t events_dropped(void)
{
	struct safedma_module_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_module_get_info(&info));
	return info.events_dropped;
}

static void a_refusal_is_an_event_with_the_callers_own_record(void)
{
	struct safedma_event event;
	struct mapped_channel mapped;

	child_become(CHILD_UID);
	watch_restart();
	prctl(PR_SET_NAME, "a\nb\xff");
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, memory_new(PAGE), 4096,
				     SAFEDMA_TO_CARD);
	assert_int_equal(mapped_channel_run(&mapped, mapped_channel_request(
							     &mapped, SAFEDMA_TO_CARD, 1, 0, 4096)),
			 -ERANGE);

	event = watch_expect(SAFEDMA_EVENT_TYPE_REFUSED);
	assert_int_equal(event.code, SAFEDMA_CODE_PAST_REGION);
	assert_int_equal(event.errnum, ERANGE);
	assert_int_equal(event.asked, 4097);
	assert_int_equal(event.allowed, 4096);
	assert_true(event.flags & SAFEDMA_EVENT_HAS_CARD &&
		    event.flags & SAFEDMA_EVENT_HAS_PROCESS);
	assert_string_equal(event.device, subject_sim.device);
	assert_int_equal(event.pid, getpid());
	assert_int_equal(event.uid, CHILD_UID);
	assert_string_equal(event.command, "a\nb\xff");
	assert_string_equal(event.message, "the range ends at byte 4097 of a region that has 4096");
	assert_in_range(event.realtime_ns / NS_PER_S, time(NULL) - 120, time(NULL) + 1);
}

static void an_exit_in_mid_transfer_is_an_event_that_names_the_process(void)
{
	struct safedma_event event;
	pid_t owner;

	watch_restart();
	owner = child_fork();
	if (!owner) {
		struct mapped_channel mapped = mapped_channel_open(
			"sim", SIM_CHANNEL_DMA2, memory_new(PAGE), PAGE, SAFEDMA_FROM_CARD);

		mapped_channel_hold(&mapped, PAGE);
		_exit(0);
	}
	child_expect_success(owner);
	event = watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED);
	assert_int_equal(event.code, SAFEDMA_CODE_OWNER_LEFT);
	assert_int_equal(event.asked, PAGE);
	assert_int_equal(event.pid, owner);
	assert_true(event.flags & SAFEDMA_EVENT_HAS_CHANNEL);
	assert_int_equal(event.channel, SIM_CHANNEL_DMA2);
}

static void events_are_numbered_without_gaps_and_not_now_is_none(void)
{
	struct safedma_card *card = card_open_by_name("sim");
	struct safedma_events *events = events_open();
	struct safedma_transfer *transfer;
	uint64_t first = 0;

	for (uint32_t i = 0; i < 20; i++) {
		struct safedma_event event;

		assert_int_equal(safedma_card_next_transfer(card, 0, &transfer), -EAGAIN);
		refusal_cause(card, 100 + i);
		event = event_next(events);
		first = first ?: event.sequence;
		assert_int_equal(event.asked, 100 + i);
		assert_int_equal(event.sequence, first + i);
		assert_int_equal(event.dropped, 0);
	}
}

static void a_listener_that_falls_behind_learns_how_far(void)
{
	struct safedma_events *slow = events_open(), *quick = events_open();
	struct safedma_card *card = card_open_by_name("sim");
	struct safedma_event event = { .size = sizeof(event) };
	const uint32_t caused = 40;
	uint32_t heard = 0;

	child_become(CHILD_UID + 1);
	setsockopt(safedma_events_fd(slow), SOL_SOCKET, SO_RCVBUF, &(int){ 1 }, sizeof(int));
	for (uint32_t i = 0; i < caused; i++) {
		refusal_cause(card, 100);
		event_next(quick);
	}
	while (!safedma_events_read(slow, &event))
		heard++;
	assert_in_range(heard, 1, caused - 1);
	refusal_cause(card, 100);
	assert_int_equal(event_next(slow).dropped, caused - heard);
}

static void a_flood_is_cut_short_and_counted_and_hides_nobody_else(void)
{
	struct safedma_card *card = card_open_by_name("sim");
	struct safedma_events *events = events_open();
	const uint64_t dropped_before = events_dropped();
	uint64_t flood = 0, heard = 0, reported = 0;
	bool heard_other = false;

	/* A busy machine may need several waves before one is fast enough. */
	do {
		assert_in_range(flood, 0, 100 * FLOOD_WAVE);
		refusal_cause(card, 100);
	} while (++flood % FLOOD_WAVE || events_dropped() == dropped_before);
	child_become(CHILD_UID + 2);
	refusal_cause(card, 200);

	while (heard + reported < flood || !heard_other) {
		const struct safedma_event event = event_next(events);

		heard += event.dropped +
			 (event.type == SAFEDMA_EVENT_TYPE_REFUSED && event.asked == 100);
		reported += event.type == SAFEDMA_EVENT_TYPE_DROPPED ? event.asked : 0;
		heard_other |= event.type == SAFEDMA_EVENT_TYPE_REFUSED && event.asked == 200;
	}
	assert_true(reported > 0);
	assert_int_equal(heard + reported, flood);
	assert_int_equal(events_dropped() - dropped_before, reported);
}

static void a_listener_goes_on_after_the_module_is_loaded_again(void)
{
	struct safedma_event event = { .size = sizeof(event) };
	struct safedma_events *events = events_open();

	assert_int_equal(guest_run("rmmod safedma_sim safedma && modprobe safedma"), 0);
	assert_int_equal(event_next(events).type, SAFEDMA_EVENT_TYPE_CARD_REMOVED);
	while (!safedma_events_read(events, &event))
		;
	assert_int_equal(guest_run("modprobe safedma_sim"), 0);
	event = event_next(events);
	assert_int_equal(event.type, SAFEDMA_EVENT_TYPE_CARD_ADDED);
	assert_int_equal(event.sequence, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_refusal_is_an_event_with_the_callers_own_record),
		child_test(an_exit_in_mid_transfer_is_an_event_that_names_the_process),
		child_test(events_are_numbered_without_gaps_and_not_now_is_none),
		child_test(a_listener_that_falls_behind_learns_how_far),
		child_test(a_flood_is_cut_short_and_counted_and_hides_nobody_else),
		child_test(a_listener_goes_on_after_the_module_is_loaded_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
