// SPDX-License-Identifier: MIT
/* The calls with which a slot goes to the caller's CUDA context, and comes back. */
#include "common/sized.h"
#include "lib/cuda/lender.h"

static struct slot *slot_of(const struct safedma_stream_slot *theirs)
{
	return theirs->handle;
}

static struct loan *loan_of(const struct safedma_stream_slot *theirs)
{
	const struct slot *slot = slot_of(theirs);

	return &cuda_lender_of(slot->pool->stream)->loans[slot->index];
}

static char *device_data(const struct cuda_lender *cuda, const struct safedma_stream_slot *theirs)
{
	return cuda->memory.data + slot_of(theirs)->index * cuda->stride;
}

static __must_check int stream_enter(struct safedma_stream *stream)
{
	int ret;

	if (!stream->lender) {
		error_set(EINVAL, "the stream is in no CUDA context");
		return error_remedy("make it with safedma_cuda_stream_new()");
	}
	ret = cuda_lender_enter(cuda_lender_of(stream));
	if (ret || !cuda_lender_of(stream)->is_broken)
		return ret;
	cuda_lender_leave();
	return error_restore(&stream->failure);
}

static __must_check int loan_upload(struct cuda_lender *cuda, struct loan *loan)
{
	const struct safedma_stream_slot *host = &loan->host;
	int result = 0;

	if (cuda->is_direct)
		return peer_memory_flush(&cuda->memory);
	if (host->bytes)
		result = libcuda.copy(device_data(cuda, host), host->data, host->bytes,
				      cuda->uploads);
	return libcuda_check(result ?: libcuda.event_record(loan->ready, cuda->uploads),
			     "copy a slot to the device");
}

static __must_check int loan_fetch(struct cuda_lender *cuda, uint64_t timeout_ns)
{
	struct safedma_stream_slot host = { .size = sizeof(host) };
	int ret = stream_take(cuda->stream, timeout_ns, &host);
	struct loan *loan;

	if (ret)
		return ret;
	loan = loan_of(&host);
	loan->host = host;
	ret = loan_upload(cuda, loan);
	if (ret) {
		cuda_lender_break(cuda);
		safedma_stream_give(&host);
	} else {
		cuda->ahead = loan;
	}
	return ret;
}

static __must_check int loan_order(const struct loan *loan, struct CUstream_st *queue)
{
	if (queue == SAFEDMA_CUDA_NO_STREAM)
		return 0;
	return libcuda_check(queue == SAFEDMA_CUDA_ALL_STREAMS ?
				     libcuda.event_wait(loan->ready) :
				     libcuda.stream_after(queue, loan->ready, 0),
			     "order a CUDA stream behind a slot");
}

static __must_check int loan_lend(struct cuda_lender *cuda, const struct loan *loan,
				  struct safedma_stream_slot *theirs)
{
	struct safedma_stream_slot ours = loan->host;

	ours.data = device_data(cuda, &ours);
	slot_of(&ours)->is_on_gpu = true;
	return sized_export(theirs, &ours, sizeof(ours), "safedma_stream_slot");
}

int safedma_cuda_take(struct safedma_stream *stream, struct CUstream_st *queue, uint64_t timeout_ns,
		      struct safedma_stream_slot *theirs)
{
	int ret = slot_check_size(theirs) ?: stream_enter(stream);
	struct cuda_lender *cuda;

	if (ret)
		return ret;
	cuda = cuda_lender_of(stream);
	pthread_mutex_lock(&cuda->take_lock);
	ret = cuda->ahead ? 0 : loan_fetch(cuda, timeout_ns);
	ret = ret ?: loan_order(cuda->ahead, queue);
	ret = ret ?: loan_lend(cuda, cuda->ahead, theirs);
	/* Whatever keeps the next slot from coming is met again by the next call. */
	if (!ret && loan_fetch(cuda, 0))
		cuda->ahead = NULL;
	pthread_mutex_unlock(&cuda->take_lock);
	cuda_lender_leave();
	return ret;
}

int safedma_cuda_order(const struct safedma_stream_slot *theirs, struct CUstream_st *queue)
{
	const struct slot *slot = slot_of(theirs);
	int ret;

	if (!slot || !slot->is_on_gpu) {
		error_set(EINVAL, "the slot has been given or sent, or lies in the host's memory");
		return error_remedy("give one that is held from safedma_cuda_take()");
	}
	ret = stream_enter(slot->pool->stream);
	if (ret)
		return ret;
	ret = loan_order(loan_of(theirs), queue);
	cuda_lender_leave();
	return ret;
}

/* A driver that cannot mark the whole context leaves only waiting for it. */
static int loan_mark_done(const struct cuda_lender *cuda, const struct loan *loan,
			  struct CUstream_st *queue)
{
	if (queue == SAFEDMA_CUDA_NO_STREAM)
		return 0;
	if (queue != SAFEDMA_CUDA_ALL_STREAMS)
		return libcuda.event_record(loan->done, queue);
	return libcuda.context_record ? libcuda.context_record(cuda->context, loan->done) :
					libcuda.context_wait();
}

/* The caller holds the stream's lock. */
static void loan_return(struct cuda_lender *cuda, struct safedma_stream_slot *theirs, bool is_sent)
{
	struct loan *loan = loan_of(theirs);

	loan->is_sent = is_sent;
	slot_of(theirs)->is_on_gpu = false;
	theirs->handle = theirs->data = NULL;
	++*(is_sent ? &cuda->stream->late_sends : &cuda->stream->late_gives);
	STAILQ_INSERT_TAIL(&cuda->returning, loan, link);
	pthread_cond_signal(&cuda->has_returns);
}

void safedma_cuda_give(struct safedma_stream_slot *slot, struct CUstream_st *queue)
{
	struct slot *ours = slot ? slot_of(slot) : NULL;
	struct safedma_stream *stream = ours && ours->is_on_gpu ? ours->pool->stream : NULL;
	struct cuda_lender *cuda = stream ? cuda_lender_of(stream) : NULL;

	if (cuda)
		ours->is_on_gpu = false;
	if (cuda && !cuda_lender_enter(cuda)) {
		/* A broken stream fills no slot again, so unknown work on this one is safe. */
		if (libcuda_check(loan_mark_done(cuda, loan_of(slot), queue),
				  "mark the end of the work on a slot"))
			cuda_lender_break(cuda);
		cuda_lender_leave();
		pthread_mutex_lock(&stream->lock);
		if (!cuda->is_closed)
			loan_return(cuda, slot, false);
		pthread_mutex_unlock(&stream->lock);
	}
	safedma_stream_give(slot);
}

int safedma_cuda_acquire(struct safedma_stream *stream, uint64_t timeout_ns,
			 struct safedma_stream_slot *theirs)
{
	struct safedma_stream_slot host = { .size = sizeof(host) };
	int ret = slot_check_size(theirs) ?: stream_enter(stream);

	if (ret)
		return ret;
	cuda_lender_leave();
	ret = stream_acquire(stream, timeout_ns, &host);
	if (ret)
		return ret;
	loan_of(&host)->host = host;
	return loan_lend(cuda_lender_of(stream), loan_of(&host), theirs);
}

static __must_check int loan_download(struct cuda_lender *cuda, struct loan *loan,
				      struct CUstream_st *queue)
{
	const struct safedma_stream_slot *host = &loan->host;
	int result = loan_mark_done(cuda, loan, queue);

	if (!result && host->bytes && !cuda->is_direct) {
		result = libcuda.stream_after(cuda->downloads, loan->done, 0) ?:
				 libcuda.copy(host->data, device_data(cuda, host), host->bytes,
					      cuda->downloads);
		result = result ?: libcuda.event_record(loan->done, cuda->downloads);
	}
	return libcuda_check(result, "send a slot from the device");
}

/* The slots that are still on the device count, so that none is accepted and then dropped. */
static __must_check int loan_check_sendable(const struct safedma_stream *stream,
					    const struct safedma_stream_slot *theirs)
{
	int ret = slot_check_sendable(stream, theirs, true);

	if (ret || (!stream->stop_asked && cuda_lender_of(stream)->sent < stream->limit))
		return ret;
	error_set(EPIPE,
		  "the stream was stopped or has reached its limit, so the slot was not sent");
	return error_remedy("give the slot back");
}

int safedma_cuda_send(struct safedma_stream *stream, struct CUstream_st *queue,
		      struct safedma_stream_slot *theirs)
{
	int ret = stream_enter(stream);

	if (ret)
		return ret;
	pthread_mutex_lock(&stream->lock);
	ret = loan_check_sendable(stream, theirs);
	if (!ret) {
		struct loan *loan = loan_of(theirs);

		loan->host.bytes = theirs->bytes;
		loan->host.flags = theirs->flags;
		ret = loan_download(cuda_lender_of(stream), loan, queue);
	}
	if (!ret) {
		cuda_lender_of(stream)->sent++;
		loan_return(cuda_lender_of(stream), theirs, true);
	}
	pthread_mutex_unlock(&stream->lock);
	cuda_lender_leave();
	return ret;
}

int safedma_cuda_export(struct safedma_stream *stream)
{
	int ret = stream_enter(stream);

	if (ret)
		return ret;
	ret = peer_memory_export(&cuda_lender_of(stream)->memory, 0,
				 cuda_lender_of(stream)->memory.bytes);
	cuda_lender_leave();
	return ret;
}
