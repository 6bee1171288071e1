/* SPDX-License-Identifier: GPL-2.0-only */
/* The record that goes with every errno. */
#ifndef SAFEDMA_RESULT_H
#define SAFEDMA_RESULT_H

#include <linux/safedma.h>

/* Fills @result, and returns the negative errno that belongs to @code. */
int safedma_fail_with(struct safedma_result *result, enum safedma_code code, u64 asked,
		      u64 allowed);

static inline int safedma_fail(struct safedma_result *result, enum safedma_code code)
{
	return safedma_fail_with(result, code, 0, 0);
}

static inline int safedma_errno(const struct safedma_result *result)
{
	return -(int)result->error;
}

/* Gives a failed transfer's length and its bytes done, where the code's figures are those. */
void safedma_result_set_progress(struct safedma_result *result, u64 length, u64 bytes);

/* Checks that @directions is a set that is not empty and lies within @allowed. */
int __must_check safedma_check_directions(unsigned int directions, unsigned int allowed,
					  struct safedma_result *result);

int __must_check safedma_check_flags(u64 flags, u64 known, struct safedma_result *result);

#endif
