// SPDX-License-Identifier: GPL-2.0-only
/* A card that moves each piece as it comes, and completes it from a hard interrupt. */
#include <linux/dma-direct.h>
#include <linux/iommu.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <linux/vmalloc.h>

#include "client.h"

static char dma_device[32];
module_param_string(dma_device, dma_device, sizeof(dma_device), 0444);
MODULE_PARM_DESC(dma_device, "A PCI device, behind whose IOMMU the card then does its DMA");

static struct client hardware;
static struct platform_device *client_device;

static int client_copy(struct client *client, const struct safedma_piece *piece, u32 offset)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(client->dma_device);

	if (offset + piece->length > CLIENT_MEMORY_BYTES)
		return -ERANGE;
	for (unsigned int i = 0; i < piece->nr_segments; i++) {
		const struct safedma_segment *segment = &piece->segments[i];
		const phys_addr_t host = domain ? iommu_iova_to_phys(domain, segment->address) :
						  dma_to_phys(client->dma_device, segment->address);

		if (!host)
			return -EFAULT;
		if (piece->direction == SAFEDMA_TO_CARD)
			memcpy(client->memory + offset, phys_to_virt(host), segment->length);
		else
			memcpy(phys_to_virt(host), client->memory + offset, segment->length);
		offset += segment->length;
	}
	return 0;
}

static int client_submit(void *data, const struct safedma_piece *piece)
{
	const bool fifo = piece->fixed || piece->channel == CLIENT_CHANNEL_STREAM;
	struct client_report report = { .ticket = piece->ticket };
	struct client *client = data;

	spin_lock_irq(&client->lock);
	if (client->pieces_until_failure && !--client->pieces_until_failure)
		report.error = -EREMOTEIO;
	else
		report.error = client_copy(client, piece,
					   fifo ? client->fifo_position : piece->card_offset);
	report.bytes = report.error ? 0 : piece->length;
	client->fifo_position += fifo ? report.bytes : 0;
	if (client->log.count < CLIENT_LOG_PIECES)
		client->log.pieces[client->log.count++] = (struct client_piece) {
			piece->card_offset, piece->length, piece->hint, piece->fixed, piece->last,
		};
	WARN(!kfifo_put(&client->reports[piece->channel], report), "the queue's depth is passed");
	spin_unlock_irq(&client->lock);
	irq_work_queue(&client->interrupt);
	return 0;
}

static void client_interrupt(struct irq_work *work)
{
	struct client *client = container_of(work, struct client, interrupt);
	struct client_report report;

	spin_lock(&client->lock);
	for (unsigned int i = 0; i < CLIENT_NR_CHANNELS && !client->hold; i++) {
		while (kfifo_get(&client->reports[i], &report))
			safedma_complete(client->card, report.ticket, report.error, report.bytes);
	}
	spin_unlock(&client->lock);
}

static int client_stop(void *data, unsigned int channel)
{
	struct client *client = data;

	spin_lock_irq(&client->lock);
	kfifo_reset(&client->reports[channel]);
	spin_unlock_irq(&client->lock);
	return 0;
}

/* An IOMMU joins pages that are not neighbours, so no segment crosses one. */
#define CLIENT_CHANNEL(kind_, congruence_) {			\
	.kind = kind_,						\
	.directions = SAFEDMA_BOTH_WAYS,			\
	.limits = {						\
		.boundary = PAGE_SIZE,				\
		.max_piece_bytes = CLIENT_PIECE_BYTES,		\
		.queue_depth = CLIENT_DEPTH,			\
	},							\
	.submit = client_submit,				\
	.congruence = congruence_,				\
}

static const struct safedma_channel_config client_channels[CLIENT_NR_CHANNELS] = {
	[CLIENT_CHANNEL_ADDRESSED] = CLIENT_CHANNEL(SAFEDMA_CHANNEL_ADDRESSED, 0),
	[CLIENT_CHANNEL_CONGRUENT] = CLIENT_CHANNEL(SAFEDMA_CHANNEL_ADDRESSED, CLIENT_CONGRUENCE),
	[CLIENT_CHANNEL_STREAM] = CLIENT_CHANNEL(SAFEDMA_CHANNEL_STREAM, 0),
};

static const struct safedma_window_config client_window = {
	.size = CLIENT_MEMORY_BYTES,
	.directions = SAFEDMA_BOTH_WAYS,
};

static int client_probe(struct platform_device *device)
{
	struct client *client = &hardware;
	struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.dma_bits = 64,
		.ops.stop = client_stop,
		.channels = client_channels,
		.nr_channels = CLIENT_NR_CHANNELS,
		.windows = &client_window,
		.nr_windows = 1,
	};

	/* The CPU does this card's DMA. */
	dev_assign_dma_coherent(&device->dev, true);
	if (dma_device[0]) {
		config.dma_device = bus_find_device_by_name(&pci_bus_type, NULL, dma_device);
		if (!config.dma_device)
			return -ENODEV;
		/* The test keeps it bound. */
		put_device(config.dma_device);
		config.dma_bits = fls64(dma_get_mask(config.dma_device));
	}
	client->dma_device = config.dma_device ?: &device->dev;
	client->card = devm_safedma_card_register(&device->dev, &config, client);
	return PTR_ERR_OR_ZERO(client->card) ?: devm_safedma_card_publish(client->card) ?:
	       devm_client_node_register(&device->dev, client);
}

static struct platform_driver client_driver = {
	.driver.name = CLIENT_NAME,
	.probe = client_probe,
};

static void client_exit(void)
{
	platform_device_unregister(client_device);
	platform_driver_unregister(&client_driver);
	irq_work_sync(&hardware.interrupt);
	vfree(hardware.memory);
}
module_exit(client_exit);

static int __init client_init(void)
{
	int error = platform_driver_register(&client_driver);

	if (error)
		return error;
	spin_lock_init(&hardware.lock);
	init_irq_work(&hardware.interrupt, client_interrupt);
	for (unsigned int i = 0; i < CLIENT_NR_CHANNELS; i++)
		INIT_KFIFO(hardware.reports[i]);
	hardware.memory = vzalloc(CLIENT_MEMORY_BYTES);
	client_device = hardware.memory ?
		platform_device_register_simple(CLIENT_NAME, PLATFORM_DEVID_NONE, NULL, 0) :
		ERR_PTR(-ENOMEM);
	error = PTR_ERR_OR_ZERO(client_device);
	if (error)
		client_exit();
	return error;
}
module_init(client_init);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("A driver that claims its own channels on request, for tests");
MODULE_LICENSE("GPL");
