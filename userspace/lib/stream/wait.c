// SPDX-License-Identifier: MIT
/* Waiting for a stream: spinning while news is likely to come soon, and then sleeping. */
#include <sys/eventfd.h>

#include "common/deadline.h"
#include "lib/stream/stream.h"

/* The waiter's own, the source's and the sink's come before the chain's. */
#define END_WATCHES 3

void stream_wake(struct safedma_stream *stream)
{
	for (struct waiter *waiter = stream->waiters; waiter < stream->waiters + WAITER_SIDES;
	     waiter++) {
		if (waiter->asleep)
			eventfd_write(waiter->fd, 1);
		waiter->asleep = false;
	}
}

void safedma_stream_stop(struct safedma_stream *stream)
{
	int saved = errno;

	atomic_store(&stream->stop_asked, true);
	for (size_t i = 0; i < WAITER_SIDES; i++)
		eventfd_write(stream->waiters[i].fd, 1);
	errno = saved;
}

static uint64_t earlier(uint64_t deadline, uint64_t due_ns)
{
	return due_ns ? MIN(deadline, due_ns) : deadline;
}

static struct pollfd end_watch(const struct end *end, uint64_t *deadline)
{
	if (!end)
		return (struct pollfd){ .fd = -1 };
	*deadline = earlier(*deadline, end->due_ns);
	return end->watch;
}

static __must_check int stream_sleep(struct safedma_stream *stream, struct waiter *waiter,
				     uint64_t deadline)
{
	struct pollfd fds[END_WATCHES + CHAIN_WATCHES] = {
		{ .fd = waiter->fd, .events = POLLIN },
		end_watch(stream->source, &deadline),
		end_watch(stream->sink, &deadline),
	};
	struct timespec timeout;
	eventfd_t count;
	int errnum = 0;
	uint64_t left;

	if (stream->chain && !chain_before_sleep(stream->chain, fds + END_WATCHES, &deadline))
		return 0;
	left = deadline_left(earlier(deadline, stream->report_ns));
	timeout = (struct timespec){ (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };
	waiter->asleep = true;
	pthread_mutex_unlock(&stream->lock);
	if (ppoll(fds, stream->chain ? ARRAY_SIZE(fds) : END_WATCHES,
		  left == SAFEDMA_FOREVER ? NULL : &timeout, NULL) < 0)
		errnum = errno;
	pthread_mutex_lock(&stream->lock);
	waiter->asleep = false;
	if (fds[0].revents)
		eventfd_read(waiter->fd, &count);
	if (stream->chain)
		chain_after_sleep(stream->chain, fds + END_WATCHES);
	if (errnum != EINTR)
		return errnum ? error_system(errnum, "cannot wait for the stream") : 0;
	error_set(EINTR, "a signal ended the wait for the stream");
	return error_remedy("wait again");
}

static void stream_spin(struct safedma_stream *stream)
{
	uint64_t seen = stream->chain->collected;

	pthread_mutex_unlock(&stream->lock);
	chain_pause(stream->chain, seen);
	pthread_mutex_lock(&stream->lock);
}

static bool stream_expects_help(const struct safedma_stream *stream)
{
	return stream->flags & SAFEDMA_STREAM_THREADED || stream->late_gives || stream->late_sends;
}

int stream_await(struct safedma_stream *stream, const struct stream_wait *wait, uint64_t timeout_ns)
{
	uint64_t deadline = 0, spin_until = 0;
	int ret = stream_start(stream);

	while (!ret) {
		bool moved = stream_flow(stream), ready = wait->is_ready(stream);
		uint64_t now;

		if (stream->state >= STREAM_ENDED)
			return stream_outcome(stream);
		now = monotonic_ns();
		if (stream->report_ns && now >= stream->report_ns)
			stream_report(stream);
		if (ready)
			return 0;
		deadline = deadline ?: now + MIN(timeout_ns, UINT64_MAX - now);
		if (now >= deadline) {
			error_set(EAGAIN, "the stream is still running");
			return error_remedy("wait again");
		}
		if (moved || !spin_until)
			spin_until = now + (stream->chain ? stream->chain->spin_ns : 0);
		if (moved)
			continue;
		ret = stream_expects_help(stream) ? 0 : wait->check_stuck(stream);
		if (!ret && now < spin_until)
			stream_spin(stream);
		else if (!ret)
			ret = stream_sleep(stream, &stream->waiters[wait->side], deadline);
	}
	return ret;
}
