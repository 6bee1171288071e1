/* SPDX-License-Identifier: MIT */
/*
 * Lets a card reach a stream's slots in a GPU's memory. Each slot is a dma-buf of its own, since a
 * mapping always covers a whole one. Where any step fails, the slots in the host's memory serve.
 */
#ifndef LIB_STREAM_DIRECT_H
#define LIB_STREAM_DIRECT_H

#include <safedma/buffer.h>

#include "lib/stream/stream.h"

/* Returns a new dma-buf of that range of @memory, or a negative errno. */
typedef int direct_export(void *memory, uint64_t offset, uint64_t bytes);

static inline uint64_t direct_stride(const struct pool *pool)
{
	return roundup(pool->stride, SAFEDMA_EXPORT_ALIGNMENT);
}

/* Whether @end, which may be NULL, is a card that the caller wants this for. */
bool direct_is_wanted(struct safedma_stream *stream, const struct end *end);

/* Either attaches the card and returns true, or leaves the reason in the stream's info. */
bool direct_attach(struct safedma_stream *stream, struct end *end, direct_export *export,
		   void *memory);

/* The same for a chain's source, with the worker's memory. */
void direct_attach_chain(struct safedma_stream *stream);

#endif
