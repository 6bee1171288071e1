/* SPDX-License-Identifier: MIT */
/*
 * A stream whose slots the caller uses in its own CUDA context: safedma_cuda(3). It needs no daemon,
 * and no CUDA header. Only these calls load libcuda.so.1.
 */
#ifndef SAFEDMA_CUDA_H
#define SAFEDMA_CUDA_H

#include <safedma/api.h>
#include <safedma/stream.h>

SAFEDMA_BEGIN_DECLS

/* A pointer to this is a CUstream, and a cudaStream_t. */
struct CUstream_st;

/* To take a slot and order nothing behind it yet. */
#define SAFEDMA_CUDA_NO_STREAM ((struct CUstream_st *)-1)
/* To give or send a slot after all that is queued in the context. */
#define SAFEDMA_CUDA_ALL_STREAMS ((struct CUstream_st *)-2)

/* In place of a device's ordinal, which stands for its primary context. */
#define SAFEDMA_CUDA_CURRENT (-1)

/*
 * As safedma_stream_new(), for a stream that has the caller at one end or both, and no chain. The
 * calls of <safedma/stream.h> start, stop, run, describe and free it.
 */
SAFEDMA_MUST_CHECK int safedma_cuda_stream_new(const struct safedma_stream_options *options,
					       int device, struct safedma_stream **stream);

/*
 * Lends the next slot, whose @data is a device pointer, or returns SAFEDMA_STREAM_END. Work that is
 * queued on @queue from now on sees its data.
 */
SAFEDMA_MUST_CHECK int safedma_cuda_take(struct safedma_stream *stream, struct CUstream_st *queue,
					 uint64_t timeout_ns, struct safedma_stream_slot *slot);

/* The same for a further CUDA stream. */
SAFEDMA_MUST_CHECK int safedma_cuda_order(const struct safedma_stream_slot *slot,
					  struct CUstream_st *queue);

/* Does not wait. The slot is used again once the work that is on @queue now has ended. */
void safedma_cuda_give(struct safedma_stream_slot *slot, struct CUstream_st *queue);

/* Lends an empty slot in device memory, which any CUDA stream may write at once. */
SAFEDMA_MUST_CHECK int safedma_cuda_acquire(struct safedma_stream *stream, uint64_t timeout_ns,
					    struct safedma_stream_slot *slot);

/*
 * Does not wait. The first @slot->bytes are sent once the work that is on @queue now has ended. If
 * this fails the slot is still the caller's.
 */
SAFEDMA_MUST_CHECK int safedma_cuda_send(struct safedma_stream *stream, struct CUstream_st *queue,
					 struct safedma_stream_slot *slot);

/* Returns a new dma-buf of the device memory that holds all the slots, or a negative errno. */
SAFEDMA_MUST_CHECK int safedma_cuda_export(struct safedma_stream *stream);

SAFEDMA_END_DECLS

#endif
