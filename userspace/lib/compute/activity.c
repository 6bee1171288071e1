// SPDX-License-Identifier: MIT
#include "lib/compute/activity.h"

#include "lib/compute/objects.h"

bool activity_beside(const struct safedma_queue *queue)
{
	const struct safedma_device *device = queue->device;
	const struct shared_queues *shared = device->tether.shared;

	/* A stream's chain is replayed later, beside the copies of other slots. */
	if (queue->recorder)
		return true;
	if (!shared || session_is_inherited(device->session))
		return false;
	for (unsigned int i = 0; i < SAFEDMA_MAX_QUEUES; i++) {
		if (i != queue->index &&
		    atomic_load(&shared->queues[i].completed) < device->queues[i].submitted)
			return true;
	}
	return false;
}
