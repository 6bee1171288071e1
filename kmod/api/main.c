// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "api/main.h"
#include "api/netlink.h"
#include "api/node.h"
#include "base/account.h"
#include "base/event.h"
#include "memory/checker.h"

#define CREATE_TRACE_POINTS
#include "base/trace.h"

struct workqueue_struct *safedma_workqueues[SAFEDMA_WORKQUEUES];

static void workqueues_destroy(void)
{
	for (int i = 0; i < SAFEDMA_WORKQUEUES; i++) {
		if (safedma_workqueues[i])
			destroy_workqueue(safedma_workqueues[i]);
	}
}

static int __init workqueues_create(void)
{
	static const char *const names[] = {
		[SAFEDMA_WORK_PROMPT] = "prompt",
		[SAFEDMA_WORK_LADDERS] = "ladder",
		[SAFEDMA_WORK_RELEASES] = "release",
	};

	for (int i = 0; i < SAFEDMA_WORKQUEUES; i++) {
		const unsigned int urgency = i == SAFEDMA_WORK_PROMPT ? WQ_HIGHPRI : 0;

		safedma_workqueues[i] =
			alloc_workqueue("safedma-%s", WQ_UNBOUND | urgency, WQ_MAX_ACTIVE, names[i]);
		if (!safedma_workqueues[i])
			return -ENOMEM;
	}
	return 0;
}

static int __init safedma_init(void)
{
	int ret = workqueues_create();

	if (ret)
		goto out_workqueues;
	safedma_event_init();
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
	workqueues_destroy();
	return ret;
}

static void __exit safedma_exit(void)
{
	safedma_node_uninit();
	safedma_event_uninit();
	safedma_netlink_uninit();
	workqueues_destroy();
	safedma_checker_uninit();
	safedma_account_uninit();
}

module_init(safedma_init);
module_exit(safedma_exit);

MODULE_DESCRIPTION("Pins user memory for DMA, and releases it only when the card is quiet");
MODULE_LICENSE("GPL");
