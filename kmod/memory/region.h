/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that is held in place for cards. Its kind sits behind struct safedma_region_ops. */
#ifndef SAFEDMA_REGION_H
#define SAFEDMA_REGION_H

#include <linux/kref.h>
#include <linux/workqueue.h>

#include "base/account.h"
#include "memory/run.h"

#define SAFEDMA_REGION_FLAGS (SAFEDMA_WHOLE_PAGES | SAFEDMA_EXPENDABLE)

struct safedma_dma_device;

struct safedma_region_ops {
	/*
	 * Gives the mapping its spans. If it is @patient, it may wait for addresses that are on their
	 * way back. unmap() follows once, also after a failure. Both run under mapping->dma->lock.
	 */
	int (*map)(struct safedma_mapping *mapping, bool patient, struct safedma_result *result);
	void (*unmap)(struct safedma_mapping *mapping);
	/* Optional: a copy by the CPU, of a checked range. */
	void (*copy)(struct safedma_region *region, u64 offset, void *buffer, size_t length,
		     bool to_region);
	/* Lets go of the memory. It runs in any task, cannot fail, and allocates nothing. */
	void (*release)(struct safedma_region *region);
	/* The memory is another driver's, which can revoke a mapping and can keep unmap() waiting. */
	bool revocable;
};

struct safedma_region {
	struct kref refs;
	const struct safedma_region_ops *ops;
	u64 length;
	/* Where the first byte lies in the first page. */
	unsigned int page_offset;
	unsigned int directions;
	/* It is long-term, and it and its mappings are charged. A one-shot's slice is not. */
	bool registered;
	/* Its owner does not mind a piece that is parked in it. */
	bool expendable;
	/* Its pages are a driver's, which may map them to user space. */
	bool mappable;
	/* SAFEDMA_BELOW_4_GIB */
	bool low;
	/* A card was allowed to write, so release must dirty the pages. */
	bool written;
	/* NULL for a driver's own. */
	struct safedma_account *account;
	struct work_struct release_work;

	struct safedma_runs runs;
	/* Who was charged for registered pages. CAP_IPC_LOCK leaves out the user. */
	struct mm_struct *mm;
	/* Holds the user, since most 6.1 kernels do not export free_uid(). */
	const struct cred *cred;
	unsigned long charged_pages;

	struct dma_buf *dmabuf;
	u64 dmabuf_offset;
};

/* For each kind's constructor. */
struct safedma_region *__must_check safedma_region_new(const struct safedma_region_ops *ops,
						       unsigned int directions,
						       struct safedma_account *account,
						       struct safedma_result *result);

/* If this is the last reference, the memory is released and credited before it returns. */
void safedma_region_put(struct safedma_region *region);

/* For paths that others wait for: dirtying takes page locks, which a FUSE server can hold. */
void safedma_region_put_later(struct safedma_region *region);

/* User pages, in pin.c. */

/* All that can be checked of a user range without touching it. It heeds SAFEDMA_WHOLE_PAGES. */
int __must_check safedma_region_check(u64 address, u64 length, u64 flags,
				      struct safedma_result *result);

/* For each kind of long-term pages: a region of the caller's, and its charge as that grows and ends. */
struct safedma_region *__must_check safedma_region_new_charged(const struct safedma_region_ops *ops,
							       unsigned int directions,
							       struct safedma_account *account,
							       struct safedma_result *result);
int __must_check safedma_region_charge(struct safedma_region *region, unsigned long pages,
				       struct safedma_result *result);
void safedma_region_credit(struct safedma_region *region);

/* Checks and pins a range of the caller's for the long term. @flags: SAFEDMA_REGION_FLAGS. */
struct safedma_region *__must_check safedma_region_register(u64 address, u64 length,
							    unsigned int directions, u64 flags,
							    struct safedma_account *account,
							    struct safedma_result *result);

/* Pins a checked range of the caller's for the short term. */
struct safedma_region *__must_check safedma_region_pin_slice(u64 address, u64 length,
							     unsigned int direction,
							     struct safedma_account *account,
							     struct safedma_result *result);

u64 safedma_region_total_count(void);
u64 safedma_region_total_bytes(void);

/* Part of the caller's dma-buf @fd, in dmabuf.c. @flags: SAFEDMA_REGION_FLAGS. */
#ifdef CONFIG_DMA_SHARED_BUFFER
struct safedma_region *__must_check safedma_region_import(int fd, u64 offset, u64 length,
							  unsigned int directions, u64 flags,
							  struct safedma_account *account,
							  struct safedma_result *result);
#else
static inline struct safedma_region *safedma_region_import(int fd, u64 offset, u64 length,
							   unsigned int directions, u64 flags,
							   struct safedma_account *account,
							   struct safedma_result *result)
{
	/* No descriptor is a dma-buf in such a kernel. */
	return ERR_PTR(safedma_fail_with(result, SAFEDMA_CODE_NOT_DMABUF, fd, 0));
}
#endif

/* Pages that the kernel has at hand, in held.c. */

/* A slice of up to @most bytes from the start of a bvec iterator, which is not advanced. */
struct safedma_region *__must_check safedma_region_borrow(const struct iov_iter *iter, size_t most,
							  unsigned int direction,
							  struct safedma_account *account,
							  struct safedma_result *result);

/* A driver's own contiguous buffer, from the zone that @gfp names. */
struct safedma_region *__must_check safedma_region_allocate(size_t size, int node, gfp_t gfp,
							    void **memory,
							    struct safedma_result *result);

/* A driver's buffer for the calling process, which @dma can see as one range, in buffer.c. */
struct safedma_region *__must_check safedma_region_provide(const struct safedma_dma_device *dma,
							   u64 length, u64 flags,
							   struct safedma_account *account,
							   struct safedma_result *result);

#endif
