/* SPDX-License-Identifier: MIT */
/* The module's events, as a test expects them. */
#ifndef TESTS_WATCH_H
#define TESTS_WATCH_H

#include "subject.h"

/* Forgets the events so far. */
void watch_restart(void);

/* The first event of this type since then that was not expected before; it waits for one. */
struct safedma_event watch_expect(enum safedma_event_type type);
/* The same without waiting. */
bool watch_has_heard(enum safedma_event_type type);

/* Fixtures: each test gets its card newly bound, and must leave no pin once it is mended. */
int watch_sim_setup(void **state);
int watch_nvme_setup(void **state);
int watch_teardown(void **state);

#define sim_test(test) cmocka_unit_test_setup_teardown(test, watch_sim_setup, watch_teardown)
#define nvme_test(test) cmocka_unit_test_setup_teardown(test, watch_nvme_setup, watch_teardown)

/* The same test for a channel of each tier. It finds the channel with test_channel(). */
#define sim_test_on(test, channel)                                                        \
	{                                                                                 \
#test " on " #channel, test, watch_sim_setup, watch_teardown, &(uint32_t) \
		{                                                                         \
			channel                                                           \
		}                                                                         \
	}
#define sim_test_in_both_tiers(test) \
	sim_test_on(test, SIM_CHANNEL_DMA0), sim_test_on(test, SIM_CHANNEL_LIBRARY)
#define test_channel(state) (*(const uint32_t *)*(state))

#endif
