// SPDX-License-Identifier: GPL-2.0-only
/* Until 5.14, the wait for a dma-buf's fences had this name. */
#include <linux/dma-resv.h>

void *const probe = dma_resv_wait_timeout_rcu;
