// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dmaengine provider in software, whose channel "tx" is looped back to "rx", and a device that
 * describes both to safedma_dmaengine as a device tree would. It has what no emulated engine has:
 * streams that stand still, residues and errors.
 */
#include <linux/dma-direct.h>
#include <linux/dmaengine.h>
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/property.h>
#include <linux/slab.h>

/* Beyond the guests' RAM, and never accessed. */
#define FIFO_ADDRESS BIT_ULL(35)
#define TX 0
#define RX 1

static unsigned int fifo_bytes;
module_param(fifo_bytes, uint, 0444);
MODULE_PARM_DESC(fifo_bytes, "Describe a FIFO of this width, instead of streams");
static bool trusted;
module_param(trusted, bool, 0444);
MODULE_PARM_DESC(trusted, "Describe terminate as trusted, and make it work; otherwise it only claims to");
static char *rx_name = "rx";
module_param(rx_name, charp, 0444);
static bool stalled;
module_param(stalled, bool, 0644);
static bool packets;
module_param(packets, bool, 0644);
MODULE_PARM_DESC(packets, "A read ends, with a residue, when the loop runs empty");
static unsigned int failures;
module_param(failures, uint, 0644);
MODULE_PARM_DESC(failures, "So many descriptors complete with an error");
static unsigned int refusals;
module_param(refusals, uint, 0644);
MODULE_PARM_DESC(refusals, "So many descriptors cannot be prepared");
static unsigned int most_held;
module_param(most_held, uint, 0444);
MODULE_PARM_DESC(most_held, "The most descriptors that one channel has held");
static unsigned int terminations;
module_param(terminations, uint, 0444);

struct descriptor {
	struct dma_async_tx_descriptor tx;
	struct list_head node;
	u8 *memory;
	u32 left;
	bool begun;
};

static struct channel {
	struct dma_chan chan;
	struct list_head held;
	bool configured;
} channels[2];

static struct dma_device engine;
static struct platform_device *provider, *client;
static DEFINE_SPINLOCK(lock);
static DEFINE_KFIFO(loop, u8, SZ_64K);

static void engine_run(struct work_struct *work);
static DECLARE_DELAYED_WORK(engine_work, engine_run);

static struct channel *channel_of(struct dma_chan *chan)
{
	return container_of(chan, struct channel, chan);
}

/* Returns a descriptor that has ended, or NULL. */
static struct descriptor *channel_move(struct channel *channel, struct dmaengine_result *result)
{
	struct descriptor *first = list_first_entry_or_null(&channel->held, struct descriptor, node);
	const bool sends = channel == &channels[TX];
	u32 moved;

	if (!first || READ_ONCE(stalled))
		return NULL;
	if (failures) {
		failures--;
		result->result = DMA_TRANS_READ_FAILED;
	} else {
		moved = sends ? kfifo_in(&loop, first->memory, first->left) :
				kfifo_out(&loop, first->memory, first->left);
		first->memory += moved;
		first->left -= moved;
		first->begun |= moved;
		if (first->left && (sends || !packets || !first->begun))
			return NULL;
	}
	result->residue = first->left;
	list_del(&first->node);
	return first;
}

static void engine_run(struct work_struct *work)
{
	for (unsigned int i = TX; i <= RX; i++) {
		struct dmaengine_result result = {};
		struct descriptor *ended;

		spin_lock(&lock);
		ended = channel_move(&channels[i], &result);
		spin_unlock(&lock);
		if (ended)
			ended->tx.callback_result(ended->tx.callback_param, &result);
		kfree(ended);
	}
	if (!list_empty(&channels[TX].held) || !list_empty(&channels[RX].held))
		schedule_delayed_work(&engine_work, 1);
}

static dma_cookie_t descriptor_submit(struct dma_async_tx_descriptor *tx)
{
	struct channel *channel = channel_of(tx->chan);
	struct list_head *each;
	unsigned int count = 0;

	spin_lock(&lock);
	list_add_tail(&container_of(tx, struct descriptor, tx)->node, &channel->held);
	list_for_each(each, &channel->held)
		count++;
	most_held = max(most_held, count);
	spin_unlock(&lock);
	return DMA_MIN_COOKIE;
}

static struct dma_async_tx_descriptor *descriptor_prepare(struct dma_chan *chan,
							  struct scatterlist *list,
							  unsigned int count,
							  enum dma_transfer_direction direction,
							  unsigned long flags, void *context)
{
	struct descriptor *descriptor;

	if (WARN_ON(count != 1 || (direction == DMA_MEM_TO_DEV) != (chan == &channels[TX].chan)) ||
	    WARN_ON(fifo_bytes && (!channel_of(chan)->configured || sg_dma_len(list) % fifo_bytes)))
		return NULL;
	if (refusals) {
		refusals--;
		return NULL;
	}
	descriptor = kzalloc(sizeof(*descriptor), GFP_NOWAIT);
	if (!descriptor)
		return NULL;
	dma_async_tx_descriptor_init(&descriptor->tx, chan);
	descriptor->tx.tx_submit = descriptor_submit;
	descriptor->memory = phys_to_virt(dma_to_phys(engine.dev, sg_dma_address(list)));
	descriptor->left = sg_dma_len(list);
	return &descriptor->tx;
}

static int channel_configure(struct dma_chan *chan, struct dma_slave_config *config)
{
	channel_of(chan)->configured =
		chan == &channels[TX].chan ?
			config->dst_addr == FIFO_ADDRESS && config->dst_addr_width == fifo_bytes :
			config->src_addr == FIFO_ADDRESS && config->src_addr_width == fifo_bytes;
	return 0;
}

static void channel_issue(struct dma_chan *chan)
{
	mod_delayed_work(system_wq, &engine_work, 0);
}

static void channel_forget(struct dma_chan *chan)
{
	struct descriptor *descriptor, *next;

	spin_lock(&lock);
	list_for_each_entry_safe(descriptor, next, &channel_of(chan)->held, node)
		kfree(descriptor);
	INIT_LIST_HEAD(&channel_of(chan)->held);
	spin_unlock(&lock);
}

static int channel_terminate(struct dma_chan *chan)
{
	terminations++;
	if (trusted)
		channel_forget(chan);
	return 0;
}

static void channel_synchronize(struct dma_chan *chan)
{
	flush_work(&engine_work.work);
}

static enum dma_status channel_status(struct dma_chan *chan, dma_cookie_t cookie,
				      struct dma_tx_state *state)
{
	return DMA_IN_PROGRESS;
}

static bool channel_is(struct dma_chan *chan, void *wanted)
{
	return chan == wanted;
}

static const struct dma_slave_map names[] = {
	{ "safedma_dmaengine.0", "tx", &channels[TX].chan },
	{ "safedma_dmaengine.0", "rx", &channels[RX].chan },
};

static void engine_unregister(void *unused)
{
	cancel_delayed_work_sync(&engine_work);
	dma_async_device_unregister(&engine);
}

static int provider_probe(struct platform_device *device)
{
	engine = (struct dma_device){
		.dev = &device->dev,
		.channels = LIST_HEAD_INIT(engine.channels),
		.filter = { channel_is, ARRAY_SIZE(names), names },
		.directions = BIT(DMA_MEM_TO_DEV) | BIT(DMA_DEV_TO_MEM),
		.src_addr_widths = BIT(4),
		.dst_addr_widths = BIT(4),
		.device_prep_slave_sg = descriptor_prepare,
		.device_config = channel_configure,
		.device_issue_pending = channel_issue,
		.device_terminate_all = channel_terminate,
		.device_synchronize = channel_synchronize,
		.device_tx_status = channel_status,
		.device_free_chan_resources = channel_forget,
	};
	dma_cap_set(DMA_SLAVE, engine.cap_mask);
	dma_cap_set(DMA_PRIVATE, engine.cap_mask);
	for (unsigned int i = TX; i <= RX; i++) {
		channels[i] = (struct channel){ .chan.device = &engine };
		INIT_LIST_HEAD(&channels[i].held);
		list_add_tail(&channels[i].chan.device_node, &engine.channels);
	}
	return dma_coerce_mask_and_coherent(&device->dev, DMA_BIT_MASK(64)) ?:
	       dma_async_device_register(&engine) ?:
	       devm_add_action_or_reset(&device->dev, engine_unregister, NULL);
}

static struct platform_driver provider_driver = {
	.probe = provider_probe,
	.driver.name = "safedma-provider",
};

static struct platform_device *client_register(void)
{
	const char *const channel_names[2] = { "tx", rx_name };
	const struct resource fifo = DEFINE_RES_MEM(FIFO_ADDRESS, fifo_bytes);
	const struct property_entry properties[] = {
		PROPERTY_ENTRY_STRING_ARRAY("dma-names", channel_names),
		trusted ? PROPERTY_ENTRY_BOOL("safedma,trust-terminate") : (struct property_entry){},
		{},
	};

	return platform_device_register_full(&(struct platform_device_info){
		.name = "safedma_dmaengine",
		.res = &fifo,
		.num_res = !!fifo_bytes,
		.properties = properties,
	});
}

static void provider_exit(void)
{
	platform_device_unregister(client);
	platform_device_unregister(provider);
	platform_driver_unregister(&provider_driver);
}
module_exit(provider_exit);

/* The client comes first, and so has to wait for its provider. */
static int __init provider_init(void)
{
	int ret = platform_driver_register(&provider_driver);

	if (ret)
		return ret;
	client = client_register();
	provider = platform_device_register_simple("safedma-provider", PLATFORM_DEVID_NONE, NULL, 0);
	ret = PTR_ERR_OR_ZERO(client) ?: PTR_ERR_OR_ZERO(provider);
	if (ret)
		provider_exit();
	return ret;
}
module_init(provider_init);

MODULE_DESCRIPTION("A dmaengine provider in software, for safedma's tests");
MODULE_LICENSE("GPL");
