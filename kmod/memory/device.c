// SPDX-License-Identifier: GPL-2.0-only
#include <linux/dma-direct.h>
#include <linux/dma-map-ops.h>
#include <linux/iommu.h>
#include <linux/pci.h>
#include <xen/xen.h>
#ifdef CONFIG_XEN
#include <xen/page.h>
#endif

#include "memory/device.h"

void safedma_dma_init(struct safedma_dma_device *dma, struct device *dev, struct device *anchor,
		      const struct safedma_source *source, unsigned int bits)
{
	dma->dev = get_device(dev);
	dma->anchor = anchor;
	dma->source = source;
	dma->bits = bits;
	dma->coherent = dev_is_dma_coherent(dev);
	dma->unmapped_at = jiffies;
	init_rwsem(&dma->lock);
	mutex_init(&dma->lists_lock);
	INIT_LIST_HEAD(&dma->mappings);
	INIT_LIST_HEAD(&dma->descriptors);
}

void safedma_dma_uninit(struct safedma_dma_device *dma)
{
	put_device(dma->dev);
}

static int dma_set_parameters(struct safedma_dma_device *dma, u32 max_segment)
{
	struct device *dev = dma->dev;
	const int ret = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(dma->bits));

	if (ret)
		return ret;
	if (!dev->dma_parms)
		return dma->align_mask ? -EINVAL : 0;
	/* With this mask, a bounced address is as well aligned as the memory behind it. */
	dma_set_min_align_mask(dev, dma->align_mask);
	dma_set_max_seg_size(dev, max_t(u32, max_segment, PAGE_SIZE));
	return 0;
}

int safedma_dma_configure(struct safedma_dma_device *dma, bool own, u32 alignment, u32 max_segment)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dma->dev);
	int ret;

	dma->align_mask = dma_get_min_align_mask(dma->dev) | (alignment - 1);
	if (own)
		ret = dma_set_parameters(dma, max_segment);
	else
		ret = dma->dev->dma_mask && dma_get_mask(dma->dev) <= DMA_BIT_MASK(dma->bits) ? 0 :
												-EINVAL;
	if (ret)
		return ret;
	dma->domain = domain;
	dma->map_ops = get_dma_ops(dma->dev);
	if (domain && iommu_is_dma_domain(domain))
		dma->properties = SAFEDMA_CARD_IOMMU;
	else if (dma_max_mapping_size(dma->dev) != SIZE_MAX)
		dma->properties = SAFEDMA_CARD_MAY_BOUNCE;
	return 0;
}

int safedma_dma_check_reach(const struct safedma_dma_device *dma, struct safedma_result *result)
{
	struct device *dev = dma->dev;
	const u64 reach = safedma_dma_reach(dma);
	u64 needed;

	if (dma->properties & SAFEDMA_CARD_IOMMU)
		return 0;
	needed = dma_get_required_mask(dev);
	/* The bounce pool is only promised to lie below 4 GiB. */
	if (reach >= needed || (dma->properties & SAFEDMA_CARD_MAY_BOUNCE &&
				dma_get_mask(dev) >= DMA_BIT_MASK(32)))
		return 0;
	return safedma_fail_with(result, SAFEDMA_CODE_NARROW_MASK, fls64(needed), fls64(reach));
}

static u64 highest_bar_address(void)
{
	struct pci_dev *peer = NULL;
	u64 highest = 0;

	for_each_pci_dev(peer) {
		for (int bar = 0; bar < PCI_STD_NUM_BARS; bar++)
			highest = max_t(u64, highest, pci_resource_end(peer, bar));
	}
	return highest;
}

/* Where the memory lies shows only once it is mapped, and by then the DMA API has WARNed. */
int safedma_dma_check_foreign(const struct safedma_dma_device *dma, struct safedma_result *result)
{
	const u64 reach = safedma_dma_reach(dma);
	u64 needed;

	if (dma->properties & SAFEDMA_CARD_IOMMU || (reach == U64_MAX && !dma->properties))
		return 0;
	needed = max(dma_get_required_mask(dma->dev), highest_bar_address());
	if (reach < needed)
		return safedma_fail_with(result, SAFEDMA_CODE_DMABUF_OUT_OF_REACH, fls64(needed),
					 fls64(reach));
	if (dma->properties & SAFEDMA_CARD_MAY_BOUNCE)
		return safedma_fail(result, SAFEDMA_CODE_DMABUF_BOUNCES);
	return 0;
}

/* Removal takes a device off its bus, then takes its lock, and only then takes it off its IOMMU. */
bool safedma_dma_unchanged(const struct safedma_dma_device *dma)
{
	struct device *dev = dma->dev;
	struct device *listed = dev->bus ? bus_find_device_by_name(dev->bus, NULL, dev_name(dev)) : NULL;
	const bool present = listed == dev;

	device_lock_assert(dev);
	put_device(listed);
	if (!present)
		return !(dma->properties & SAFEDMA_CARD_IOMMU);
	/* Unbind may leave the domain, and yet take away the operations that map through it. */
	return iommu_get_domain_for_dev(dev) == dma->domain && get_dma_ops(dev) == dma->map_ops;
}

size_t safedma_dma_max_mapping(const struct safedma_dma_device *dma)
{
	return min_t(size_t, dma_max_mapping_size(dma->dev), dma_get_max_seg_size(dma->dev));
}

/* Xen's guests know their memory by other addresses than their devices do. */
static phys_addr_t machine_address(phys_addr_t memory)
{
#ifdef CONFIG_XEN
	if (xen_domain())
		return (phys_addr_t)pfn_to_bfn(XEN_PFN_DOWN(memory)) << XEN_PAGE_SHIFT |
		       xen_offset_in_page(memory);
#endif
	return memory;
}

bool safedma_dma_bounced(const struct safedma_dma_device *dma, dma_addr_t address,
			 phys_addr_t memory)
{
	struct device *dev = dma->dev;

	if (dma->properties & SAFEDMA_CARD_IOMMU) {
		/* Only parts of pages bounce, and only for these two kinds of device. */
		if (!(dev_is_pci(dev) && to_pci_dev(dev)->untrusted) && dma->coherent)
			return false;
		return iommu_iova_to_phys(iommu_get_domain_for_dev(dev), address) != memory;
	}
	/* A platform's own DMA operations translate addresses, and only Xen's also bounce. */
	if (get_dma_ops(dev) && !xen_domain())
		return false;
	return dma_to_phys(dev, address) != machine_address(memory);
}
