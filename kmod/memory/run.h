/* SPDX-License-Identifier: GPL-2.0-only */
/* A list of pinned pages, kept as physically contiguous runs. */
#ifndef SAFEDMA_RUN_H
#define SAFEDMA_RUN_H

#include <linux/mm.h>

/* In 8 bytes, so that an array that grows by doubling stays within 16 a run. */
struct safedma_run {
	u64 pages : 20;
	u64 pfn : 44;
};

/* All zero is an empty list. */
struct safedma_runs {
	struct safedma_run *array;
	unsigned long count;
	unsigned long capacity;
	unsigned long pages;
	/* The page that would continue the last run. */
	struct page *next;
	/* Some page was not a plain one. */
	bool mixed;
};

/* The most pages that one call may add. */
#define SAFEDMA_RUNS_BATCH (PAGE_SIZE / sizeof(struct page *))

/*
 * Each takes over the pins of some leading @pages, and returns how many. The first takes plain
 * ones: small pages of anonymous or shared memory, which most are. The second takes those that
 * follow each other in one folio of any kind, and returns 0 only for want of memory.
 */
unsigned long __must_check safedma_runs_add_plain(struct safedma_runs *runs, struct page **pages,
						  unsigned long count);
unsigned long __must_check safedma_runs_add_folio(struct safedma_runs *runs, struct page **pages,
						  unsigned long count);

/* Unpins every page and frees the array. It cannot fail, and allocates nothing. */
void safedma_runs_release(const struct safedma_runs *runs, bool dirty);

#endif
