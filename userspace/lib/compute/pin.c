// SPDX-License-Identifier: MIT
#include "lib/compute/pin.h"

#include <inttypes.h>
#include <safedma/region.h>
#include <sys/resource.h>

#include "lib/compute/tether.h"

static int pin(struct safedma_buffer *buffer)
{
	int ret = safedma_region_new(buffer->map.data, buffer->map.size, SAFEDMA_BOTH_WAYS, 0,
				     &buffer->region);

	if (!ret)
		buffer->flags |= SAFEDMA_BUFFER_IS_REGION;
	return ret;
}

void pin_if_possible(struct safedma_buffer *buffer)
{
	struct error_record before;
	struct rlimit limit;

	/* A refusal that is certain would only trouble the operator with an event. */
	if (geteuid() && !getrlimit(RLIMIT_MEMLOCK, &limit) && buffer->map.size > limit.rlim_cur)
		return;
	error_save(&before);
	if (pin(buffer))
		error_restore(&before);
}

/* For the daemon's status. A new worker is told with the rest of the buffer. */
static int tell_worker(const struct safedma_buffer *buffer)
{
	struct message message = {
		.type = MESSAGE_BUFFER_PINNED,
		.buffer = { .handle = buffer->handle,
			    .kind = buffer->kind,
			    .flags = buffer->flags },
	};

	if (!tether_is_current(buffer->device, buffer->generation))
		return 0;
	return tether_call(buffer->device, &message, MESSAGE_DONE);
}

/* Gives back the allowance of one buffer that no card has asked for. */
static bool unpin_another(struct safedma_device *device)
{
	struct safedma_buffer *buffer;

	LIST_FOREACH(buffer, &device->buffers, link) {
		if (!buffer->region || buffer->region_is_lent)
			continue;
		safedma_region_free(buffer->region);
		buffer->region = NULL;
		buffer->flags &= ~(uint64_t)SAFEDMA_BUFFER_IS_REGION;
		return !tell_worker(buffer);
	}
	return false;
}

int pin_part(struct safedma_buffer *buffer, void *data, uint64_t bytes, uint64_t flags,
	     struct safedma_region **region)
{
	int ret;

	do
		ret = safedma_region_new(data, bytes, SAFEDMA_BOTH_WAYS, flags, region);
	while (ret && safedma_error_code() == SAFEDMA_CODE_MEMLOCK &&
	       unpin_another(buffer->device));
	if (ret || buffer->flags & SAFEDMA_BUFFER_IS_REGION)
		return ret;
	buffer->flags |= SAFEDMA_BUFFER_IS_REGION;
	return tell_worker(buffer);
}

int safedma_buffer_region(struct safedma_buffer *buffer, struct safedma_region **region)
{
	int ret = session_check_owner(buffer->device->session);

	*region = NULL;
	if (ret)
		return ret;
	if (buffer->kind != SAFEDMA_BUFFER_SHARED) {
		error_set(EINVAL, "buffer %" PRIu64 " is not shared, so it cannot be a region",
			  buffer->id);
		return error_remedy("make it with safedma_buffer_new_shared()");
	}
	ret = buffer->region ?
		      0 :
		      pin_part(buffer, buffer->map.data, buffer->map.size, 0, &buffer->region);
	if (ret)
		return ret;
	buffer->region_is_lent = true;
	*region = buffer->region;
	return 0;
}
