// SPDX-License-Identifier: MIT
#include "lib/stream/direct.h"

bool direct_is_wanted(struct safedma_stream *stream, const struct end *end)
{
	if (!end || !end->alignment)
		return false;
	if (stream->flags & SAFEDMA_STREAM_HOST_SLOTS)
		TEXT_COPY(stream->info.detour, "host slots were asked for");
	return !*stream->info.detour;
}

static __must_check int slot_export(struct slot *slot, direct_export *export, void *memory)
{
	uint64_t stride = direct_stride(slot->pool);
	int fd = export(memory, slot->index * stride, stride), ret;

	if (fd < 0)
		return fd;
	ret = safedma_region_new_dmabuf(fd, 0, slot->pool->stride, SAFEDMA_BOTH_WAYS,
					SAFEDMA_EXPENDABLE, &slot->peer_region);
	close(fd);
	return ret;
}

bool direct_attach(struct safedma_stream *stream, struct end *end, direct_export *export,
		   void *memory)
{
	struct pool *pool = &stream->in;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < pool->count; i++)
		ret = slot_export(&pool->slots[i], export, memory);
	end->is_direct = true;
	if (!ret && !stream_attach(stream, end, pool)) {
		stream->info.flags |= SAFEDMA_STREAM_IS_DIRECT;
		return true;
	}
	TEXT_COPY(stream->info.detour, safedma_error_message());
	end->is_direct = false;
	pool_drop_peer_regions(pool);
	return false;
}

static int buffer_export(void *buffer, uint64_t offset, uint64_t bytes)
{
	return safedma_buffer_export(buffer, offset, bytes);
}

void direct_attach_chain(struct safedma_stream *stream)
{
	struct chain *chain = stream->chain;
	uint64_t stride = direct_stride(&stream->in);

	if (!direct_is_wanted(stream, stream->source))
		return;
	if (chain->device->info.flags & SAFEDMA_DEVICE_EXPORTS &&
	    chain_reads_in_place(chain, &stream->in)) {
		TEXT_COPY(stream->info.detour,
			  "the kernels read these slots sooner where they lie");
	} else if (safedma_buffer_new_exportable(chain->device, stride * stream->in.count,
						 &chain->inlet)) {
		TEXT_COPY(stream->info.detour, safedma_error_message());
	} else if (direct_attach(stream, stream->source, buffer_export, chain->inlet)) {
		chain->inlet_stride = stride;
	} else {
		safedma_buffer_free(chain->inlet);
		chain->inlet = NULL;
	}
}
