// SPDX-License-Identifier: GPL-2.0-only
/* Takes a provider's channels, as the firmware or an adoption names them, and makes a card. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/property.h>

#include "../window.h"
#include "bridge.h"

/* An idle stream waits this out before it parks. */
#define DRAIN_MS 100
#define WATCH_PERIOD (HZ / 4)

/*
 * The kernel's driver for AMD's XDMA core differs from other slaves in ways that it does not state.
 * Its address advances, in the card's own space, and its PCI parent does the DMA.
 */
static bool is_xdma(const struct dma_chan *chan)
{
	const struct device *provider = chan->device->dev;

	return !strcmp(dev_driver_string(provider), "xdma") && provider->parent &&
	       dev_is_pci(provider->parent) && chan->device->filter.fn;
}

/* Only its filter tells. That takes a struct xdma_chan_info, which is just a direction. */
static unsigned int xdma_direction(struct dma_chan *chan)
{
	enum dma_transfer_direction direction = DMA_MEM_TO_DEV;

	return chan->device->filter.fn(chan, &direction) ? SAFEDMA_TO_CARD : SAFEDMA_FROM_CARD;
}

static struct device *dma_device_of(struct dma_chan *chan)
{
	if (is_xdma(chan))
		return chan->device->dev->parent;
	/* A few providers give each channel an address space of its own. */
	return chan->dev->device.dma_mask ? &chan->dev->device : chan->device->dev;
}

/*
 * The link unbinds us before the provider, and binds us again after it. A provider offers its
 * channels while it is still probing, and may have no interrupts yet.
 */
static int provider_hold(struct bridge *bridge, struct dma_chan *chan)
{
	struct device *provider = chan->device->dev;

	if (!device_link_add(bridge->dev, provider, DL_FLAG_AUTOPROBE_CONSUMER))
		return bridge_refuse(bridge, -ENODEV, "it cannot be linked to %s", dev_name(provider));
	if (READ_ONCE(provider->links.status) != DL_DEV_DRIVER_BOUND)
		return bridge_refuse(bridge, -EPROBE_DEFER, "its driver is not ready");
	if (bridge->dma_device && bridge->dma_device != dma_device_of(chan))
		return bridge_refuse(bridge, -EINVAL, "its channels belong to different DMA devices");
	bridge->dma_device = dma_device_of(chan);
	return 0;
}

/* Takes @chan over, also if it fails. SAFEDMA_BOTH_WAYS stands for a memcpy channel. */
static int channel_add(struct bridge *bridge, struct dma_chan *chan, const char *name,
		       unsigned int directions)
{
	struct bridge_channel *channel = kvzalloc(sizeof(*channel), GFP_KERNEL);

	if (!channel) {
		dma_release_channel(chan);
		return -ENOMEM;
	}
	bridge_channel_init(channel);
	channel->bridge = bridge;
	channel->chan = chan;
	channel->name = name;
	channel->directions = directions;
	if (directions == SAFEDMA_BOTH_WAYS)
		channel->mode = BRIDGE_COPY;
	else if (is_xdma(chan))
		channel->mode = BRIDGE_ADVANCING;
	else
		channel->mode = bridge->size ? BRIDGE_FIFO : BRIDGE_STREAM;
	bridge->channels[bridge->nr_channels++] = channel;
	return provider_hold(bridge, chan);
}

static unsigned int directions_named(const char *name)
{
	if (str_has_prefix(name, "tx"))
		return SAFEDMA_TO_CARD;
	if (str_has_prefix(name, "rx"))
		return SAFEDMA_FROM_CARD;
	return str_has_prefix(name, "memory") ? SAFEDMA_BOTH_WAYS : 0;
}

static int channels_take_described(struct bridge *bridge)
{
	const struct resource *window =
		platform_get_resource(to_platform_device(bridge->dev), IORESOURCE_MEM, 0);
	const int count = device_property_read_string_array(bridge->dev, "dma-names", NULL, 0);
	const char *names[BRIDGE_MAX_CHANNELS];
	int ret = 0;

	if (count < 1 || count > BRIDGE_MAX_CHANNELS ||
	    device_property_read_string_array(bridge->dev, "dma-names", names, count) != count)
		return bridge_refuse(bridge, -EINVAL, "dma-names must name 1 to %d channels",
				     BRIDGE_MAX_CHANNELS);
	if (window) {
		bridge->base = window->start;
		bridge->size = resource_size(window);
	}
	bridge->trusts_terminate = device_property_read_bool(bridge->dev, "safedma,trust-terminate");
	for (int i = 0; !ret && i < count; i++) {
		struct dma_chan *chan;

		if (!directions_named(names[i]))
			return bridge_refuse(bridge, -EINVAL,
					     "the name '%s' must begin with rx, tx or memory", names[i]);
		chan = dma_request_chan(bridge->dev, names[i]);
		if (IS_ERR(chan))
			return bridge_refuse(bridge, PTR_ERR(chan),
					     "the channel '%s' is missing or in use", names[i]);
		ret = channel_add(bridge, chan, names[i], directions_named(names[i]));
	}
	return ret;
}

struct search {
	const char *provider;
	bool has_free_channel;
};

static bool channel_is_sought(struct dma_chan *chan, void *context)
{
	const struct device *provider = chan->device->dev, *parent = provider->parent;
	struct search *search = context;

	if (strcmp(dev_name(provider), search->provider) &&
	    !(parent && dev_is_pci(parent) && !dev_is_pci(provider) &&
	      !strcmp(dev_name(parent), search->provider)))
		return false;
	search->has_free_channel = true;
	return is_xdma(chan) || dma_has_cap(DMA_MEMCPY, chan->device->cap_mask);
}

/* All of XDMA's channels, or one that copies: a provider's others may serve peripherals. */
static int channels_take_adopted(struct bridge *bridge, const struct card_window *adoption)
{
	struct search search = { .provider = adoption->device };
	dma_cap_mask_t any;
	int ret = 0;

	bridge->base = adoption->base;
	bridge->size = adoption->size;
	dma_cap_zero(any);
	while (!ret && bridge->nr_channels < BRIDGE_MAX_CHANNELS) {
		struct dma_chan *chan = dma_request_channel(any, channel_is_sought, &search);

		if (!chan)
			break;
		if (!is_xdma(chan))
			return channel_add(bridge, chan, "memory", SAFEDMA_BOTH_WAYS);
		ret = channel_add(bridge, chan, NULL, xdma_direction(chan));
	}
	if (ret || bridge->nr_channels)
		return ret;
	if (!search.has_free_channel)
		return bridge_refuse(bridge, -EPROBE_DEFER, "it has no free channel");
	return bridge_refuse(bridge, -ENODEV,
			     "it has only slave channels, whose wiring a device tree must describe");
}

/* The kernel's RAM and every driver's registers are claimed, so a window can be neither. */
static int window_claim(struct bridge *bridge)
{
	const u64 last = bridge->base + bridge->size - 1;

	if (last > PHYS_ADDR_MAX || bridge->size > SIZE_MAX ||
	    !devm_request_mem_region(bridge->dev, bridge->base, bridge->size, KBUILD_MODNAME))
		return bridge_refuse(bridge, -EBUSY,
				     "the window %#llx-%#llx is RAM, is in use, or lies beyond this machine's addresses",
				     bridge->base, last);
	return 0;
}

static int window_map(struct bridge *bridge)
{
	struct device *dev = bridge->dma_device;

	/* The kernel would WARN. */
	if (bridge->base + bridge->size - 1 > min_not_zero(dma_get_mask(dev), dev->bus_dma_limit))
		return bridge_refuse(bridge, -EINVAL, "its engine cannot reach the window");
	bridge->mapped = dma_map_resource(dev, bridge->base, bridge->size, DMA_BIDIRECTIONAL, 0);
	if (dma_mapping_error(dev, bridge->mapped))
		return bridge_refuse(bridge, -ENOMEM, "the window cannot be mapped for its engine");
	bridge->is_mapped = true;
	return 0;
}

static int slave_prepare(struct bridge *bridge, struct bridge_channel *channel)
{
	const bool sends = channel->directions == SAFEDMA_TO_CARD;
	struct dma_slave_caps caps;
	const bool has_caps = !dma_get_slave_caps(channel->chan, &caps);

	if (!channel->chan->device->device_prep_slave_sg ||
	    (has_caps && !(caps.directions & BIT(sends ? DMA_MEM_TO_DEV : DMA_DEV_TO_MEM))))
		return bridge_refuse(bridge, -EINVAL, "'%s' is no slave channel with that direction",
				     channel->name);
	if (channel->mode == BRIDGE_STREAM)
		return 0;
	if (!is_power_of_2(bridge->size) || bridge->size > DMA_SLAVE_BUSWIDTH_16_BYTES ||
	    (has_caps && !((sends ? caps.dst_addr_widths : caps.src_addr_widths) & BIT(bridge->size))) ||
	    bridge_channel_configure(channel, bridge->base))
		return bridge_refuse(bridge, -EINVAL, "'%s' cannot serve a FIFO that is %llu bytes wide",
				     channel->name, bridge->size);
	return 0;
}

static int channel_prepare(struct bridge *bridge, struct bridge_channel *channel)
{
	struct dma_device *provider = channel->chan->device;

	if (channel->mode == BRIDGE_STREAM || channel->mode == BRIDGE_FIFO)
		return slave_prepare(bridge, channel);
	/* Without one, any user could stall XDMA for good, or copy from anywhere in RAM. */
	if (!bridge->size)
		return bridge_refuse(bridge, -EINVAL, "it needs a window, which says where the memory is");
	if (!IS_ALIGNED(bridge->base, BIT_ULL(provider->copy_align)))
		return bridge_refuse(bridge, -EINVAL, "the window's base is not aligned for its engine");
	if (channel->mode == BRIDGE_ADVANCING)
		return xdma_direction(channel->chan) == channel->directions ? 0 :
			bridge_refuse(bridge, -EINVAL, "'%s' has the other direction", channel->name);
	if (!dma_has_cap(DMA_MEMCPY, provider->cap_mask))
		return bridge_refuse(bridge, -EINVAL, "'%s' cannot copy memory", channel->name);
	return bridge->is_mapped ? 0 : window_map(bridge);
}

/*
 * A slave gets one segment at a time. Some providers move only the first of several, and a short
 * packet leaves a hole in the middle of them, which a residue cannot express.
 */
static struct safedma_channel_config channel_describe(const struct bridge_channel *channel)
{
	const struct bridge *bridge = channel->bridge;
	struct safedma_channel_config config = {
		.name = channel->name,
		.kind = SAFEDMA_CHANNEL_ADDRESSED,
		.directions = channel->directions,
		.limits = {
			.alignment = 1U << channel->chan->device->copy_align,
			.max_segment_bytes = dma_get_max_seg_size(bridge->dma_device),
			.max_segments = BRIDGE_MAX_SEGMENTS,
			.queue_depth = BRIDGE_QUEUE_DEPTH,
		},
		.submit = bridge_channel_submit,
	};

	device_property_read_u32(bridge->dev, "safedma,max-segment-bytes",
				 &config.limits.max_segment_bytes);
	if (channel->mode == BRIDGE_FIFO) {
		config.kind = SAFEDMA_CHANNEL_FIXED;
		config.limits.alignment = max_t(u32, config.limits.alignment, bridge->size);
		config.limits.max_segments = 1;
	} else if (channel->mode == BRIDGE_STREAM) {
		config.kind = SAFEDMA_CHANNEL_STREAM;
		config.properties = SAFEDMA_CHANNEL_UNCOUNTED;
		config.limits.max_segments = 1;
	}
	return config;
}

static bool bridge_is_idle(struct bridge *bridge)
{
	for (unsigned int i = 0; i < bridge->nr_channels; i++) {
		if (!bridge_channel_is_idle(bridge->channels[i]))
			return false;
	}
	return true;
}

/* dmaengine has no reset. The card is quiet all the same once its last descriptor has completed. */
static int bridge_reset(void *driver_data)
{
	struct bridge *bridge = driver_data;
	bool idle;

	if (!bridge->registered)
		return -EOPNOTSUPP;
	idle = bridge_is_idle(bridge);
	WRITE_ONCE(bridge->overdue, !idle);
	if (idle)
		return 0;
	queue_delayed_work(system_freezable_wq, &bridge->watch, WATCH_PERIOD);
	return -EBUSY;
}

/* Ends the quarantine when that happens. Unbinding waits for this under the device lock. */
static void bridge_watch(struct work_struct *work)
{
	struct bridge *bridge = container_of(to_delayed_work(work), struct bridge, watch);

	if (!READ_ONCE(bridge->overdue))
		return;
	if (!bridge_is_idle(bridge) || !device_trylock(bridge->dev)) {
		queue_delayed_work(system_freezable_wq, &bridge->watch, WATCH_PERIOD);
		return;
	}
	safedma_card_pause(bridge->card, SAFEDMA_CODE_CARD_RESET);
	safedma_card_resume(bridge->card);
	device_unlock(bridge->dev);
}

/* Releasing a channel frees the descriptors that a busy engine reads, and lets others have it. */
static bool channel_must_stay_taken(struct bridge_channel *channel)
{
	return !bridge_channel_is_idle(channel) &&
	       READ_ONCE(channel->chan->device->dev->links.status) != DL_DEV_UNBINDING;
}

/*
 * The card has been withdrawn. If a descriptor is left, its pages are quarantined, and the window's
 * address is never used again. Terminating it is all that dmaengine lets a client do.
 */
static void bridge_release(void *context)
{
	struct bridge *bridge = context;

	cancel_delayed_work_sync(&bridge->watch);
	if (bridge->is_mapped && bridge_is_idle(bridge))
		dma_unmap_resource(bridge->dma_device, bridge->mapped, bridge->size,
				   DMA_BIDIRECTIONAL, 0);
	for (unsigned int i = 0; i < bridge->nr_channels; i++) {
		if (!bridge_channel_is_idle(bridge->channels[i]))
			dmaengine_terminate_sync(bridge->channels[i]->chan);
	}
	/* Not every provider waits for a callback that is just returning. */
	synchronize_rcu();
	for (unsigned int i = 0; i < bridge->nr_channels; i++) {
		/* It may yet call back, and nothing would tell when that has returned, so we stay too. */
		if (channel_must_stay_taken(bridge->channels[i])) {
			__module_get(THIS_MODULE);
			bridge->channels[i] = NULL;
			continue;
		}
		dma_release_channel(bridge->channels[i]->chan);
		bridge_channel_expect_no_call(bridge->channels[i]);
	}
	/* Releasing can call back as well. */
	synchronize_rcu();
	for (unsigned int i = 0; i < bridge->nr_channels; i++)
		kvfree(bridge->channels[i]);
	if (bridge->card)
		safedma_card_put(bridge->card);
}

static int bridge_register(struct bridge *bridge, struct safedma_channel_config *channels)
{
	const struct safedma_window_config window = { NULL, bridge->size, SAFEDMA_BOTH_WAYS };
	const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.name = "dmaengine",
		.dma_bits = fls64(dma_get_mask(bridge->dma_device)),
		.drain_ms = DRAIN_MS,
		.ops = { .stop = bridge_channel_stop, .reset = bridge_reset },
		.channels = channels,
		.nr_channels = bridge->nr_channels,
		.windows = &window,
		.nr_windows = !!bridge->size,
		.dma_device = bridge->dma_device,
	};
	struct safedma_card *card = devm_safedma_card_register(bridge->dev, &config, bridge);

	if (card == ERR_PTR(-ENOTRECOVERABLE))
		return bridge_refuse(bridge, -ENOTRECOVERABLE,
				     "it was unbound with an unfinished descriptor, and is quarantined until the next boot");
	if (IS_ERR(card))
		return bridge_refuse(bridge, PTR_ERR(card), "its limits do not make a card; see dmesg");
	bridge->card = safedma_card_get(card);
	bridge->registered = true;
	return devm_safedma_card_publish(card);
}

int bridge_probe(struct platform_device *device)
{
	const struct card_window *adoption = dev_get_platdata(&device->dev);
	struct bridge *bridge = devm_kzalloc(&device->dev, sizeof(*bridge), GFP_KERNEL);
	struct safedma_channel_config *configs =
		devm_kcalloc(&device->dev, BRIDGE_MAX_CHANNELS, sizeof(*configs), GFP_KERNEL);
	int ret;

	if (!bridge || !configs)
		return -ENOMEM;
	bridge->dev = &device->dev;
	INIT_DELAYED_WORK(&bridge->watch, bridge_watch);
	ret = devm_add_action_or_reset(bridge->dev, bridge_release, bridge);
	ret = ret ?: adoption ? channels_take_adopted(bridge, adoption) :
				channels_take_described(bridge);
	if (!ret && bridge->size && bridge->channels[0]->mode != BRIDGE_ADVANCING)
		ret = window_claim(bridge);
	for (unsigned int i = 0; !ret && i < bridge->nr_channels; i++) {
		ret = channel_prepare(bridge, bridge->channels[i]);
		configs[i] = channel_describe(bridge->channels[i]);
	}
	return ret ?: bridge_register(bridge, configs);
}
