// SPDX-License-Identifier: MIT
/* The rows that show how much a stream moves when its source never waits. */
#include "bench/slots.h"

#define SMALL_SLOTS 8192
#define LARGE_SLOTS 512

enum way {
	WAY_COPIED,
	WAY_IN_PLACE,
	/* No kernel, and no order between the two directions. */
	WAY_LINK_ALONE,
};

struct flood {
	struct slots_shape shape;
	uint32_t count;
	enum way way;
	struct safedma_stream *stream;
	struct handmade handmade;
};

static int stream_flood(void *context)
{
	struct safedma_stream_info info = { .size = sizeof(info) };
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	const struct flood *flood = context;
	int ret = safedma_stream_get_info(flood->stream, &info);

	for (uint32_t sent = 0, taken = 0; !ret && taken < flood->count;) {
		if (sent < flood->count && sent - taken < info.slot_count) {
			ret = safedma_stream_acquire(flood->stream, SAFEDMA_FOREVER, &slot);
			if (!ret)
				slot_stamp(&flood->shape, slot.data, sent++);
			ret = ret ?: safedma_stream_send(flood->stream, &slot);
		} else {
			ret = safedma_stream_take(flood->stream, SAFEDMA_FOREVER, &slot);
			ret = ret ?: slot_verify(&flood->shape, slot.data, taken++);
		}
		safedma_stream_give(&slot);
	}
	return ret;
}

static int handmade_prepare(void *context, __maybe_unused bool checked)
{
	struct flood *flood = context;

	for (uint32_t i = 0; i < SLOTS_BY_HAND; i++) {
		slot_stamp(&flood->shape, flood->handmade.slots[i].in.data, i);
		slot_stamp(&flood->shape, flood->handmade.slots[i].out.data, 0);
	}
	return engine_run_empty(flood->handmade.engine);
}

/* It waits only at the end, which no real pipeline could do. That favours the peer. */
static int handmade_flood(void *context)
{
	struct flood *flood = context;
	struct handmade *handmade = &flood->handmade;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < flood->count; i++) {
		unsigned int slot = i % SLOTS_BY_HAND;

		if (flood->way == WAY_LINK_ALONE)
			ret = handmade_move(handmade, 0, slot, true) ?:
				      handmade_move(handmade, 1, slot, false);
		else
			ret = handmade_submit(handmade, i % ENGINE_QUEUES, slot,
					      flood->way == WAY_IN_PLACE);
	}
	for (unsigned int queue = 0; !ret && queue < ENGINE_QUEUES; queue++)
		ret = handmade->engine->ops->wait(handmade->engine, queue);
	return ret;
}

static int handmade_finish(void *context, __maybe_unused bool checked)
{
	const struct flood *flood = context;
	int ret = 0;

	for (uint32_t i = 0; !ret && flood->way != WAY_LINK_ALONE && i < SLOTS_BY_HAND; i++)
		ret = slot_verify(&flood->shape, flood->handmade.slots[i].out.data, i);
	return ret;
}

/* The device has just served the peer's process, and the switch back is no cost of the work. */
static int stream_prepare(void *context, __maybe_unused bool checked)
{
	struct flood one = { ((struct flood *)context)->shape, 1,
			     .stream = ((struct flood *)context)->stream };

	return stream_flood(&one);
}

static int floods_compare(struct bench *bench, uint64_t bytes, uint32_t count, enum way way)
{
	static const char *const names[] = {
		[WAY_COPIED] = "upload, kernel and download on three queues",
		[WAY_IN_PLACE] = "kernels on pinned memory, on three queues",
		[WAY_LINK_ALONE] = "copies both ways at once, with no kernel",
	};
	struct flood flood = { { bytes, 1 }, bench_scale(bench, count), .way = way };
	const struct bench_side sides[] = {
		{ NULL, &flood, stream_prepare, stream_flood, NULL },
		{ names[way], &flood, handmade_prepare, handmade_flood, handmade_finish },
	};
	struct engine *engines[ENGINE_SIDES];
	struct slots_device device = {};
	int ret = engines_get(bench, engines);

	if (!ret && way == WAY_IN_PLACE && !engines[1]->ops->in_place)
		return bench_skip("the peer's kernels cannot work on pinned memory");
	ret = ret ?: handmade_new(&flood.handmade, engines[1], &flood.shape);
	ret = ret ?: slots_device_open(&device, bench->session, &bench->options);
	ret = ret ?: slots_stream_new(&device, &flood.shape, 0, &flood.stream);
	ret = ret ?: bench_compare(bench, sides, ARRAY_SIZE(sides), flood.count * bytes);
	safedma_stream_free(flood.stream);
	slots_device_close(&device);
	handmade_free(&flood.handmade);
	return ret;
}

#define RATE_ROW(id, row_name, row_summary, row_target, ...) \
	static int id##_run(struct bench *bench)             \
	{                                                    \
		return floods_compare(bench, __VA_ARGS__);   \
	}                                                    \
	static const struct bench_row id = {                 \
		.name = (row_name),                          \
		.summary = (row_summary),                    \
		.unit = BENCH_GB_PER_S,                      \
		.target = (row_target),                      \
		.needs_device = true,                        \
		.run = id##_run,                             \
	};                                                   \
	BENCH_REGISTER(id)

RATE_ROW(large, "stream-4m", "4 MiB slots through a kernel and back, each way", 0.95, 4 * MIB,
	 LARGE_SLOTS, WAY_LINK_ALONE);
RATE_ROW(small, "stream-64k", "64 KiB slots through a kernel and back, each way", 1.0, 64 * KIB,
	 SMALL_SLOTS, WAY_COPIED);
RATE_ROW(small_limit, "stream-64k-limit", "the same, against unordered kernels on pinned memory", 0,
	 64 * KIB, SMALL_SLOTS, WAY_IN_PLACE);
