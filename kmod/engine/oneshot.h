/* SPDX-License-Identifier: GPL-2.0-only */
/* The engine tier's one-shot transfer. */
#ifndef SAFEDMA_ONESHOT_H
#define SAFEDMA_ONESHOT_H

#include "api/ioctl.h"

int __must_check safedma_oneshot_run(struct safedma_call *call);

#endif
