/* SPDX-License-Identifier: GPL-2.0-only */
/* A channel has one owner at a time, so that stopping it hurts no one else. */
#ifndef SAFEDMA_CLAIM_H
#define SAFEDMA_CLAIM_H

#include "api/ioctl.h"

struct safedma_channel;

int __must_check safedma_claim_take(struct safedma_call *call);
int __must_check safedma_claim_release(struct safedma_call *call);

/* At close. Never waits for the ladder. */
void safedma_claim_drop_all(struct safedma_session *session);

/* The caller's own channel of that index. It may be released meanwhile, by another thread. */
struct safedma_channel *__must_check safedma_claim_find(struct safedma_call *call,
							unsigned int index);

/* The same, with its engine locked. */
struct safedma_channel *__must_check safedma_claim_lock(struct safedma_call *call,
							unsigned int index);

#endif
