/* SPDX-License-Identifier: MIT */
/*
 * Holds a queue until a card's transfer ends. A transfer's outcome comes on its owner's descriptor
 * alone, since netlink may drop it, so a thread of the library waits there and tells the worker.
 */
#ifndef LIB_COMPUTE_GATE_H
#define LIB_COMPUTE_GATE_H

#include "lib/compute/objects.h"

/* NULL without memory. */
struct gate *gate_new(struct safedma_transfer *transfer);

/* Once its job lies in @slot. */
void gate_start(struct gate *gate, struct shared_queue *queue, size_t slot);

/* Why the transfer failed; NULL if it has not, and for no gate. */
const struct error_record *gate_failure(const struct gate *gate);

/* Before the slot is used again or unmapped. A forked child has no thread to stop. */
void gate_free(struct gate *gate, bool inherited);

#endif
