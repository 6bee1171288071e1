// SPDX-License-Identifier: GPL-2.0-only
/* From 5.19 on, each fence of a dma-buf says what it is for. */
#include <linux/dma-resv.h>

const int probe = DMA_RESV_USAGE_KERNEL;
