/* SPDX-License-Identifier: MIT */
/*
 * A slot goes round: idle, the source, `arrived`, the chain, `finished`, the sink, and idle again.
 * The chain puts each result into a slot of a second pool, unless it works on the input itself.
 *
 * Nothing here has a thread. Whoever waits in one of the stream's calls moves every slot that can
 * move, under the lock, and sleeps without it.
 *
 * A stream ends from its source on. Once that is exhausted, stopped or broken, what has come is
 * still delivered; a failed chain drops only the slots that it had not finished; and a failed sink
 * ends the stream at once. The first failure is the one that is told.
 */
#ifndef LIB_STREAM_STREAM_H
#define LIB_STREAM_STREAM_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/error.h"
#include "lib/stream/chain.h"
#include "lib/stream/end.h"
#include "lib/stream/latency.h"

/* One thread may wait for an empty slot while another waits for results. */
enum waiter_side {
	WAITER_SOURCE,
	WAITER_SINK,
	WAITER_SIDES
};

struct waiter {
	int fd;
	bool asleep;
};

enum stream_state {
	STREAM_NEW,
	STREAM_PREPARED,
	STREAM_FLOWING,
	/* The source has ended. */
	STREAM_DRAINING,
	STREAM_ENDED,
	/* Only the slots that the caller holds are left. */
	STREAM_FREED,
};

/* Stands between the stream and a caller that uses the slots on a device. All run unlocked. */
struct lender {
	/* For a slot on the device that comes back with no word of where it was used. */
	void (*give)(struct safedma_stream_slot *slot);
	/* Before the stream is freed, and once the last slot is back too. */
	void (*close)(struct lender *lender);
	void (*destroy)(struct lender *lender);
};

struct safedma_stream {
	pthread_mutex_t lock;
	enum stream_state state;
	uint32_t flags; /* enum safedma_stream_flags */
	uint64_t limit;
	atomic_bool stop_asked;
	/* Its errnum is 0 until something fails. */
	struct error_record failure;

	bool caller_is_source;
	bool caller_is_sink;
	/* NULL for the caller, and once closed. */
	struct end *source;
	struct end *sink;
	/* NULL without a device. */
	struct chain *chain;
	struct pool in;
	/* It has no slots unless the chain uses it. */
	struct pool out;
	struct slot_list arrived;
	struct slot_list finished;
	/* Slots that have arrived, and have been neither delivered nor dropped. */
	uint32_t on_way;
	/* Slots that the caller holds, and how many of those are results. */
	uint32_t lent;
	uint32_t taken;
	/* NULL for most. The caller has let go of these slots, and the lender is yet to. */
	struct lender *lender;
	uint32_t late_gives;
	uint32_t late_sends;
	struct waiter waiters[WAITER_SIDES];

	struct safedma_stream_info info;
	struct latencies latencies;
	uint64_t start_ns;
	/* Where the figures go, and when they are next due; 0 if the daemon has the latest. */
	struct safedma_session *session;
	uint64_t report_ns;
};

/* The two halves of making one. The first leaves *@stream to be freed, on failure too. */
__must_check int stream_open(const struct safedma_stream_options *options,
			     struct safedma_stream **stream);
__must_check int stream_attach(struct safedma_stream *stream, struct end *end, struct pool *pool);

/* caller.c */
__must_check int stream_take(struct safedma_stream *stream, uint64_t timeout_ns,
			     struct safedma_stream_slot *slot);
__must_check int stream_acquire(struct safedma_stream *stream, uint64_t timeout_ns,
				struct safedma_stream_slot *slot);
__must_check int slot_check_size(const struct safedma_stream_slot *slot);

/* The caller of each of these holds the lock. */

__must_check int slot_check_sendable(const struct safedma_stream *stream,
				     const struct safedma_stream_slot *slot, bool from_gpu);

/* stream.c */
__must_check int stream_start(struct safedma_stream *stream);
void stream_close_end(struct end **end);
/* It drops the lock. */
void stream_destroy(struct safedma_stream *stream);

/* flow.c: moves what can move, and returns whether anything did. */
bool stream_flow(struct safedma_stream *stream);
void stream_admit(struct safedma_stream *stream, struct slot *slot);
void stream_count_delivered(struct safedma_stream *stream, const struct slot *slot);
/* With this thread's error as the cause. */
void stream_fail(struct safedma_stream *stream);
/* Of a stream that has ended: SAFEDMA_STREAM_END, or its failure. */
__must_check int stream_outcome(const struct safedma_stream *stream);

/* wait.c: flows until the stream is ready, and returns 0; or until it ends, and returns how. */
struct stream_wait {
	enum waiter_side side;
	bool (*is_ready)(const struct safedma_stream *stream);
	/* Fails if only the caller could make it ready. */
	int (*check_stuck)(const struct safedma_stream *stream);
};

__must_check int stream_await(struct safedma_stream *stream, const struct stream_wait *wait,
			      uint64_t timeout_ns);
void stream_wake(struct safedma_stream *stream);

/* figures.c */
void stream_describe(const struct safedma_stream *stream, struct safedma_stream_info *info);
/* Tells the daemon the figures, without waiting for it, and passes on what the driver printed. */
void stream_report(struct safedma_stream *stream);

#endif
