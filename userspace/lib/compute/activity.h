/* SPDX-License-Identifier: MIT */
/* What else an open device is doing, for work that has one way for latency and one for throughput. */
#ifndef LIB_COMPUTE_ACTIVITY_H
#define LIB_COMPUTE_ACTIVITY_H

#include <safedma/job.h>
#include <stdbool.h>

/* Whether another queue of the same open device has jobs that have not ended, or may have then. */
bool activity_beside(const struct safedma_queue *queue);

#endif
