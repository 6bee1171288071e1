// SPDX-License-Identifier: GPL-2.0-only
/*
 * safedma's driver for LitePCIe. Each design has its own register map, and PCI ids tell nothing, so
 * the driver takes only a device whose driver_override names it, and whose map it has been given.
 */
#include <linux/interrupt.h>
#include <linux/module.h>

#include "litepcie.h"

/* Hardware that is granted fewer vectors than it has folds them, so each vector serves all engines. */
static irqreturn_t litepcie_interrupt(int irq, void *driver_data)
{
	struct litepcie *litepcie = driver_data;

	if (litepcie->map.msi_clear != LITEPCIE_ABSENT)
		writel(litepcie->interrupts, litepcie->registers + litepcie->map.msi_clear);
	litepcie_for_each_engine(engine, litepcie)
		litepcie_engine_serve(engine);
	return IRQ_HANDLED;
}

static int interrupts_request(struct litepcie *litepcie)
{
	const struct litepcie_map *map = &litepcie->map;
	const int wanted = map->msi_clear == LITEPCIE_ABSENT ? fls(litepcie->interrupts) : 1;
	struct pci_dev *pci = litepcie->pci;
	const int count = map->msix ? pci_alloc_irq_vectors(pci, wanted, wanted, PCI_IRQ_MSIX) :
				      pci_alloc_irq_vectors(pci, 1, wanted, PCI_IRQ_MSI);
	int ret = min(count, 0);

	for (int i = 0; !ret && i < count; i++)
		ret = devm_request_irq(&pci->dev, pci_irq_vector(pci, i), litepcie_interrupt, 0,
				       KBUILD_MODNAME, litepcie);
	if (ret)
		return litepcie_refuse(pci, ret, "it cannot have the %s interrupts that the map gives it",
				       map->msix ? "MSI-X" : "MSI");
	return 0;
}

/* A link that was down has lost reads, whose tags only the design's reset gives back. */
static int litepcie_restore(void *driver_data)
{
	struct litepcie *litepcie = driver_data;
	const int ret = litepcie_design_reset(litepcie);

	if (!ret)
		litepcie_design_start(litepcie);
	return ret;
}

/* A PCI reset reaches the FPGA's hard block and not the design, whose engines would go on. */
static int litepcie_function_reset(void *driver_data)
{
	return -EOPNOTSUPP;
}

static void litepcie_uninit(void *driver_data)
{
	struct litepcie *litepcie = driver_data;

	litepcie_for_each_engine(engine, litepcie)
		litepcie_engine_uninit(engine);
}

static int litepcie_register(struct litepcie *litepcie)
{
	struct pci_dev *pci = litepcie->pci;
	struct safedma_channel_config *channels =
		devm_kcalloc(&pci->dev, litepcie->map.nr_engines, sizeof(*channels), GFP_KERNEL);
	const struct safedma_registers_config registers = {
		.name = "csr",
		.address = pci_resource_start(pci, 0),
		.size = pci_resource_len(pci, 0),
		.properties = SAFEDMA_REGISTERS_PRIVILEGED,
	};
	const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.name = "litepcie",
		.dma_bits = litepcie->map.dma_bits,
		.ops = {
			.stop = litepcie_engine_stop,
			.reset = litepcie_design_reset,
			.function_reset = litepcie_function_reset,
			.restore = litepcie_restore,
		},
		.channels = channels,
		.nr_channels = litepcie->map.nr_engines,
		.registers = &registers,
		.nr_registers = 1,
	};
	int ret;

	if (!channels)
		return -ENOMEM;
	for (unsigned int i = 0; i < config.nr_channels; i++)
		litepcie_engine_init(litepcie, i, &channels[i]);
	ret = litepcie_design_recognize(litepcie) ?:
	      devm_add_action_or_reset(&pci->dev, litepcie_uninit, litepcie);
	if (ret)
		return ret;
	/* An earlier driver may have left an engine looping over memory that is now free. */
	pci_clear_master(pci);
	litepcie->card = devm_safedma_card_register(&pci->dev, &config, litepcie);
	if (IS_ERR(litepcie->card))
		return litepcie_refuse(pci, PTR_ERR(litepcie->card), "safedma did not take it");
	return 0;
}

static int litepcie_start(struct litepcie *litepcie)
{
	int ret;

	if (litepcie_design_reset(litepcie))
		return litepcie_refuse(litepcie->pci, -EBUSY, "an engine is busy, and no reset stops it");
	ret = litepcie_design_measure(litepcie) ?: interrupts_request(litepcie);
	if (ret)
		return ret;
	pci_set_master(litepcie->pci);
	litepcie_design_start(litepcie);
	return devm_safedma_card_publish(litepcie->card);
}

/* There is no remove(): unbinding undoes these steps in reverse. */
static int litepcie_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct litepcie *litepcie = devm_kzalloc(&pci->dev, sizeof(*litepcie), GFP_KERNEL);
	const u64 bar_bytes = pci_resource_flags(pci, 0) & IORESOURCE_MEM ? pci_resource_len(pci, 0) : 0;
	int ret;

	if (!litepcie)
		return -ENOMEM;
	litepcie->pci = pci;
	if (!litepcie_map_find(pci, &litepcie->map))
		return litepcie_refuse(pci, -ENODEV, "the driver has been given no map for it");
	if (!litepcie_map_fits(&litepcie->map, bar_bytes))
		return litepcie_refuse(pci, -ENODEV,
				       "the map's registers do not fit the %llu bytes of its BAR 0",
				       bar_bytes);
	ret = pcim_enable_device(pci);
	if (ret)
		return litepcie_refuse(pci, ret, "it cannot be enabled; its BARs may have no addresses");
	litepcie->registers = devm_ioremap_resource(&pci->dev, &pci->resource[0]);
	if (IS_ERR(litepcie->registers))
		return litepcie_refuse(pci, PTR_ERR(litepcie->registers), "its BAR 0 cannot be mapped");
	return litepcie_register(litepcie) ?: litepcie_start(litepcie);
}

static struct pci_driver litepcie_driver = {
	.name = KBUILD_MODNAME,
	.probe = litepcie_probe,
	.err_handler = &safedma_pci_error_handlers,
	.driver.pm = &safedma_pm_ops,
};
module_pci_driver(litepcie_driver);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("safedma's driver for LitePCIe designs");
MODULE_LICENSE("GPL");
