/* SPDX-License-Identifier: GPL-2.0-only */
/* Asynchronous transfers: submitted in batches, and reaped from the session's queue. */
#ifndef SAFEDMA_QUEUE_H
#define SAFEDMA_QUEUE_H

#include "api/ioctl.h"

int __must_check safedma_queue_submit(struct safedma_call *call);
int __must_check safedma_queue_reap(struct safedma_call *call);
int __must_check safedma_queue_cancel(struct safedma_call *call);

/* Frees the completions that nobody reaped. */
void safedma_queue_discard(struct safedma_session *session);

#endif
