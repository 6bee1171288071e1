// SPDX-License-Identifier: GPL-2.0-only
/*
 * A driver that goes through the vendor API when it is bound, in the task that binds it and on that
 * task's memory. The bind fails with the errno of the first call that does. It takes only a PCI
 * device that driver_override gives it, for the sake of its IOMMU, and never touches the hardware.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/safedma.h>

#define TOUR_BYTES PAGE_SIZE

static unsigned long address;
module_param(address, ulong, 0644);
MODULE_PARM_DESC(address, "A page of the task's memory");

static int region_fd;
module_param(region_fd, int, 0644);
MODULE_PARM_DESC(region_fd, "The task's safedma node");

static unsigned int region_id;
module_param(region_id, uint, 0644);
MODULE_PARM_DESC(region_id, "A region of one page on that node");

static bool accelerator;
module_param(accelerator, bool, 0644);
MODULE_PARM_DESC(accelerator, "The card has standing mappings, and no channel");

static int tour_stop(void *data, unsigned int channel)
{
	return 0;
}

static int tour_start(void *context, const struct safedma_piece *piece)
{
	return 0;
}

static long tour_wait(void *context)
{
	return TOUR_BYTES;
}

static const struct safedma_request request = {
	.direction = SAFEDMA_TO_CARD,
	.length = TOUR_BYTES,
	.start = tour_start,
	.wait = tour_wait,
};

static int tour_end_and_cancel(struct safedma_card *card, struct safedma_mapping *mapping)
{
	u64 ticket;
	long ret = safedma_begin(mapping, &request, &ticket, NULL);

	if (ret < 0)
		return ret;
	ret = safedma_end(card, ticket, TOUR_BYTES, NULL) ?:
	      safedma_begin(mapping, &request, &ticket, NULL);
	if (ret < 0)
		return ret;
	ret = safedma_cancel(card, ticket, -ECANCELED, NULL);
	return ret == -ECANCELED ? 0 : ret ?: -EPROTO;
}

static int tour_region(struct safedma_card *card, struct safedma_region *region)
{
	struct safedma_mapping *mapping;
	int error;

	if (IS_ERR(region))
		return PTR_ERR(region);
	mapping = safedma_map(card, region, SAFEDMA_TO_CARD, NULL);
	safedma_unpin(region);
	error = PTR_ERR_OR_ZERO(mapping) ?: tour_end_and_cancel(card, mapping);
	safedma_unmap(mapping);
	return error;
}

static int tour_card(struct safedma_card *card)
{
	const void __user *page = (const void __user *)address;
	dma_addr_t descriptors;
	int error;

	if (!safedma_descriptors_alloc(card, TOUR_BYTES, &descriptors))
		return -ENOMEM;
	error = safedma_window_set_size(card, 0, TOUR_BYTES) ?: devm_safedma_card_publish(card) ?:
		tour_region(card, safedma_pin(page, TOUR_BYTES, SAFEDMA_TO_CARD, 0, NULL)) ?:
		tour_region(card, safedma_pin_shared(region_fd, region_id, NULL));
	if (error)
		return error;
	safedma_card_pause(card, SAFEDMA_CODE_SUSPENDED);
	return safedma_card_resume(card) ?:
	       min_t(ssize_t, safedma_oneshot(card, page, &request, NULL), 0);
}

static atomic_t revocations;

static int tour_revoke(void *data, const struct safedma_mapping *mapping)
{
	atomic_inc(&revocations);
	return 0;
}

static int tour_grant(void *expected, dma_addr_t first)
{
	return first == *(dma_addr_t *)expected + 1 ? 0 : -EPROTO;
}

static int tour_stand(struct safedma_card *card, struct safedma_region *region)
{
	dma_addr_t first;
	struct safedma_grant grant = { 1, 1, SAFEDMA_TO_CARD, tour_grant, &first };
	struct safedma_mapping *mapping;
	int error;

	if (IS_ERR(region))
		return PTR_ERR(region);
	atomic_set(&revocations, 0);
	mapping = safedma_map_standing(card, region, SAFEDMA_TO_CARD, &first, NULL);
	safedma_unpin(region);
	if (IS_ERR(mapping))
		return PTR_ERR(mapping);
	error = safedma_sync_for_card(mapping, 0, TOUR_BYTES, NULL) ?: safedma_grant(mapping, &grant, NULL);
	grant.directions = SAFEDMA_FROM_CARD;
	if (safedma_grant(mapping, &grant, NULL) != -EACCES || safedma_revoke(mapping, NULL) ||
	    safedma_sync_for_cpu(mapping, 0, TOUR_BYTES, NULL) != -ECANCELED ||
	    safedma_revoke(mapping, NULL) || atomic_read(&revocations) != 1)
		error = -EPROTO;
	safedma_unmap(mapping);
	return error;
}

static int tour_accelerator(struct device *dev)
{
	static const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.dma_bits = 64,
		.revoke = tour_revoke,
	};
	struct safedma_card *card = devm_safedma_card_register(dev, &config, NULL);
	const void __user *page = (const void __user *)address;
	dma_addr_t descriptors;

	if (IS_ERR(card))
		return PTR_ERR(card);
	if (safedma_descriptors_alloc(card, TOUR_BYTES, &descriptors))
		return -EPROTO;
	return devm_safedma_card_publish(card) ?:
	       tour_stand(card, safedma_pin(page, TOUR_BYTES, SAFEDMA_TO_CARD, 0, NULL)) ?:
	       tour_stand(card, safedma_region_alloc_user(card, 3 * TOUR_BYTES, SAFEDMA_BELOW_4_GIB,
							  NULL));
}

static int tour_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	static const struct safedma_channel_config channel = { .directions = SAFEDMA_TO_CARD };
	static const struct safedma_window_config window = { .directions = SAFEDMA_TO_CARD };
	static const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.dma_bits = 64,
		.ops.stop = tour_stop,
		.channels = &channel,
		.nr_channels = 1,
		.windows = &window,
		.nr_windows = 1,
	};
	struct safedma_card *card;

	if (accelerator)
		return tour_accelerator(&pci->dev);
	card = devm_safedma_card_register(&pci->dev, &config, NULL);
	return PTR_ERR_OR_ZERO(card) ?: tour_card(card);
}

static struct pci_driver tour_driver = {
	.name = KBUILD_MODNAME,
	.probe = tour_probe,
};
module_pci_driver(tour_driver);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("Goes through safedma's vendor API when it is bound, for tests");
MODULE_LICENSE("GPL");
