// SPDX-License-Identifier: MIT
#include <sched.h>

#include "worker/backend/ops.h"

#define WAIT_SPIN_NS (200 * NS_PER_US)
/* Waking from even the shortest nap takes about 0.1 ms, so until then the wait only yields. */
#define WAIT_YIELD_NS (50 * NS_PER_MS)
/* Naps grow with the wait, so that they add a bounded share to it. */
#define WAIT_NAP_SHARE 256
#define WAIT_NAP_MAX_NS (2 * NS_PER_MS)

int backend_marker_create(struct backend_device *device, unsigned int flags,
			  struct backend_marker **out)
{
	struct backend_marker *marker = calloc(1, sizeof(*marker));

	if (!marker)
		return error_no_memory();
	marker->device = device;
	marker->flags = flags;
	*out = marker;
	return 0;
}

void backend_marker_free(struct backend_marker *marker)
{
	if (marker && marker->handle)
		marker->device->ops->marker_free(marker);
	free(marker);
}

int backend_marker_poll(struct backend_marker *marker)
{
	int ret = marker->handle ? marker->device->ops->marker_poll(marker) : 1;

	/* A kernel's last line may lack its newline. */
	if (ret)
		fflush(stdout);
	return ret;
}

/* NVIDIA's own waits either spin for ever or pay for an interrupt each time. */
int backend_marker_wait(struct backend_marker *marker)
{
	const struct backend_ops *ops = marker->device->ops;
	uint64_t start = monotonic_ns();
	int ret;

	while (!(ret = backend_marker_poll(marker))) {
		uint64_t waited = monotonic_ns() - start;
		struct timespec nap = { .tv_nsec = MIN(waited / WAIT_NAP_SHARE, WAIT_NAP_MAX_NS) };

		if (ops->marker_sleep && ops->marker_sleep(marker))
			continue;
		if (waited > WAIT_YIELD_NS)
			nanosleep(&nap, NULL);
		else if (waited > WAIT_SPIN_NS)
			sched_yield();
	}
	return MIN(ret, 0);
}

int backend_marker_elapsed(struct backend_marker *start, struct backend_marker *end, uint64_t *ns)
{
	if (!start->handle || !end->handle || !(start->flags & end->flags & BACKEND_MARKER_TIMED))
		return error_set(EINVAL,
				 "only timed markers that have been placed can be compared");
	return start->device->ops->marker_elapsed(start, end, ns);
}
