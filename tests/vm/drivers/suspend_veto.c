// SPDX-License-Identifier: GPL-2.0-only
/*
 * A guest's 9p root does not survive suspend. Devices are suspended newest first, so with this
 * device's refusal only those added after it are suspended, and then resumed.
 */
#include <linux/module.h>
#include <linux/platform_device.h>

static struct platform_device *veto_device;

static int veto_suspend(struct device *dev)
{
	return -EBUSY;
}

static const struct dev_pm_ops veto_pm_ops = { .suspend = veto_suspend };

static struct platform_driver veto_driver = {
	.driver = { .name = KBUILD_MODNAME, .pm = &veto_pm_ops },
};

static int __init veto_init(void)
{
	veto_device = platform_create_bundle(&veto_driver, NULL, NULL, 0, NULL, 0);
	return PTR_ERR_OR_ZERO(veto_device);
}
module_init(veto_init);

static void __exit veto_exit(void)
{
	platform_device_unregister(veto_device);
	platform_driver_unregister(&veto_driver);
}
module_exit(veto_exit);

MODULE_DESCRIPTION("Turns a suspend back before it reaches older devices, for tests");
MODULE_LICENSE("GPL");
