// SPDX-License-Identifier: GPL-2.0-only
/*
 * safedma's driver for AMD's XDMA core. PCI ids do not tell which design a card holds, so the driver
 * has none, and takes only a device whose driver_override names it.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "../window.h"
#include "xdma.h"

/* Long enough for a memory-mapped engine's queue. An idle stream waits it out before it parks. */
#define DRAIN_MS 250

static bool poll_mode;
module_param(poll_mode, bool, 0644);
MODULE_PARM_DESC(poll_mode, "Poll the engines of cards that are bound from now on");

static char refusal[160];
module_param_string(refusal, refusal, sizeof(refusal), 0444);
MODULE_PARM_DESC(refusal, "The device that was last refused, and why");

/* Guarded by the parameters' lock. A size of 0 marks a free entry. */
static struct card_window windows[XDMA_MAX_CARDS];

static struct card_window *window_find(const char *device)
{
	struct card_window *spare = NULL;

	for (struct card_window *window = windows; window < windows + XDMA_MAX_CARDS; window++) {
		if (!strcmp(window->device, device))
			return window;
		if (!window->size && !spare)
			spare = window;
	}
	return spare;
}

static int windows_set(const char *value, const struct kernel_param *parameter)
{
	struct card_window given, *window;

	if (card_window_parse(&given, value) || !IS_ALIGNED(given.base, SZ_4K))
		return -EINVAL;
	window = window_find(given.device);
	if (!window)
		return given.size ? -ENOSPC : 0;
	*window = given;
	return 0;
}

static int windows_get(char *buffer, const struct kernel_param *parameter)
{
	int length = 0;

	for (unsigned int i = 0; i < XDMA_MAX_CARDS; i++)
		length = card_window_show(&windows[i], buffer, length);
	return length;
}

module_param_call(windows, windows_set, windows_get, NULL, 0644);
MODULE_PARM_DESC(windows, "DEVICE=BASE:BYTES gives a card's memory, before binding; DEVICE= forgets it");

/* Without a window, transfers may name any address. */
static u64 window_take(struct xdma *xdma)
{
	const struct card_window *window;
	u64 size = U64_MAX;

	kernel_param_lock(THIS_MODULE);
	window = window_find(pci_name(xdma->pci));
	if (window && window->size) {
		xdma->base = window->base;
		size = window->size;
	}
	kernel_param_unlock(THIS_MODULE);
	return size;
}

static int xdma_refuse(struct pci_dev *pci, int error, const char *reason)
{
	dev_err(&pci->dev, "refused: %s\n", reason);
	kernel_param_lock(THIS_MODULE);
	snprintf(refusal, sizeof(refusal), "%s: %s", pci_name(pci), reason);
	kernel_param_unlock(THIS_MODULE);
	return error;
}

static bool core_answers(void __iomem *registers)
{
	for (enum xdma_block block = XDMA_BLOCK_IRQ; block <= XDMA_BLOCK_CONFIG; block++) {
		if (upper_16_bits(readl(registers + XDMA_BLOCK(block, 0)) ^ XDMA_ID(block, 0)))
			return false;
	}
	return true;
}

static bool bar_holds_core(struct xdma *xdma, int bar)
{
	struct pci_dev *pci = xdma->pci;

	if (pci_resource_len(pci, bar) < XDMA_CONTROL_BAR_BYTES)
		return false;
	xdma->registers = devm_ioremap(&pci->dev, pci_resource_start(pci, bar), XDMA_CONTROL_BAR_BYTES);
	if (xdma->registers && !core_answers(xdma->registers)) {
		devm_iounmap(&pci->dev, xdma->registers);
		xdma->registers = NULL;
	}
	return xdma->registers;
}

/* The core's own BAR has the user's before it and the bypass BAR behind it, if the design has them. */
static unsigned int bars_find(struct xdma *xdma, struct safedma_registers_config *configs)
{
	static const char *const names[XDMA_BARS] = { "user", "control", "bypass" };
	const unsigned long present = pci_select_bars(xdma->pci, IORESOURCE_MEM) &
				      GENMASK(PCI_STD_NUM_BARS - 1, 0);
	unsigned int bar, bars[XDMA_BARS] = { PCI_STD_NUM_BARS, PCI_STD_NUM_BARS }, count = 0;

	/* A read of the user's logic may never be answered, so the usual 64 KiB BAR is tried first. */
	for (int usual = 1; usual >= 0; usual--) {
		for_each_set_bit(bar, &present, PCI_STD_NUM_BARS) {
			if (!xdma->registers && usual == (pci_resource_len(xdma->pci, bar) == SZ_64K) &&
			    bar_holds_core(xdma, bar))
				bars[XDMA_BAR_CONTROL] = bar;
		}
	}
	if (!xdma->registers)
		return 0;
	bars[XDMA_BAR_USER] = __ffs(present);
	bars[XDMA_BAR_BYPASS] = __fls(present);

	for (enum xdma_bar role = 0; role < XDMA_BARS; role++) {
		xdma->windows[role] = -1;
		if (role != XDMA_BAR_CONTROL && bars[role] == bars[XDMA_BAR_CONTROL])
			continue;
		xdma->windows[role] = count;
		configs[count++] = (struct safedma_registers_config){
			.name = names[role],
			.address = pci_resource_start(xdma->pci, bars[role]),
			.size = pci_resource_len(xdma->pci, bars[role]),
			.properties = role == XDMA_BAR_CONTROL ? SAFEDMA_REGISTERS_PRIVILEGED : 0,
		};
	}
	return count;
}

static int engines_prepare(struct xdma *xdma)
{
	int ret = core_answers(xdma->registers) ? 0 : -ENODEV;

	for (unsigned int i = 0; !ret && i < xdma->nr_engines; i++)
		ret = xdma_engine_prepare(&xdma->engines[i]);
	return ret;
}

static int xdma_restore(void *driver_data)
{
	struct xdma *xdma = driver_data;
	const int ret = engines_prepare(xdma);

	if (ret)
		dev_err(&xdma->pci->dev, "%s\n",
			ret == -EBUSY ? "an engine is still busy" : "the design has changed or gone");
	else
		xdma_interrupts_enable(xdma);
	return ret;
}

/* Ends what is running, and sets the card up afresh, as after a reset. */
int xdma_set_offline(struct xdma *xdma, bool offline)
{
	struct device *dev = &xdma->pci->dev;
	int ret = device_lock_interruptible(dev);

	if (ret)
		return ret;
	if (dev_get_drvdata(dev) != xdma) {
		ret = -ENODEV;
	} else if (offline != xdma->offline) {
		WRITE_ONCE(xdma->offline, offline);
		safedma_card_pause(xdma->card, SAFEDMA_CODE_CARD_RESET);
		ret = safedma_card_resume(xdma->card);
	}
	device_unlock(dev);
	return ret;
}

static void xdma_free(struct kref *refs)
{
	struct xdma *xdma = container_of(refs, struct xdma, refs);

	for (unsigned int i = 0; i < xdma->nr_engines; i++)
		safedma_port_destroy(xdma->channels[i].port);
	if (xdma->card)
		safedma_card_put(xdma->card);
	pci_dev_put(xdma->pci);
	kvfree(xdma);
}

void xdma_put(void *xdma)
{
	kref_put(&((struct xdma *)xdma)->refs, xdma_free);
}

static int xdma_register(struct xdma *xdma)
{
	struct safedma_channel_config channels[XDMA_MAX_ENGINES];
	struct safedma_registers_config registers[XDMA_BARS];
	const struct safedma_window_config memory = {
		.name = "memory",
		.size = window_take(xdma),
		.directions = SAFEDMA_BOTH_WAYS,
	};
	struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.name = "xdma",
		.dma_bits = 64,
		.drain_ms = DRAIN_MS,
		.ops = { .stop = xdma_engine_stop, .restore = xdma_restore },
		.mute = xdma_mute,
		.channels = channels,
		.windows = &memory,
		.registers = registers,
		.nr_registers = bars_find(xdma, registers),
		.nr_interrupts = XDMA_USER_INTERRUPTS,
		.unmask = xdma_interrupt_unmask,
	};
	struct safedma_card *card;

	if (!config.nr_registers)
		return xdma_refuse(xdma->pci, -ENODEV, "no BAR holds the registers of an XDMA core");
	xdma_mute(xdma);
	for (int to_host = 0; to_host < 2; to_host++) {
		for (unsigned int number = 0; number < XDMA_CHANNELS_EACH_WAY; number++) {
			if (!xdma_engine_find(xdma, to_host, number, &channels[xdma->nr_engines]))
				break;
			config.nr_windows |= !xdma->engines[config.nr_channels++].stream;
		}
	}
	card = devm_safedma_card_register(&xdma->pci->dev, &config, xdma);
	if (IS_ERR(card))
		return xdma_refuse(xdma->pci, PTR_ERR(card), "safedma did not take it; see dmesg");
	xdma->card = safedma_card_get(card);
	return 0;
}

static int xdma_start(struct xdma *xdma)
{
	struct pci_dev *pci = xdma->pci;
	int ret = 0;

	/* An earlier driver may have left an engine with a descriptor for memory that is now free. */
	pci_clear_master(pci);
	if (engines_prepare(xdma) && (pci_reset_function_locked(pci) || engines_prepare(xdma)))
		return xdma_refuse(pci, -EBUSY, "an engine is busy, and no reset stops it");
	for (unsigned int i = 0; !ret && i < xdma->nr_engines; i++)
		ret = xdma_engine_alloc(&xdma->engines[i]);
	if (ret)
		return ret;
	ret = xdma_interrupts_request(xdma);
	if (ret)
		return xdma_refuse(pci, ret, "it has no usable interrupt; try poll_mode=1");
	ret = devm_add_action_or_reset(&pci->dev, xdma_mute, xdma);
	if (ret)
		return ret;
	pci_set_master(pci);
	xdma_interrupts_enable(xdma);
	return devm_safedma_card_publish(xdma->card);
}

/* There is no remove(): unbinding undoes these steps in reverse. */
static int xdma_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct xdma *xdma = kvzalloc(sizeof(*xdma), GFP_KERNEL);
	int ret;

	if (!xdma)
		return -ENOMEM;
	kref_init(&xdma->refs);
	spin_lock_init(&xdma->interrupt_lock);
	xdma->pci = pci_dev_get(pci);
	xdma->polled = READ_ONCE(poll_mode);
	pci_set_drvdata(pci, xdma);
	ret = devm_add_action_or_reset(&pci->dev, xdma_put, xdma);
	if (ret)
		return ret;
	ret = pcim_enable_device(pci);
	if (ret)
		return xdma_refuse(pci, ret, "it cannot be enabled; its BARs may have no addresses");
	return xdma_register(xdma) ?: xdma_start(xdma) ?: xdma_nodes_add(xdma);
}

static struct pci_driver xdma_driver = {
	.name = KBUILD_MODNAME,
	.probe = xdma_probe,
	.err_handler = &safedma_pci_error_handlers,
	.driver.pm = &safedma_pm_ops,
};

static int __init xdma_init(void)
{
	int ret = xdma_nodes_init();

	if (ret)
		return ret;
	ret = pci_register_driver(&xdma_driver);
	if (ret)
		xdma_nodes_uninit();
	return ret;
}
module_init(xdma_init);

static void __exit xdma_exit(void)
{
	pci_unregister_driver(&xdma_driver);
	xdma_nodes_uninit();
}
module_exit(xdma_exit);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("safedma's driver for AMD's XDMA core");
MODULE_LICENSE("GPL");
