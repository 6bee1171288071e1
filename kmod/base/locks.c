// SPDX-License-Identifier: GPL-2.0-only
#include "base/locks.h"

#ifdef CONFIG_LOCKDEP
struct lockdep_map safedma_user_access =
	STATIC_LOCKDEP_MAP_INIT("safedma_user_access", &safedma_user_access);
#endif

struct workqueue_struct *safedma_workqueues[SAFEDMA_WORKQUEUES];

int __init safedma_workqueues_init(void)
{
	static const char *const names[] = {
		[SAFEDMA_WORK_RELAYS] = "relay",
		[SAFEDMA_WORK_LADDERS] = "ladder",
		[SAFEDMA_WORK_PROMPT] = "prompt",
		[SAFEDMA_WORK_DMABUFS] = "dmabuf",
		[SAFEDMA_WORK_RELEASES] = "release",
	};

	for (int i = 0; i < SAFEDMA_WORKQUEUES; i++) {
		const unsigned int urgency = i == SAFEDMA_WORK_PROMPT ? WQ_HIGHPRI : 0;

		safedma_workqueues[i] =
			alloc_workqueue("safedma-%s", WQ_UNBOUND | urgency, WQ_MAX_ACTIVE, names[i]);
		if (!safedma_workqueues[i]) {
			safedma_workqueues_uninit();
			return -ENOMEM;
		}
	}
	return 0;
}

/* With no card left, work only ever queues more on a later queue, or on its own. */
void safedma_workqueues_drain(void)
{
	for (int i = 0; i < SAFEDMA_WORKQUEUES; i++) {
		if (i == SAFEDMA_WORK_DMABUFS)
			drain_workqueue(safedma_workqueues[i]);
		else
			flush_workqueue(safedma_workqueues[i]);
	}
}

void safedma_workqueues_uninit(void)
{
	for (int i = 0; i < SAFEDMA_WORKQUEUES && safedma_workqueues[i]; i++)
		destroy_workqueue(safedma_workqueues[i]);
}
