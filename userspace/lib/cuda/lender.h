/* SPDX-License-Identifier: MIT */
/*
 * Lends a stream's slots to the caller's CUDA context.
 *
 * Each slot has a place in device memory. Either a card reaches that itself, or the slot is copied
 * between there and the host on a CUDA stream of ours. A slot that the caller gives or sends gets
 * an event behind the caller's work, and a thread passes it on once that event has come.
 *
 * Nothing is queued for a slot before its data has arrived, and no queued work waits for the host.
 * So all that we put into the context ends by itself, and a device-wide synchronize returns.
 */
#ifndef LIB_CUDA_LENDER_H
#define LIB_CUDA_LENDER_H

#include "common/libcuda.h"
#include "common/peer_memory.h"
#include "lib/stream/stream.h"

struct loan {
	STAILQ_ENTRY(loan) link;
	/* As the stream has lent it to us. */
	struct safedma_stream_slot host;
	/* Behind its upload, and behind the last work on it. */
	struct CUevent_st *ready;
	struct CUevent_st *done;
	bool is_sent;
};

struct cuda_lender {
	struct lender lender;
	struct safedma_stream *stream;
	struct CUctx_st *context;
	/* Whose primary context we have retained, or SAFEDMA_CUDA_CURRENT. */
	int device;
	struct peer_memory memory;
	uint64_t stride;
	struct CUstream_st *uploads;
	struct CUstream_st *downloads;
	bool is_direct;
	bool is_registered;
	/* One for each slot of the pool. */
	struct loan *loans;

	/* The next slot, already on its way to the device while the caller works on the last. */
	pthread_mutex_t take_lock;
	struct loan *ahead;

	/* The stream's lock covers these. */
	STAILQ_HEAD(, loan) returning;
	uint64_t sent;
	pthread_cond_t has_returns;
	pthread_t thread;
	bool has_thread;
	bool is_closed;
	/* CUDA has failed, and the stream's failure says how. */
	atomic_bool is_broken;
};

static inline struct cuda_lender *cuda_lender_of(const struct safedma_stream *stream)
{
	return container_of(stream->lender, struct cuda_lender, lender);
}

/* CUDA cannot be used after a fork, and the thread has stayed behind. */
bool cuda_lender_is_inherited(const struct cuda_lender *cuda);

/* Makes our context the thread's, until cuda_lender_leave(). */
__must_check int cuda_lender_enter(const struct cuda_lender *cuda);
void cuda_lender_leave(void);

/* Ends the stream, with this thread's error as the cause. */
void cuda_lender_break(struct cuda_lender *cuda);

#endif
