// SPDX-License-Identifier: MIT
/* Making and freeing a CUDA stream, and the thread that passes its slots on. */
#include "lib/cuda/lender.h"

#include "common/team.h"
#include "lib/own_pid.h"
#include "lib/stream/direct.h"

bool cuda_lender_is_inherited(const struct cuda_lender *cuda)
{
	return cuda->stream->info.pid != (uint32_t)own_pid();
}

int cuda_lender_enter(const struct cuda_lender *cuda)
{
	if (!cuda_lender_is_inherited(cuda))
		return libcuda_check(libcuda.context_push(cuda->context), "use the CUDA context");
	error_set(ENOTCONN, "the stream belongs to the parent process");
	error_remedy("CUDA does not survive a fork, so start a new process");
	return error_figures(SAFEDMA_CODE_FORKED, 0, 0);
}

void cuda_lender_leave(void)
{
	struct CUctx_st *ours;

	libcuda.context_pop(&ours);
}

void cuda_lender_break(struct cuda_lender *cuda)
{
	pthread_mutex_lock(&cuda->stream->lock);
	stream_fail(cuda->stream);
	if (!cuda->is_broken && !cuda->is_closed)
		safedma_stream_stop(cuda->stream);
	cuda->is_broken = true;
	pthread_mutex_unlock(&cuda->stream->lock);
}

/* Only a context that has died fails a wait, and then none of its work runs any more. */
static void loan_pass_on(struct cuda_lender *cuda, struct loan *loan)
{
	struct safedma_stream_slot host = loan->host;

	if (libcuda_check(libcuda.event_wait(loan->done) ?: libcuda.event_wait(loan->ready),
			  "finish the work on a slot"))
		cuda_lender_break(cuda);
	/* A send fails only for a stream that has failed, which its next wait tells. */
	if (!loan->is_sent || cuda->is_broken || safedma_stream_send(cuda->stream, &host))
		safedma_stream_give(&host);
}

static void *lender_serve(void *argument)
{
	int mode = LIBCUDA_STREAM_CAPTURE_MODE_RELAXED;
	struct cuda_lender *cuda = argument;
	struct safedma_stream *stream = cuda->stream;

	libcuda.context_push(cuda->context);
	/* Otherwise our waits would spoil a graph that the caller captures meanwhile. */
	libcuda.capture_mode(&mode);
	pthread_mutex_lock(&stream->lock);
	while (!cuda->is_closed || !STAILQ_EMPTY(&cuda->returning)) {
		struct loan *loan = STAILQ_FIRST(&cuda->returning);
		uint32_t *late;

		if (!loan) {
			pthread_cond_wait(&cuda->has_returns, &stream->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&cuda->returning, link);
		late = loan->is_sent ? &stream->late_sends : &stream->late_gives;
		pthread_mutex_unlock(&stream->lock);
		loan_pass_on(cuda, loan);
		pthread_mutex_lock(&stream->lock);
		--*late;
		stream_wake(stream);
	}
	pthread_mutex_unlock(&stream->lock);
	cuda_lender_leave();
	return NULL;
}

static void lender_give(struct safedma_stream_slot *slot)
{
	safedma_cuda_give(slot, SAFEDMA_CUDA_ALL_STREAMS);
}

static void lender_close(struct lender *lender)
{
	struct cuda_lender *cuda = container_of(lender, struct cuda_lender, lender);

	if (cuda_lender_is_inherited(cuda))
		return;
	pthread_mutex_lock(&cuda->stream->lock);
	cuda->is_closed = true;
	pthread_cond_signal(&cuda->has_returns);
	pthread_mutex_unlock(&cuda->stream->lock);
	if (cuda->has_thread)
		pthread_join(cuda->thread, NULL);
	if (cuda->ahead)
		safedma_stream_give(&cuda->ahead->host);
}

static void lender_uninit(struct cuda_lender *cuda)
{
	const struct pool *pool = &cuda->stream->in;

	/* For the slots that were given after the thread had gone. */
	libcuda.context_wait();
	for (uint32_t i = 0; cuda->loans && i < pool->count; i++) {
		if (cuda->loans[i].ready)
			libcuda.event_destroy(cuda->loans[i].ready);
		if (cuda->loans[i].done)
			libcuda.event_destroy(cuda->loans[i].done);
	}
	if (cuda->uploads)
		libcuda.stream_destroy(cuda->uploads);
	if (cuda->downloads)
		libcuda.stream_destroy(cuda->downloads);
	if (cuda->is_registered)
		libcuda.host_unregister(pool->slots->data);
	peer_memory_free(&cuda->memory);
}

static void lender_destroy(struct lender *lender)
{
	struct cuda_lender *cuda = container_of(lender, struct cuda_lender, lender);

	if (cuda->context && !cuda_lender_is_inherited(cuda)) {
		if (!libcuda.context_push(cuda->context)) {
			lender_uninit(cuda);
			cuda_lender_leave();
		}
		if (cuda->device != SAFEDMA_CUDA_CURRENT)
			libcuda.primary_release(cuda->device);
	}
	free(cuda->loans);
	free(cuda);
}

static __must_check int lender_find_context(struct cuda_lender *cuda, int ordinal)
{
	cuda->device = SAFEDMA_CUDA_CURRENT;
	if (ordinal == SAFEDMA_CUDA_CURRENT) {
		if (!libcuda.context_get(&cuda->context) && cuda->context)
			return 0;
		error_set(EINVAL, "this thread has no current CUDA context");
		return error_remedy("call cudaSetDevice() first, or give a device's ordinal");
	}
	if (!libcuda.device_get(&cuda->device, ordinal))
		return libcuda_check(libcuda.primary_retain(&cuda->context, cuda->device),
				     "make a CUDA context");
	error_set(ENODEV, "this process sees no cuda:%d", ordinal);
	error_remedy("'safedma devices' lists them; check CUDA_VISIBLE_DEVICES too");
	return error_figures(SAFEDMA_CODE_NO_DEVICE, 0, 0);
}

static __must_check int lender_make_loans(struct cuda_lender *cuda)
{
	const unsigned int flags = LIBCUDA_EVENT_DISABLE_TIMING;
	uint32_t count = cuda->stream->in.count;
	int result = libcuda.stream_create(&cuda->uploads, LIBCUDA_STREAM_NON_BLOCKING) ?:
			     libcuda.stream_create(&cuda->downloads, LIBCUDA_STREAM_NON_BLOCKING);

	cuda->loans = calloc(count, sizeof(*cuda->loans));
	if (!cuda->loans)
		return error_no_memory();
	for (struct loan *loan = cuda->loans; !result && loan < cuda->loans + count; loan++)
		result = libcuda.event_create(&loan->ready, flags) ?:
								     libcuda.event_create(&loan->done,
											  flags | LIBCUDA_EVENT_BLOCKING_SYNC);
	return libcuda_check(result, "make CUDA streams and events");
}

static int memory_export(void *memory, uint64_t offset, uint64_t bytes)
{
	return peer_memory_export(memory, offset, bytes);
}

static __must_check int lender_place_slots(struct cuda_lender *cuda)
{
	struct safedma_stream *stream = cuda->stream;
	const struct pool *pool = &stream->in;
	struct end *other = stream->source ?: stream->sink;
	bool tries_direct = direct_is_wanted(stream, other);
	int ret;

	cuda->stride = tries_direct ? direct_stride(pool) : pool->stride;
	ret = peer_memory_alloc(&cuda->memory, cuda->stride * pool->count);
	if (!ret && tries_direct)
		cuda->is_direct = direct_attach(stream, other, memory_export, &cuda->memory);
	if (ret || cuda->is_direct)
		return ret;
	cuda->is_registered =
		!libcuda.host_register(pool->slots->data, pool->stride * pool->count, 0);
	if (!cuda->is_registered)
		stream->info.flags |= SAFEDMA_STREAM_IS_UNREGISTERED;
	return stream_attach(stream, stream->source, &stream->in);
}

static __must_check int lender_new(struct safedma_stream *stream, int ordinal)
{
	struct cuda_lender *cuda = malloc(sizeof(*cuda));
	int ret;

	if (!cuda)
		return error_no_memory();
	*cuda = (struct cuda_lender){ .lender = { lender_give, lender_close, lender_destroy },
				      .stream = stream,
				      .take_lock = PTHREAD_MUTEX_INITIALIZER,
				      .returning = STAILQ_HEAD_INITIALIZER(cuda->returning),
				      .has_returns = PTHREAD_COND_INITIALIZER };
	stream->lender = &cuda->lender;
	ret = lender_find_context(cuda, ordinal) ?: cuda_lender_enter(cuda);
	if (ret)
		return ret;
	libcuda.context_device(&ordinal);
	snprintf(stream->info.device, sizeof(stream->info.device), "cuda:%d", ordinal);
	ret = lender_make_loans(cuda) ?: lender_place_slots(cuda);
	cuda_lender_leave();
	ret = ret ?: thread_start(&cuda->thread, lender_serve, cuda);
	cuda->has_thread = !ret;
	return ret;
}

static __must_check int stream_check_lendable(const struct safedma_stream *stream)
{
	if (!stream->chain && (stream->caller_is_source || stream->caller_is_sink))
		return 0;
	error_set(EINVAL, "a stream in the caller's CUDA context %s",
		  stream->chain ? "cannot have a device" : "must have the caller at one end");
	return error_remedy("leave out its %s", stream->chain ? "device" : "source or its sink");
}

int safedma_cuda_stream_new(const struct safedma_stream_options *options, int device,
			    struct safedma_stream **stream)
{
	int ret;

	*stream = NULL;
	ret = libcuda_load() ?: stream_open(options, stream);
	ret = ret ?: stream_check_lendable(*stream);
	ret = ret ?: lender_new(*stream, device);
	if (ret) {
		safedma_stream_free(*stream);
		*stream = NULL;
	}
	return ret;
}
