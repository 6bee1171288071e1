// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/dma-direct.h>
#include <linux/dma-map-ops.h>
#include <linux/iommu.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>

#include "core/bus.h"
#include "core/card.h"

/* Others, such as a sysfs reader, hold the device lock for a moment only. */
#define LOCK_TRIES 10
#define LOCK_PAUSE_MS 20

static struct pci_dev *card_pci(const struct safedma_card *card)
{
	return dev_is_pci(card->parent) ? to_pci_dev(card->parent) : NULL;
}

int safedma_bus_attach(struct safedma_card *card)
{
	struct device *dev = card->parent;
	struct iommu_domain *domain = iommu_get_domain_for_dev(dev);
	struct pci_dev *pci = card_pci(card);
	unsigned int align_mask = dma_get_min_align_mask(dev);
	unsigned int max_segment = PAGE_SIZE;
	int ret = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(card->dma_bits));

	if (ret)
		return ret;
	for (unsigned int i = 0; i < card->nr_channels; i++) {
		align_mask |= card->channels[i].limits.alignment - 1;
		max_segment = max(max_segment, card->channels[i].limits.max_segment_bytes);
	}
	/* With this mask, a bounced address is as well aligned as the memory behind it. */
	if (dev->dma_parms) {
		dma_set_min_align_mask(dev, align_mask);
		dma_set_max_seg_size(dev, max_segment);
	} else if (align_mask) {
		return -EINVAL;
	}

	if (domain && iommu_is_dma_domain(domain))
		card->properties = SAFEDMA_CARD_IOMMU;
	else if (dma_max_mapping_size(dev) != SIZE_MAX)
		card->properties = SAFEDMA_CARD_MAY_BOUNCE;
	if (pci) {
		card->pci_domain = pci_domain_nr(pci->bus);
		card->pci_id = pci_dev_id(pci);
	}
	/*
	 * Behind a sleeping port a card would seem absent, though it keeps its pending DMA. The PCI
	 * core lets go of its own hold before a driver's resources are released.
	 */
	pm_runtime_get_sync(dev);
	return 0;
}

void safedma_bus_detach(const struct safedma_card *card)
{
	pm_runtime_put(card->parent);
}

int safedma_bus_check_reach(const struct safedma_card *card, struct safedma_result *result)
{
	struct device *dev = card->parent;
	const u64 reach = min_not_zero(dma_get_mask(dev), dev->bus_dma_limit);
	u64 needed;

	if (card->properties & SAFEDMA_CARD_IOMMU)
		return 0;
	needed = dma_get_required_mask(dev);
	/* The bounce pool is only promised to lie below 4 GiB. */
	if (reach >= needed ||
	    (card->properties & SAFEDMA_CARD_MAY_BOUNCE && card->dma_bits >= 32))
		return 0;
	return safedma_fail_with(result, SAFEDMA_CODE_NARROW_MASK, fls64(needed), fls64(reach));
}

size_t safedma_bus_max_mapping(const struct safedma_card *card)
{
	return min_t(size_t, dma_max_mapping_size(card->parent),
		     dma_get_max_seg_size(card->parent));
}

/* Linux 6.1 refuses, with a WARN, some partial syncs of a bounced range that starts unaligned. */
unsigned int safedma_bus_lead(const struct safedma_card *card, unsigned int page_offset)
{
	return page_offset & dma_get_min_align_mask(card->parent);
}

bool safedma_bus_coherent(const struct safedma_card *card)
{
	return dev_is_dma_coherent(card->parent);
}

bool safedma_bus_needs_sync(const struct safedma_card *card, dma_addr_t address)
{
	return dma_need_sync(card->parent, address);
}

bool safedma_bus_bounced(const struct safedma_card *card, dma_addr_t address, phys_addr_t memory)
{
	const struct pci_dev *pci = card_pci(card);

	if (!(card->properties & SAFEDMA_CARD_IOMMU))
		return dma_to_phys(card->parent, address) != memory;
	/* Behind an IOMMU, only parts of pages bounce, and only for these two kinds of device. */
	if (!(pci && pci->untrusted) && safedma_bus_coherent(card))
		return false;
	return iommu_iova_to_phys(iommu_get_domain_for_dev(card->parent), address) != memory;
}

/*
 * Asks the bus itself: the kernel also marks a device as disconnected when error recovery gives
 * up on it, and a virtual function's vendor id reads as all ones at the best of times.
 */
static bool pci_slot_answers(struct pci_bus *bus, unsigned int devfn)
{
	u32 class;

	pci_bus_read_config_dword(bus, devfn, PCI_CLASS_REVISION, &class);
	return !PCI_POSSIBLE_ERROR(class);
}

bool safedma_bus_present(const struct safedma_card *card)
{
	const struct pci_dev *pci = card_pci(card);

	if (card->ops.present)
		return card->ops.present(card->driver_data);
	return !pci || pci->error_state == pci_channel_io_frozen ||
	       pci_slot_answers(pci->bus, pci->devfn);
}

/* Over a link that is down, saving would replace the good settings with all ones. */
static int pci_remember(struct pci_dev *pci)
{
	return pci_slot_answers(pci->bus, pci->devfn) && pci->error_state != pci_channel_io_perm_failure ?
		       pci_save_state(pci) : -EBUSY;
}

void safedma_bus_remember(const struct safedma_card *card)
{
	if (card_pci(card))
		pci_remember(card_pci(card));
}

/* Restoring uses the saved state up, and the next error recovery needs one. */
static void pci_recall(struct pci_dev *pci)
{
	if (!pci_slot_answers(pci->bus, pci->devfn))
		return;
	pci_restore_state(pci);
	pci_remember(pci);
}

void safedma_bus_recall(const struct safedma_card *card)
{
	if (card_pci(card))
		pci_recall(card_pci(card));
}

/* Not pci_reset_function(), which would call the driver's reset_prepare(), and so the ladder. */
static int pci_reset_locked(struct pci_dev *pci)
{
	int ret;

	if (!pci->reset_methods[0])
		return -EOPNOTSUPP;
	ret = pci_channel_offline(pci) ? -EBUSY : pci_remember(pci);
	if (ret)
		return ret;
	pci_write_config_word(pci, PCI_COMMAND, PCI_COMMAND_INTX_DISABLE);
	ret = __pci_reset_function_locked(pci);
	pci_recall(pci);
	return ret;
}

static bool pci_lock_briefly(struct pci_dev *pci)
{
	for (int i = 0; i < LOCK_TRIES; i++) {
		if (pci_dev_trylock(pci))
			return true;
		msleep(LOCK_PAUSE_MS);
	}
	return false;
}

int safedma_bus_function_reset(const struct safedma_card *card, bool device_locked)
{
	struct pci_dev *pci = card_pci(card);
	int ret;

	if (card->ops.function_reset)
		return card->ops.function_reset(card->driver_data);
	if (!pci)
		return -EOPNOTSUPP;
	if (device_locked)
		return pci_reset_locked(pci);
	if (!pci_lock_briefly(pci))
		return -EBUSY;
	ret = pci_reset_locked(pci);
	pci_dev_unlock(pci);
	return ret;
}

void safedma_bus_contain(struct safedma_card *card)
{
	struct pci_dev *pci = card_pci(card);

	if (!pci)
		return;
	card->contained |= pci->is_busmaster;
	pci_clear_master(pci);
	/* Or error recovery would turn it on again. */
	pci->saved_config_space[PCI_COMMAND / sizeof(u32)] &= ~PCI_COMMAND_MASTER;
}

void safedma_bus_uncontain(struct safedma_card *card)
{
	if (!card->contained)
		return;
	card->contained = false;
	pci_set_master(card_pci(card));
	pci_remember(card_pci(card));
}

static int pci_reset_unbound(struct pci_dev *pci)
{
	int ret = pm_runtime_resume_and_get(&pci->dev);

	if (ret)
		return ret;
	ret = -EBUSY;
	if (pci_lock_briefly(pci)) {
		if (!pci->dev.driver)
			ret = pci_reset_locked(pci);
		pci_dev_unlock(pci);
	}
	pm_runtime_put(&pci->dev);
	return ret;
}

static int pci_prove_slot(struct pci_bus *bus, unsigned int devfn)
{
	struct device *port = bus->self ? &bus->self->dev : NULL;
	int ret = port ? pm_runtime_resume_and_get(port) : 0;

	if (ret)
		return ret;
	if (pci_slot_answers(bus, devfn)) {
		struct pci_dev *pci = pci_get_slot(bus, devfn);

		ret = pci ? pci_reset_unbound(pci) : -EOPNOTSUPP;
		pci_dev_put(pci);
	}
	if (port)
		pm_runtime_put(port);
	return ret;
}

/* By address, since removing a device through sysfs and rescanning gives the same card anew. */
int safedma_bus_prove_unbound(const struct safedma_card *card)
{
	struct pci_bus *bus;
	int ret = -EOPNOTSUPP;

	if (!card_pci(card))
		return ret;
	pci_lock_rescan_remove();
	bus = pci_find_bus(card->pci_domain, PCI_BUS_NUM(card->pci_id));
	if (bus)
		ret = pci_prove_slot(bus, card->pci_id & 0xff);
	pci_unlock_rescan_remove();
	return ret;
}
