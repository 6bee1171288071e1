/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls that describe a card. */
#ifndef SAFEDMA_INFO_H
#define SAFEDMA_INFO_H

#include "api/ioctl.h"

int __must_check safedma_info_card(struct safedma_call *call);
int __must_check safedma_info_channel(struct safedma_call *call);
int __must_check safedma_info_window(struct safedma_call *call);

#endif
