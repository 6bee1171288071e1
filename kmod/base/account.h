/* SPDX-License-Identifier: GPL-2.0-only */
/* Bounds the objects that one user can hold, over all of their files and processes. */
#ifndef SAFEDMA_ACCOUNT_H
#define SAFEDMA_ACCOUNT_H

#include "base/result.h"

enum safedma_quota {
	SAFEDMA_QUOTA_FILES,
	SAFEDMA_QUOTA_REGIONS,
	SAFEDMA_QUOTA_MAPPINGS,
	SAFEDMA_QUOTA_TRANSFERS,
	SAFEDMA_QUOTA_ONESHOTS,
	SAFEDMA_QUOTA_BOUNCED_KIB,
	SAFEDMA_QUOTAS
};

struct safedma_account;

struct safedma_account *__must_check safedma_account_current(struct safedma_result *result);
void safedma_account_uninit(void);

int __must_check safedma_account_charge(struct safedma_account *account, enum safedma_quota quota,
					unsigned int count, struct safedma_result *result);
/* For what exists already, and so cannot be refused. */
void safedma_account_overdraw(struct safedma_account *account, enum safedma_quota quota);
void safedma_account_credit(struct safedma_account *account, enum safedma_quota quota,
			    unsigned int count);

/* Adds @count to @total unless that passes @limit. Either way, @needed is the sum. */
bool __must_check safedma_add_within(atomic_long_t *total, unsigned long count, unsigned long limit,
				     u64 *needed);

#endif
