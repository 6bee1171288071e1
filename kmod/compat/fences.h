/* SPDX-License-Identifier: GPL-2.0-only */
/* Before Linux 5.19, an exporter's own work on a dma-buf is behind its one exclusive fence. */
#ifndef SAFEDMA_COMPAT_FENCES_H
#define SAFEDMA_COMPAT_FENCES_H

#include <linux/dma-resv.h>

#include "compat/probed.h"

/* Interruptible. A negative result is an errno. */
static inline long safedma_compat_await_exporter(struct dma_resv *resv)
{
#if defined(SAFEDMA_HAVE_FENCE_USAGES)
	return dma_resv_wait_timeout(resv, DMA_RESV_USAGE_KERNEL, true, MAX_SCHEDULE_TIMEOUT);
#elif defined(SAFEDMA_HAVE_RCU_FENCE_WAIT)
	return dma_resv_wait_timeout_rcu(resv, false, true, MAX_SCHEDULE_TIMEOUT);
#else
	return dma_resv_wait_timeout(resv, false, true, MAX_SCHEDULE_TIMEOUT);
#endif
}

#endif
