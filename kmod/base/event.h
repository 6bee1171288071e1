/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the operator what happened. An event never holds an address or data. */
#ifndef SAFEDMA_EVENT_H
#define SAFEDMA_EVENT_H

#include <linux/llist.h>
#include <linux/sched.h>
#include <uapi/linux/safedma_netlink.h>

#include "base/result.h"

#define SAFEDMA_NO_CARD (-1)
#define SAFEDMA_NO_CHANNEL (-1)

/* The process behind something, copied so that it can be named after it has gone. */
struct safedma_origin {
	u32 pid;
	u32 uid;
	char comm[TASK_COMM_LEN];
};

/* How events name a card. */
struct safedma_source {
	/* N of cardN; SAFEDMA_NO_CARD while there is no node. */
	int index;
	/* It names the bus device even after that has been removed. */
	char device[SAFEDMA_DEVICE_SIZE];
};

struct safedma_event {
	struct llist_node node;
	enum safedma_event_type type;
	u64 time;
	struct safedma_result result;
	struct safedma_source card;
	int channel;
	/* A pid of 0 means none. */
	struct safedma_origin origin;
};

void safedma_origin_capture(struct safedma_origin *origin);

/* Any context. @card, @origin and @result may be NULL. */
void safedma_event_send(enum safedma_event_type type, const struct safedma_source *card, int channel,
			const struct safedma_origin *origin, const struct safedma_result *result);

/* Reports that the calling process was refused. */
void safedma_event_refused(const struct safedma_source *card, const struct safedma_result *result);

u64 safedma_event_total_dropped(void);

/* @sink sends an event on, and fails only without memory. It runs in one work item. */
void safedma_event_init(int (*sink)(const struct safedma_event *event, u64 sequence));
void safedma_event_uninit(void);

#endif
