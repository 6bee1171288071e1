// SPDX-License-Identifier: MIT
#include "watch.h"

#include <errno.h>

#include "marked_read.h"

static const struct subject *watched;
static struct safedma_events *listener;
static struct safedma_event heard[512];
static size_t heard_count;

void watch_restart(void)
{
	safedma_events_close(listener);
	heard_count = 0;
	assert_succeeds(safedma_events_open(&listener));
}

static bool watch_take(enum safedma_event_type type, struct safedma_event *event)
{
	for (; heard_count < ARRAY_SIZE(heard); heard_count++) {
		heard[heard_count].size = sizeof(*heard);
		if (safedma_events_read(listener, &heard[heard_count]))
			break;
	}
	for (size_t i = 0; i < heard_count; i++) {
		if (heard[i].size && heard[i].type == type) {
			*event = heard[i];
			heard[i].size = 0;
			return true;
		}
	}
	return false;
}

bool watch_has_heard(enum safedma_event_type type)
{
	struct safedma_event event;

	return watch_take(type, &event);
}

struct safedma_event watch_expect(enum safedma_event_type type)
{
	uint64_t give_up = monotonic_ns() + PATIENCE_NS;
	struct safedma_event event = {};

	while (!watch_take(type, &event)) {
		if (monotonic_ns() > give_up) {
			for (size_t i = 0; i < heard_count; i++)
				print_error("heard: %s\n", heard[i].message);
			fail_msg("no event '%s'", safedma_event_name(type));
		}
		usleep(5000);
	}
	return event;
}

static int watch_setup(const struct subject *subject)
{
	if (watched != subject)
		subject_renew(subject);
	watched = subject;
	watch_restart();
	return 0;
}

int watch_sim_setup(void **state __maybe_unused)
{
	return watch_setup(&subject_sim);
}

int watch_nvme_setup(void **state __maybe_unused)
{
	return watch_setup(&subject_nvme);
}

int watch_teardown(void **state __maybe_unused)
{
	watched->mend();
	marked_read_end_all();
	subject_renew(watched);
	if (watched == &subject_sim)
		assert_int_equal(sim_counter("violations"), 0);
	return 0;
}
