// SPDX-License-Identifier: GPL-2.0-only
/* From 7.1 on, a dma-buf importer's move_notify() has this name. */
#include <linux/dma-buf.h>

static_assert(sizeof_field(struct dma_buf_attach_ops, invalidate_mappings));
