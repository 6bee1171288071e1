/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SAFEDMA_MAIN_H
#define SAFEDMA_MAIN_H

#include <linux/workqueue.h>

/* A queue runs only so many items at once, so work never shares one with work that it waits for. */
enum safedma_workqueue {
	/* Completions, deadlines and events, which never wait for long. */
	SAFEDMA_WORK_PROMPT,
	/* Ladders wait for cards, and for completions. */
	SAFEDMA_WORK_LADDERS,
	/* Unpinning waits for page locks. */
	SAFEDMA_WORK_RELEASES,
	SAFEDMA_WORKQUEUES
};

extern struct workqueue_struct *safedma_workqueues[SAFEDMA_WORKQUEUES];

#endif
