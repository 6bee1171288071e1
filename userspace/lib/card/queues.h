/* SPDX-License-Identifier: MIT */
/* The caller's side of the queues that a ring shares with the module. Any thread may call. */
#ifndef LIB_CARD_QUEUES_H
#define LIB_CARD_QUEUES_H

#include "lib/card/node.h"

struct queues;

/* @ring has made a shared ring on @node, for a channel of that @alignment. */
__must_check int queues_open(const struct node *node, const struct safedma_ioc_ring *ring,
			     uint32_t alignment, struct queues **queues);
void queues_close(struct queues *queues);

/* Each answers as its ioctl does on a ring that is not shared, and makes a call only if it must. */
__must_check int queues_take(struct queues *queues, const struct node *node,
			     struct safedma_ioc_slot *call);
__must_check int queues_give(struct queues *queues, const struct node *node,
			     struct safedma_ioc_slot *call);

#endif
