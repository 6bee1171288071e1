// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regions of user pages.
 *
 * A region is pinned by its owner, but may be released by anyone, long after the owner has gone:
 * by a forked child, or by a work item once a card has fallen quiet. So it never refers to a task.
 * It holds the user and the mm's structure only to credit their counters, and release needs
 * neither the address space nor mmap_lock. Release cannot fail and allocates nothing.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/locks.h"
#include "base/range.h"
#include "base/trace.h"
#include "compat/compat.h"
#include "memory/pages.h"

/* A pin adds up to 1,024 to a reference count, which Linux 6.1 lets overflow with a WARN. */
#define MAX_FOLIO_REFERENCES (1 << 30)
#define PAGES_THAT_CANNOT_OVERFLOW (MAX_FOLIO_REFERENCES / GUP_PIN_COUNTING_BIAS)

static atomic_long_t total_regions;
static atomic_long_t total_pages;

/* A pin in progress. */
struct pinning {
	struct safedma_region *region;
	struct safedma_result *result;
	unsigned long first_page;
	unsigned int gup_flags;

	/* What the pages so far cost, and what is paid for but unseen of the latest folio. */
	unsigned long cost;
	struct folio *folio;
	unsigned long folio_credit;
};

u64 safedma_region_total_count(void)
{
	return atomic_long_read(&total_regions);
}

u64 safedma_region_total_bytes(void)
{
	return (u64)atomic_long_read(&total_pages) << PAGE_SHIFT;
}

int safedma_region_check(u64 address, u64 length, u64 flags, struct safedma_result *result)
{
	const int ret = safedma_range_check(address, length, result);

	if (ret)
		return ret;
	/* Some kernels' access_ok() looks at the start alone, hence the second call. */
	if (address + length > ULONG_MAX || !current->mm ||
	    !access_ok(u64_to_user_ptr(address), length) ||
	    !access_ok(u64_to_user_ptr(address + length - 1), 1) || length > TASK_SIZE)
		return safedma_fail_with(result, SAFEDMA_CODE_NOT_USER_MEMORY, length, 0);
	return flags & SAFEDMA_WHOLE_PAGES ? safedma_range_check_whole_pages(address, length, result) : 0;
}

/* Raises the charge to @pages. It is the user's, so that fork does not multiply the allowance. */
int safedma_region_charge(struct safedma_region *region, unsigned long pages,
			  struct safedma_result *result)
{
	const unsigned long limit = rlimit(RLIMIT_MEMLOCK);
	const unsigned long more = pages - region->charged_pages;
	u64 needed;

	if (!region->registered || pages <= region->charged_pages)
		return 0;
	if (region->cred &&
	    !safedma_add_within(&region->cred->user->locked_vm, more, limit >> PAGE_SHIFT,
				&needed))
		return safedma_fail_with(result, SAFEDMA_CODE_MEMLOCK, needed << PAGE_SHIFT, limit);
	atomic64_add(more, &region->mm->pinned_vm);
	safedma_account_add_pinned(region->account, more);
	region->charged_pages = pages;
	return 0;
}

void safedma_region_credit(struct safedma_region *region)
{
	if (region->cred) {
		atomic_long_sub(region->charged_pages, &region->cred->user->locked_vm);
		put_cred(region->cred);
	}
	atomic64_sub(region->charged_pages, &region->mm->pinned_vm);
	safedma_account_add_pinned(region->account, -region->charged_pages);
	safedma_account_drop_mm(region->account, region->mm);
	safedma_account_credit(region->account, SAFEDMA_QUOTA_REGIONS, 1);
}

static void region_unpin(struct safedma_region *region)
{
	trace_safedma_unpin(region->length, region->runs.count, region->directions);
	safedma_runs_release(&region->runs, region->written);
	if (region->registered)
		safedma_region_credit(region);
	atomic_long_sub(region->runs.pages, &total_pages);
	atomic_long_dec(&total_regions);
}

static const struct safedma_region_ops pinned_ops = {
	SAFEDMA_PAGES_OPS,
	.release = region_unpin,
};

static enum safedma_code vma_objection(const struct vm_area_struct *vma, unsigned int gup_flags)
{
	unsigned long magic;

	if (!vma)
		return SAFEDMA_CODE_HOLE;
	magic = vma->vm_file ? file_inode(vma->vm_file)->i_sb->s_magic : 0;
	if (vma->vm_flags & (VM_IO | VM_PFNMAP) || magic == SECRETMEM_MAGIC)
		return SAFEDMA_CODE_UNPINNABLE;
	if (!(vma->vm_flags & (gup_flags & FOLL_WRITE ? VM_WRITE : VM_READ)))
		return SAFEDMA_CODE_PROTECTED;
	if (gup_flags == (FOLL_WRITE | FOLL_LONGTERM) && vma->vm_flags & VM_SHARED && magic &&
	    magic != TMPFS_MAGIC && magic != HUGETLBFS_MAGIC)
		return SAFEDMA_CODE_FILE_BACKED;
	return SAFEDMA_CODE_HOLE;
}

/* Refuses the range at the first page that is not yet pinned. */
static int pinning_refuse(const struct pinning *pinning, enum safedma_code code)
{
	const struct safedma_region *region = pinning->region;
	const u64 pinned = (u64)region->runs.pages << PAGE_SHIFT;

	return safedma_fail_with(pinning->result, code, region->length,
				 pinned ? pinned - region->page_offset : 0);
}

/* The kernel says only EFAULT, so look at what is mapped there. */
static int pinning_explain(const struct pinning *pinning, unsigned long address, int error)
{
	enum safedma_code code;

	if (fatal_signal_pending(current))
		return safedma_fail(pinning->result, SAFEDMA_CODE_INTERRUPTED);
	if (error == -ENOMEM)
		return safedma_fail(pinning->result, SAFEDMA_CODE_NO_MEMORY);
	if (error == -EOPNOTSUPP)
		return pinning_refuse(pinning, SAFEDMA_CODE_FILE_BACKED);
	if (error == -EMEDIUMTYPE)
		return pinning_refuse(pinning, SAFEDMA_CODE_PRIVATE_HUGETLB);
	if (mmap_read_lock_killable(current->mm))
		return safedma_fail(pinning->result, SAFEDMA_CODE_INTERRUPTED);
	code = vma_objection(vma_lookup(current->mm, address), pinning->gup_flags);
	mmap_read_unlock(current->mm);
	return pinning_refuse(pinning, code);
}

/*
 * Writeback would clean such a page behind the card's back. Linux 6.1 lets it be pinned. Device DAX
 * has no writeback, and every kernel refuses a file system's DAX by itself.
 */
static bool folio_belongs_to_disk_file(struct folio *folio)
{
	return !folio_test_swapbacked(folio) && !folio_test_anon(folio) &&
	       !folio_test_hugetlb(folio) && !folio_is_zone_device(folio) && READ_ONCE(folio->mapping);
}

/* One pinned page holds its whole folio, so all of it is charged, once. */
static void pinning_price(struct pinning *pinning, struct folio *folio, unsigned long pages)
{
	if (!folio_test_large(folio)) {
		pinning->cost += pages;
		return;
	}
	if (folio != pinning->folio || pages > pinning->folio_credit) {
		pinning->folio = folio;
		pinning->folio_credit = folio_nr_pages(folio);
		pinning->cost += pinning->folio_credit;
	}
	pinning->folio_credit -= pages;
}

/* Takes the leading pages that share a folio. Returns how many, or 0 with the result filled. */
static unsigned long pinning_take_folio(struct pinning *pinning, struct page **pages,
					unsigned long count)
{
	struct folio *folio = page_folio(*pages);
	unsigned long taken;

	if (pinning->gup_flags == (FOLL_WRITE | FOLL_LONGTERM) && folio_belongs_to_disk_file(folio)) {
		pinning_refuse(pinning, SAFEDMA_CODE_FILE_BACKED);
		return 0;
	}
	taken = safedma_runs_add_folio(&pinning->region->runs, pages, count);
	if (taken)
		pinning_price(pinning, folio, taken);
	else
		safedma_fail(pinning->result, SAFEDMA_CODE_NO_MEMORY);
	return taken;
}

/* How many of the leading @pages can bear more pins. Looking costs time, so it waits for the need. */
static unsigned long pages_with_room(struct page **pages, unsigned long count, unsigned long total)
{
	for (unsigned long i = 0; total >= PAGES_THAT_CANNOT_OVERFLOW && i < count; i++) {
		if ((unsigned int)page_count(pages[i]) >= MAX_FOLIO_REFERENCES)
			return i;
	}
	return count;
}

/* Every one of @pages ends up in the region or is unpinned. */
static int pinning_take(struct pinning *pinning, struct page **pages, unsigned long count)
{
	unsigned long usable =
		pages_with_room(pages, count, atomic_long_add_return(count, &total_pages));

	while (usable) {
		unsigned long taken = safedma_runs_add_plain(&pinning->region->runs, pages, usable);

		pinning->cost += taken;
		taken = taken ?: pinning_take_folio(pinning, pages, usable);
		if (!taken)
			break;
		pages += taken;
		count -= taken;
		usable -= taken;
	}
	if (!count)
		return safedma_region_charge(pinning->region, pinning->cost, pinning->result);
	unpin_user_pages(pages, count);
	atomic_long_sub(count, &total_pages);
	return usable ? safedma_errno(pinning->result) :
			pinning_refuse(pinning, SAFEDMA_CODE_PINNED_TOO_OFTEN);
}

/* In batches, between which a fatal signal ends it. */
static int pinning_run(struct pinning *pinning, unsigned long nr_pages)
{
	const unsigned long batch = min(nr_pages, SAFEDMA_RUNS_BATCH);
	const struct safedma_runs *runs = &pinning->region->runs;
	struct page **pages = kmalloc_array(batch, sizeof(*pages), GFP_KERNEL);
	int ret = 0;

	if (!pages)
		return safedma_fail(pinning->result, SAFEDMA_CODE_NO_MEMORY);
	safedma_locks_assert_none();
	while (!ret && runs->pages < nr_pages) {
		const unsigned long address = pinning->first_page + (runs->pages << PAGE_SHIFT);
		int pinned = -EINTR;

		if (!fatal_signal_pending(current))
			pinned = safedma_compat_pin(address, min(nr_pages - runs->pages, batch),
						    pinning->gup_flags, pages);
		if (pinned > 0)
			ret = pinning_take(pinning, pages, pinned);
		else
			ret = pinning_explain(pinning, address, pinned);
		cond_resched();
	}
	kfree(pages);
	return ret;
}

/* Gives the region, or puts it. */
static struct safedma_region *region_pin(struct safedma_region *region, u64 address, u64 length,
					 struct safedma_result *result)
{
	const unsigned long start = untagged_addr((unsigned long)address);
	const unsigned long nr_pages = safedma_range_pages(start, length);
	struct pinning pinning = {
		.region = region,
		.result = result,
		.first_page = start & PAGE_MASK,
		.gup_flags = (region->directions & SAFEDMA_FROM_CARD ? FOLL_WRITE : 0) |
			     (region->registered ? FOLL_LONGTERM : 0),
	};
	int ret;

	atomic_long_inc(&total_regions);
	region->length = length;
	region->page_offset = offset_in_page(start);
	/* Charging the least that it can cost first refuses a large range before it is faulted in. */
	ret = safedma_region_charge(region, nr_pages, result) ?: pinning_run(&pinning, nr_pages);
	if (ret) {
		safedma_region_put(region);
		return ERR_PTR(ret);
	}
	trace_safedma_pin(length, region->runs.count, region->directions);
	return region;
}

struct safedma_region *safedma_region_pin_slice(u64 address, u64 length, unsigned int direction,
						struct safedma_account *account,
						struct safedma_result *result)
{
	struct safedma_region *region = safedma_region_new(&pinned_ops, direction, account, result);

	return IS_ERR(region) ? region : region_pin(region, address, length, result);
}

struct safedma_region *safedma_region_new_charged(const struct safedma_region_ops *ops,
						  unsigned int directions,
						  struct safedma_account *account,
						  struct safedma_result *result)
{
	struct safedma_region *region;

	if (safedma_account_charge(account, SAFEDMA_QUOTA_REGIONS, 1, result))
		return ERR_PTR(safedma_errno(result));
	if (safedma_account_hold_mm(account, current->mm, result))
		goto out_credit;
	region = safedma_region_new(ops, directions, account, result);
	if (IS_ERR(region))
		goto out_mm;
	region->registered = true;
	region->mm = current->mm;
	if (!capable(CAP_IPC_LOCK))
		region->cred = get_current_cred();
	return region;

out_mm:
	safedma_account_drop_mm(account, current->mm);
out_credit:
	safedma_account_credit(account, SAFEDMA_QUOTA_REGIONS, 1);
	return ERR_PTR(safedma_errno(result));
}

struct safedma_region *safedma_region_register(u64 address, u64 length, unsigned int directions,
					       u64 flags, struct safedma_account *account,
					       struct safedma_result *result)
{
	struct safedma_region *region;
	const int ret = safedma_check_flags(flags, SAFEDMA_REGION_FLAGS, result) ?:
			safedma_region_check(address, length, flags, result) ?:
			safedma_check_directions(directions, SAFEDMA_BOTH_WAYS, result);

	if (ret)
		return ERR_PTR(ret);
	region = safedma_region_new_charged(&pinned_ops, directions, account, result);
	if (IS_ERR(region))
		return region;
	region->expendable = flags & SAFEDMA_EXPENDABLE;
	return region_pin(region, address, length, result);
}
