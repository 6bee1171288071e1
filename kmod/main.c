// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "event.h"
#include "main.h"
#include "netlink.h"
#include "node.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct workqueue_struct *safedma_workqueue;

static int __init safedma_init(void)
{
	int ret;

	safedma_workqueue = alloc_workqueue("safedma", WQ_UNBOUND | WQ_HIGHPRI, WQ_MAX_ACTIVE);
	if (!safedma_workqueue)
		return -ENOMEM;
	safedma_event_init();
	ret = safedma_netlink_init();
	if (ret)
		goto out_workqueue;
	ret = safedma_node_init();
	if (ret)
		goto out_netlink;
	return 0;

out_netlink:
	safedma_netlink_uninit();
out_workqueue:
	destroy_workqueue(safedma_workqueue);
	return ret;
}

static void __exit safedma_exit(void)
{
	safedma_node_uninit();
	safedma_event_uninit();
	safedma_netlink_uninit();
	destroy_workqueue(safedma_workqueue);
}

module_init(safedma_init);
module_exit(safedma_exit);

MODULE_DESCRIPTION("Pins user memory for DMA, and releases it only when the card is quiet");
MODULE_LICENSE("GPL");
