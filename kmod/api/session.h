/* SPDX-License-Identifier: GPL-2.0-only */
/* An open node, and what belongs to it. */
#ifndef SAFEDMA_SESSION_H
#define SAFEDMA_SESSION_H

#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/xarray.h>

#include "base/account.h"
#include "base/event.h"

struct safedma_session {
	/* The file holds one, and so does each transfer and ring until the card is done with it. */
	struct kref refs;
	/* NULL on the control node. */
	struct safedma_card *card;
	struct list_head card_node;
	struct safedma_account *account;
	struct xarray regions;
	struct xarray mappings;

	/* Guards the rest. */
	spinlock_t lock;
	struct list_head completed;
	/* Submitted transfers and given slots that have not ended. */
	unsigned int pending;
	/* Rings with something to take, by direction. */
	unsigned int rings_ready[SAFEDMA_FROM_CARD + 1];
	wait_queue_head_t wait;
};

extern const struct file_operations safedma_session_operations;

struct safedma_session *safedma_session_get(struct safedma_session *session);
void safedma_session_put(struct safedma_session *session);

bool safedma_session_open_both_ways(const struct file *file);

/* Each returns a reference. */
struct safedma_region *__must_check safedma_session_region(int fd, u32 id,
							   struct safedma_result *result);
struct safedma_mapping *__must_check safedma_session_mapping(struct safedma_session *session, u32 id,
							     struct safedma_result *result);

/* The card is gone, and no transfer of the session's is still to end. Needs session->lock. */
bool safedma_session_hung_up(const struct safedma_session *session);

void safedma_session_wake_all(struct safedma_card *card);

#endif
