/* SPDX-License-Identifier: GPL-2.0-only */
/* Sees one transfer through for a caller, in either tier. oneshot.c has the design. */
#ifndef SAFEDMA_ONESHOT_H
#define SAFEDMA_ONESHOT_H

#include <linux/uio.h>

#include "engine/transfer.h"

struct safedma_oneshot {
	/* From safedma_transfer_new(). The caller keeps its reference. */
	struct safedma_transfer *transfer;
	/* The channel's owner; NULL in the library tier. */
	const struct safedma_client *client;
	/* The memory: a mapping, at the range's offset; or else what is to be pinned, and for whom. */
	struct safedma_mapping *mapping;
	const struct iov_iter *iter;
	struct safedma_account *account;
	/* SAFEDMA_WHOLE_PAGES */
	u64 flags;
	/* The driver's wait(), for a holder that collects. */
	long (*wait)(void *context);
	/* Count only what it pins against max_oneshots, and wait for room there. */
	bool shares;
	/* Return once the transfer has all its slices, and not at its end. */
	bool detaches;
	/* Any signal cancels the transfer. */
	bool interruptible;

	/* Out. Unless the transfer was added, the outcome is a refusal, which has had no event. */
	struct safedma_outcome outcome;
	bool added;
	bool bounced;
};

/* Makes @iter a range of the caller's, which need not have been checked. */
int __must_check safedma_oneshot_user_range(struct iov_iter *iter, u64 address, u64 length,
					    struct safedma_result *result);

/* Checks the transfer, and runs it. Returns the outcome's errno. */
int safedma_oneshot_run(struct safedma_oneshot *oneshot);

#endif
