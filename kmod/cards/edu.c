// SPDX-License-Identifier: GPL-2.0-only
/*
 * QEMU's "edu" teaching card, as the worked example of the engine tier. The card has one DMA
 * engine that copies between host memory and a buffer of its own, and raises an interrupt 100 ms
 * later. The driver says what the card can do and how to stop it; safedma does the rest.
 */
#include <linux/interrupt.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/safedma.h>

#define EDU_VENDOR		0x1234
#define EDU_DEVICE		0x11e8

#define EDU_IRQ_STATUS		0x24
#define EDU_IRQ_ACK		0x64
#define  EDU_IRQ_DMA		BIT(8)
#define EDU_DMA_SOURCE		0x80
#define EDU_DMA_TARGET		0x88
#define EDU_DMA_COUNT		0x90
#define EDU_DMA_COMMAND		0x98
#define  EDU_DMA_RUN		BIT(0)
#define  EDU_DMA_TO_HOST	BIT(1)
#define  EDU_DMA_RAISE_IRQ	BIT(2)

#define EDU_BUFFER		0x40000
/* The buffer has 4,096 bytes, but a transfer that reaches the last one aborts QEMU 7.2. */
#define EDU_BUFFER_SIZE		4095

#define EDU_DRAIN_MS		300
#define EDU_IDLE_TIMEOUT_US	(5 * USEC_PER_SEC)

static unsigned int dma_bits = 28;
module_param(dma_bits, uint, 0444);
MODULE_PARM_DESC(dma_bits, "The width of QEMU's dma_mask for the card");

struct edu {
	void __iomem *registers;
	struct safedma_card *card;

	/* Guards the piece that the engine is running. A ticket of 0 means none. */
	spinlock_t lock;
	u64 ticket;
	u32 length;
};

static bool edu_running(const struct edu *edu)
{
	return readl(edu->registers + EDU_DMA_COMMAND) & EDU_DMA_RUN;
}

static int edu_submit(void *driver_data, const struct safedma_piece *piece)
{
	const bool to_host = piece->direction == SAFEDMA_FROM_CARD;
	const u64 on_card = EDU_BUFFER + piece->card_offset;
	const u64 on_host = piece->segments[0].address;
	struct edu *edu = driver_data;

	/* A running engine ignores its registers. */
	if (edu_running(edu))
		return -EBUSY;

	spin_lock_irq(&edu->lock);
	edu->ticket = piece->ticket;
	edu->length = piece->length;
	writeq(to_host ? on_card : on_host, edu->registers + EDU_DMA_SOURCE);
	writeq(to_host ? on_host : on_card, edu->registers + EDU_DMA_TARGET);
	writeq(piece->length, edu->registers + EDU_DMA_COUNT);
	writeq(EDU_DMA_RUN | EDU_DMA_RAISE_IRQ | (to_host ? EDU_DMA_TO_HOST : 0),
	       edu->registers + EDU_DMA_COMMAND);
	spin_unlock_irq(&edu->lock);
	return 0;
}

static irqreturn_t edu_interrupt(int irq, void *driver_data)
{
	struct edu *edu = driver_data;
	const u32 status = readl(edu->registers + EDU_IRQ_STATUS);

	/* The line is shared, and a card that has gone reads as all ones. */
	if (!(status & EDU_IRQ_DMA) || PCI_POSSIBLE_ERROR(status))
		return IRQ_NONE;
	writel(status, edu->registers + EDU_IRQ_ACK);

	/* The interrupt may be a stopped piece's, so it is the idle engine that counts. */
	spin_lock(&edu->lock);
	if (edu->ticket && !edu_running(edu)) {
		safedma_complete(edu->card, edu->ticket, 0, edu->length);
		edu->ticket = 0;
	}
	spin_unlock(&edu->lock);
	return IRQ_HANDLED;
}

/* The card has no abort, so the only honest stop is to see the engine finish. */
static int edu_stop(void *driver_data, unsigned int channel)
{
	struct edu *edu = driver_data;
	bool running;

	spin_lock_irq(&edu->lock);
	edu->ticket = 0;
	spin_unlock_irq(&edu->lock);
	return read_poll_timeout(edu_running, running, !running, USEC_PER_MSEC, EDU_IDLE_TIMEOUT_US,
				 false, edu);
}

static const struct safedma_channel_config edu_channel = {
	.name = "dma",
	.kind = SAFEDMA_CHANNEL_ADDRESSED,
	.directions = SAFEDMA_BOTH_WAYS,
	.limits = { .max_segments = 1 },
	.submit = edu_submit,
};

static const struct safedma_window_config edu_window = {
	.name = "buffer",
	.size = EDU_BUFFER_SIZE,
	.directions = SAFEDMA_BOTH_WAYS,
};

/* There is no remove(): unbinding undoes these steps in reverse, and so stops the card first. */
static int edu_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.name = "edu",
		.dma_bits = dma_bits,
		.drain_ms = EDU_DRAIN_MS,
		.ops = { .stop = edu_stop },
		.channels = &edu_channel,
		.nr_channels = 1,
		.windows = &edu_window,
		.nr_windows = 1,
	};
	struct edu *edu = devm_kzalloc(&pci->dev, sizeof(*edu), GFP_KERNEL);
	int ret;

	if (!edu)
		return -ENOMEM;
	spin_lock_init(&edu->lock);
	ret = pcim_enable_device(pci);
	if (ret)
		return ret;
	edu->registers = devm_ioremap_resource(&pci->dev, &pci->resource[0]);
	if (IS_ERR(edu->registers))
		return PTR_ERR(edu->registers);

	edu->card = devm_safedma_card_register(&pci->dev, &config, edu);
	if (IS_ERR(edu->card))
		return PTR_ERR(edu->card);
	ret = devm_request_irq(&pci->dev, pci->irq, edu_interrupt, IRQF_SHARED, KBUILD_MODNAME, edu);
	if (ret)
		return ret;
	pci_set_master(pci);
	return devm_safedma_card_publish(edu->card);
}

static const struct pci_device_id edu_ids[] = {
	{ PCI_DEVICE(EDU_VENDOR, EDU_DEVICE) },
	{}
};
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.err_handler = &safedma_pci_error_handlers,
	.driver.pm = &safedma_pm_ops,
};
module_pci_driver(edu_driver);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("safedma's driver for QEMU's edu card");
MODULE_LICENSE("GPL");
