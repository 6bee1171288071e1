// SPDX-License-Identifier: MIT
#include "lib/stream/pool.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "lib/compute/buffer.h"
#include "lib/compute/pin.h"

/* What CUDA gives its own allocations, which is more than a cache line or any vector needs. */
#define MIN_ALIGNMENT 256
#define HUGE_PAGE_BYTES (2 * MIB)

/* A region is charged for each huge page that it touches, so two slots must not share one. */
static bool pool_suits_huge_pages(const struct pool *pool)
{
	return !(pool->stride % HUGE_PAGE_BYTES);
}

static __must_check int pool_map(struct pool *pool, uint64_t bytes, char **data)
{
	size_t size = bytes + (pool_suits_huge_pages(pool) ? HUGE_PAGE_BYTES : 0);
	int ret = memory_check(bytes, "a stream's slots");

	if (ret)
		return ret;
	*data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (*data == MAP_FAILED)
		return error_system(errno, "cannot get %" PRIu64 " bytes of memory", bytes);
	pool->map = (struct memfd_map){ *data, size };
	madvise(*data, size, pool_suits_huge_pages(pool) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	if (pool_suits_huge_pages(pool))
		*data += -(uintptr_t)*data % HUGE_PAGE_BYTES;
	return 0;
}

static __must_check int pool_share(struct pool *pool, struct safedma_device *device, uint64_t bytes,
				   bool for_card, char **data)
{
	int ret = buffer_new_in_parts(device, bytes, for_card && !pool_suits_huge_pages(pool),
				      &pool->buffer);

	if (!ret)
		*data = safedma_buffer_data(pool->buffer);
	return ret;
}

static int pool_blame(const struct pool *pool)
{
	return error_context("%u slots of %" PRIu64 " bytes", pool->count, pool->slot_bytes);
}

int pool_init(struct pool *pool, struct safedma_stream *stream, const struct pool_layout *layout,
	      struct safedma_device *device)
{
	uint64_t alignment = MIN_ALIGNMENT, page_bytes = getpagesize(), bytes;
	char *data = NULL;

	if (layout->card_alignment)
		alignment = MAX(layout->card_alignment, page_bytes);
	if (device)
		alignment = MAX(alignment, device->limits.offset_alignment);
	*pool = (struct pool){ .stream = stream,
			       .slot_bytes = layout->slot_bytes,
			       .stride = roundup(layout->slot_bytes, alignment),
			       .count = layout->count };
	STAILQ_INIT(&pool->idle);
	bytes = roundup(pool->stride * pool->count, page_bytes);
	if (device ? pool_share(pool, device, bytes, layout->card_alignment, &data) :
		     pool_map(pool, bytes, &data))
		return pool_blame(pool);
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

int pool_pin(struct pool *pool)
{
	int ret = 0;

	for (struct slot *slot = pool->slots; !ret && slot < pool->slots + pool->count; slot++) {
		if (!slot->region && pool->buffer)
			ret = pin_part(pool->buffer, slot->data, pool->stride, SAFEDMA_EXPENDABLE,
				       &slot->region);
		else if (!slot->region)
			ret = safedma_region_new(slot->data, pool->stride, SAFEDMA_BOTH_WAYS,
						 SAFEDMA_EXPENDABLE, &slot->region);
	}
	return ret ? pool_blame(pool) : 0;
}

void pool_drop_peer_regions(struct pool *pool)
{
	for (uint32_t i = 0; pool->slots && i < pool->count; i++) {
		safedma_region_free(pool->slots[i].peer_region);
		pool->slots[i].peer_region = NULL;
	}
}

void pool_detach(struct pool *pool)
{
	pool_drop_peer_regions(pool);
	for (uint32_t i = 0; pool->slots && i < pool->count; i++) {
		safedma_region_free(pool->slots[i].region);
		pool->slots[i].region = NULL;
	}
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
