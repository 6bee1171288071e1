/* SPDX-License-Identifier: GPL-2.0-only */
/* The generic netlink family. */
#ifndef SAFEDMA_NETLINK_H
#define SAFEDMA_NETLINK_H

#include "base/event.h"

/* Fails only without memory. A listener that falls behind sees a gap in @sequence. */
int __must_check safedma_netlink_send_event(const struct safedma_event *event, u64 sequence);

int __must_check safedma_netlink_init(void);
void safedma_netlink_uninit(void);

#endif
