/* SPDX-License-Identifier: MIT */
/* Both take a copy that has been checked, has its pitches filled in, and is not empty. */
#ifndef LIB_COMPUTE_COPY_H
#define LIB_COMPUTE_COPY_H

#include "lib/compute/objects.h"

/* Between buffers that the worker knows. */
__must_check int copy_submit(struct safedma_queue *queue, const struct safedma_copy_2d *copy,
			     struct safedma_job **job);

/* With a staged buffer at either end. A failure of the device's part is left for a wait to find. */
__must_check int staging_copy(struct safedma_queue *queue, const struct safedma_copy_2d *copy);

#endif
