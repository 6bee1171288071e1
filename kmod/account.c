// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "account.h"

struct safedma_account {
	struct hlist_node node;
	struct kref refs;
	kuid_t uid;
	atomic_long_t used[SAFEDMA_QUOTAS];
};

static DEFINE_HASHTABLE(accounts, 6);
static DEFINE_MUTEX(accounts_lock);

static unsigned int limits[SAFEDMA_QUOTAS] = {
	[SAFEDMA_QUOTA_FILES] = 1024,
	[SAFEDMA_QUOTA_REGIONS] = 16384,
	[SAFEDMA_QUOTA_MAPPINGS] = 16384,
	[SAFEDMA_QUOTA_TRANSFERS] = 16384,
	[SAFEDMA_QUOTA_ONESHOTS] = 64,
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

static_assert(SAFEDMA_CODE_MAX_FILES + SAFEDMA_QUOTA_ONESHOTS == SAFEDMA_CODE_MAX_ONESHOTS);

struct safedma_account *safedma_account_get_current(void)
{
	const kuid_t uid = current_uid();
	struct safedma_account *account;

	mutex_lock(&accounts_lock);
	hash_for_each_possible(accounts, account, node, __kuid_val(uid)) {
		if (uid_eq(account->uid, uid)) {
			kref_get(&account->refs);
			goto out;
		}
	}
	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (account) {
		kref_init(&account->refs);
		account->uid = uid;
		hash_add(accounts, &account->node, __kuid_val(uid));
	}
out:
	mutex_unlock(&accounts_lock);
	return account;
}

struct safedma_account *safedma_account_get(struct safedma_account *account)
{
	kref_get(&account->refs);
	return account;
}

static void account_free(struct kref *refs)
{
	struct safedma_account *account = container_of(refs, struct safedma_account, refs);

	hash_del(&account->node);
	mutex_unlock(&accounts_lock);
	kfree(account);
}

void safedma_account_put(struct safedma_account *account)
{
	kref_put_mutex(&account->refs, account_free, &accounts_lock);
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

void safedma_account_credit(struct safedma_account *account, enum safedma_quota quota,
			    unsigned int count)
{
	atomic_long_sub(count, &account->used[quota]);
}
