// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sched.h>

#include "compat/compat.h"

#if defined(SAFEDMA_HAVE_STALE_READ_PINS) || !defined(SAFEDMA_HAVE_EXCLUSIVE_PAGES)
#define READ_PINS_GO_STALE true
#else
#define READ_PINS_GO_STALE false
#endif

#if defined(SAFEDMA_HAVE_HUGE_PIN_COPIES) || defined(SAFEDMA_HAVE_EXCLUSIVE_PAGES)
#define FORK_SHARES_HUGE_PINS false
#else
#define FORK_SHARES_HUGE_PINS true
#endif

/*
 * An old kernel answers a read-only pin of private memory with the zero page or the page cache's
 * page, which the CPU's next write replaces. Pinning for writing breaks that sharing first; what
 * the card may do is set by the mapping, and does not change. Nothing helps where a later fork
 * would share the page again. Pins at most to the VMA's end.
 */
static int pin_unshared(unsigned long address, int count, unsigned int gup_flags,
			struct page **pages)
{
	struct vm_area_struct *vma;
	bool refused = false;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, address);
	if (vma) {
		count = min_t(unsigned long, count, (vma->vm_end - address) >> PAGE_SHIFT);
		if ((vma->vm_flags & (VM_WRITE | VM_SHARED)) == VM_WRITE) {
			gup_flags |= FOLL_WRITE;
			refused = FORK_SHARES_HUGE_PINS && vma->vm_flags & VM_HUGETLB;
		}
	}
	mmap_read_unlock(current->mm);
	return refused ? -EMEDIUMTYPE : pin_user_pages_fast(address, count, gup_flags, pages);
}

int safedma_compat_pin(unsigned long address, int count, unsigned int gup_flags,
		       struct page **pages)
{
	if ((READ_PINS_GO_STALE && gup_flags == FOLL_LONGTERM) || (FORK_SHARES_HUGE_PINS && gup_flags))
		return pin_unshared(address, count, gup_flags, pages);
	return pin_user_pages_fast(address, count, gup_flags, pages);
}
