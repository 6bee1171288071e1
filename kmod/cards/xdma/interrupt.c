// SPDX-License-Identifier: GPL-2.0-only
/* With MSI-X, each engine has a vector and then each user interrupt. Otherwise all share one. */
#include <linux/interrupt.h>
#include <linux/module.h>

#include "xdma.h"

enum { MODE_BEST, MODE_MSI, MODE_LEGACY, MODE_MSIX };

static unsigned int interrupt_mode;
module_param(interrupt_mode, uint, 0644);
MODULE_PARM_DESC(interrupt_mode, "0: the best that the card has; 1: MSI; 2: legacy; 3: MSI-X");

static irqreturn_t engine_interrupt(int irq, void *engine)
{
	xdma_engine_service(engine);
	return IRQ_HANDLED;
}

static irqreturn_t user_interrupt(int irq, void *data)
{
	const struct xdma_line *line = data;

	safedma_interrupt_raise(line->xdma->card, line - line->xdma->lines);
	return IRQ_HANDLED;
}

static bool requests_serve(struct xdma *xdma)
{
	const unsigned long engines = readl(xdma->registers + XDMA_ENGINE_REQUESTS);
	const unsigned long users = readl(xdma->registers + XDMA_USER_REQUESTS);
	unsigned int i;

	if (PCI_POSSIBLE_ERROR((u32)(engines | users)) || !(engines | users))
		return false;
	/* A legacy line stays up until a program has served the design, so it waits for that. */
	if (users && !xdma->pci->msi_enabled)
		writel(users, xdma->registers + XDMA_USER_ENABLE + XDMA_CLEAR);
	for_each_set_bit(i, &users, XDMA_USER_INTERRUPTS)
		safedma_interrupt_raise(xdma->card, i);

	/* Enabling an engine anew makes a message of any event that came in between. */
	writel(engines, xdma->registers + XDMA_ENGINE_ENABLE + XDMA_CLEAR);
	for_each_set_bit(i, &engines, xdma->nr_engines)
		xdma_engine_service(&xdma->engines[i]);
	writel(engines, xdma->registers + XDMA_ENGINE_ENABLE + XDMA_SET);
	return true;
}

static irqreturn_t shared_interrupt(int irq, void *data)
{
	struct xdma *xdma = data;
	bool ours;

	spin_lock(&xdma->interrupt_lock);
	ours = !READ_ONCE(xdma->muted) && !pci_channel_offline(xdma->pci) && requests_serve(xdma);
	spin_unlock(&xdma->interrupt_lock);
	return IRQ_RETVAL(ours);
}

void xdma_interrupt_unmask(void *driver_data, unsigned int line)
{
	const struct xdma *xdma = driver_data;

	if (!pci_dev_msi_enabled(xdma->pci))
		writel(BIT(line), xdma->registers + XDMA_USER_ENABLE + XDMA_SET);
}

/* A byte for each source holds its MSI-X vector, or its legacy pin. */
static void vectors_assign(struct xdma *xdma, unsigned int table, unsigned int first,
			   unsigned int count)
{
	const struct pci_dev *pci = xdma->pci;
	const u32 shared = pci->msi_enabled || !pci->pin ? 0 : (pci->pin - 1) * 0x01010101;

	for (unsigned int i = 0; i < count; i += sizeof(u32))
		writel(pci->msix_enabled ? 0x03020100 + (first + i) * 0x01010101 : shared,
		       xdma->registers + table + i);
}

void xdma_interrupts_enable(struct xdma *xdma)
{
	/* AMD's driver does this in every mode, for cores that hang with the legacy line disabled. */
	pci_intx(xdma->pci, true);
	vectors_assign(xdma, XDMA_ENGINE_VECTORS, 0, xdma->nr_engines);
	vectors_assign(xdma, XDMA_USER_VECTORS, xdma->nr_engines, XDMA_USER_INTERRUPTS);
	WRITE_ONCE(xdma->muted, false);
	if (!xdma->polled)
		writel(BIT(xdma->nr_engines) - 1, xdma->registers + XDMA_ENGINE_ENABLE + XDMA_SET);
	writel(BIT(XDMA_USER_INTERRUPTS) - 1, xdma->registers + XDMA_USER_ENABLE + XDMA_SET);
}

/* Runs while nothing can submit a piece or unmask a line. */
void xdma_mute(void *driver_data)
{
	struct xdma *xdma = driver_data;

	spin_lock_irq(&xdma->interrupt_lock);
	xdma->muted = true;
	writel(U32_MAX, xdma->registers + XDMA_ENGINE_ENABLE + XDMA_CLEAR);
	writel(U32_MAX, xdma->registers + XDMA_USER_ENABLE + XDMA_CLEAR);
	readl(xdma->registers + XDMA_USER_REQUESTS);
	spin_unlock_irq(&xdma->interrupt_lock);
	for (unsigned int i = 0; i < xdma->nr_engines; i++) {
		if (xdma->pci->msix_enabled)
			synchronize_irq(pci_irq_vector(xdma->pci, i));
		cancel_delayed_work_sync(&xdma->engines[i].poller);
	}
}

static int vector_request(struct xdma *xdma, unsigned int vector, irq_handler_t handler, void *data)
{
	return devm_request_irq(&xdma->pci->dev, pci_irq_vector(xdma->pci, vector), handler,
				pci_dev_msi_enabled(xdma->pci) ? 0 : IRQF_SHARED, KBUILD_MODNAME,
				data);
}

static int vectors_request(struct xdma *xdma)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < xdma->nr_engines; i++)
		ret = vector_request(xdma, i, engine_interrupt, &xdma->engines[i]);
	for (unsigned int i = 0; !ret && i < XDMA_USER_INTERRUPTS; i++) {
		xdma->lines[i].xdma = xdma;
		ret = vector_request(xdma, xdma->nr_engines + i, user_interrupt, &xdma->lines[i]);
	}
	return ret;
}

/* As under AMD's driver, a mode that the card lacks gives the legacy line. */
int xdma_interrupts_request(struct xdma *xdma)
{
	const unsigned int vectors = xdma->nr_engines + XDMA_USER_INTERRUPTS;
	const unsigned int mode = READ_ONCE(interrupt_mode);
	struct pci_dev *pci = xdma->pci;

	if ((mode == MODE_BEST || mode == MODE_MSIX) &&
	    pci_alloc_irq_vectors(pci, vectors, vectors, PCI_IRQ_MSIX) > 0)
		return vectors_request(xdma);
	if (((mode == MODE_BEST || mode == MODE_MSI) &&
	     pci_alloc_irq_vectors(pci, 1, 1, PCI_IRQ_MSI) > 0) || (pci->pin && pci->irq))
		return vector_request(xdma, 0, shared_interrupt, xdma);
	return xdma->polled ? 0 : -ENXIO;
}
