/* SPDX-License-Identifier: MIT */
/* The supervisor is one thread on one event loop, and never waits for a peer. */
#ifndef DAEMON_LOOP_H
#define DAEMON_LOOP_H

#include <systemd/sd-event.h>

#include "common/util.h"

/* What ends things is seen before a request that may need the room. */
#define PRIORITY_END (-1)
#define PRIORITY_REQUEST 0

extern sd_event *loop;

__must_check int loop_watch(sd_event_source **source, int fd, int priority,
			    sd_event_io_handler_t handler, void *context);

/*
 * Has a watch fire only once more, if its descriptor is or becomes readable. The loop polls before
 * each handler, so descriptors that stay readable together cost the square of their number.
 */
void loop_watch_next(sd_event_source *source);

/* A timer starts disarmed. */
__must_check int loop_add_timer(sd_event_source **source, sd_event_time_handler_t handler,
				void *context);
void loop_arm_timer(sd_event_source *source, uint64_t at_ns);

/* Takes a NULL source too. */
void loop_remove(sd_event_source **source);

#endif
