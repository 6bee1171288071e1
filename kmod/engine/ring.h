/* SPDX-License-Identifier: GPL-2.0-only */
/* A cyclic transfer. */
#ifndef SAFEDMA_RING_H
#define SAFEDMA_RING_H

#include "api/ioctl.h"

struct safedma_ring;

int __must_check safedma_ring_create(struct safedma_call *call);
int __must_check safedma_ring_release(struct safedma_call *call);
int __must_check safedma_ring_take(struct safedma_call *call);
int __must_check safedma_ring_give(struct safedma_call *call);

/* Takes the ring off its channel, whose engine is locked. It lasts until its slots have ended. */
void safedma_ring_detach(struct safedma_ring *ring, enum safedma_code why);

#endif
