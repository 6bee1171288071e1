// SPDX-License-Identifier: GPL-2.0-only
/* Drives the model through the kernel's own driver. Write an exercise's name to `run`. */
#include <linux/delay.h>
#include <linux/dma/amd_xdma.h>
#include <linux/dmaengine.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/random.h>
#include <linux/sizes.h>

#include "knobs.h"

#define BUFFER_BYTES SZ_1M
#define PATIENCE_MS 20000

enum { H2C, C2H };

struct bench {
	struct pci_dev *pci;
	void __iomem *user_bar;
	struct dma_chan *channels[2];
	u8 *buffers[2];
	dma_addr_t addresses[2];
	atomic_t callbacks;
};

#define expect(condition) ({							\
	bool holds = (condition);						\
	if (!holds)								\
		pr_err("line %d: %s does not hold\n", __LINE__, #condition);	\
	holds;									\
})

#define eventually(condition) expect(({						\
	for (int waited = 0; waited < PATIENCE_MS && !(condition); waited += 20)	\
		msleep(20);							\
	(condition);								\
}))

static void __iomem *card_knob(struct bench *bench, enum xdma_card_knob knob)
{
	return bench->user_bar + XDMA_CARD_KNOBS + 4 * knob;
}

static void __iomem *engine_knob(struct bench *bench, int way, enum xdma_engine_knob knob)
{
	return bench->user_bar + XDMA_ENGINE_KNOBS(way, 0) + 4 * knob;
}

static void count_callback(void *bench)
{
	atomic_inc(&((struct bench *)bench)->callbacks);
}

static enum dma_transfer_direction aim(struct bench *bench, int way, u64 card_address)
{
	struct dma_slave_config config = { .src_addr = card_address, .dst_addr = card_address };

	dmaengine_slave_config(bench->channels[way], &config);
	return way == H2C ? DMA_MEM_TO_DEV : DMA_DEV_TO_MEM;
}

static dma_cookie_t issue(struct bench *bench, int way, struct dma_async_tx_descriptor *transfer)
{
	dma_cookie_t cookie;

	if (!transfer)
		return -ENOMEM;
	transfer->callback = count_callback;
	transfer->callback_param = bench;
	cookie = dmaengine_submit(transfer);
	dma_async_issue_pending(bench->channels[way]);
	return cookie;
}

/* Sends off the whole buffer, as descriptors of `step` bytes. */
static dma_cookie_t start(struct bench *bench, int way, u64 card_address, unsigned int step)
{
	struct dma_async_tx_descriptor *transfer;
	struct scatterlist *entry;
	struct sg_table table;
	int i;

	if (sg_alloc_table(&table, DIV_ROUND_UP(BUFFER_BYTES, step), GFP_KERNEL))
		return -ENOMEM;
	for_each_sgtable_sg(&table, entry, i) {
		sg_dma_address(entry) = bench->addresses[way] + i * step;
		sg_dma_len(entry) = min(step, BUFFER_BYTES - i * step);
	}
	transfer = dmaengine_prep_slave_sg(bench->channels[way], table.sgl, table.nents,
					   aim(bench, way, card_address), DMA_PREP_INTERRUPT);
	sg_free_table(&table);
	return issue(bench, way, transfer);
}

static bool ends_as(struct bench *bench, int way, dma_cookie_t cookie, enum dma_status status)
{
	struct dma_chan *channel = bench->channels[way];

	return expect(cookie > 0) && eventually(dmaengine_tx_status(channel, cookie, NULL) == status);
}

static bool copy(struct bench *bench, int way, u64 card_address, unsigned int step)
{
	return ends_as(bench, way, start(bench, way, card_address, step), DMA_COMPLETE);
}

static bool buffers_match(struct bench *bench)
{
	return expect(!memcmp(bench->buffers[H2C], bench->buffers[C2H], BUFFER_BYTES));
}

/* With over 4,096 descriptors the driver chains its blocks, and starts the engine twice. */
static bool round_trip(struct bench *bench)
{
	u64 address = XDMA_MEMORY_BYTES - BUFFER_BYTES - 3;

	writel(0, engine_knob(bench, H2C, XDMA_FETCHED_DESCRIPTORS));
	return copy(bench, H2C, address, 201) && copy(bench, C2H, address, 70001) &&
	       buffers_match(bench) &&
	       expect(readl(engine_knob(bench, H2C, XDMA_FETCHED_DESCRIPTORS)) ==
		      DIV_ROUND_UP(BUFFER_BYTES, 201));
}

static bool cycle(struct bench *bench)
{
	struct dma_async_tx_descriptor *transfer;

	writel(SZ_16M, engine_knob(bench, C2H, XDMA_BYTES_PER_SECOND));
	if (!copy(bench, H2C, 0, BUFFER_BYTES))
		return false;
	transfer = dmaengine_prep_dma_cyclic(bench->channels[C2H], bench->addresses[C2H], SZ_256K,
					     SZ_64K, aim(bench, C2H, 0), DMA_PREP_INTERRUPT);
	return expect(issue(bench, C2H, transfer) > 0) &&
	       eventually(atomic_read(&bench->callbacks) > 12) &&
	       expect(!memcmp(bench->buffers[H2C], bench->buffers[C2H] + 3 * SZ_64K, SZ_64K));
}

static bool beyond_memory(struct bench *bench)
{
	return ends_as(bench, C2H, start(bench, C2H, XDMA_MEMORY_BYTES - 1, SZ_4K), DMA_ERROR);
}

static bool planted_fault(struct bench *bench)
{
	writel(0, engine_knob(bench, H2C, XDMA_MOVED_BYTES));
	writel(3, engine_knob(bench, H2C, XDMA_FAULT_AFTER));
	writel(BIT(19), engine_knob(bench, H2C, XDMA_FAULT));
	return ends_as(bench, H2C, start(bench, H2C, 0, SZ_4K), DMA_ERROR) &&
	       expect(readl(engine_knob(bench, H2C, XDMA_MOVED_BYTES)) == 3 * SZ_4K);
}

/* The driver gives up waiting, and the engine then writes the rest of that one descriptor. */
static bool late_stop(struct bench *bench)
{
	void __iomem *stall = engine_knob(bench, C2H, XDMA_STALL_AFTER);
	void __iomem *stops = engine_knob(bench, C2H, XDMA_STOPS);

	writel(0, stops);
	writel(100, stall);
	if (!copy(bench, H2C, 0, BUFFER_BYTES) || !expect(start(bench, C2H, 0, SZ_4K) > 0) ||
	    !eventually(!readl(stall)))
		return false;
	dmaengine_terminate_sync(bench->channels[C2H]);
	if (!expect(!readl(stops) && !memchr_inv(bench->buffers[C2H] + 100, 0, SZ_4K)))
		return false;
	writel(XDMA_UNLIMITED, stall);
	return eventually(readl(stops) == 1) &&
	       expect(!memcmp(bench->buffers[H2C], bench->buffers[C2H], SZ_4K)) &&
	       expect(!memchr_inv(bench->buffers[C2H] + SZ_4K, 0, SZ_4K));
}

static irqreturn_t count_interrupt(int irq, void *bench)
{
	count_callback(bench);
	return IRQ_HANDLED;
}

static bool user_interrupt(struct bench *bench)
{
	struct platform_device *core = pci_get_drvdata(bench->pci);
	int irq = xdma_get_user_irq(core, 2);
	bool passed;

	if (!expect(irq > 0 && !request_irq(irq, count_interrupt, 0, KBUILD_MODNAME, bench)))
		return false;
	writel(BIT(2), card_knob(bench, XDMA_USER_PULSES));
	msleep(20);
	passed = expect(!atomic_read(&bench->callbacks)) && !xdma_enable_user_irq(core, irq) &&
		 eventually(atomic_read(&bench->callbacks) == 1);
	xdma_disable_user_irq(core, irq);
	free_irq(irq, bench);
	return passed;
}

static bool open_way(struct bench *bench, int way)
{
	struct dma_chan *channel = dma_request_chan(&bench->pci->dev, way == H2C ? "h2c" : "c2h");

	bench->channels[way] = IS_ERR(channel) ? NULL : channel;
	bench->buffers[way] = dma_alloc_coherent(&bench->pci->dev, BUFFER_BYTES,
						 &bench->addresses[way], GFP_KERNEL);
	return expect(bench->channels[way] && bench->buffers[way]);
}

static void close_way(struct bench *bench, int way)
{
	if (bench->channels[way]) {
		dmaengine_terminate_sync(bench->channels[way]);
		dma_release_channel(bench->channels[way]);
	}
	if (bench->buffers[way])
		dma_free_coherent(&bench->pci->dev, BUFFER_BYTES, bench->buffers[way],
				  bench->addresses[way]);
}

/* A driver that was written for the silicon must break none of the model's rules. */
static int run_on_card(bool (*exercise)(struct bench *))
{
	struct bench bench = { .pci = pci_get_device(PCI_VENDOR_ID_XILINX, 0x9038, NULL) };
	bool passed = false;

	if (!bench.pci)
		return -ENODEV;
	bench.user_bar = pci_ioremap_bar(bench.pci, 0);
	if (bench.user_bar && open_way(&bench, H2C) && open_way(&bench, C2H)) {
		get_random_bytes(bench.buffers[H2C], BUFFER_BYTES);
		passed = exercise(&bench) && expect(!readl(card_knob(&bench, XDMA_MISUSES))) &&
			 expect(!readl(card_knob(&bench, XDMA_REFUSED_ACCESSES)));
	}
	close_way(&bench, C2H);
	close_way(&bench, H2C);
	iounmap(bench.user_bar);
	pci_dev_put(bench.pci);
	return passed ? 0 : -EIO;
}

static int run_exercise(const char *name, const struct kernel_param *parameter)
{
	static const struct {
		const char *name;
		bool (*run)(struct bench *bench);
	} exercises[] = {
		{ "round_trip", round_trip },
		{ "cycle", cycle },
		{ "beyond_memory", beyond_memory },
		{ "planted_fault", planted_fault },
		{ "late_stop", late_stop },
		{ "user_interrupt", user_interrupt },
	};

	for (int i = 0; i < ARRAY_SIZE(exercises); i++)
		if (sysfs_streq(name, exercises[i].name))
			return run_on_card(exercises[i].run);
	return -EINVAL;
}
module_param_call(run, run_exercise, NULL, NULL, 0200);

MODULE_DESCRIPTION("Exercises the XDMA model through the kernel's own driver");
MODULE_LICENSE("GPL");
