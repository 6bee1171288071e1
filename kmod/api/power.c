// SPDX-License-Identifier: GPL-2.0-only
/* Ready-made handlers for suspend and for PCI's error recovery. Each holds the device lock. */
#include <linux/pci.h>
#include <linux/pm.h>

#include "api/node.h"
#include "core/ladder.h"

static void device_pause(struct device *dev, enum safedma_code why)
{
	struct safedma_card *card = safedma_card_of(dev);

	if (card)
		safedma_card_pause(card, why);
}

/* A card that cannot be proven quiet is quarantined, which is as safe asleep as awake. */
static int power_suspend(struct device *dev)
{
	device_pause(dev, SAFEDMA_CODE_SUSPENDED);
	return 0;
}

static int power_resume(struct device *dev)
{
	struct safedma_card *card = safedma_card_of(dev);

	if (!card)
		return 0;
	safedma_bus_remember(&card->bus);
	return safedma_card_resume(card);
}

const struct dev_pm_ops safedma_pm_ops = { SYSTEM_SLEEP_PM_OPS(power_suspend, power_resume) };

static pci_ers_result_t recovery_error_detected(struct pci_dev *pci, pci_channel_state_t state)
{
	struct safedma_card *card = safedma_card_of(&pci->dev);

	if (!card)
		return PCI_ERS_RESULT_NONE;
	safedma_card_pause(card, SAFEDMA_CODE_BUS_ERROR);
	if (state == pci_channel_io_perm_failure) {
		safedma_ladder_give_up(card);
		return PCI_ERS_RESULT_DISCONNECT;
	}
	return state == pci_channel_io_frozen ? PCI_ERS_RESULT_NEED_RESET :
						PCI_ERS_RESULT_CAN_RECOVER;
}

static pci_ers_result_t recovery_slot_reset(struct pci_dev *pci)
{
	struct safedma_card *card = safedma_card_of(&pci->dev);

	if (card)
		safedma_bus_recall(&card->bus);
	return PCI_ERS_RESULT_RECOVERED;
}

static void recovery_reset_prepare(struct pci_dev *pci)
{
	device_pause(&pci->dev, SAFEDMA_CODE_CARD_RESET);
}

static void recovery_resume(struct pci_dev *pci)
{
	power_resume(&pci->dev);
}

const struct pci_error_handlers safedma_pci_error_handlers = {
	.error_detected = recovery_error_detected,
	.slot_reset = recovery_slot_reset,
	.resume = recovery_resume,
	.reset_prepare = recovery_reset_prepare,
	.reset_done = recovery_resume,
};
