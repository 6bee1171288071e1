// SPDX-License-Identifier: MIT
#include "daemon/base/loop.h"

#include "common/error.h"

#define TIMER_ACCURACY_US 1000

sd_event *loop;

int loop_watch(sd_event_source **source, int fd, int priority, sd_event_io_handler_t handler,
	       void *context)
{
	int ret = sd_event_add_io(loop, source, fd, EPOLLIN, handler, context);

	if (ret < 0)
		return error_system(-ret, "the daemon cannot watch a descriptor");
	sd_event_source_set_priority(*source, priority);
	return 0;
}

void loop_watch_next(sd_event_source *source)
{
	sd_event_source_set_io_events(source, EPOLLIN | EPOLLET);
}

int loop_add_timer(sd_event_source **source, sd_event_time_handler_t handler, void *context)
{
	int ret = sd_event_add_time(loop, source, CLOCK_MONOTONIC, UINT64_MAX, TIMER_ACCURACY_US,
				    handler, context);

	if (ret < 0)
		return error_system(-ret, "the daemon cannot make a timer");
	sd_event_source_set_priority(*source, PRIORITY_END);
	sd_event_source_set_enabled(*source, SD_EVENT_OFF);
	return 0;
}

void loop_arm_timer(sd_event_source *source, uint64_t at_ns)
{
	sd_event_source_set_time(source, at_ns / NS_PER_US + 1);
	sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

void loop_remove(sd_event_source **source)
{
	*source = sd_event_source_disable_unref(*source);
}
