// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's own XDMA driver is a platform driver. This gives it the model's registers. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_data/amd_xdma.h>
#include <linux/platform_device.h>

#define CONTROL_BAR 1
#define MAX_CHANNELS 4
#define VECTORS 12

static struct xdma_chan_info directions[] = { { DMA_MEM_TO_DEV }, { DMA_DEV_TO_MEM } };

/* The driver takes a range of interrupts, which a quiet guest hands out in one piece. */
static int allocate_interrupts(struct pci_dev *pci)
{
	int error = pci_alloc_irq_vectors(pci, VECTORS, VECTORS, PCI_IRQ_MSIX);

	if (error < 0)
		return error;
	return pci_irq_vector(pci, VECTORS - 1) - pci_irq_vector(pci, 0) == VECTORS - 1 ? 0 : -ERANGE;
}

static int parent_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct dma_slave_map *map = devm_kcalloc(&pci->dev, 2, sizeof(*map), GFP_KERNEL);
	struct xdma_platdata data = { MAX_CHANNELS, 2, map };
	struct platform_device *child;
	struct resource resources[2];
	int error;

	if (!map)
		return -ENOMEM;
	map[0] = (struct dma_slave_map){ pci_name(pci), "h2c", &directions[0] };
	map[1] = (struct dma_slave_map){ pci_name(pci), "c2h", &directions[1] };
	error = pcim_enable_device(pci) ?: dma_set_mask_and_coherent(&pci->dev, DMA_BIT_MASK(64)) ?:
		allocate_interrupts(pci);
	if (error)
		return error;
	pci_set_master(pci);

	resources[0] = DEFINE_RES_MEM(pci_resource_start(pci, CONTROL_BAR),
				      pci_resource_len(pci, CONTROL_BAR));
	resources[0].parent = &pci->resource[CONTROL_BAR];
	resources[1] = DEFINE_RES_NAMED(pci_irq_vector(pci, 0), VECTORS, NULL, IORESOURCE_IRQ);
	child = platform_device_register_resndata(&pci->dev, "xdma", PLATFORM_DEVID_AUTO, resources,
						  ARRAY_SIZE(resources), &data, sizeof(data));
	pci_set_drvdata(pci, child);
	return PTR_ERR_OR_ZERO(child);
}

static void parent_remove(struct pci_dev *pci)
{
	platform_device_unregister(pci_get_drvdata(pci));
}

static const struct pci_device_id parent_ids[] = { { PCI_VDEVICE(XILINX, 0x9038) }, {} };

static struct pci_driver parent_driver = {
	.name = KBUILD_MODNAME,
	.id_table = parent_ids,
	.probe = parent_probe,
	.remove = parent_remove,
};
module_pci_driver(parent_driver);

MODULE_DESCRIPTION("Hands the XDMA model to the kernel's own driver");
MODULE_LICENSE("GPL");
