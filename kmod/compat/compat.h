/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between kernels. */
#ifndef SAFEDMA_COMPAT_H
#define SAFEDMA_COMPAT_H

#include <linux/export.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/types.h>
#include <linux/uio.h>
#include <linux/wait.h>

#include "compat/probed.h"

#ifdef SAFEDMA_HAVE_BARE_NAMESPACE
#define SAFEDMA_EXPORT(symbol) EXPORT_SYMBOL_NS_GPL(symbol, SAFEDMA)
#else
#define SAFEDMA_EXPORT(symbol) EXPORT_SYMBOL_NS_GPL(symbol, "SAFEDMA")
#endif

#ifdef SAFEDMA_HAVE_CONST_DEVNODE
#define safedma_devnode_const const
#else
#define safedma_devnode_const
#endif

#ifdef SAFEDMA_HAVE_INVALIDATE_MAPPINGS
#define safedma_invalidate_mappings invalidate_mappings
#else
#define safedma_invalidate_mappings move_notify
#endif

/* How a caller waits for a card. It may hold locks of a driver's, which no suspend needs. */
#define SAFEDMA_KILLABLE (TASK_KILLABLE | TASK_FREEZABLE_UNSAFE)
#define SAFEDMA_INTERRUPTIBLE (TASK_INTERRUPTIBLE | TASK_FREEZABLE_UNSAFE)

/* wait_event_killable_timeout(), in a state that freezes. */
#ifdef SAFEDMA_HAVE_FREEZABLE_STATES
#define safedma_wait_killable_timeout(queue, condition, timeout)                          \
	___wait_event(queue, ___wait_cond_timeout(condition), SAFEDMA_KILLABLE, 0, timeout, \
		      __ret = schedule_timeout(__ret))
#else
#define safedma_wait_killable_timeout(queue, condition, timeout)                       \
	___wait_event(queue, ___wait_cond_timeout(condition), TASK_KILLABLE, 0, timeout, \
		      __ret = safedma_old_sleep(SAFEDMA_KILLABLE, schedule_timeout(__ret)))
#endif

/* Before Linux 5.11, a page that is charged to a control group cannot be mapped to user space. */
#ifdef PG_kmemcg
#define SAFEDMA_GFP_MAPPABLE GFP_KERNEL
#else
#define SAFEDMA_GFP_MAPPABLE GFP_KERNEL_ACCOUNT
#endif

/* The next byte of an iterator over user memory. */
static inline const void __user *safedma_compat_iter_address(const struct iov_iter *iter)
{
#ifdef iter_iov_addr
	return iter_iov_addr(iter);
#elif defined(SAFEDMA_HAVE_SINGLE_BUFFER_ITERATORS)
	return iter_is_ubuf(iter) ? iter->ubuf + iter->iov_offset : iov_iter_iovec(iter).iov_base;
#else
	return iov_iter_iovec(iter).iov_base;
#endif
}

static inline void safedma_compat_aio_complete(struct kiocb *iocb, long result)
{
#ifdef SAFEDMA_HAVE_ONE_AIO_RESULT
	iocb->ki_complete(iocb, result);
#else
	iocb->ki_complete(iocb, result, 0);
#endif
}

/* A kernel that lacks the flag cannot tell AIO's iocbs from io_uring's. */
static inline bool safedma_compat_is_aio(const struct kiocb *iocb)
{
#ifdef IOCB_AIO_RW
	return iocb->ki_flags & IOCB_AIO_RW;
#else
	return false;
#endif
}

static inline void safedma_compat_vma_change(struct vm_area_struct *vma, unsigned long set,
					     unsigned long clear)
{
#ifdef SAFEDMA_HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

#ifdef SAFEDMA_HAVE_RESET_METHODS
#define safedma_compat_pci_has_reset(pci) ((pci)->reset_methods[0])
#else
#define safedma_compat_pci_has_reset(pci) ((pci)->reset_fn)
#endif

/*
 * pin_user_pages_fast(), whose long-term pins always follow what the CPU writes afterwards. It
 * returns -EMEDIUMTYPE for memory in which this kernel cannot see to that.
 */
int __must_check safedma_compat_pin(unsigned long address, int count, unsigned int gup_flags,
				    struct page **pages);

#endif
