// SPDX-License-Identifier: MIT
#include "daemon/devices/module.h"

#include <safedma/event.h>
#include <string.h>

#include "daemon/clients/event.h"
#include "daemon/devices/pairing.h"

/* The nodes appear while the module is still starting. */
#define SETTLE_NS (200 * NS_PER_MS)
/* At a time, so that a flood does not starve the clients. */
#define EVENT_BATCH 64

static struct safedma_events *events;
static sd_event_source *readable, *nodes, *settled;

static void pass_on(const struct safedma_event *heard)
{
	struct safedma_daemon_event event = {
		.type = SAFEDMA_DAEMON_EVENT_MODULE,
		.realtime_ns = heard->realtime_ns,
		.dropped = heard->dropped,
		.asked = heard->asked,
		.allowed = heard->allowed,
		.code = heard->code,
		.errnum = heard->errnum,
		.pid = heard->pid,
		.uid = heard->uid,
	};
	const struct log_details details = {
		.remedy = heard->remedy,
		.module_event = safedma_event_name(heard->type),
		.is_grave = heard->type == SAFEDMA_EVENT_TYPE_QUARANTINED ||
			    heard->type == SAFEDMA_EVENT_TYPE_LEAKED,
	};

	if (heard->flags & SAFEDMA_EVENT_HAS_CARD)
		snprintf(event.subject, sizeof(event.subject), "card%u", heard->card);
	snprintf(event.message, sizeof(event.message), "%s: %s", details.module_event,
		 heard->message);
	event_publish(&event, &details);
}

static bool may_change_cards(const struct safedma_event *heard)
{
	return heard->type == SAFEDMA_EVENT_TYPE_CARD_ADDED ||
	       heard->type == SAFEDMA_EVENT_TYPE_CARD_REMOVED ||
	       heard->type == SAFEDMA_EVENT_TYPE_DROPPED || heard->dropped;
}

static void stop_listening(void)
{
	loop_remove(&readable);
	safedma_events_close(events);
	events = NULL;
}

static int on_readable(__maybe_unused sd_event_source *source, __maybe_unused int fd,
		       __maybe_unused uint32_t ready, __maybe_unused void *context)
{
	struct safedma_event heard = { .size = sizeof(heard) };
	int ret = 0;

	for (int i = 0; i < EVENT_BATCH && !(ret = safedma_events_read(events, &heard)); i++) {
		pass_on(&heard);
		if (may_change_cards(&heard))
			pairings_refresh_soon();
	}
	if (ret && ret != -EAGAIN) {
		log_error();
		stop_listening();
	}
	return 0;
}

bool module_listen(void)
{
	if (!events &&
	    (safedma_events_open(&events) ||
	     loop_watch(&readable, safedma_events_fd(events), PRIORITY_REQUEST, on_readable, NULL)))
		stop_listening();
	return events;
}

static int on_settled(__maybe_unused sd_event_source *source, __maybe_unused uint64_t usec,
		      __maybe_unused void *context)
{
	module_listen();
	pairings_refresh();
	return 0;
}

static int on_node(__maybe_unused sd_event_source *source, const struct inotify_event *change,
		   __maybe_unused void *context)
{
	if (change->len && !strcmp(change->name, "safedma"))
		loop_arm_timer(settled, monotonic_ns() + SETTLE_NS);
	return 0;
}

void module_start(void)
{
	if (!loop_add_timer(&settled, on_settled, NULL))
		sd_event_add_inotify(loop, &nodes, "/dev", IN_CREATE, on_node, NULL);
	module_listen();
}

void module_stop(void)
{
	loop_remove(&nodes);
	loop_remove(&settled);
	stop_listening();
}
