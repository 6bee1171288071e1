/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory that a ring shares with its owner. The owner can write all of it at any time, so the
 * module's own counts are kept here, and each entry is copied before it is looked at.
 */
#ifndef SAFEDMA_QUEUES_H
#define SAFEDMA_QUEUES_H

#include <linux/kref.h>

#include "base/account.h"

struct vm_area_struct;

struct safedma_queues {
	/* The ring holds one, and so does each VMA: the charge lasts as long as the memory. */
	struct kref refs;
	struct safedma_account *account;
	struct safedma_ring_shared *shared;
	size_t bytes;
	u32 mask;
	u32 ready;
	u32 given;
};

struct safedma_queues *__must_check safedma_queues_new(unsigned int slots,
						       struct safedma_account *account,
						       struct safedma_result *result);
void safedma_queues_put(struct safedma_queues *queues);
int __must_check safedma_queues_mmap(struct safedma_queues *queues, struct vm_area_struct *vma);

static inline void safedma_queues_push_ready(struct safedma_queues *queues,
					     const struct safedma_ring_entry *entry)
{
	queues->shared->entries[queues->ready & queues->mask] = *entry;
	WRITE_ONCE(queues->ready, queues->ready + 1);
	/* Pairs with the owner's acquire, before it reads the entry. */
	smp_store_release(&queues->shared->ready, queues->ready);
}

/* It needs no lock. */
static inline bool safedma_queues_have_ready(const struct safedma_queues *queues)
{
	return READ_ONCE(queues->ready) != READ_ONCE(queues->shared->taken);
}

static inline bool safedma_queues_have_given(const struct safedma_queues *queues)
{
	/* Pairs with the owner's release, after it has written the entry. */
	return smp_load_acquire(&queues->shared->given) != queues->given;
}

static inline void safedma_queues_pop_given(struct safedma_queues *queues, u32 *slot, u64 *length)
{
	const struct safedma_ring_entry *entry =
		&queues->shared->entries[queues->mask + 1 + (queues->given++ & queues->mask)];

	*slot = READ_ONCE(entry->slot);
	*length = READ_ONCE(entry->length);
}

#endif
