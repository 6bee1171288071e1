/* SPDX-License-Identifier: MIT */
#ifndef LIB_COMPUTE_BUFFER_H
#define LIB_COMPUTE_BUFFER_H

#include "lib/compute/objects.h"

/* A shared buffer for staging to go through. */
__must_check int buffer_new_chunks(struct safedma_device *device, uint64_t bytes,
				   struct safedma_buffer **buffer);

/* A resident buffer for what the present worker has just described. */
__must_check int buffer_adopt(struct safedma_device *device, const struct message_buffer *facts,
			      struct safedma_buffer **buffer);

/* A shared buffer for pin_part(). With @small_pages it has no huge ones. */
__must_check int buffer_new_in_parts(struct safedma_device *device, uint64_t bytes,
				     bool small_pages, struct safedma_buffer **buffer);

/* Refuses no buffer, another device's, and a range that does not lie within it. */
__must_check int buffer_check_range(const struct safedma_buffer *buffer,
				    const struct safedma_device *device, uint64_t offset,
				    uint64_t bytes);

/* Makes a shared buffer known to the present worker, and refuses a lost one. */
__must_check int buffer_prepare(struct safedma_buffer *buffer);

/* Waits until no job uses it, however they end. */
void buffer_wait_idle(struct safedma_buffer *buffer);

/* Marks the present worker's resident buffers as lost, and adds them to this thread's error. */
void buffers_report_lost(struct safedma_device *device);

void buffers_free_all(struct safedma_device *device);

#endif
