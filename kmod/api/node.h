/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/safedma: the control node, and a node for each published card. */
#ifndef SAFEDMA_NODE_H
#define SAFEDMA_NODE_H

#include "base/result.h"

struct inode;

int __must_check safedma_node_add(struct safedma_card *card);
void safedma_node_remove(struct safedma_card *card);

/* NULL for the control node. */
struct safedma_card *safedma_node_card(const struct inode *inode);

int __must_check safedma_node_init(void);
void safedma_node_uninit(void);

#endif
