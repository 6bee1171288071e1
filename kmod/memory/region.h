/* SPDX-License-Identifier: GPL-2.0-only */
/* A pinned range of user memory. */
#ifndef SAFEDMA_REGION_H
#define SAFEDMA_REGION_H

#include <linux/kref.h>
#include <linux/workqueue.h>

#include "base/account.h"
#include "memory/run.h"

enum safedma_region_kind {
	/* Long-term, and charged by its pages. */
	SAFEDMA_REGION_REGISTERED,
	/* One slice of a one-shot transfer. */
	SAFEDMA_REGION_SLICE,
};

struct safedma_region {
	struct kref refs;
	enum safedma_region_kind kind;
	u64 length;
	/* Where the first byte lies in the first page. */
	unsigned int page_offset;
	unsigned int directions;
	/* A card was given leave to write, so release must dirty the pages. */
	bool written;

	struct safedma_runs runs;

	struct safedma_account *account;
	/* Who was charged for the pages. A slice has neither; CAP_IPC_LOCK leaves out the user. */
	struct mm_struct *mm;
	/* Holds the user, since most 6.1 kernels do not export free_uid(). */
	const struct cred *cred;
	unsigned long charged_pages;

	struct work_struct release_work;
};

/* All that can be checked of a user range without touching it. @flags: SAFEDMA_WHOLE_PAGES. */
int __must_check safedma_region_check(u64 address, u64 length, u64 flags,
				      struct safedma_result *result);

/* Pins a checked range of the caller's. */
struct safedma_region *__must_check safedma_region_pin(u64 address, u64 length,
						       unsigned int directions,
						       enum safedma_region_kind kind,
						       struct safedma_account *account,
						       struct safedma_result *result);

/* If this is the last reference, the pages are unpinned and credited before it returns. */
void safedma_region_put(struct safedma_region *region);

/* For paths that others wait for: dirtying takes page locks, which a FUSE server can hold. */
void safedma_region_put_later(struct safedma_region *region);

u64 safedma_region_total_count(void);
u64 safedma_region_total_bytes(void);

#endif
