// SPDX-License-Identifier: MIT
#include "lib/compute/copy.h"

#include <inttypes.h>

#include "common/sized.h"
#include "lib/compute/buffer.h"
#include "lib/compute/queue.h"

int copy_submit(struct safedma_queue *queue, const struct safedma_copy_2d *copy,
		struct safedma_job **job)
{
	struct submission submission;
	struct command_copy *command = &submission.command.copy;

	submission_init(&submission, COMMAND_COPY);
	*command = (struct command_copy){
		.to = { .offset = copy->to_offset, .pitch = copy->to_pitch },
		.from = { .offset = copy->from_offset, .pitch = copy->from_pitch },
		.row_bytes = copy->row_bytes,
		.rows = copy->rows,
	};
	submission_use(&submission, copy->to, &command->to.buffer);
	submission_use(&submission, copy->from, &command->from.buffer);
	return queue_submit(queue, &submission, job);
}

/* From the first row's start to the last one's end, or UINT64_MAX. */
static uint64_t copy_span(const struct safedma_copy_2d *copy, uint64_t pitch)
{
	uint64_t span;

	if (!copy->rows || !copy->row_bytes)
		return 0;
	if (__builtin_mul_overflow(copy->rows - 1, pitch, &span) ||
	    __builtin_add_overflow(span, copy->row_bytes, &span))
		return UINT64_MAX;
	return span;
}

static int copy_check_side(const struct safedma_queue *queue, const struct safedma_copy_2d *copy,
			   const struct safedma_buffer *buffer, uint64_t offset, uint64_t *pitch)
{
	if (copy->rows <= 1)
		*pitch = copy->row_bytes;
	else if (!*pitch)
		*pitch = buffer->pitch ?: copy->row_bytes;
	if (*pitch < copy->row_bytes) {
		error_set(EINVAL, "rows of %" PRIu64 " bytes cannot lie %" PRIu64 " bytes apart",
			  copy->row_bytes, *pitch);
		return error_remedy("give a pitch of at least the row's bytes");
	}
	return buffer_check_range(buffer, queue->device, offset, copy_span(copy, *pitch));
}

static int copy_check(const struct safedma_queue *queue, struct safedma_copy_2d *copy)
{
	int ret = copy_check_side(queue, copy, copy->to, copy->to_offset, &copy->to_pitch) ?:
			  copy_check_side(queue, copy, copy->from, copy->from_offset,
					  &copy->from_pitch);

	if (ret || copy->to != copy->from ||
	    copy->to_offset >= copy->from_offset + copy_span(copy, copy->from_pitch) ||
	    copy->from_offset >= copy->to_offset + copy_span(copy, copy->to_pitch))
		return ret;
	error_set(EINVAL,
		  "a copy from offset %" PRIu64 " to offset %" PRIu64 " of buffer %" PRIu64
		  " overlaps itself",
		  copy->from_offset, copy->to_offset, copy->to->id);
	return error_remedy("copy through a second buffer");
}

static int copy_run(struct safedma_queue *queue, struct safedma_copy_2d *copy,
		    struct safedma_job **job)
{
	int ret;

	if (!copy->to || !copy->from) {
		error_set(EINVAL, "a copy lacks the buffer at one of its ends");
		return error_remedy("give it both");
	}
	ret = session_check_owner(queue->device->session) ?: copy_check(queue, copy);
	if (ret)
		return ret;
	if (!copy->rows || !copy->row_bytes)
		return queue_submit_nothing(queue, job);
	if (copy->to_pitch == copy->row_bytes && copy->from_pitch == copy->row_bytes) {
		copy->row_bytes *= copy->rows;
		copy->to_pitch = copy->from_pitch = copy->row_bytes;
		copy->rows = 1;
	}
	if (copy->to->kind != SAFEDMA_BUFFER_STAGED && copy->from->kind != SAFEDMA_BUFFER_STAGED)
		return copy_submit(queue, copy, job);
	ret = staging_copy(queue, copy);
	return ret || !job ? ret : queue_submit_nothing(queue, job);
}

int safedma_queue_copy(struct safedma_queue *queue, struct safedma_buffer *to, uint64_t to_offset,
		       struct safedma_buffer *from, uint64_t from_offset, uint64_t bytes,
		       struct safedma_job **job)
{
	struct safedma_copy_2d copy = { .to = to,
					.from = from,
					.to_offset = to_offset,
					.from_offset = from_offset,
					.row_bytes = bytes,
					.rows = 1 };

	if (job)
		*job = NULL;
	return copy_run(queue, &copy, job);
}

int safedma_queue_copy_2d(struct safedma_queue *queue, const struct safedma_copy_2d *given,
			  struct safedma_job **job)
{
	struct safedma_copy_2d copy;
	int ret = sized_import(&copy, sizeof(copy), given, "safedma_copy_2d");

	if (job)
		*job = NULL;
	ret = ret ?: sized_check_reserved(copy.reserved, "safedma_copy_2d");
	return ret ?: copy_run(queue, &copy, job);
}

static int fill_check(const struct safedma_buffer *buffer, uint64_t offset, uint64_t bytes,
		      uint32_t width)
{
	if (buffer->kind == SAFEDMA_BUFFER_STAGED) {
		error_set(EINVAL, "a device cannot fill staged buffer %" PRIu64, buffer->id);
		return error_remedy("use memset()");
	}
	if (!width || width > SAFEDMA_MAX_PATTERN_BYTES || !powerof2(width) ||
	    (offset | bytes) % width) {
		error_set(EINVAL,
			  "a value of %u bytes cannot fill %" PRIu64 " bytes at offset %" PRIu64,
			  width, bytes, offset);
		return error_remedy(
			"give a value whose size is a power of two up to %d, and divides both",
			SAFEDMA_MAX_PATTERN_BYTES);
	}
	return width > 1 ? session_require(buffer->device->session, 2, "a fill with a pattern") : 0;
}

int safedma_queue_fill_pattern(struct safedma_queue *queue, struct safedma_buffer *buffer,
			       uint64_t offset, uint64_t bytes, const void *pattern,
			       uint32_t pattern_bytes, struct safedma_job **job)
{
	int ret = buffer_check_range(buffer, queue->device, offset, bytes);
	struct submission submission;
	struct command *command = &submission.command;

	if (job)
		*job = NULL;
	if (ret || !bytes)
		return ret ?: queue_submit_nothing(queue, job);
	ret = fill_check(buffer, offset, bytes, pattern ? pattern_bytes : 0);
	if (ret || !pattern)
		return ret;
	submission_init(&submission, pattern_bytes > 1 ? COMMAND_FILL_PATTERN : COMMAND_FILL);
	command->fill = (struct command_fill){
		.value = pattern_bytes > 1 ? pattern_bytes : *(const uint8_t *)pattern,
		.offset = offset,
		.bytes = bytes,
	};
	if (pattern_bytes > 1)
		command_append(command, pattern, pattern_bytes);
	submission_use(&submission, buffer, &command->fill.buffer);
	return queue_submit(queue, &submission, job);
}

int safedma_queue_fill(struct safedma_queue *queue, struct safedma_buffer *buffer, uint64_t offset,
		       uint64_t bytes, uint8_t value, struct safedma_job **job)
{
	return safedma_queue_fill_pattern(queue, buffer, offset, bytes, &value, sizeof(value), job);
}

static struct safedma_buffer plain_memory(struct safedma_device *device, const void *data,
					  uint64_t bytes)
{
	return (struct safedma_buffer){ .device = device,
					.kind = SAFEDMA_BUFFER_STAGED,
					.data = (void *)data,
					.bytes = bytes };
}

int safedma_buffer_write(struct safedma_buffer *buffer, uint64_t offset, const void *data,
			 uint64_t bytes)
{
	struct safedma_buffer from = plain_memory(buffer->device, data, bytes);
	struct safedma_queue *queue = safedma_device_queue(buffer->device);

	return safedma_queue_copy(queue, buffer, offset, &from, 0, bytes, NULL) ?:
		       safedma_queue_wait(queue, SAFEDMA_FOREVER);
}

int safedma_buffer_read(struct safedma_buffer *buffer, uint64_t offset, void *data, uint64_t bytes)
{
	struct safedma_buffer to = plain_memory(buffer->device, data, bytes);
	struct safedma_queue *queue = safedma_device_queue(buffer->device);

	return safedma_queue_copy(queue, &to, 0, buffer, offset, bytes, NULL) ?:
		       safedma_queue_wait(queue, SAFEDMA_FOREVER);
}
