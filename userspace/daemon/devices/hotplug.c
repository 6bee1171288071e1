// SPDX-License-Identifier: MIT
#include "daemon/devices/hotplug.h"

#include <systemd/sd-device.h>

#include "daemon/base/loop.h"
#include "daemon/devices/driver.h"

/* One card brings a run of events, and its driver is ready only after the last. */
#define SETTLE_NS (500 * NS_PER_MS)

enum pci_base_class {
	PCI_STORAGE = 0x01,
	PCI_NETWORK = 0x02,
	PCI_BRIDGE = 0x06,
	PCI_SERIAL_BUS = 0x0c,
};

static sd_device_monitor *monitor;
static sd_event_source *settled;

static int on_settled(sd_event_source *source, __maybe_unused uint64_t usec,
		      __maybe_unused void *context)
{
	/* A probe that is under way may have looked before the change. */
	if (drivers_probing_any())
		loop_arm_timer(source, monotonic_ns() + SETTLE_NS);
	else
		drivers_refresh(REFRESH_ALL_NOW);
	return 0;
}

/* An FPGA can have almost any class, so this goes by those that come and go often. */
static bool may_compute(sd_device *device)
{
	const char *class;

	if (sd_device_get_property_value(device, "PCI_CLASS", &class) < 0)
		return true;
	switch (strtoul(class, NULL, 16) >> 16) {
	case PCI_STORAGE:
	case PCI_NETWORK:
	case PCI_BRIDGE:
	case PCI_SERIAL_BUS:
		return false;
	default:
		return true;
	}
}

static int on_device(__maybe_unused sd_device_monitor *source, sd_device *device,
		     __maybe_unused void *context)
{
	sd_device_action_t action;

	if (sd_device_get_action(device, &action) >= 0 && action != SD_DEVICE_CHANGE &&
	    may_compute(device))
		loop_arm_timer(settled, monotonic_ns() + SETTLE_NS);
	return 0;
}

int hotplug_start(void)
{
	static const char *const subsystems[] = { "pci", "drm", "accel" };
	int ret = loop_add_timer(&settled, on_settled, NULL);

	if (ret)
		return ret;
	ret = sd_device_monitor_new(&monitor);
	for (size_t i = 0; ret >= 0 && i < ARRAY_SIZE(subsystems); i++)
		ret = sd_device_monitor_filter_add_match_subsystem_devtype(monitor, subsystems[i],
									   NULL);
	if (ret >= 0)
		ret = sd_device_monitor_attach_event(monitor, loop);
	if (ret >= 0)
		ret = sd_device_monitor_start(monitor, on_device, NULL);
	if (ret >= 0)
		return 0;
	error_system(-ret, "cannot listen to udev");
	return error_remedy("reload the daemon when a device has come or left");
}

void hotplug_stop(void)
{
	monitor = sd_device_monitor_unref(monitor);
	loop_remove(&settled);
}
