// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/spawn.h"
#include "protocol/memfd.h"
#include "worker/worker.h"

#define STAT_BLOCK_BYTES 512

struct buffer {
	struct message_buffer facts;
	struct backend_memory *memory;
	struct memfd_map map;
};

static struct buffer *_Atomic buffers[PROTOCOL_MAX_BUFFERS];
/* No handle below this one is free. */
static uint32_t lowest_free;

/* The supervisor holds each user's memory against the limit, and shows it in its status. */
static int charge(const struct message_buffer *facts, uint64_t bytes)
{
	struct message message = { .type = MESSAGE_CHARGE, .buffer = *facts };

	message.buffer.bytes = bytes;
	return wire_call(SPAWN_PARENT_FD, &message, MESSAGE_DONE);
}

static void buffer_destroy(struct buffer *buffer)
{
	struct error_record error;

	error_save(&error);
	backend_memory_free(buffer->memory);
	memfd_unmap(&buffer->map);
	if (charge(&buffer->facts, 0))
		worker_die();
	free(buffer);
	error_restore(&error);
}

/* Filling holes here would put the client's memory on the daemon's account. */
static int check_allocated(int fd, uint64_t size, uint64_t wanted)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_system(errno, "cannot look at a shared buffer");
	if (size >= wanted && !(size % getpagesize()) &&
	    (uint64_t)status.st_blocks * STAT_BLOCK_BYTES >= size)
		return 0;
	error_set(EINVAL,
		  "a shared buffer of %" PRIu64 " bytes has a file of %" PRIu64
		  ", with memory behind %" PRIu64,
		  wanted, size, (uint64_t)status.st_blocks * STAT_BLOCK_BYTES);
	return error_remedy("let libsafedma make the buffer, and punch no holes in it");
}

static int buffer_share(struct worker *worker, struct buffer *buffer, int fd)
{
	struct memfd_map *map = &buffer->map;
	int ret = memfd_map(map, fd, MEMFD_SHARED);

	if (!ret)
		ret = check_allocated(fd, map->size, buffer->facts.bytes);
	if (!ret)
		ret = charge(&buffer->facts, map->size) ?: memfd_populate(map, false);
	if (!ret)
		ret = backend_memory_register(worker->device, map->data, map->size,
					      &buffer->memory);
	if (ret)
		return ret;
	/* Writing the buffers to a core file would only delay the news of a crash. */
	madvise(map->data, map->size, MADV_DONTDUMP);
	buffer->facts.bytes = map->size;
	if (!backend_memory_mirror_reason(buffer->memory))
		return 0;
	buffer->facts.flags |= SAFEDMA_BUFFER_IS_UNREGISTERED;
	TEXT_COPY(buffer->facts.notice, backend_memory_mirror_reason(buffer->memory));
	return charge(&buffer->facts, map->size);
}

static int buffer_allocate(struct worker *worker, struct buffer *buffer)
{
	struct message_buffer *facts = &buffer->facts;
	uint64_t bytes;
	int ret;

	if (__builtin_mul_overflow(facts->bytes, facts->rows ?: 1, &bytes))
		return protocol_error("a pitched buffer's size overflows");
	ret = charge(facts, bytes);
	if (!ret && facts->flags & SAFEDMA_BUFFER_IS_EXPORTABLE)
		return backend_memory_alloc_exportable(worker->device, bytes, &buffer->memory);
	if (ret || !facts->rows)
		return ret ?: backend_memory_alloc(worker->device, bytes, &buffer->memory);
	ret = backend_memory_alloc_pitched(worker->device, facts->bytes, facts->rows, &facts->pitch,
					   &buffer->memory);
	facts->bytes = facts->pitch * facts->rows;
	return ret ?: charge(facts, facts->bytes);
}

static int take_handle(uint32_t *handle)
{
	while (lowest_free < PROTOCOL_MAX_BUFFERS && buffers[lowest_free])
		lowest_free++;
	*handle = lowest_free;
	if (lowest_free < PROTOCOL_MAX_BUFFERS)
		return 0;
	error_set(EMFILE, "an open device has at most %d buffers", PROTOCOL_MAX_BUFFERS);
	return error_remedy("free some, or use offsets into a few large ones");
}

int buffers_new(struct worker *worker, struct message *message)
{
	bool resident = message->buffer.kind == SAFEDMA_BUFFER_RESIDENT;
	struct buffer *buffer;
	int ret = take_handle(&message->buffer.handle);

	if (ret)
		return ret;
	if (!message->buffer.bytes || message->fd_count != !resident)
		return protocol_error("a buffer has no size, or the wrong count of descriptors");
	buffer = calloc(1, sizeof(*buffer));
	if (!buffer)
		return error_no_memory();
	buffer->facts = message->buffer;
	ret = resident ? buffer_allocate(worker, buffer) :
			 buffer_share(worker, buffer, message->fds[0]);
	if (ret) {
		buffer_destroy(buffer);
		return ret;
	}
	buffers[buffer->facts.handle] = buffer;
	wire_release(message);
	message->type = MESSAGE_BUFFER;
	message->buffer = buffer->facts;
	return 0;
}

int buffers_adopt(struct backend_memory *memory, uint64_t size, struct message *message)
{
	struct message_buffer facts = { .kind = SAFEDMA_BUFFER_RESIDENT, .bytes = size };
	int ret = take_handle(&facts.handle);
	struct buffer *buffer = ret ? NULL : calloc(1, sizeof(*buffer));

	if (!buffer) {
		backend_memory_free(memory);
		return ret ?: error_no_memory();
	}
	*buffer = (struct buffer){ .facts = facts, .memory = memory };
	buffers[facts.handle] = buffer;
	*message = (struct message){ .type = MESSAGE_BUFFER, .buffer = facts };
	return 0;
}

static int refuse_handle(uint64_t handle)
{
	return protocol_error("no buffer has the handle %" PRIu64, handle);
}

int buffers_mark_pinned(struct message *message)
{
	struct buffer *buffer = buffers[message->buffer.handle];

	if (!buffer)
		return refuse_handle(message->buffer.handle);
	buffer->facts.flags = message->buffer.flags;
	message->type = MESSAGE_DONE;
	return charge(&buffer->facts, buffer->facts.bytes);
}

int buffers_export(struct message *message)
{
	const struct message_range *range = &message->range;
	const struct buffer *buffer = buffers[range->handle];
	int fd;

	if (!buffer || !(buffer->facts.flags & SAFEDMA_BUFFER_IS_EXPORTABLE) ||
	    range->offset > buffer->facts.bytes ||
	    range->bytes > buffer->facts.bytes - range->offset)
		return protocol_error("a range to export is not one of an exportable buffer");
	fd = backend_memory_export(buffer->memory, range->offset, range->bytes);
	if (fd < 0)
		return fd;
	*message = (struct message){ .type = MESSAGE_DMABUF, .fds = { fd }, .fd_count = 1 };
	return 0;
}

int buffers_free(struct message *message)
{
	struct buffer *buffer = atomic_exchange(&buffers[message->number], NULL);

	if (!buffer)
		return refuse_handle(message->number);
	lowest_free = MIN(lowest_free, buffer->facts.handle);
	buffer_destroy(buffer);
	message->type = MESSAGE_DONE;
	return 0;
}

int buffers_look_up(uint32_t handle, struct backend_memory **memory)
{
	const struct buffer *buffer = buffers[handle];

	if (!buffer)
		return refuse_handle(handle);
	*memory = buffer->memory;
	return 0;
}
