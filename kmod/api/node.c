// SPDX-License-Identifier: GPL-2.0-only
#include <linux/idr.h>

#include "api/node.h"
#include "compat/compat.h"

/* Minor 0 is the control node, and minor N + 1 is cardN. */
#define MAX_CARDS 1024

static dev_t first_devt;
static struct cdev control_cdev;
static DEFINE_IDA(card_indexes);

static char *node_name(safedma_devnode_const struct device *dev, umode_t *mode)
{
	return kasprintf(GFP_KERNEL, "safedma/%s", dev_name(dev));
}

static struct class node_class = {
	.name = "safedma",
	.devnode = node_name,
};

struct safedma_card *safedma_node_card(const struct inode *inode)
{
	if (inode->i_cdev == &control_cdev)
		return NULL;
	return &container_of(inode->i_cdev, struct safedma_node, cdev)->engines.card;
}

int safedma_node_add(struct safedma_card *card)
{
	struct cdev *cdev = &safedma_node_of(card)->cdev;
	const int index = ida_alloc_max(&card_indexes, MAX_CARDS - 1, GFP_KERNEL);
	int ret;

	if (index < 0)
		return index;
	WRITE_ONCE(card->source.index, index);
	card->dev.class = &node_class;
	card->dev.parent = card->bus.dev;
	card->dev.devt = first_devt + 1 + index;
	card->dev.groups = safedma_card_groups;
	cdev_init(cdev, &safedma_session_operations);
	cdev->owner = THIS_MODULE;
	ret = dev_set_name(&card->dev, "card%d", index) ?: cdev_device_add(cdev, &card->dev);
	if (ret) {
		WRITE_ONCE(card->source.index, SAFEDMA_NO_CARD);
		ida_free(&card_indexes, index);
	}
	return ret;
}

void safedma_node_remove(struct safedma_card *card)
{
	const int index = card->source.index;

	cdev_device_del(&safedma_node_of(card)->cdev, &card->dev);
	WRITE_ONCE(card->source.index, SAFEDMA_NO_CARD);
	ida_free(&card_indexes, index);
}

int safedma_node_init(void)
{
	int ret = alloc_chrdev_region(&first_devt, 0, 1 + MAX_CARDS, "safedma");

	if (ret)
		return ret;
	ret = class_register(&node_class);
	if (ret)
		goto out_region;
	cdev_init(&control_cdev, &safedma_session_operations);
	control_cdev.owner = THIS_MODULE;
	ret = cdev_add(&control_cdev, first_devt, 1);
	if (ret)
		goto out_class;
	ret = PTR_ERR_OR_ZERO(device_create_with_groups(&node_class, NULL, first_devt, NULL,
							safedma_control_groups, "control"));
	if (ret)
		goto out_cdev;
	return 0;

out_cdev:
	cdev_del(&control_cdev);
out_class:
	class_unregister(&node_class);
out_region:
	unregister_chrdev_region(first_devt, 1 + MAX_CARDS);
	return ret;
}

void safedma_node_uninit(void)
{
	device_destroy(&node_class, first_devt);
	cdev_del(&control_cdev);
	class_unregister(&node_class);
	unregister_chrdev_region(first_devt, 1 + MAX_CARDS);
}
