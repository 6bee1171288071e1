/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SAFEDMA_MAIN_H
#define SAFEDMA_MAIN_H

#include <linux/workqueue.h>

/* Unbound, so that work which waits for one card delays no other. */
extern struct workqueue_struct *safedma_workqueue;

#endif
