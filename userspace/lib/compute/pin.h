/* SPDX-License-Identifier: MIT */
/* Shared buffers as the module's regions. */
#ifndef LIB_COMPUTE_PIN_H
#define LIB_COMPUTE_PIN_H

#include "lib/compute/objects.h"

/* Pins a new shared buffer if the module is there and the allowance permits. It cannot fail. */
void pin_if_possible(struct safedma_buffer *buffer);

/* Pins a part of a shared buffer for a card. The caller owns the region. */
__must_check int pin_part(struct safedma_buffer *buffer, void *data, uint64_t bytes, uint64_t flags,
			  struct safedma_region **region);

#endif
