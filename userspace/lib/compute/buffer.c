// SPDX-License-Identifier: MIT
#include "lib/compute/buffer.h"

#include <inttypes.h>
#include <safedma/region.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "common/peer_memory.h"
#include "common/sized.h"
#include "lib/compute/tether.h"
#include "lib/compute/pin.h"
#include "lib/compute/queue.h"

#define BUFFER_MAX_BYTES (1ULL << 48)
#define LOST_BUFFERS_NAMED 16
/* Smaller buffers are not worth a look at /proc. */

static void buffer_destroy(struct safedma_buffer *buffer)
{
	safedma_region_free(buffer->region);
	memfd_unmap(&buffer->map);
	fd_close(&buffer->fd);
	free(buffer);
}

/* Tells the present worker of it. With @rows it is pitched, and its bytes are those of one row. */
static int buffer_announce(struct safedma_buffer *buffer, uint64_t rows)
{
	struct message message = {
		.type = MESSAGE_BUFFER_NEW,
		.fds = { buffer->fd },
		.fd_count = buffer->fd >= 0,
		.buffer = { .kind = buffer->is_chunks ? SAFEDMA_BUFFER_STAGED : buffer->kind,
			    .flags = buffer->flags &
				     (SAFEDMA_BUFFER_IS_REGION | SAFEDMA_BUFFER_IS_EXPORTABLE),
			    .id = buffer->id,
			    .bytes = buffer->bytes,
			    .rows = rows },
	};
	int ret = tether_call(buffer->device, &message, MESSAGE_BUFFER);

	if (ret)
		return ret;
	buffer->generation = buffer->device->tether.generation;
	buffer->handle = message.buffer.handle;
	buffer->flags = message.buffer.flags;
	TEXT_COPY(buffer->notice, message.buffer.notice);
	if (rows) {
		buffer->pitch = message.buffer.pitch;
		buffer->bytes = message.buffer.bytes;
	}
	memset(buffer->last_use, 0, sizeof(buffer->last_use));
	return 0;
}

static int buffer_fill_shared(struct safedma_buffer *buffer)
{
	uint64_t size = roundup(buffer->bytes, (uint64_t)getpagesize());
	int ret = memory_check(size, "a shared buffer") ?:
			  memfd_new_shared("safedma-buffer", size, &buffer->fd);

	if (!ret)
		ret = memfd_map(&buffer->map, buffer->fd, MEMFD_SHARED);
	if (!ret && buffer->has_small_pages) {
		madvise(buffer->map.data, size, MADV_NOHUGEPAGE);
		memset(buffer->map.data, 0, size);
	} else if (!ret) {
		ret = memfd_populate(&buffer->map, true);
	}
	buffer->data = buffer->map.data;
	if (!ret && !buffer->is_chunks && !buffer->is_in_parts)
		pin_if_possible(buffer);
	return ret;
}

static int buffer_check_size(uint64_t bytes, uint64_t rows)
{
	if (bytes && rows && bytes <= BUFFER_MAX_BYTES / rows)
		return 0;
	if (rows == 1)
		error_set(EINVAL, "a buffer cannot have %" PRIu64 " bytes", bytes);
	else
		error_set(EINVAL, "a buffer cannot have %" PRIu64 " rows of %" PRIu64 " bytes",
			  rows, bytes);
	return error_remedy("ask for 1 to %llu bytes", BUFFER_MAX_BYTES);
}

static int buffer_new(struct safedma_device *device, const struct safedma_buffer *model,
		      uint64_t rows, struct safedma_buffer **out)
{
	struct safedma_buffer *buffer;
	int ret = buffer_check_size(model->bytes, rows ?: 1) ?: tether_ensure(device);

	*out = NULL;
	if (ret)
		return ret;
	buffer = malloc(sizeof(*buffer));
	if (!buffer)
		return error_no_memory();
	*buffer = *model;
	buffer->device = device;
	buffer->id = device->last_buffer_id + 1;
	buffer->fd = -1;
	if (buffer->kind == SAFEDMA_BUFFER_SHARED)
		ret = buffer_fill_shared(buffer);
	if (!ret && buffer->kind != SAFEDMA_BUFFER_STAGED)
		ret = buffer_announce(buffer, rows);
	if (ret) {
		buffer_destroy(buffer);
		return ret;
	}
	device->last_buffer_id++;
	LIST_INSERT_HEAD(&device->buffers, buffer, link);
	*out = buffer;
	return 0;
}

int safedma_buffer_new_shared(struct safedma_device *device, uint64_t bytes,
			      struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_SHARED, .bytes = bytes };

	return buffer_new(device, &model, 0, buffer);
}

int buffer_new_chunks(struct safedma_device *device, uint64_t bytes, struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_SHARED,
					      .bytes = bytes,
					      .is_chunks = true };

	return buffer_new(device, &model, 0, buffer);
}

int buffer_adopt(struct safedma_device *device, const struct message_buffer *facts,
		 struct safedma_buffer **out)
{
	struct safedma_buffer *buffer = malloc(sizeof(*buffer));

	*out = buffer;
	if (!buffer)
		return error_no_memory();
	*buffer = (struct safedma_buffer){ .device = device,
					   .kind = SAFEDMA_BUFFER_RESIDENT,
					   .id = ++device->last_buffer_id,
					   .bytes = facts->bytes,
					   .generation = device->tether.generation,
					   .handle = facts->handle,
					   .fd = -1 };
	LIST_INSERT_HEAD(&device->buffers, buffer, link);
	return 0;
}

int buffer_new_in_parts(struct safedma_device *device, uint64_t bytes, bool small_pages,
			struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_SHARED,
					      .bytes = bytes,
					      .is_in_parts = true,
					      .has_small_pages = small_pages };

	return buffer_new(device, &model, 0, buffer);
}

int safedma_buffer_new_staged(struct safedma_device *device, void *data, uint64_t bytes,
			      struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_STAGED,
					      .bytes = bytes,
					      .data = data };

	*buffer = NULL;
	if (!data) {
		error_set(EINVAL, "a staged buffer cannot lie at NULL");
		return error_remedy("pass the memory that it is to stand for");
	}
	return buffer_new(device, &model, 0, buffer);
}

int safedma_buffer_new_resident(struct safedma_device *device, uint64_t bytes,
				struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_RESIDENT, .bytes = bytes };

	return buffer_new(device, &model, 0, buffer);
}

int safedma_buffer_new_pitched(struct safedma_device *device, uint64_t row_bytes, uint64_t rows,
			       struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_RESIDENT, .bytes = row_bytes };

	*buffer = NULL;
	return buffer_check_size(row_bytes, rows) ?: buffer_new(device, &model, rows, buffer);
}

int safedma_buffer_new_exportable(struct safedma_device *device, uint64_t bytes,
				  struct safedma_buffer **buffer)
{
	const struct safedma_buffer model = { .kind = SAFEDMA_BUFFER_RESIDENT,
					      .flags = SAFEDMA_BUFFER_IS_EXPORTABLE,
					      .bytes = roundup(bytes, PEER_GRANULE) };

	*buffer = NULL;
	if (!(device->info.flags & SAFEDMA_DEVICE_EXPORTS))
		return peer_memory_refuse(device->info.name);
	return buffer_check_size(bytes, 1) ?: buffer_new(device, &model, 0, buffer);
}

int safedma_buffer_export(struct safedma_buffer *buffer, uint64_t offset, uint64_t bytes)
{
	struct message message = { .type = MESSAGE_EXPORT,
				   .range = { buffer->handle, offset, bytes } };
	int ret;

	if (!(buffer->flags & SAFEDMA_BUFFER_IS_EXPORTABLE) || !bytes ||
	    (offset | bytes) % SAFEDMA_EXPORT_ALIGNMENT) {
		error_set(EINVAL,
			  "cannot export %" PRIu64 " bytes at offset %" PRIu64
			  " of buffer %" PRIu64,
			  bytes, offset, buffer->id);
		return error_remedy(
			"give whole pieces of %d bytes, of a buffer from safedma_buffer_new_exportable()",
			SAFEDMA_EXPORT_ALIGNMENT);
	}
	ret = buffer_check_range(buffer, buffer->device, offset, bytes);
	ret = ret ?: tether_ensure(buffer->device);
	ret = ret ?: buffer_prepare(buffer);
	ret = ret ?: tether_call(buffer->device, &message, MESSAGE_DMABUF);
	return ret ?: wire_take_fd(&message, 0);
}

void buffer_wait_idle(struct safedma_buffer *buffer)
{
	for (size_t i = 0; i < SAFEDMA_MAX_QUEUES; i++) {
		if (tether_is_current(buffer->device, buffer->generation))
			queue_reach(&buffer->device->queues[i], buffer->last_use[i],
				    SAFEDMA_FOREVER);
	}
}

static void buffer_withdraw(struct safedma_buffer *buffer)
{
	struct message message = { .type = MESSAGE_BUFFER_FREE, .number = buffer->handle };

	/* If this fails the worker has gone, and the buffer with it. */
	buffer_wait_idle(buffer);
	if (tether_is_current(buffer->device, buffer->generation) &&
	    !tether_call(buffer->device, &message, MESSAGE_DONE))
		buffer->generation = 0;
}

void safedma_buffer_free(struct safedma_buffer *buffer)
{
	if (!buffer)
		return;
	if (!session_is_inherited(buffer->device->session))
		buffer_withdraw(buffer);
	LIST_REMOVE(buffer, link);
	buffer_destroy(buffer);
}

void buffers_free_all(struct safedma_device *device)
{
	struct safedma_buffer *buffer, *next;

	for (buffer = LIST_FIRST(&device->buffers); buffer; buffer = next) {
		next = LIST_NEXT(buffer, link);
		buffer_destroy(buffer);
	}
}

void buffers_report_lost(struct safedma_device *device)
{
	char list[LOST_BUFFERS_NAMED * 24] = "";
	struct safedma_buffer *buffer;
	struct error_record record;
	size_t count = 0, used;

	LIST_FOREACH(buffer, &device->buffers, link) {
		if (buffer->kind != SAFEDMA_BUFFER_RESIDENT ||
		    buffer->flags & SAFEDMA_BUFFER_IS_LOST)
			continue;
		buffer->flags |= SAFEDMA_BUFFER_IS_LOST;
		used = strlen(list);
		if (++count <= LOST_BUFFERS_NAMED)
			snprintf(list + used, sizeof(list) - used, "%s%" PRIu64, used ? ", " : "",
				 buffer->id);
	}
	if (!count)
		return;
	error_save(&record);
	used = strlen(record.message);
	snprintf(record.message + used, sizeof(record.message) - used,
		 "; lost with it: resident buffer%s %s%s", count > 1 ? "s" : "", list,
		 count > LOST_BUFFERS_NAMED ? " and more" : "");
	error_restore(&record);
}

int buffer_prepare(struct safedma_buffer *buffer)
{
	if (tether_is_current(buffer->device, buffer->generation))
		return 0;
	if (buffer->kind == SAFEDMA_BUFFER_SHARED)
		return buffer_announce(buffer, 0);
	error_set(ESTALE, "resident buffer %" PRIu64 " went with its worker: %s", buffer->id,
		  buffer->device->tether.loss.message);
	error_remedy("free it, make another and fill that again");
	return error_figures(SAFEDMA_CODE_BUFFER_LOST, 0, 0);
}

int buffer_check_range(const struct safedma_buffer *buffer, const struct safedma_device *device,
		       uint64_t offset, uint64_t bytes)
{
	uint64_t end;

	if (!buffer || buffer->device != device) {
		error_set(EINVAL,
			  buffer ? "the buffer belongs to another open device than this %s" :
				   "a job on %s was given no buffer",
			  device->info.name);
		return error_remedy("use a buffer that was made on the queue's device");
	}
	if (__builtin_add_overflow(offset, bytes, &end))
		end = UINT64_MAX;
	if (end <= buffer->bytes)
		return 0;
	error_set(ERANGE,
		  "%" PRIu64 " bytes at offset %" PRIu64 " do not fit buffer %" PRIu64
		  ", which has %" PRIu64,
		  bytes, offset, buffer->id, buffer->bytes);
	error_remedy("keep the range within the buffer, or make a larger one");
	return error_figures(SAFEDMA_CODE_BUFFER_RANGE, end, buffer->bytes);
}

void *safedma_buffer_data(const struct safedma_buffer *buffer)
{
	return buffer->data;
}

uint64_t safedma_buffer_size(const struct safedma_buffer *buffer)
{
	return buffer->bytes;
}

uint64_t safedma_buffer_pitch(const struct safedma_buffer *buffer)
{
	return buffer->pitch;
}

int safedma_buffer_get_info(const struct safedma_buffer *buffer, struct safedma_buffer_info *out)
{
	const struct shared_queues *shared = buffer->device->tether.shared;
	struct safedma_buffer_info info = { .kind = buffer->kind,
					    .flags = buffer->flags,
					    .id = buffer->id,
					    .bytes = buffer->bytes,
					    .pitch = buffer->pitch };

	TEXT_COPY(info.notice, buffer->notice);
	if (buffer->kind == SAFEDMA_BUFFER_RESIDENT && shared && atomic_load(&shared->lost))
		info.flags |= SAFEDMA_BUFFER_IS_LOST;
	return sized_export(out, &info, sizeof(info), "safedma_buffer_info");
}

int safedma_device_get_memory(struct safedma_device *device, struct safedma_memory_info *info)
{
	struct message message = { .type = MESSAGE_MEMORY_GET };
	const struct safedma_buffer *buffer;
	int ret = tether_ensure(device) ?: tether_call(device, &message, MESSAGE_MEMORY);

	if (ret)
		return ret;
	message.memory.staged_bytes = device->staged_bytes;
	LIST_FOREACH(buffer, &device->buffers, link) {
		if (buffer->kind == SAFEDMA_BUFFER_SHARED && !buffer->is_chunks)
			message.memory.shared_bytes += buffer->bytes;
		if (buffer->kind == SAFEDMA_BUFFER_RESIDENT &&
		    !(buffer->flags & SAFEDMA_BUFFER_IS_LOST))
			message.memory.resident_bytes += buffer->bytes;
	}
	return sized_export(info, &message.memory, sizeof(message.memory), "safedma_memory_info");
}
