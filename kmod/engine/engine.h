/* SPDX-License-Identifier: GPL-2.0-only */
/* The engine tier: a channel's owner, and the queue that turns its transfers into leases. */
#ifndef SAFEDMA_ENGINE_H
#define SAFEDMA_ENGINE_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "core/lease.h"

struct safedma_ring;
struct safedma_session;

struct safedma_transfer {
	/* The submitter fills these, and zeroes the rest. */
	struct safedma_mapping *mapping;
	struct safedma_range range;
	/* More of the same packet follows in another transfer. */
	bool more;
	/* A ring's slot. Cancelling is how a ring ends, so that is no failure to report. */
	bool cyclic;
	/* The timeout that a failure names, and its end in jiffies; see safedma_transfer_limit(). */
	u32 timeout_ms;
	u64 deadline;
	struct safedma_origin origin;
	/* Called once, with the engine locked, when the engine has let go of the transfer. */
	void (*finish)(struct safedma_transfer *transfer);

	/* The outcome. Bytes from the first on that moved, and the channel's losses by then. */
	struct safedma_result result;
	u64 bytes;
	u64 lost;

	/* The engine's, until finish(). */
	struct list_head node;
	struct safedma_range rest;
	unsigned int pieces;
	bool ended;
};

struct safedma_engine {
	/* Guards all of this, and the ring. */
	struct mutex lock;
	struct safedma_session *owner;
	struct pid *owner_pid;
	struct safedma_ring *ring;
	/* It has an owner or transfers. May be peeked at. */
	bool busy;

	/* Transfers with bytes yet to start; with only pieces to wait for; and yet to finish(). */
	struct list_head waiting;
	struct list_head running;
	struct list_head ended;
	unsigned int pieces;

	struct delayed_work deadline_work;
	u64 next_deadline;
};

void safedma_engine_init(struct safedma_engine *engine);
void safedma_engine_uninit(struct safedma_engine *engine);

/* Unlocking does the work that has become due: it finishes transfers, and starts pieces. */
void safedma_engine_lock(struct safedma_engine *engine);
void safedma_engine_unlock(struct safedma_engine *engine);

/* Locks, if @session is the owner. */
int __must_check safedma_engine_lock_as(struct safedma_engine *engine,
					const struct safedma_session *session,
					struct safedma_result *result);

/* The same, but only if there is no ring, which has its channel to itself. */
int __must_check safedma_engine_lock_ringless(struct safedma_engine *engine,
					      const struct safedma_session *session,
					      struct safedma_result *result);

/* Sets the deadline from now. 0 is the default timeout, and SAFEDMA_FOREVER_MS none. */
void safedma_transfer_limit(struct safedma_transfer *transfer, u32 timeout_ms);

/* Counts an ended transfer of either tier, and tells the operator if it failed. */
void safedma_transfer_report(struct safedma_channel *channel, const struct safedma_origin *origin,
			     const struct safedma_result *result);

/* These need the engine locked. A transfer's range must have been checked. */
bool safedma_engine_idle(const struct safedma_engine *engine);
void safedma_engine_add(struct safedma_engine *engine, struct safedma_transfer *transfer);
void safedma_engine_abort(struct safedma_engine *engine, struct safedma_transfer *transfer,
			  enum safedma_code why);

/* Aborts the transfers that @wanted picks, or all if it is NULL. Returns their number. */
unsigned int safedma_engine_abort_each(struct safedma_engine *engine, enum safedma_code why,
				       bool (*wanted)(const struct safedma_transfer *transfer,
						      u64 key),
				       u64 key);

/* These lock it themselves. */
void safedma_engine_kick(struct safedma_engine *engine);
void safedma_engine_fail_all(struct safedma_engine *engine, enum safedma_code why);
void safedma_engine_piece_ended(const struct safedma_lease *lease);

#endif
