// SPDX-License-Identifier: GPL-2.0-only
/* From 5.15 on, a kernel has all that old/helpers.h stands in for. */
#include <linux/highmem.h>
#include <linux/iommu.h>
#include <linux/pci.h>

void *const probe[] = { iommu_is_dma_domain, kmap_local_page, memset_page, pci_dev_trylock,
			rb_add, vma_lookup };
