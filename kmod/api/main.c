// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "api/node.h"
#include "base/locks.h"
#include "memory/checker.h"

static int __init safedma_init(void)
{
	int ret = safedma_workqueues_init();

	if (ret)
		return ret;
	safedma_event_init(safedma_netlink_send_event);
	ret = safedma_netlink_init();
	if (ret)
		goto out_workqueues;
	ret = safedma_node_init();
	if (ret)
		goto out_netlink;
	return 0;

out_netlink:
	safedma_netlink_uninit();
out_workqueues:
	safedma_workqueues_uninit();
	return ret;
}

static void __exit safedma_exit(void)
{
	safedma_workqueues_drain();
	safedma_node_uninit();
	safedma_event_uninit();
	safedma_netlink_uninit();
	safedma_workqueues_uninit();
	safedma_checker_uninit();
	safedma_account_uninit();
}

module_init(safedma_init);
module_exit(safedma_exit);

MODULE_DESCRIPTION("Pins user memory for DMA, and releases it only when the card is quiet");
MODULE_LICENSE("GPL");
