/* SPDX-License-Identifier: GPL-2.0-only */
/* Bounds what one user can hold, over all of their files and processes. */
#ifndef SAFEDMA_ACCOUNT_H
#define SAFEDMA_ACCOUNT_H

#include <linux/sizes.h>

#include "base/result.h"

/* The most that one one-shot transfer pins at a time. */
#define SAFEDMA_ONESHOT_BYTES SZ_8M
#define SAFEDMA_ONESHOT_KIB (SAFEDMA_ONESHOT_BYTES / SZ_1K)

enum safedma_quota {
	SAFEDMA_QUOTA_FILES,
	SAFEDMA_QUOTA_REGIONS,
	SAFEDMA_QUOTA_MAPPINGS,
	SAFEDMA_QUOTA_TRANSFERS,
	/* Short-term pins. The limit, and a refusal's figures, count SAFEDMA_ONESHOT_KIB as one. */
	SAFEDMA_QUOTA_ONESHOT_KIB,
	SAFEDMA_QUOTA_BOUNCED_KIB,
	/* Kernel memory whose size is the user's choice. Objects of one small size are counted above. */
	SAFEDMA_QUOTA_KERNEL_KIB,
	SAFEDMA_QUOTA_DMABUF_KIB,
	SAFEDMA_QUOTAS
};

struct mm_struct;
struct safedma_account;

struct safedma_account *__must_check safedma_account_current(struct safedma_result *result);
void safedma_account_uninit(void);

int __must_check safedma_account_charge(struct safedma_account *account, enum safedma_quota quota,
					unsigned long count, struct safedma_result *result);
/* For what exists already, and so cannot be refused. */
void safedma_account_overdraw(struct safedma_account *account, enum safedma_quota quota,
			      unsigned long count);
void safedma_account_credit(struct safedma_account *account, enum safedma_quota quota,
			    unsigned long count);

/* Charges short-term pins, and waits killably while the user's other one-shots leave no room. */
int __must_check safedma_account_await_oneshot(struct safedma_account *account, unsigned long kib,
					       struct safedma_result *result);

/* Long-term pins need tables in proportion, so they widen the allowance of kernel memory. */
void safedma_account_add_pinned(struct safedma_account *account, long pages);

/* Keeps @mm's structure, which is charged once however often it is held. */
int __must_check safedma_account_hold_mm(struct safedma_account *account, struct mm_struct *mm,
					 struct safedma_result *result);
void safedma_account_drop_mm(struct safedma_account *account, struct mm_struct *mm);

/* Adds @count to @total unless that passes @limit. Either way, @needed is the sum. */
bool __must_check safedma_add_within(atomic_long_t *total, unsigned long count, u64 limit,
				     u64 *needed);

#endif
