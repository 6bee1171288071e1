// SPDX-License-Identifier: MIT
/* The calls with which the caller runs a stream, feeds it and empties it. */
#include <inttypes.h>

#include "common/sized.h"
#include "lib/stream/stream.h"

static int refuse_role(const char *call, const char *end, const char *instead)
{
	error_set(EINVAL, "%s() is not for a stream whose %s", call, end);
	return error_remedy("%s", instead);
}

static int refuse_stuck(const struct safedma_stream *stream, const char *why, const char *remedy)
{
	error_set(EDEADLK, "the stream cannot go on: %s", why);
	error_remedy("%s", remedy);
	return error_figures(SAFEDMA_CODE_SLOTS_HELD, stream->lent, stream->in.count);
}

static int check_fed(const struct safedma_stream *stream)
{
	if (!stream->caller_is_source || stream->state != STREAM_FLOWING || stream->on_way)
		return 0;
	return refuse_stuck(stream, "the caller is its source, and no slot is on its way",
			    "send a slot, or stop the stream");
}

static int check_results_can_come(const struct safedma_stream *stream)
{
	if (stream->taken < stream->in.count)
		return check_fed(stream);
	return refuse_stuck(stream, "the caller holds all of its slots",
			    "give one back before you take the next, or ask for more slots");
}

static int check_slots_can_return(const struct safedma_stream *stream)
{
	if ((stream->on_way && !stream->caller_is_sink) ||
	    (stream->chain && chain_is_running(stream->chain)))
		return 0;
	return refuse_stuck(stream, "each of its slots is with the caller, or waits to be taken",
			    "take the results and give their slots back, or ask for more slots");
}

static bool never(__maybe_unused const struct safedma_stream *stream)
{
	return false;
}

static bool has_result(const struct safedma_stream *stream)
{
	return !STAILQ_EMPTY(&stream->finished);
}

static bool has_room_or_no_source(const struct safedma_stream *stream)
{
	return !STAILQ_EMPTY(&stream->in.idle) || stream->state != STREAM_FLOWING;
}

int safedma_stream_run(struct safedma_stream *stream, uint64_t timeout_ns)
{
	static const struct stream_wait wait = { WAITER_SINK, never, check_fed };
	int ret;

	if (stream->caller_is_sink)
		return refuse_role(__func__, "sink is the caller", "use safedma_stream_take()");
	pthread_mutex_lock(&stream->lock);
	ret = stream_await(stream, &wait, timeout_ns);
	pthread_mutex_unlock(&stream->lock);
	return MIN(ret, 0);
}

static __must_check int slot_lend(struct safedma_stream *stream, struct slot *slot,
				  struct safedma_stream_slot *theirs)
{
	const struct safedma_stream_slot ours = { .flags = slot->facts.flags,
						  .data = slot->data,
						  .bytes = slot->facts.bytes,
						  .sequence = slot->facts.sequence,
						  .lost = slot->facts.lost,
						  .time_ns = slot->facts.time_ns,
						  .handle = slot };

	stream->lent++;
	return sized_export(theirs, &ours, sizeof(ours), "safedma_stream_slot");
}

/* Every release has the handle, so a struct that is shorter is a mistake. */
int slot_check_size(const struct safedma_stream_slot *slot)
{
	size_t least = offsetof(struct safedma_stream_slot, handle) + sizeof(slot->handle);

	if (slot->size >= least)
		return sized_check(slot, "safedma_stream_slot");
	error_set(EINVAL, "struct safedma_stream_slot gives its size as %u", slot->size);
	error_remedy("set its first field to sizeof(struct safedma_stream_slot)");
	return error_figures(SAFEDMA_CODE_STRUCT_SIZE, slot->size, least);
}

int stream_take(struct safedma_stream *stream, uint64_t timeout_ns,
		struct safedma_stream_slot *theirs)
{
	static const struct stream_wait wait = { WAITER_SINK, has_result, check_results_can_come };
	int ret = slot_check_size(theirs);

	if (ret)
		return ret;
	if (!stream->caller_is_sink)
		return refuse_role("safedma_stream_take", "sink is not the caller",
				   "use safedma_stream_run()");
	pthread_mutex_lock(&stream->lock);
	ret = stream_await(stream, &wait, timeout_ns);
	if (!ret) {
		struct slot *slot = slot_pop(&stream->finished);

		stream_count_delivered(stream, slot);
		slot->is_taken = true;
		stream->taken++;
		ret = slot_lend(stream, slot, theirs);
	}
	pthread_mutex_unlock(&stream->lock);
	return ret;
}

/* Why the source takes no more: the stream's failure, or else its end. */
static __must_check int source_outcome(const struct safedma_stream *stream)
{
	return stream->failure.errnum ? error_restore(&stream->failure) : SAFEDMA_STREAM_END;
}

int stream_acquire(struct safedma_stream *stream, uint64_t timeout_ns,
		   struct safedma_stream_slot *theirs)
{
	static const struct stream_wait wait = { WAITER_SOURCE, has_room_or_no_source,
						 check_slots_can_return };
	int ret = slot_check_size(theirs);

	if (ret)
		return ret;
	if (!stream->caller_is_source)
		return refuse_role("safedma_stream_acquire", "source is not the caller",
				   "leave 'source' NULL in its options");
	pthread_mutex_lock(&stream->lock);
	ret = stream_await(stream, &wait, timeout_ns);
	if (!ret && stream->state != STREAM_FLOWING)
		ret = source_outcome(stream);
	if (!ret) {
		struct slot *slot = slot_pop(&stream->in.idle);

		slot->facts = (struct slot_facts){ .bytes = stream->in.slot_bytes };
		ret = slot_lend(stream, slot, theirs);
	}
	pthread_mutex_unlock(&stream->lock);
	return ret;
}

/* Whether or not it is direct, so that a program does not work on some machines only. */
static __must_check int check_on_host(const struct safedma_stream *stream)
{
	if (!stream->lender || (stream->caller_is_source && stream->caller_is_sink))
		return 0;
	error_set(EINVAL, "the stream's slots lie in the GPU's memory");
	return error_remedy("use safedma_cuda_take() or safedma_cuda_acquire()");
}

int safedma_stream_take(struct safedma_stream *stream, uint64_t timeout_ns,
			struct safedma_stream_slot *slot)
{
	return check_on_host(stream) ?: stream_take(stream, timeout_ns, slot);
}

int safedma_stream_acquire(struct safedma_stream *stream, uint64_t timeout_ns,
			   struct safedma_stream_slot *slot)
{
	return check_on_host(stream) ?: stream_acquire(stream, timeout_ns, slot);
}

int slot_check_sendable(const struct safedma_stream *stream,
			const struct safedma_stream_slot *theirs, bool from_gpu)
{
	const struct slot *slot = theirs->handle;

	if (!slot || slot->pool != &stream->in || slot->is_taken) {
		error_set(EPERM, "the slot is not an empty one of this stream");
		return error_remedy("get one from safedma_stream_acquire()");
	}
	if (slot->is_on_gpu != from_gpu) {
		error_set(EINVAL, "the slot lies in the %s's memory", from_gpu ? "host" : "GPU");
		return error_remedy("use safedma_%s_send()", from_gpu ? "stream" : "cuda");
	}
	if (theirs->bytes > stream->in.slot_bytes) {
		error_set(ERANGE, "%" PRIu64 " bytes do not fit a slot of %" PRIu64, theirs->bytes,
			  stream->in.slot_bytes);
		error_remedy("send them in several slots");
		return error_figures(SAFEDMA_CODE_PAST_SLOT, theirs->bytes, stream->in.slot_bytes);
	}
	if (stream->state == STREAM_FLOWING)
		return sized_check_flags(theirs->flags, SAFEDMA_STREAM_SLOT_CONTINUES, "slot");
	if (stream->failure.errnum)
		return error_restore(&stream->failure);
	error_set(EPIPE, "the stream's source has ended, so the slot was not sent");
	return error_remedy("give the slot back");
}

int safedma_stream_send(struct safedma_stream *stream, struct safedma_stream_slot *theirs)
{
	struct slot *slot = theirs->handle;
	int ret;

	pthread_mutex_lock(&stream->lock);
	ret = slot_check_sendable(stream, theirs, false);
	if (!ret) {
		slot->facts = (struct slot_facts){ .bytes = theirs->bytes,
						   .time_ns = monotonic_ns(),
						   .flags = theirs->flags };
		theirs->handle = theirs->data = NULL;
		stream->lent--;
		stream_admit(stream, slot);
		if (!stream_flow(stream))
			stream_wake(stream);
	}
	pthread_mutex_unlock(&stream->lock);
	return ret;
}

/* It leaves the device alone, since that is for one thread at a time. */
void safedma_stream_give(struct safedma_stream_slot *slot)
{
	struct slot *ours = slot ? slot->handle : NULL;
	struct safedma_stream *stream;

	if (!ours)
		return;
	stream = ours->pool->stream;
	if (ours->is_on_gpu) {
		stream->lender->give(slot);
		return;
	}
	slot->handle = slot->data = NULL;
	pthread_mutex_lock(&stream->lock);
	stream->taken -= ours->is_taken;
	ours->is_taken = false;
	slot_recycle(ours);
	if (!--stream->lent && stream->state == STREAM_FREED) {
		stream_destroy(stream);
		return;
	}
	if (stream->source && stream->source->ops->refill && !stream->stop_asked)
		stream->source->ops->refill(stream->source);
	stream_wake(stream);
	pthread_mutex_unlock(&stream->lock);
}
