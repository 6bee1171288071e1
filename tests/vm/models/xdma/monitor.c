// SPDX-License-Identifier: GPL-2.0-or-later
/* A channel's performance counters, on a clock of 250 MHz. */
#include "card.h"

#define MONITOR_AUTO BIT(0)
#define MONITOR_CLEAR BIT(1)
#define MONITOR_RUN BIT(2)
#define CYCLE_NS 4

static uint64_t counted_ns(const struct monitor *monitor)
{
	if (!monitor->counting)
		return monitor->past_ns;
	return monitor->past_ns + qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) - monitor->since_ns;
}

static void set_counting(struct monitor *monitor, bool counting, bool clear)
{
	monitor->past_ns = clear ? 0 : counted_ns(monitor);
	monitor->bytes = clear ? 0 : monitor->bytes;
	monitor->since_ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
	monitor->counting = counting;
}

void monitor_set_control(struct monitor *monitor, uint32_t control)
{
	monitor->control = control & (MONITOR_AUTO | MONITOR_RUN);
	set_counting(monitor, monitor->counting && control & MONITOR_RUN, control & MONITOR_CLEAR);
}

void monitor_engine_started(struct monitor *monitor)
{
	if (monitor->control)
		set_counting(monitor, monitor->control & MONITOR_RUN,
			     monitor->control & MONITOR_AUTO);
}

void monitor_list_ended(struct monitor *monitor)
{
	if (monitor->control & MONITOR_AUTO)
		set_counting(monitor, false, false);
}

uint64_t monitor_cycles(const struct monitor *monitor)
{
	return counted_ns(monitor) / CYCLE_NS;
}
