// SPDX-License-Identifier: GPL-2.0-only
/* Events can arise in hard interrupts, where netlink cannot send, so one work item sends them. */
#include <linux/cred.h>
#include <linux/hash.h>
#include <linux/ratelimit.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "base/event.h"
#include "base/locks.h"

#define CREATE_TRACE_POINTS
#include "base/trace.h"

#define EVENTS_PER_SECOND 100
#define QUEUED_MAX 4096
#define LIMITER_BITS 5

/* Hashed by user, or by card where no user is behind it, so that one flood does not hide the rest. */
static struct ratelimit_state limiters[2][1 << LIMITER_BITS];

static int (*event_sink)(const struct safedma_event *event, u64 sequence);

static LLIST_HEAD(queue);
static atomic_t queued;
static atomic64_t total_dropped;

/* Only events_flush() touches these, and a work item never runs beside itself. */
static u64 sequence;
static u64 reported_dropped;
static atomic_t dropped_report_due;

static void event_transmit(const struct safedma_event *event)
{
	if (event_sink(event, ++sequence))
		atomic64_inc(&total_dropped);
}

static void events_report_dropped(void)
{
	const u64 total = atomic64_read(&total_dropped);

	if (total == reported_dropped)
		return;
	event_transmit(&(struct safedma_event){
		.type = SAFEDMA_EVENT_TYPE_DROPPED,
		.time = ktime_get_real_ns(),
		.result.asked = total - reported_dropped,
		.card.index = SAFEDMA_NO_CARD,
		.channel = SAFEDMA_NO_CHANNEL,
	});
	reported_dropped = total;
}

static void events_flush(struct work_struct *work)
{
	struct safedma_event *event, *next;

	llist_for_each_entry_safe(event, next, llist_reverse_order(llist_del_all(&queue)), node) {
		event_transmit(event);
		kfree(event);
		atomic_dec(&queued);
		cond_resched();
	}
	if (atomic_xchg(&dropped_report_due, 0))
		events_report_dropped();
}

static DECLARE_WORK(flush_item, events_flush);

static void events_schedule_report(struct work_struct *work)
{
	atomic_set(&dropped_report_due, 1);
	queue_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &flush_item);
}

static DECLARE_DELAYED_WORK(report_item, events_schedule_report);

static bool event_admit(enum safedma_event_type type, const struct safedma_source *card,
			const struct safedma_origin *origin)
{
	const u32 key = origin ? origin->uid : card ? card->index : 0;

	switch (type) {
	case SAFEDMA_EVENT_TYPE_CARD_ADDED:
	case SAFEDMA_EVENT_TYPE_CARD_REMOVED:
	case SAFEDMA_EVENT_TYPE_RESET ... SAFEDMA_EVENT_TYPE_STATE:
		break;
	default:
		if (!__ratelimit(&limiters[!origin][hash_32(key, LIMITER_BITS)]))
			return false;
	}
	return atomic_add_unless(&queued, 1, QUEUED_MAX);
}

void safedma_event_send(enum safedma_event_type type, const struct safedma_source *card, int channel,
			const struct safedma_origin *origin, const struct safedma_result *result)
{
	const int index = card ? READ_ONCE(card->index) : SAFEDMA_NO_CARD;
	struct safedma_event *event = NULL;

	trace_safedma_event(type, index, channel, result ? result->code : 0);
	if (event_admit(type, card, origin)) {
		event = kzalloc(sizeof(*event), GFP_ATOMIC | __GFP_NOWARN);
		if (!event)
			atomic_dec(&queued);
	}
	if (!event) {
		atomic64_inc(&total_dropped);
		queue_delayed_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &report_item, HZ);
		return;
	}
	event->type = type;
	event->time = ktime_get_real_ns();
	event->card.index = index;
	event->channel = channel;
	if (card)
		memcpy(event->card.device, card->device, sizeof(card->device));
	if (origin)
		event->origin = *origin;
	if (result)
		event->result = *result;
	llist_add(&event->node, &queue);
	queue_work(safedma_workqueues[SAFEDMA_WORK_PROMPT], &flush_item);
}

void safedma_origin_capture(struct safedma_origin *origin)
{
	origin->pid = task_tgid_nr(current);
	origin->uid = from_kuid(&init_user_ns, current_uid());
	/* Another thread may rename us meanwhile, but the last byte is always zero. */
	memcpy(origin->comm, current->comm, sizeof(origin->comm));
}

void safedma_event_refused(const struct safedma_source *card, const struct safedma_result *result)
{
	struct safedma_origin origin;

	if (result->error == EAGAIN || result->error == EINTR)
		return;
	safedma_origin_capture(&origin);
	safedma_event_send(SAFEDMA_EVENT_TYPE_REFUSED, card, SAFEDMA_NO_CHANNEL, &origin, result);
}

u64 safedma_event_total_dropped(void)
{
	return atomic64_read(&total_dropped);
}

void safedma_event_init(int (*sink)(const struct safedma_event *event, u64 sequence))
{
	event_sink = sink;
	for (size_t kind = 0; kind < ARRAY_SIZE(limiters); kind++) {
		for (size_t i = 0; i < ARRAY_SIZE(limiters[kind]); i++) {
			ratelimit_state_init(&limiters[kind][i], HZ, EVENTS_PER_SECOND);
			/* We count the drops ourselves; this keeps them out of the kernel's log. */
			ratelimit_set_flags(&limiters[kind][i], RATELIMIT_MSG_ON_RELEASE);
		}
	}
}

void safedma_event_uninit(void)
{
	flush_delayed_work(&report_item);
	flush_work(&flush_item);
}
