// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "base/account.h"

struct safedma_account {
	atomic_long_t used[SAFEDMA_QUOTAS];
};

/* By uid. An account lasts as long as the module, so finding one takes no lock. */
static DEFINE_XARRAY(accounts);

static unsigned int limits[SAFEDMA_QUOTAS] = {
	[SAFEDMA_QUOTA_FILES] = 1024,
	[SAFEDMA_QUOTA_REGIONS] = 16384,
	[SAFEDMA_QUOTA_MAPPINGS] = 16384,
	[SAFEDMA_QUOTA_TRANSFERS] = 16384,
	[SAFEDMA_QUOTA_ONESHOTS] = 64,
	/* Half of the kernel's default pool, which every driver on the machine shares. */
	[SAFEDMA_QUOTA_BOUNCED_KIB] = 32768,
};

module_param_named(max_files, limits[SAFEDMA_QUOTA_FILES], uint, 0644);
MODULE_PARM_DESC(max_files, "Open nodes for each user");
module_param_named(max_regions, limits[SAFEDMA_QUOTA_REGIONS], uint, 0644);
MODULE_PARM_DESC(max_regions, "Registered regions for each user");
module_param_named(max_mappings, limits[SAFEDMA_QUOTA_MAPPINGS], uint, 0644);
MODULE_PARM_DESC(max_mappings, "Mappings for each user");
module_param_named(max_transfers, limits[SAFEDMA_QUOTA_TRANSFERS], uint, 0644);
MODULE_PARM_DESC(max_transfers, "Transfers not yet reaped, and ring slots, for each user");
module_param_named(max_oneshots, limits[SAFEDMA_QUOTA_ONESHOTS], uint, 0644);
MODULE_PARM_DESC(max_oneshots, "One-shot transfers at once for each user; each pins up to 8 MiB");
module_param_named(max_bounced_kib, limits[SAFEDMA_QUOTA_BOUNCED_KIB], uint, 0644);
MODULE_PARM_DESC(max_bounced_kib, "KiB of the bounce pool for each user");

static_assert(SAFEDMA_CODE_MAX_FILES + SAFEDMA_QUOTA_BOUNCED_KIB == SAFEDMA_CODE_MAX_BOUNCED);

struct safedma_account *safedma_account_current(struct safedma_result *result)
{
	const uid_t uid = __kuid_val(current_uid());
	struct safedma_account *account = xa_load(&accounts, uid);

	if (account)
		return account;
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (account && xa_insert(&accounts, uid, account, GFP_KERNEL))
		kfree(account);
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

bool safedma_add_within(atomic_long_t *total, unsigned long count, unsigned long limit, u64 *needed)
{
	long used = atomic_long_read(total);

	do {
		*needed = (u64)used + count;
		if (*needed > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(total, &used, used + count));
	return true;
}

int safedma_account_charge(struct safedma_account *account, enum safedma_quota quota,
			   unsigned int count, struct safedma_result *result)
{
	const unsigned int limit = READ_ONCE(limits[quota]);
	u64 needed;

	if (safedma_add_within(&account->used[quota], count, limit, &needed))
		return 0;
	return safedma_fail_with(result, SAFEDMA_CODE_MAX_FILES + quota, needed, limit);
}

void safedma_account_overdraw(struct safedma_account *account, enum safedma_quota quota)
{
	atomic_long_inc(&account->used[quota]);
}

void safedma_account_credit(struct safedma_account *account, enum safedma_quota quota,
			    unsigned int count)
{
	atomic_long_sub(count, &account->used[quota]);
}
