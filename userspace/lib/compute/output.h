/* SPDX-License-Identifier: MIT */
/*
 * What a worker prints. Kernels write straight to the caller's descriptor. The driver writes to a
 * log that the library passes on, so that its last words can go into the error if it crashes.
 */
#ifndef LIB_COMPUTE_OUTPUT_H
#define LIB_COMPUTE_OUTPUT_H

#include "lib/compute/objects.h"

/* Tells the present worker where to write. */
__must_check int output_attach(struct safedma_device *device);
void output_detach(struct safedma_device *device);

/* Passes on what the driver has said since the last time. */
void output_forward(struct safedma_device *device);

/* Adds the driver's last words, and a remedy, to this thread's error of a lost worker. */
void output_explain_loss(struct safedma_device *device);

#endif
