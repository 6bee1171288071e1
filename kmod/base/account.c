// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "base/account.h"
#include "compat/compat.h"

/* A mapping of scattered pages costs 1/64 to 1/36 of them, so all can be mapped for several cards. */
#define PINNED_PER_KERNEL_BYTE 16
/* An mm's structure and its top page tables, which outlast the process. */
#define MM_KIB (4 * PAGE_SIZE / SZ_1K)

struct held_mm {
	struct hlist_node node;
	struct mm_struct *mm;
	unsigned long holds;
};

struct safedma_account {
	atomic_long_t used[SAFEDMA_QUOTAS];
	atomic_long_t pinned_pages;
	wait_queue_head_t oneshot_room;
	/* Guards the table. */
	struct mutex lock;
	DECLARE_HASHTABLE(mms, 5);
};

/* By uid. An account lasts as long as the module, so finding one takes no lock. */
static DEFINE_XARRAY(accounts);

static unsigned int limits[SAFEDMA_QUOTAS] = {
	[SAFEDMA_QUOTA_FILES] = 1024,
	[SAFEDMA_QUOTA_REGIONS] = 16384,
	[SAFEDMA_QUOTA_MAPPINGS] = 16384,
	[SAFEDMA_QUOTA_TRANSFERS] = 16384,
	[SAFEDMA_QUOTA_ONESHOT_KIB] = 64,
	/* Half of the kernel's default pool, which every driver on the machine shares. */
	[SAFEDMA_QUOTA_BOUNCED_KIB] = 32768,
	/* Enough for max_mappings small ones, if each has an IOMMU page table to itself. */
	[SAFEDMA_QUOTA_KERNEL_KIB] = 16384 * (PAGE_SIZE / SZ_1K + 2),
	[SAFEDMA_QUOTA_DMABUF_KIB] = 4194304,
};

module_param_named(max_files, limits[SAFEDMA_QUOTA_FILES], uint, 0644);
MODULE_PARM_DESC(max_files, "Open nodes for each user");
module_param_named(max_regions, limits[SAFEDMA_QUOTA_REGIONS], uint, 0644);
MODULE_PARM_DESC(max_regions, "Registered regions for each user");
module_param_named(max_mappings, limits[SAFEDMA_QUOTA_MAPPINGS], uint, 0644);
MODULE_PARM_DESC(max_mappings, "Mappings for each user");
module_param_named(max_transfers, limits[SAFEDMA_QUOTA_TRANSFERS], uint, 0644);
MODULE_PARM_DESC(max_transfers, "Transfers not yet reaped, and ring slots, for each user");
module_param_named(max_oneshots, limits[SAFEDMA_QUOTA_ONESHOT_KIB], uint, 0644);
MODULE_PARM_DESC(max_oneshots, "One-shot transfers at once for each user; each pins up to 8 MiB");
module_param_named(max_bounced_kib, limits[SAFEDMA_QUOTA_BOUNCED_KIB], uint, 0644);
MODULE_PARM_DESC(max_bounced_kib, "KiB of the bounce pool for each user");
module_param_named(max_kernel_kib, limits[SAFEDMA_QUOTA_KERNEL_KIB], uint, 0644);
MODULE_PARM_DESC(max_kernel_kib, "KiB of tables for each user, beyond 1/16 of what the user has pinned");
module_param_named(max_dmabuf_kib, limits[SAFEDMA_QUOTA_DMABUF_KIB], uint, 0644);
MODULE_PARM_DESC(max_dmabuf_kib, "KiB of dma-bufs that each user's regions may hold");

static_assert(SAFEDMA_CODE_MAX_FILES + SAFEDMA_QUOTA_DMABUF_KIB == SAFEDMA_CODE_MAX_DMABUF);

struct safedma_account *safedma_account_current(struct safedma_result *result)
{
	const uid_t uid = __kuid_val(current_uid());
	struct safedma_account *account = xa_load(&accounts, uid);

	if (account)
		return account;
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (account) {
		init_waitqueue_head(&account->oneshot_room);
		mutex_init(&account->lock);
		if (xa_insert(&accounts, uid, account, GFP_KERNEL))
			kfree(account);
	}
	return xa_load(&accounts, uid) ?: ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
}

void safedma_account_uninit(void)
{
	struct safedma_account *account;
	unsigned long uid;

	xa_for_each(&accounts, uid, account)
		kfree(account);
	xa_destroy(&accounts);
}

bool safedma_add_within(atomic_long_t *total, unsigned long count, u64 limit, u64 *needed)
{
	long used = atomic_long_read(total);

	do {
		*needed = (u64)used + count;
		if (*needed > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(total, &used, used + count));
	return true;
}

static u64 account_limit(const struct safedma_account *account, enum safedma_quota quota)
{
	const u64 limit = READ_ONCE(limits[quota]);

	if (quota == SAFEDMA_QUOTA_KERNEL_KIB)
		return limit + ((u64)atomic_long_read(&account->pinned_pages) << PAGE_SHIFT) /
				       (PINNED_PER_KERNEL_BYTE * SZ_1K);
	return quota == SAFEDMA_QUOTA_ONESHOT_KIB ? limit * SAFEDMA_ONESHOT_KIB : limit;
}

int safedma_account_charge(struct safedma_account *account, enum safedma_quota quota,
			   unsigned long count, struct safedma_result *result)
{
	const u32 unit = quota == SAFEDMA_QUOTA_ONESHOT_KIB ? SAFEDMA_ONESHOT_KIB : 1;
	const u64 limit = account_limit(account, quota);
	u64 needed;

	if (safedma_add_within(&account->used[quota], count, limit, &needed))
		return 0;
	return safedma_fail_with(result, SAFEDMA_CODE_MAX_FILES + quota,
				 DIV_ROUND_UP_ULL(needed, unit), div_u64(limit, unit));
}

void safedma_account_overdraw(struct safedma_account *account, enum safedma_quota quota,
			      unsigned long count)
{
	atomic_long_add(count, &account->used[quota]);
}

void safedma_account_credit(struct safedma_account *account, enum safedma_quota quota,
			    unsigned long count)
{
	atomic_long_sub(count, &account->used[quota]);
	if (quota == SAFEDMA_QUOTA_ONESHOT_KIB && wq_has_sleeper(&account->oneshot_room))
		wake_up_all(&account->oneshot_room);
}

/* True once the charge is made, or if no wait can help it. */
static bool oneshot_settled(struct safedma_account *account, unsigned long kib,
			    struct safedma_result *result)
{
	*result = (struct safedma_result){};
	return !safedma_account_charge(account, SAFEDMA_QUOTA_ONESHOT_KIB, kib, result) ||
	       !result->allowed;
}

int safedma_account_await_oneshot(struct safedma_account *account, unsigned long kib,
				  struct safedma_result *result)
{
	if (wait_event_state(account->oneshot_room, oneshot_settled(account, kib, result),
			     SAFEDMA_KILLABLE))
		return safedma_fail(result, SAFEDMA_CODE_INTERRUPTED);
	return safedma_errno(result);
}

void safedma_account_add_pinned(struct safedma_account *account, long pages)
{
	atomic_long_add(pages, &account->pinned_pages);
}

static struct held_mm *held_mm_find(struct safedma_account *account, const struct mm_struct *mm)
{
	struct held_mm *held;

	lockdep_assert_held(&account->lock);
	hash_for_each_possible(account->mms, held, node, (unsigned long)mm) {
		if (held->mm == mm)
			return held;
	}
	return NULL;
}

static struct held_mm *held_mm_add(struct safedma_account *account, struct mm_struct *mm,
				   struct safedma_result *result)
{
	struct held_mm *held = kzalloc(sizeof(*held), GFP_KERNEL_ACCOUNT);

	if (!held)
		return ERR_PTR(safedma_fail(result, SAFEDMA_CODE_NO_MEMORY));
	if (safedma_account_charge(account, SAFEDMA_QUOTA_KERNEL_KIB, MM_KIB, result)) {
		kfree(held);
		return ERR_PTR(safedma_errno(result));
	}
	mmgrab(mm);
	held->mm = mm;
	hash_add(account->mms, &held->node, (unsigned long)mm);
	return held;
}

int safedma_account_hold_mm(struct safedma_account *account, struct mm_struct *mm,
			    struct safedma_result *result)
{
	struct held_mm *held;

	mutex_lock(&account->lock);
	held = held_mm_find(account, mm) ?: held_mm_add(account, mm, result);
	if (!IS_ERR(held))
		held->holds++;
	mutex_unlock(&account->lock);
	return PTR_ERR_OR_ZERO(held);
}

void safedma_account_drop_mm(struct safedma_account *account, struct mm_struct *mm)
{
	struct held_mm *held;
	bool last;

	mutex_lock(&account->lock);
	held = held_mm_find(account, mm);
	last = !--held->holds;
	if (last)
		hash_del(&held->node);
	mutex_unlock(&account->lock);
	if (!last)
		return;
	kfree(held);
	mmdrop(mm);
	safedma_account_credit(account, SAFEDMA_QUOTA_KERNEL_KIB, MM_KIB);
}
