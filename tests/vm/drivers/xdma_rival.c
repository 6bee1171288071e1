// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stands in for AMD's module in the tests of adoption. Like that one, it is named xdma, loads by
 * PCI id, owns the class xdma, and cannot be unloaded while its node is open.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>

static const struct file_operations rival_operations = { .owner = THIS_MODULE };

static struct miscdevice rival_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "xdma_rival",
	.fops = &rival_operations,
};

static struct class rival_class = { .name = KBUILD_MODNAME };

static int rival_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	return 0;
}

static const struct pci_device_id rival_ids[] = { { PCI_VDEVICE(XILINX, 0x9038) }, {} };
MODULE_DEVICE_TABLE(pci, rival_ids);

static struct pci_driver rival_driver = {
	.name = KBUILD_MODNAME,
	.id_table = rival_ids,
	.probe = rival_probe,
};

static int __init rival_init(void)
{
	int error = class_register(&rival_class);

	if (error)
		return error;
	error = misc_register(&rival_node);
	if (error)
		goto unregister_class;
	error = pci_register_driver(&rival_driver);
	if (!error)
		return 0;
	misc_deregister(&rival_node);
unregister_class:
	class_unregister(&rival_class);
	return error;
}
module_init(rival_init);

static void __exit rival_exit(void)
{
	pci_unregister_driver(&rival_driver);
	misc_deregister(&rival_node);
	class_unregister(&rival_class);
}
module_exit(rival_exit);

MODULE_DESCRIPTION("A stand-in for AMD's XDMA driver");
MODULE_LICENSE("GPL");
