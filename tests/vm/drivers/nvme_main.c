// SPDX-License-Identifier: GPL-2.0-only
/*
 * For the guest rig only: this driver overwrites the disk. So it is never installed, has no alias
 * that would load it, and takes nothing but QEMU's controller with the rig's serial number.
 */
#include <linux/module.h>

#include "nvme_card.h"

#define QEMU_DEVICE_NVME	0x0010
#define CARD_VECTORS		(1 + CARD_CHANNELS)

static unsigned int dma_bits = 64;
module_param(dma_bits, uint, 0644);
MODULE_PARM_DESC(dma_bits, "The width of DMA addresses, from the next bind on");

static bool library_tier;
module_param(library_tier, bool, 0644);
MODULE_PARM_DESC(library_tier, "The last channel is in the library tier, from the next bind on");

static bool library_lends;
module_param(library_lends, bool, 0644);
MODULE_PARM_DESC(library_lends, "That channel completes nothing by itself, and can be checked");

static bool fail_stop;
module_param(fail_stop, bool, 0644);
MODULE_PARM_DESC(fail_stop, "stop() leaves the card running, and says so");

static bool fail_reset;
module_param(fail_reset, bool, 0644);
MODULE_PARM_DESC(fail_reset, "reset() leaves the card running, and says so");

static unsigned int frozen_calls;
module_param(frozen_calls, uint, 0644);
MODULE_PARM_DESC(frozen_calls, "Counts the callbacks that ran while a bus error had frozen the card");

static struct nvme_card *nvme_card_enter(void *data)
{
	struct nvme_card *nvme = data;

	if (READ_ONCE(nvme->pci->error_state) == pci_channel_io_frozen)
		WRITE_ONCE(frozen_calls, READ_ONCE(frozen_calls) + 1);
	return nvme;
}

static int nvme_card_submit(void *data, const struct safedma_piece *piece)
{
	struct nvme_card *nvme = nvme_card_enter(data);

	return io_queue_submit(&nvme->queues[piece->channel], piece);
}

static int nvme_card_stop(void *data, unsigned int channel)
{
	struct nvme_card *nvme = nvme_card_enter(data);

	io_queue_forget(&nvme->queues[channel]);
	return READ_ONCE(fail_stop) ? -EIO : io_queue_delete(&nvme->queues[channel]);
}

static int nvme_card_reset(void *data)
{
	struct nvme_card *nvme = nvme_card_enter(data);
	unsigned int i;

	for (i = 0; i < CARD_CHANNELS; i++)
		io_queue_forget(&nvme->queues[i]);
	return READ_ONCE(fail_reset) ? -EIO : controller_disable(nvme);
}

static int nvme_card_restore(void *data)
{
	struct nvme_card *nvme = nvme_card_enter(data);
	unsigned int i;

	for (i = 0; i < CARD_CHANNELS; i++) {
		io_queue_forget(&nvme->queues[i]);
		nvme->queues[i].created = false;
	}
	return controller_enable(nvme);
}

static struct safedma_card *nvme_card_register(struct nvme_card *nvme)
{
	static const struct safedma_channel_config queue = {
		.name = "queue",
		.kind = SAFEDMA_CHANNEL_ADDRESSED,
		.directions = SAFEDMA_BOTH_WAYS,
		.limits = {
			.alignment = 1 << CARD_BLOCK_SHIFT,
			.max_segments = CARD_MAX_SEGMENTS,
			.max_piece_bytes = CARD_MAX_PIECE_BYTES,
			.queue_depth = CARD_QUEUE_DEPTH,
		},
		.submit = nvme_card_submit,
	};
	static const struct safedma_window_config window = {
		.name = "namespace",
		.directions = SAFEDMA_BOTH_WAYS,
	};
	struct safedma_channel_config channels[CARD_CHANNELS];
	const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.name = "nvme",
		.dma_bits = READ_ONCE(dma_bits),
		.ops = {
			.stop = nvme_card_stop,
			.reset = nvme_card_reset,
			.restore = nvme_card_restore,
		},
		.channels = channels,
		.nr_channels = CARD_CHANNELS,
		.windows = &window,
		.nr_windows = 1,
	};
	unsigned int i;

	for (i = 0; i < CARD_CHANNELS; i++)
		channels[i] = queue;
	if (READ_ONCE(library_tier))
		channels[CARD_LIBRARY_CHANNEL].submit = NULL;
	if (READ_ONCE(library_lends)) {
		channels[CARD_LIBRARY_CHANNEL].check = node_lend(nvme);
		channels[CARD_LIBRARY_CHANNEL].limits.queue_depth = 1;
	}
	return devm_safedma_card_register(&nvme->pci->dev, &config, nvme);
}

static int nvme_card_start(struct nvme_card *nvme)
{
	u64 namespace_bytes = 0;
	unsigned int i;
	int error;

	error = queue_pair_init(&nvme->admin, nvme, 0);
	if (error)
		return error;
	error = pci_alloc_irq_vectors(nvme->pci, CARD_VECTORS, CARD_VECTORS, PCI_IRQ_MSIX);
	if (error < 0)
		return error;
	for (i = 0; i < CARD_CHANNELS; i++) {
		error = io_queue_init(nvme, i);
		if (error)
			return error;
	}
	error = controller_enable(nvme) ?: controller_identify(nvme, &namespace_bytes);
	return error ?: safedma_window_set_size(nvme->card, 0, namespace_bytes);
}

static const struct pci_device_id nvme_card_ids[] = {
	{ PCI_DEVICE_SUB(PCI_VENDOR_ID_REDHAT, QEMU_DEVICE_NVME,
			 PCI_SUBVENDOR_ID_REDHAT_QUMRANET, PCI_SUBDEVICE_ID_QEMU) },
	{}
};

static int nvme_card_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct nvme_card *nvme;
	unsigned int i;
	int error;

	/* new_id and driver_override bring other devices here. */
	if (!pci_match_id(nvme_card_ids, pci))
		return -ENODEV;

	nvme = devm_kzalloc(&pci->dev, sizeof(*nvme), GFP_KERNEL);
	if (!nvme)
		return -ENOMEM;
	nvme->pci = pci;
	mutex_init(&nvme->admin_lock);
	for (i = 0; i < CARD_CHANNELS; i++) {
		nvme->queues[i].nvme = nvme;
		init_completion(&nvme->queues[i].ended);
		spin_lock_init(&nvme->queues[i].lock);
	}

	error = pcim_enable_device(pci);
	if (error)
		return error;
	nvme->registers = pcim_iomap(pci, 0, 0);
	if (!nvme->registers)
		return -ENOMEM;

	nvme->card = nvme_card_register(nvme);
	if (IS_ERR(nvme->card))
		return PTR_ERR(nvme->card);
	return nvme_card_start(nvme) ?: devm_node_create(nvme) ?:
	       devm_safedma_card_publish(nvme->card);
}

static struct pci_driver nvme_card_driver = {
	.name = KBUILD_MODNAME,
	.id_table = nvme_card_ids,
	.probe = nvme_card_probe,
	.err_handler = &safedma_pci_error_handlers,
	.driver.pm = &safedma_pm_ops,
};
module_pci_driver(nvme_card_driver);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("QEMU's NVMe controller as a safedma card, for tests");
MODULE_LICENSE("GPL");
