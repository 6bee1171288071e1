// SPDX-License-Identifier: MIT
#include "lib/stream/pool.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "lib/compute/buffer.h"

/* What CUDA gives its own allocations, which is more than a cache line or any vector needs. */
#define MIN_ALIGNMENT 256

static __must_check int pool_map(struct pool *pool, uint64_t bytes)
{
	void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED)
		return error_system(errno, "cannot get %" PRIu64 " bytes of memory", bytes);
	pool->map = (struct memfd_map){ data, bytes };
	return 0;
}

static int pool_blame(const struct pool *pool)
{
	return error_context("%u slots of %" PRIu64 " bytes", pool->count, pool->slot_bytes);
}

int pool_init(struct pool *pool, struct safedma_stream *stream, const struct pool_layout *layout,
	      struct safedma_device *device)
{
	uint64_t alignment = MAX(layout->alignment, MIN_ALIGNMENT), bytes;
	char *data;

	if (device)
		alignment = MAX(alignment, device->limits.offset_alignment);
	*pool = (struct pool){ .stream = stream,
			       .slot_bytes = layout->slot_bytes,
			       .stride = roundup(layout->slot_bytes, alignment),
			       .alignment = alignment,
			       .count = layout->count };
	STAILQ_INIT(&pool->idle);
	bytes = roundup(pool->stride * pool->count, (uint64_t)getpagesize());
	if (device ? safedma_buffer_new_shared(device, bytes, &pool->buffer) :
		     pool_map(pool, bytes))
		return pool_blame(pool);
	data = device ? safedma_buffer_data(pool->buffer) : pool->map.data;
	pool->slots = calloc(pool->count, sizeof(*pool->slots));
	if (!pool->slots)
		return error_no_memory();
	for (uint32_t i = 0; i < pool->count; i++) {
		pool->slots[i] =
			(struct slot){ .pool = pool, .index = i, .data = data + i * pool->stride };
		slot_recycle(&pool->slots[i]);
	}
	return 0;
}

int pool_region(struct pool *pool, struct safedma_region **region)
{
	int ret = 0;

	if (pool->buffer)
		return safedma_buffer_region(pool->buffer, region) ? pool_blame(pool) : 0;
	if (!pool->region)
		ret = safedma_region_new(pool->map.data, pool->map.size, SAFEDMA_BOTH_WAYS, 0,
					 &pool->region);
	*region = pool->region;
	return ret ? pool_blame(pool) : 0;
}

void pool_detach(struct pool *pool)
{
	safedma_region_free(pool->region);
	pool->region = NULL;
	if (!pool->buffer)
		return;
	pool->map = pool->buffer->map;
	pool->buffer->map = (struct memfd_map){ 0 };
	safedma_buffer_free(pool->buffer);
	pool->buffer = NULL;
}

void pool_uninit(struct pool *pool)
{
	memfd_unmap(&pool->map);
	free(pool->slots);
}
