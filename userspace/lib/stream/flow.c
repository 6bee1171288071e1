// SPDX-License-Identifier: MIT
/* Moves the slots from each part of a stream to the next, and ends it. */
#include <inttypes.h>

#include "lib/stream/stream.h"

#define REPORT_INTERVAL_NS (250 * NS_PER_MS)

void stream_fail(struct safedma_stream *stream)
{
	if (!stream->failure.errnum)
		error_save(&stream->failure);
}

static void figures_changed(struct safedma_stream *stream, uint64_t now)
{
	if (stream->session && !stream->report_ns)
		stream->report_ns = now + REPORT_INTERVAL_NS;
}

void stream_admit(struct safedma_stream *stream, struct slot *slot)
{
	struct safedma_stream_info *info = &stream->info;
	struct slot_facts *facts = &slot->facts;

	facts->sequence = info->slots_in++ + facts->lost;
	info->bytes_in += facts->bytes;
	info->lost = facts->lost;
	info->truncated += !!(facts->flags & SAFEDMA_STREAM_SLOT_TRUNCATED);
	info->maybe_lost += !!(facts->flags & SAFEDMA_STREAM_SLOT_MAYBE_LOST);
	figures_changed(stream, facts->time_ns);
	stream->on_way++;
	slot_push(stream->chain ? &stream->arrived : &stream->finished, slot);
}

void stream_count_delivered(struct safedma_stream *stream, const struct slot *slot)
{
	uint64_t now = monotonic_ns();

	stream->info.slots_out++;
	stream->info.bytes_out += slot->facts.bytes;
	latencies_add(&stream->latencies, now - MIN(slot->facts.time_ns, now));
	figures_changed(stream, now);
	stream->on_way--;
}

static void source_close(struct safedma_stream *stream)
{
	stream_close_end(&stream->source);
	if (stream->state == STREAM_FLOWING)
		stream->state = STREAM_DRAINING;
}

static bool source_flow(struct safedma_stream *stream)
{
	struct slot_list done = STAILQ_HEAD_INITIALIZER(done);
	bool stops = atomic_load_explicit(&stream->stop_asked, memory_order_acquire) &&
		     !stream->late_sends;
	struct end *source = stream->source;
	struct slot *slot;
	int ret = 0;

	if (stream->state != STREAM_FLOWING)
		return false;
	if (source)
		ret = stops ? source->ops->flush(source, &done) :
			      source->ops->move(source, NULL, &done);
	else if (stream->info.slots_in == stream->limit)
		ret = END_EXHAUSTED;
	if (ret < 0)
		stream_fail(stream);
	while ((slot = slot_pop(&done)))
		stream_admit(stream, slot);
	if (stops && stream->info.slots_in < stream->limit) {
		stream->info.flags |= SAFEDMA_STREAM_IS_STOPPED;
		/* What the card lost after its last slot leaves no gap, and was sent before the stop. */
		stream->info.lost = MAX(stream->info.lost, source ? source->lost : 0);
	}
	if (stops || ret < 0 || ret == END_EXHAUSTED)
		source_close(stream);
	return stops || ret;
}

static bool chain_flow(struct safedma_stream *stream)
{
	int ret =
		stream->chain ? chain_move(stream->chain, &stream->arrived, &stream->finished) : 0;

	if (ret >= 0)
		return ret;
	stream_fail(stream);
	source_close(stream);
	stream->on_way -= chain_drop(stream->chain, &stream->arrived);
	return true;
}

static bool sink_flow(struct safedma_stream *stream)
{
	struct slot_list done = STAILQ_HEAD_INITIALIZER(done);
	struct end *sink = stream->sink;
	struct slot *slot;
	int ret;

	if (!sink)
		return false;
	ret = sink->ops->move(sink, &stream->finished, &done);
	stream->info.underruns = sink->lost;
	while ((slot = slot_pop(&done))) {
		stream_count_delivered(stream, slot);
		slot_recycle(slot);
	}
	if (ret >= 0)
		return ret;
	stream_fail(stream);
	source_close(stream);
	stream->on_way = 0;
	return true;
}

static void stream_end(struct safedma_stream *stream)
{
	if (stream->sink && stream->sink->ops->finish && stream->sink->ops->finish(stream->sink))
		stream_fail(stream);
	stream->info.elapsed_ns = monotonic_ns() - stream->start_ns;
	stream->state = STREAM_ENDED;
	stream_close_end(&stream->sink);
	stream_report(stream);
}

bool stream_flow(struct safedma_stream *stream)
{
	bool moved;

	if (stream->state >= STREAM_ENDED)
		return false;
	moved = source_flow(stream);
	moved |= chain_flow(stream);
	moved |= sink_flow(stream);
	if (stream->state == STREAM_DRAINING && !stream->on_way) {
		stream_end(stream);
		moved = true;
	}
	if (moved)
		stream_wake(stream);
	return moved;
}

static int refuse_loss(const struct safedma_stream_info *info)
{
	if (info->lost) {
		error_set(EOVERFLOW,
			  "%s lost %" PRIu64 " of %" PRIu64 " slots; the others were delivered",
			  info->source, info->lost, info->lost + info->slots_in);
		error_remedy("give it more slots or a faster sink, or accept that (--allow-loss)");
	} else {
		error_set(EOVERFLOW,
			  "%s cut %" PRIu64
			  " packets short, since they were longer than the slot's %" PRIu64
			  " bytes",
			  info->source, info->truncated, info->slot_bytes);
		error_remedy(
			"make the slot as long as the longest packet, or accept that (--allow-loss)");
	}
	return error_figures(SAFEDMA_CODE_STREAM_LOSS, info->lost + info->truncated, 0);
}

int stream_outcome(const struct safedma_stream *stream)
{
	const struct safedma_stream_info *info = &stream->info;

	if (stream->failure.errnum)
		return error_restore(&stream->failure);
	if (stream->flags & SAFEDMA_STREAM_ALLOW_LOSS || !(info->lost || info->truncated))
		return SAFEDMA_STREAM_END;
	return refuse_loss(info);
}
