// SPDX-License-Identifier: GPL-2.0-only
/* The newest kernels keep among a device's flags whether its DMA is coherent. */
#include <linux/device.h>

void *const probe = dev_assign_dma_coherent;
