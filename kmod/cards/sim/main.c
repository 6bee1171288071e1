// SPDX-License-Identifier: GPL-2.0-only
/* The one simulated device, and the driver that binds to it. */
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "sim.h"

#define SIM_DEVICE_NAME	"safedma-sim"

static unsigned int dma_bits = 64;
module_param(dma_bits, uint, 0644);
MODULE_PARM_DESC(dma_bits, "The width of DMA addresses, from the next bind on");

/* The CPU does the card's DMA, whatever the platform assumes of a device that nobody describes. */
static bool coherent = true;
module_param(coherent, bool, 0644);
MODULE_PARM_DESC(coherent, "Whether DMA counts as cache-coherent, from the next bind on");

static unsigned int drain_ms;
module_param(drain_ms, uint, 0644);
MODULE_PARM_DESC(drain_ms, "How long pieces may drain before a stop, from the next bind on");

static bool reset_wipes;
module_param(reset_wipes, bool, 0644);
MODULE_PARM_DESC(reset_wipes, "A reset sets the card's memory to zeros");

static struct sim hardware;

static int sim_refusal(enum sim_fault fault)
{
	return sim_fault_is_set(fault) || sim_fault_is_set(SIM_VANISHES) ? -EREMOTEIO : 0;
}

static int sim_stop(void *data, unsigned int channel)
{
	int error = sim_refusal(SIM_STOP_FAILS);
	struct sim *sim = data;
	struct sim_engine *engine = &sim->engines[channel];

	if (!error && channel == SIM_CHANNEL_SOURCE && sim_fault_is_set(SIM_CANNOT_ABORT)) {
		error = sim_engine_park(engine);
		if (!error)
			return 0;
	}
	sim_engine_forget(engine);
	if (!error)
		sim_engine_stop(engine);
	return error;
}

static void sim_halt(struct sim *sim)
{
	unsigned int i;

	for (i = 0; i < SIM_NR_CHANNELS; i++)
		sim_engine_halt(&sim->engines[i]);
	sim_ghosts_clear(sim);
}

static int sim_reset_unless(struct sim *sim, enum sim_fault fault)
{
	int error = sim_refusal(fault);
	unsigned int i;

	for (i = 0; i < SIM_NR_CHANNELS; i++)
		sim_engine_forget(&sim->engines[i]);
	if (error)
		return error;
	sim_halt(sim);
	if (READ_ONCE(reset_wipes))
		sim_memory_wipe(sim);
	sim_record_add(sim, &(struct sim_entry) {
		.type = SIM_ENTRY_RESET, .channel = SIM_NR_CHANNELS,
	});
	return 0;
}

static int sim_reset(void *sim)
{
	return sim_reset_unless(sim, SIM_RESET_FAILS);
}

static int sim_function_reset(void *sim)
{
	return sim_reset_unless(sim, SIM_FUNCTION_RESET_FAILS);
}

static int sim_restore(void *sim)
{
	return sim_refusal(SIM_RESTORE_FAILS);
}

/* A card that has been seen gone has lost its commands, even if the fault is cleared at once. */
static bool sim_present(void *sim)
{
	if (!sim_fault_is_set(SIM_VANISHES))
		return true;
	sim_halt(sim);
	return false;
}

static void sim_connect(struct sim *sim, struct safedma_card *card)
{
	spin_lock_irq(&sim->driver_lock);
	sim->card = card;
	spin_unlock_irq(&sim->driver_lock);
}

static void sim_disconnect(void *sim)
{
	sim_connect(sim, NULL);
}

static int sim_probe(struct platform_device *device)
{
	const struct safedma_card_config config = {
		.api_version = SAFEDMA_API_VERSION,
		.name = "sim",
		.dma_bits = READ_ONCE(dma_bits),
		.drain_ms = READ_ONCE(drain_ms),
		.ops = {
			.stop = sim_stop,
			.reset = sim_reset,
			.function_reset = sim_function_reset,
			.restore = sim_restore,
			.present = sim_present,
		},
		.channels = hardware.channels,
		.nr_channels = SIM_NR_CHANNELS,
		.windows = sim_windows,
		.nr_windows = SIM_NR_WINDOWS,
	};
	struct sim *sim = &hardware;
	struct safedma_card *card;

	/* driver_override brings other devices here. */
	if (&device->dev != sim->dev || sim_fault_is_set(SIM_VANISHES))
		return -ENODEV;

	dev_assign_dma_coherent(sim->dev, READ_ONCE(coherent));
	sim_layout_describe(sim);
	card = devm_safedma_card_register(sim->dev, &config, sim);
	if (IS_ERR(card))
		return PTR_ERR(card);
	sim_connect(sim, card);
	return devm_add_action_or_reset(sim->dev, sim_disconnect, sim) ?:
	       devm_safedma_card_publish(card) ?: devm_sim_node_register(sim);
}

#define SIM_COUNTER(name, counter)							\
	static ssize_t name##_show(struct device *dev, struct device_attribute *attribute, \
				   char *text)						\
	{										\
		return sysfs_emit(text, "%lld\n", atomic64_read(&hardware.counters[counter])); \
	}										\
	static DEVICE_ATTR_RO(name)

SIM_COUNTER(source_frames, SIM_SOURCE_FRAMES);
SIM_COUNTER(source_lost, SIM_SOURCE_LOST);
SIM_COUNTER(sink_frames, SIM_SINK_FRAMES);
SIM_COUNTER(sink_bad, SIM_SINK_BAD);
SIM_COUNTER(sink_lost, SIM_SINK_LOST);
SIM_COUNTER(violations, SIM_VIOLATIONS);

static struct attribute *sim_attrs[] = {
	&dev_attr_source_frames.attr,
	&dev_attr_source_lost.attr,
	&dev_attr_sink_frames.attr,
	&dev_attr_sink_bad.attr,
	&dev_attr_sink_lost.attr,
	&dev_attr_violations.attr,
	NULL
};
ATTRIBUTE_GROUPS(sim);

static const struct platform_device_id sim_ids[] = {
	{ .name = SIM_DEVICE_NAME },
	{}
};

static struct platform_driver sim_driver = {
	.driver = { .name = KBUILD_MODNAME, .pm = &safedma_pm_ops, .dev_groups = sim_groups },
	.id_table = sim_ids,
	.probe = sim_probe,
};

static int sim_hardware_init(struct sim *sim)
{
	struct platform_device *device;
	unsigned int i;

	xa_init(&sim->memory);
	spin_lock_init(&sim->driver_lock);
	INIT_LIST_HEAD(&sim->node_files);
	sim_ghosts_init(sim);
	for (i = 0; i < SIM_NR_CHANNELS; i++)
		sim_engine_init(sim, i);

	/* A card does not wait for the host's programs. */
	sim->workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!sim->workqueue)
		return -ENOMEM;
	device = platform_device_register_simple(SIM_DEVICE_NAME, 0, NULL, 0);
	if (IS_ERR(device)) {
		destroy_workqueue(sim->workqueue);
		return PTR_ERR(device);
	}
	sim->dev = &device->dev;
	sim_record_init(sim);
	return 0;
}

static void sim_hardware_uninit(struct sim *sim)
{
	unsigned int i;

	for (i = 0; i < SIM_NR_CHANNELS; i++)
		sim_engine_uninit(&sim->engines[i]);
	sim_ghosts_uninit(sim);
	platform_device_unregister(to_platform_device(sim->dev));
	destroy_workqueue(sim->workqueue);
	sim_memory_wipe(sim);
	sim_record_uninit(sim);
}

static int __init sim_init(void)
{
	int error = sim_hardware_init(&hardware);

	if (error)
		return error;
	error = platform_driver_register(&sim_driver);
	if (error)
		sim_hardware_uninit(&hardware);
	return error;
}
module_init(sim_init);

static void __exit sim_exit(void)
{
	platform_driver_unregister(&sim_driver);
	sim_hardware_uninit(&hardware);
}
module_exit(sim_exit);

SAFEDMA_IMPORT();
MODULE_DESCRIPTION("A software card for safedma, with switches for each misbehaviour");
MODULE_LICENSE("GPL");
