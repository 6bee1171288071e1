// SPDX-License-Identifier: MIT
/*
 * The rows that show the time from a small slot's arrival to its result. Slots come one at a time,
 * with a pause between them, and a sample is a percentile of their times.
 */
#include "bench/rival.h"
#include "bench/service.h"
#include "bench/slots.h"

#define SLOT_BYTES (4 * KIB)
#define SLOTS 2048
/* Beside a rival each takes milliseconds. */
#define SHARED_SLOTS 128
/* Long enough for the peer to queue its next slot ahead. */
#define PAUSE_NS (20 * NS_PER_US)

struct trickle {
	struct slots_shape shape;
	uint32_t count;
	struct safedma_stream *stream;
	struct handmade handmade;
	struct engine_ahead *ahead;
	struct rival rival;
};

struct trickle_side {
	struct trickle *trickle;
	/* Passes one slot through, and tells how long that took. */
	int (*pass)(struct trickle *trickle, uint32_t number, uint64_t *ns);
	unsigned int percentile;
};

/* The rows' clock, which each sample moves on by its percentile. */
static uint64_t measured_ns;

static uint64_t measured_clock(void)
{
	return measured_ns;
}

static uint64_t arrive(const struct trickle *trickle, void *data, uint32_t number)
{
	uint64_t now, due = monotonic_ns() + PAUSE_NS;

	slot_stamp(&trickle->shape, data, number);
	while ((now = monotonic_ns()) < due)
		;
	return now;
}

static int stream_pass(struct trickle *trickle, uint32_t number, uint64_t *ns)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	int ret = safedma_stream_acquire(trickle->stream, SAFEDMA_FOREVER, &slot);
	uint64_t start = ret ? 0 : arrive(trickle, slot.data, number);

	ret = ret ?: safedma_stream_send(trickle->stream, &slot);
	ret = ret ?: safedma_stream_take(trickle->stream, SAFEDMA_FOREVER, &slot);
	*ns = monotonic_ns() - start;
	ret = ret ?: slot_verify(&trickle->shape, slot.data, number);
	safedma_stream_give(&slot);
	return ret;
}

static int launch_pass(struct trickle *trickle, uint32_t number, uint64_t *ns)
{
	struct handmade *handmade = &trickle->handmade;
	struct engine *engine = handmade->engine;
	uint64_t start = arrive(trickle, handmade->slots[0].in.data, number);
	int ret = handmade_submit(handmade, 0, 0, engine->ops->in_place) ?:
			  engine->ops->wait(engine, 0);

	*ns = monotonic_ns() - start;
	return ret ?: slot_verify(&trickle->shape, handmade->slots[0].out.data, number);
}

static int ahead_pass(struct trickle *trickle, uint32_t number, uint64_t *ns)
{
	int ret = engine_ahead_queue(trickle->ahead);
	uint64_t start = arrive(trickle, trickle->handmade.slots[0].in.data, number);

	ret = ret ?: engine_ahead_release(trickle->ahead);
	*ns = monotonic_ns() - start;
	return ret ?: slot_verify(&trickle->shape, trickle->handmade.slots[0].out.data, number);
}

static int time_compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static int side_work(void *context)
{
	const struct trickle_side *side = context;
	uint32_t count = side->trickle->count;
	static uint64_t times[SLOTS];
	int ret = 0;

	for (uint32_t i = 0; !ret && i < count; i++)
		ret = side->pass(side->trickle, i, &times[i]);
	qsort(times, count, sizeof(*times), time_compare);
	measured_ns += times[count * side->percentile / 100];
	return ret;
}

enum yardstick {
	AGAINST_LAUNCH,
	AGAINST_AHEAD,
	AGAINST_MEDIAN,
};

static int trickles_compare(struct bench *bench, unsigned int kernels, enum yardstick yardstick)
{
	static const char *const names[] = { "launch and wait", "a graph queued ahead",
					     "its median" };
	struct trickle trickle = { { SLOT_BYTES, kernels }, .count = bench_scale(bench, SLOTS) };
	struct trickle_side ours = { &trickle, stream_pass, yardstick == AGAINST_MEDIAN ? 99 : 50 };
	struct trickle_side peers[] = { { &trickle, launch_pass, 50 },
					{ &trickle, ahead_pass, 50 },
					{ &trickle, stream_pass, 50 } };
	const struct bench_side sides[] = {
		{ .context = &ours, .work = side_work },
		{ .name = names[yardstick], .context = &peers[yardstick], .work = side_work },
	};
	struct engine_launch launches[SLOTS_MAX_KERNELS];
	struct engine *engines[ENGINE_SIDES];
	struct slots_device device = {};
	int ret;

	if (yardstick == AGAINST_AHEAD && bench->device.backend != SAFEDMA_BACKEND_CUDA)
		return bench_skip("only CUDA can queue work ahead");
	ret = engines_get(bench, engines) ?:
		      handmade_new(&trickle.handmade, engines[1], &trickle.shape);
	handmade_plan(&trickle.handmade, 0, true, launches);
	if (!ret && yardstick == AGAINST_AHEAD)
		ret = engine_ahead_new(engines[1], launches, kernels, &trickle.ahead);
	ret = ret ?: slots_device_open(&device, bench->session, &bench->options);
	ret = ret ?: slots_stream_new(&device, &trickle.shape, 0, &trickle.stream);
	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), 1);
	safedma_stream_free(trickle.stream);
	slots_device_close(&device);
	engine_ahead_free(trickle.ahead);
	handmade_free(&trickle.handmade);
	return ret;
}

static int rival_come(void *context, __maybe_unused bool checked)
{
	return rival_start(&((struct trickle_side *)context)->trickle->rival);
}

static int rival_go(void *context, __maybe_unused bool checked)
{
	return rival_stop(&((struct trickle_side *)context)->trickle->rival);
}

static int rivalry_compare(struct bench *bench, uint32_t flags)
{
	struct trickle trickle = { { SLOT_BYTES, 1 },
				   .count = bench_scale(bench, flags ? SLOTS : SHARED_SLOTS) };
	struct trickle_side side = { &trickle, stream_pass, 50 };
	const struct bench_side sides[] = {
		{ NULL, &side, rival_come, side_work, rival_go },
		{ .name = "the same stream alone", .context = &side, .work = side_work },
	};
	struct safedma_session *session = NULL;
	struct slots_device device = {};
	struct service service = {};
	int ret;

	if (bench->device.flags & SAFEDMA_DEVICE_EXCLUSIVE)
		return bench_skip("%s allows one process", bench->device.name);
	ret = service_start(&service, false) ?: service_settle(&service);
	trickle.rival = (struct rival){ .socket = service.socket, .device = bench->device.name };
	ret = ret ?: service_connect(service.socket, &session);
	ret = ret ?: slots_device_open(&device, session, &bench->options);
	ret = ret ?: slots_stream_new(&device, &trickle.shape, flags, &trickle.stream);
	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), 1);
	ret = rival_stop(&trickle.rival) ?: ret;
	safedma_stream_free(trickle.stream);
	slots_device_close(&device);
	safedma_disconnect(session);
	service_close(&service);
	return ret;
}

#define LATENCY_ROW(id, row_name, row_summary, row_target, row_samples, call) \
	static int id##_run(struct bench *bench)                              \
	{                                                                     \
		return call;                                                  \
	}                                                                     \
	static const struct bench_row id = {                                  \
		.name = (row_name),                                           \
		.summary = (row_summary),                                     \
		.unit = BENCH_US,                                             \
		.target = (row_target),                                       \
		.samples = (row_samples),                                     \
		.needs_device = true,                                         \
		.clock = measured_clock,                                      \
		.run = id##_run,                                              \
	};                                                                    \
	BENCH_REGISTER(id)

LATENCY_ROW(one, "stream-1", "a 4 KiB slot through one kernel, from arrival to result", 0.85, 0,
	    trickles_compare(bench, 1, AGAINST_LAUNCH));
LATENCY_ROW(one_limit, "stream-1-limit", "the same, against work that cannot be withdrawn", 0, 0,
	    trickles_compare(bench, 1, AGAINST_AHEAD));
LATENCY_ROW(three, "stream-3", "a 4 KiB slot through three kernels, from arrival to result", 0.75,
	    0, trickles_compare(bench, 3, AGAINST_LAUNCH));
LATENCY_ROW(three_limit, "stream-3-limit", "the same, against work that cannot be withdrawn", 0, 0,
	    trickles_compare(bench, 3, AGAINST_AHEAD));
LATENCY_ROW(three_tail, "stream-3-p99", "the 99th percentile of that time", 1.5, 0,
	    trickles_compare(bench, 3, AGAINST_MEDIAN));
LATENCY_ROW(reserved, "stream-reserved",
	    "a slot on a reserved device, while another client tries it", 1.2, 0,
	    rivalry_compare(bench, SAFEDMA_STREAM_RESERVE));
LATENCY_ROW(shared, "stream-shared", "a slot beside another client's kernels of a millisecond", 0,
	    3, rivalry_compare(bench, 0));
