// SPDX-License-Identifier: GPL-2.0-only
/*
 * safedma's driver for dmaengine channels. Its devices come from the firmware, or are made here for
 * the providers that the parameter `windows` names. Such a device waits for its provider.
 */
#include <linux/mod_devicetable.h>
#include <linux/module.h>

#include "../window.h"
#include "bridge.h"

#define DEVICE_PREFIX "dmaengine-"
#define MAX_ADOPTIONS 32

/* Both are guarded by the parameters' lock. A size of 0 marks a free entry. */
static struct adopted {
	struct card_window settings;
	struct platform_device *device;
} adoptions[MAX_ADOPTIONS];
static bool running;

#define for_each_adopted(adopted) \
	for (struct adopted *adopted = adoptions; adopted < adoptions + MAX_ADOPTIONS; adopted++)

/* A probe may run under the parameters' lock, so this has its own. */
static char refusal[200];
static DEFINE_MUTEX(refusal_lock);

int bridge_refuse(struct bridge *bridge, int error, const char *format, ...)
{
	va_list arguments;
	struct va_format reason = { format, &arguments };

	va_start(arguments, format);
	mutex_lock(&refusal_lock);
	snprintf(refusal, sizeof(refusal), "%s: %pV", dev_name(bridge->dev), &reason);
	mutex_unlock(&refusal_lock);
	dev_err_probe(bridge->dev, error, "refused: %pV\n", &reason);
	va_end(arguments);
	return error;
}

static int refusal_get(char *buffer, const struct kernel_param *parameter)
{
	int length;

	mutex_lock(&refusal_lock);
	length = scnprintf(buffer, PAGE_SIZE, "%s\n", refusal);
	mutex_unlock(&refusal_lock);
	return length;
}

static int refusal_set(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

module_param_call(refusal, refusal_set, refusal_get, NULL, 0444);
MODULE_PARM_DESC(refusal, "The device that was last refused, and why");

/* A quarantine goes by the device's name, so that must be the same for the same provider. */
static int device_make(struct adopted *adopted)
{
	struct platform_device *device = platform_device_alloc(KBUILD_MODNAME, PLATFORM_DEVID_NONE);
	char name[sizeof(DEVICE_PREFIX) + sizeof(adopted->settings.device)];
	int ret;

	if (!device)
		return -ENOMEM;
	snprintf(name, sizeof(name), DEVICE_PREFIX "%s", adopted->settings.device);
	device->dev.init_name = name;
	ret = platform_device_add_data(device, &adopted->settings, sizeof(adopted->settings)) ?:
	      platform_device_add(device);
	if (ret)
		platform_device_put(device);
	else
		adopted->device = device;
	return ret;
}

static void device_drop(struct adopted *adopted)
{
	platform_device_unregister(adopted->device);
	adopted->device = NULL;
}

static struct adopted *adopted_find(const char *provider)
{
	struct adopted *spare = NULL;

	for_each_adopted(adopted) {
		if (!strcmp(adopted->settings.device, provider))
			return adopted;
		if (!adopted->settings.size && !spare)
			spare = adopted;
	}
	return spare;
}

/* Repeating an adoption disturbs no card. */
static int adoption_apply(const struct card_window *settings)
{
	struct adopted *adopted = adopted_find(settings->device);

	if (!adopted)
		return settings->size ? -ENOSPC : 0;
	if (adopted->device && adopted->settings.base == settings->base &&
	    adopted->settings.size == settings->size)
		return 0;
	device_drop(adopted);
	adopted->settings = *settings;
	return running && settings->size ? device_make(adopted) : 0;
}

static int windows_set(const char *value, const struct kernel_param *parameter)
{
	struct card_window settings;

	return card_window_parse(&settings, value) ?: adoption_apply(&settings);
}

static int windows_get(char *buffer, const struct kernel_param *parameter)
{
	int length = 0;

	for_each_adopted(adopted)
		length = card_window_show(&adopted->settings, buffer, length);
	return length;
}

module_param_call(windows, windows_set, windows_get, NULL, 0644);
MODULE_PARM_DESC(windows, "PROVIDER=BASE:BYTES makes a card of a provider; PROVIDER= removes it");

static const struct of_device_id bridge_ids[] = { { .compatible = "safedma,dmaengine" }, {} };
MODULE_DEVICE_TABLE(of, bridge_ids);

static struct platform_driver bridge_driver = {
	.probe = bridge_probe,
	.driver = {
		.name = KBUILD_MODNAME,
		.of_match_table = bridge_ids,
		.pm = &safedma_pm_ops,
	},
};

static void __exit bridge_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	running = false;
	for_each_adopted(adopted)
		device_drop(adopted);
	kernel_param_unlock(THIS_MODULE);
	platform_driver_unregister(&bridge_driver);
}
module_exit(bridge_exit);

static int __init bridge_init(void)
{
	int ret = platform_driver_register(&bridge_driver);

	if (ret)
		return ret;
	kernel_param_lock(THIS_MODULE);
	running = true;
	/* Failing now would unload us under a card that is in use already. */
	for_each_adopted(adopted) {
		ret = adopted->settings.size ? device_make(adopted) : 0;
		if (ret)
			pr_err(KBUILD_MODNAME ": cannot adopt %s: %pe\n", adopted->settings.device,
			       ERR_PTR(ret));
	}
	kernel_param_unlock(THIS_MODULE);
	return 0;
}
module_init(bridge_init);

SAFEDMA_IMPORT();
MODULE_ALIAS("platform:" KBUILD_MODNAME);
MODULE_DESCRIPTION("Makes a safedma card of dmaengine channels");
MODULE_LICENSE("GPL");
