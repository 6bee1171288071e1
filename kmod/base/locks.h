/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What may wait for what. The lock order, outermost first:
 *
 *   user access           a pin or a user copy. It takes mmap_lock and can block without bound, so
 *                         it happens with none of the locks below held.
 *   the device lock       held by our callers at probe, unbind, suspend and bus errors. They wait
 *                         for the ladder, so the ladder only ever tries this lock.
 *   card->ladder_lock     read: one channel's stop(). Write: all else that changes the card's state.
 *   registers->gate       read: an access to the card's registers, also under mmap_lock.
 *   standings.lock        a card's standing mappings; held around the start() of a grant.
 *   engine->manual_lock   one start() at a time by the library tier's own callers.
 *   engine->lock          a channel's owner, transfers and ring.
 *   channel->start_lock   held around the driver's submit() or start().
 *   dma->lock             read: a DMA API call on a mapping. Write: unbind, which ends them all.
 *   a reservation lock    a dma-buf's. Its exporter may hold it for long, so it is taken only to map,
 *                         at unbind, and with no lock but dma->lock to unmap. The exporter holds it
 *                         when it revokes, so that callback only queues work.
 *   dma->lists_lock       the device's mappings and descriptor memory.
 *   channel->lock         leases; taken in hard interrupts.
 *
 * All other locks are leaves. On a kernel without the DMA checker no transfer takes a global one.
 */
#ifndef SAFEDMA_LOCKS_H
#define SAFEDMA_LOCKS_H

#include <linux/lockdep.h>
#include <linux/workqueue.h>

/* A queue runs only so many items at once, so work never shares one with work that it waits for. */
enum safedma_workqueue {
	/* Asynchronous calls on a relay wait for page faults, and a check's wait() for the card. */
	SAFEDMA_WORK_RELAYS,
	/* Ladders wait for cards, and for completions. */
	SAFEDMA_WORK_LADDERS,
	/* Completions, deadlines and events, which never wait for long. */
	SAFEDMA_WORK_PROMPT,
	/* Revoking and unmapping a dma-buf wait for completions, and for its exporter. */
	SAFEDMA_WORK_DMABUFS,
	/* Unpinning waits for page locks. */
	SAFEDMA_WORK_RELEASES,
	SAFEDMA_WORKQUEUES
};

extern struct workqueue_struct *safedma_workqueues[SAFEDMA_WORKQUEUES];

int __must_check safedma_workqueues_init(void);
void safedma_workqueues_drain(void);
void safedma_workqueues_uninit(void);

/* Stands for user access in lockdep's order. */
extern struct lockdep_map safedma_user_access;

/* Call before each pin or user copy. */
static inline void safedma_locks_assert_none(void)
{
	lock_map_acquire(&safedma_user_access);
	lock_map_release(&safedma_user_access);
}

#endif
