// SPDX-License-Identifier: MIT
#include "cli/launch/mover.h"

#include "cli/job.h"
#include "cli/progress.h"

#define CHUNK_BYTES (8 * MIB)

int mover_init(struct mover *mover, struct safedma_device *device, uint64_t largest)
{
	struct safedma_device_info info = { .size = sizeof(info) };
	int ret = safedma_device_get_info(device, &info);

	*mover = (struct mover){
		.device = device,
		.in_place = info.flags & SAFEDMA_DEVICE_HOST_MEMORY,
		.chunk_bytes = MIN(largest, CHUNK_BYTES),
	};
	for (size_t i = 0; !ret && !mover->in_place && largest && i < MOVER_CHUNKS; i++)
		ret = job_buffer_new_shared(device, mover->chunk_bytes, &mover->chunks[i]);
	return ret;
}

int mover_buffer_new(struct mover *mover, uint64_t bytes, struct safedma_buffer **buffer)
{
	if (mover->in_place)
		return job_buffer_new_shared(mover->device, bytes, buffer);
	return safedma_buffer_new_resident(mover->device, bytes, buffer);
}

int mover_fill(struct mover *mover, struct safedma_buffer *buffer, const void *value,
	       uint32_t value_bytes)
{
	struct safedma_queue *queue = safedma_device_queue(mover->device);
	int ret;

	if (mover->in_place && !value_bytes)
		return 0;
	ret = safedma_queue_fill_pattern(queue, buffer, 0, safedma_buffer_size(buffer),
					 value_bytes ? value : "", value_bytes ?: 1, NULL);
	return ret ?: safedma_queue_wait(queue, SAFEDMA_FOREVER);
}

/* A buffer's stretch that goes through one chunk. */
struct piece {
	uint64_t offset;
	uint64_t bytes;
	struct safedma_buffer *chunk;
	struct safedma_job **job;
	void *data;
};

static bool piece_get(struct mover *mover, const struct safedma_buffer *buffer, uint64_t index,
		      struct piece *piece)
{
	uint64_t size = safedma_buffer_size(buffer);

	piece->offset = index * mover->chunk_bytes;
	if (piece->offset >= size)
		return false;
	piece->bytes = MIN(size - piece->offset, mover->chunk_bytes);
	piece->chunk = mover->chunks[index % MOVER_CHUNKS];
	piece->job = &mover->jobs[index % MOVER_CHUNKS];
	piece->data = mover->in_place ? (char *)safedma_buffer_data(buffer) + piece->offset :
					safedma_buffer_data(piece->chunk);
	return true;
}

static int piece_wait(const struct piece *piece)
{
	int ret = *piece->job ? safedma_job_wait(*piece->job, SAFEDMA_FOREVER) : 0;

	safedma_job_free(*piece->job);
	*piece->job = NULL;
	return ret;
}

int mover_upload(struct mover *mover, struct safedma_buffer *to, struct input *from)
{
	struct safedma_queue *queue = safedma_device_queue(mover->device);
	struct piece piece;
	int ret = 0;

	progress_start(safedma_buffer_size(to), "reading %s", from->name);
	for (uint64_t i = 0; !ret && piece_get(mover, to, i, &piece); i++) {
		ret = piece_wait(&piece) ?: input_read_exact(from, piece.data, piece.bytes);
		if (!ret && piece.chunk)
			ret = safedma_queue_copy(queue, to, piece.offset, piece.chunk, 0,
						 piece.bytes, piece.job);
		progress_advance(piece.bytes);
	}
	return ret ?: safedma_queue_wait(queue, SAFEDMA_FOREVER);
}

static int piece_fetch(struct mover *mover, struct safedma_buffer *from, uint64_t index)
{
	struct piece piece;
	int ret;

	if (mover->in_place || !piece_get(mover, from, index, &piece))
		return 0;
	ret = piece_wait(&piece);
	return ret   ?:
		       safedma_queue_copy(safedma_device_queue(mover->device), piece.chunk, 0, from,
					  piece.offset, piece.bytes, piece.job);
}

int mover_download(struct mover *mover, struct output *to, struct safedma_buffer *from)
{
	int ret = piece_fetch(mover, from, 0);
	struct piece piece;

	progress_start(safedma_buffer_size(from), "writing %s", to->name);
	for (uint64_t i = 0; !ret && piece_get(mover, from, i, &piece); i++) {
		ret = piece_wait(&piece) ?: piece_fetch(mover, from, i + 1);
		if (!ret)
			ret = output_write(to, piece.data, piece.bytes);
		progress_advance(piece.bytes);
	}
	return ret;
}
