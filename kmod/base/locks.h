/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lock order, outermost first:
 *
 *   user access           a pin or a user copy. It takes mmap_lock and can block without bound, so
 *                         it happens with none of the locks below held.
 *   the device lock       held by our callers at probe, unbind, suspend and bus errors. They wait
 *                         for the ladder, so the ladder only ever tries this lock.
 *   card->ladder_lock     read: one channel's stop(). Write: all else that changes the card's state.
 *   engine->lock          a channel's owner, transfers and ring.
 *   channel->start_lock   held around the driver's submit() or start().
 *   card->dma_lock        read: a DMA API call on a mapping. Write: unbind, which ends them all.
 *   card->lists_lock      the card's mappings, sessions and descriptor memory.
 *   the registry's lock   the list of cards.
 *   channel->lock         leases; taken in hard interrupts.
 *
 * session->lock, the id tables' locks and checker.c's lock are leaves. On a kernel without the DMA
 * checker only the registry's lock is global, and no transfer takes it.
 */
#ifndef SAFEDMA_LOCKS_H
#define SAFEDMA_LOCKS_H

struct safedma_card;

/* Walks the order once, so that lockdep reports a breach the first time that it runs. */
void safedma_locks_teach(struct safedma_card *card);

/* Call before each pin or user copy. */
void safedma_locks_assert_none(void);

#endif
