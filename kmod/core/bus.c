// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>

#include "compat/compat.h"
#include "core/bus.h"

/* Others, such as a sysfs reader, hold the device lock for a moment only. */
#define LOCK_TRIES 10
#define LOCK_PAUSE_MS 20

static struct pci_dev *bus_pci(const struct safedma_bus *bus)
{
	return dev_is_pci(bus->dev) ? to_pci_dev(bus->dev) : NULL;
}

/* The PCI device whose fate is that of the card's DMA, or NULL. */
static struct pci_dev *bus_master(const struct safedma_bus *bus)
{
	return bus->bystander ? NULL : bus_pci(bus);
}

void safedma_bus_init(struct safedma_bus *bus, struct device *dev, bool does_dma)
{
	struct pci_dev *pci;

	bus->bystander = !does_dma;
	bus->dev = get_device(dev);
	strscpy(bus->name, dev->bus ? dev->bus->name : "", sizeof(bus->name));
	pci = bus_pci(bus);
	if (pci) {
		bus->pci_domain = pci_domain_nr(pci->bus);
		bus->pci_id = pci_dev_id(pci);
	}
}

void safedma_bus_uninit(struct safedma_bus *bus)
{
	put_device(bus->dev);
}

/*
 * Behind a sleeping port a card would seem absent, though it keeps its pending DMA. The PCI core
 * lets go of its own hold before a driver's resources are released.
 */
void safedma_bus_keep_awake(const struct safedma_bus *bus)
{
	pm_runtime_get_sync(bus->dev);
}

void safedma_bus_let_sleep(const struct safedma_bus *bus)
{
	pm_runtime_put(bus->dev);
}

bool safedma_bus_frozen(const struct safedma_bus *bus)
{
	return bus_pci(bus) && bus_pci(bus)->error_state == pci_channel_io_frozen;
}

/*
 * Asks the bus itself: the kernel also marks a device as disconnected when error recovery gives
 * up on it, and a virtual function's vendor id reads as all ones at the best of times.
 */
static bool pci_slot_answers(struct pci_bus *segment, unsigned int devfn)
{
	u32 class;

	pci_bus_read_config_dword(segment, devfn, PCI_CLASS_REVISION, &class);
	return !PCI_POSSIBLE_ERROR(class);
}

bool safedma_bus_present(const struct safedma_bus *bus)
{
	const struct pci_dev *pci = bus_master(bus);

	return !pci || safedma_bus_frozen(bus) || pci_slot_answers(pci->bus, pci->devfn);
}

/* Over a link that is down, saving would replace the good settings with all ones. */
static int pci_remember(struct pci_dev *pci)
{
	return pci_slot_answers(pci->bus, pci->devfn) && pci->error_state != pci_channel_io_perm_failure ?
		       pci_save_state(pci) : -EBUSY;
}

void safedma_bus_remember(const struct safedma_bus *bus)
{
	if (bus_pci(bus))
		pci_remember(bus_pci(bus));
}

/* Restoring uses the saved state up, and the next error recovery needs one. */
static void pci_recall(struct pci_dev *pci)
{
	if (!pci_slot_answers(pci->bus, pci->devfn))
		return;
	pci_restore_state(pci);
	pci_remember(pci);
}

void safedma_bus_recall(const struct safedma_bus *bus)
{
	if (bus_pci(bus))
		pci_recall(bus_pci(bus));
}

/* Not pci_reset_function(), which would call the driver's reset_prepare(), and so the ladder. */
static int pci_reset_locked(struct pci_dev *pci)
{
	int ret;

	if (!safedma_compat_pci_has_reset(pci))
		return -EOPNOTSUPP;
	ret = pci_channel_offline(pci) ? -EBUSY : pci_remember(pci);
	if (ret)
		return ret;
	pci_write_config_word(pci, PCI_COMMAND, PCI_COMMAND_INTX_DISABLE);
	ret = __pci_reset_function_locked(pci);
	pci_recall(pci);
	return ret;
}

/* A reset may be the bridge's, whose configuration space nobody else may use meanwhile. */
static int pci_reset_unlocked(struct pci_dev *pci, bool only_unbound)
{
	struct pci_dev *bridge = pci_upstream_bridge(pci);
	int ret = -EBUSY;

	for (int i = 0; i < LOCK_TRIES; i++, msleep(LOCK_PAUSE_MS)) {
		bool locked;

		if (bridge && !pci_dev_trylock(bridge))
			continue;
		locked = pci_dev_trylock(pci);
		if (locked) {
			if (!only_unbound || !pci->dev.driver)
				ret = pci_reset_locked(pci);
			pci_dev_unlock(pci);
		}
		if (bridge)
			pci_dev_unlock(bridge);
		if (locked)
			break;
	}
	return ret;
}

/* Our caller may hold the bridge as well, and cannot tell us. Then it is blocked already. */
static int pci_reset_under_device_lock(struct pci_dev *pci)
{
	struct pci_dev *bridge = pci_upstream_bridge(pci);
	const bool blocked = bridge && pci_cfg_access_trylock(bridge);
	const int ret = pci_reset_locked(pci);

	if (blocked)
		pci_cfg_access_unlock(bridge);
	return ret;
}

bool safedma_bus_has_own_reset(const struct safedma_bus *bus)
{
	struct pci_dev *pci = bus_master(bus);
	u32 capabilities = 0;

	if (pci && !(pci->dev_flags & PCI_DEV_FLAGS_NO_FLR_RESET))
		pcie_capability_read_dword(pci, PCI_EXP_DEVCAP, &capabilities);
	return capabilities & PCI_EXP_DEVCAP_FLR;
}

int safedma_bus_function_reset(const struct safedma_bus *bus, bool device_locked)
{
	struct pci_dev *pci = bus_master(bus);

	if (!pci)
		return -EOPNOTSUPP;
	return device_locked ? pci_reset_under_device_lock(pci) : pci_reset_unlocked(pci, false);
}

void safedma_bus_contain(struct safedma_bus *bus)
{
	struct pci_dev *pci = bus_master(bus);

	if (!pci)
		return;
	bus->contained |= pci->is_busmaster;
	pci_clear_master(pci);
	/* Or error recovery would turn it on again. */
	pci->saved_config_space[PCI_COMMAND / sizeof(u32)] &= ~PCI_COMMAND_MASTER;
}

void safedma_bus_uncontain(struct safedma_bus *bus)
{
	if (!bus->contained)
		return;
	bus->contained = false;
	pci_set_master(bus_pci(bus));
	pci_remember(bus_pci(bus));
}

static int pci_reset_unbound(struct pci_dev *pci)
{
	int ret = pm_runtime_resume_and_get(&pci->dev);

	if (ret)
		return ret;
	ret = pci_reset_unlocked(pci, true);
	pm_runtime_put(&pci->dev);
	return ret;
}

static int pci_prove_slot(struct pci_bus *segment, unsigned int devfn, bool reset_proves)
{
	struct device *port = segment->self ? &segment->self->dev : NULL;
	int ret = port ? pm_runtime_resume_and_get(port) : 0;

	if (ret)
		return ret;
	if (pci_slot_answers(segment, devfn)) {
		struct pci_dev *pci = pci_get_slot(segment, devfn);

		ret = pci && reset_proves ? pci_reset_unbound(pci) : -EOPNOTSUPP;
		pci_dev_put(pci);
	}
	if (port)
		pm_runtime_put(port);
	return ret;
}

/* By address, since removing a device through sysfs and rescanning gives the same card anew. */
int safedma_bus_prove_unbound(const struct safedma_bus *bus, bool reset_proves)
{
	struct pci_bus *segment;
	int ret = -EOPNOTSUPP;

	if (!bus_master(bus))
		return ret;
	pci_lock_rescan_remove();
	segment = pci_find_bus(bus->pci_domain, PCI_BUS_NUM(bus->pci_id));
	if (segment)
		ret = pci_prove_slot(segment, bus->pci_id & 0xff, reset_proves);
	pci_unlock_rescan_remove();
	return ret;
}
