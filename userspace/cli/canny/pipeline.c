// SPDX-License-Identifier: MIT
#include "cli/canny/pipeline.h"

#include <inttypes.h>

#include "cli/canny/file.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/stream/watch.h"
#include "common/error.h"

#define RATE_FORMAT "%" PRIu64 " frames, %.1f frames a second, %" PRIu64 " dropped"
/* A frame each on its way in, in the kernels and on its way out. */
#define VIDEO_SLOTS 3

struct pipeline {
	const struct canny_options *options;
	struct video *video;
	struct output output;
	FILE *file;
	struct safedma_program *program;
	struct safedma_device *device;
	struct safedma_canny *canny;
	struct safedma_stream *stream;
	/* As of the last frame that was written. */
	uint64_t finished;
	uint64_t dropped;
	double rate;
};

static __must_check int pipeline_record(struct pipeline *pipeline)
{
	const struct y4m *format = &pipeline->video->format;
	struct safedma_canny_frame frame = { .size = sizeof(frame),
					     .low = pipeline->options->low,
					     .high = pipeline->options->high };
	struct safedma_queue *queue;
	int ret = safedma_canny_new(pipeline->device, pipeline->program, format->width,
				    format->height, &pipeline->canny);

	ret = ret ?: safedma_stream_record(pipeline->stream, &queue, &frame.in, &frame.out);
	return ret ?: safedma_queue_canny(queue, pipeline->canny, &frame, NULL);
}

static __must_check int pipeline_open(struct pipeline *pipeline,
				      struct safedma_stream_options stream)
{
	const struct y4m *format = &pipeline->video->format;
	int ret = output_open(&pipeline->output, pipeline->options->output);

	ret = ret ?: canny_file_open(pipeline->output.fd, "w", &pipeline->file);
	ret = ret ?: canny_device_open(pipeline->options, &pipeline->program, &pipeline->device);
	if (ret)
		return ret;
	progress_start(0, "readying the device");
	stream.size = sizeof(stream);
	/* Its kernels read each pixel several times, which is cheap only in the device's memory. */
	stream.flags = SAFEDMA_STREAM_ALLOW_LOSS | SAFEDMA_STREAM_COPY;
	stream.slot_bytes = (uint64_t)format->width * format->height;
	stream.device = pipeline->device;
	stream.timeout_ns = pipeline->options->job.timeout_ns;
	if (!stream.source)
		stream.slots = VIDEO_SLOTS;
	ret = safedma_stream_new(&stream, &pipeline->stream) ?: pipeline_record(pipeline);
	if (!ret && stream.source &&
	    !(stream_look(pipeline->stream).flags & SAFEDMA_STREAM_IS_LIVE)) {
		error_set(EOPNOTSUPP,
			  "the channel of %s is an addressed one, which sends no frames",
			  stream.source);
		return error_remedy("name a stream or fixed channel with --channel, if it has one");
	}
	if (!ret && y4m_write_header(pipeline->file, format))
		ret = error_context("'%s'", pipeline->output.name);
	return ret;
}

static void pipeline_close(struct pipeline *pipeline)
{
	stream_stop_at_signals(NULL);
	safedma_stream_free(pipeline->stream);
	safedma_canny_free(pipeline->canny);
	safedma_device_close(pipeline->device);
	safedma_program_free(pipeline->program);
	if (pipeline->file)
		fclose(pipeline->file);
	output_close(&pipeline->output);
}

static __must_check int frame_check(const struct y4m *format,
				    const struct safedma_stream_slot *slot,
				    const struct safedma_stream_info *info)
{
	if (slot->flags & (SAFEDMA_STREAM_SLOT_CONTINUES | SAFEDMA_STREAM_SLOT_TRUNCATED))
		error_set(
			EMSGSIZE,
			"%s sent a frame that is longer than its slot: %u x %u pixels are only %" PRIu64
			" bytes",
			info->source, format->width, format->height, info->slot_bytes);
	else if (slot->bytes != info->slot_bytes)
		error_set(EBADMSG,
			  "%s sent a frame of %" PRIu64 " bytes, but %u x %u pixels are %" PRIu64,
			  info->source, slot->bytes, format->width, format->height,
			  info->slot_bytes);
	else
		return 0;
	return error_remedy("give the size of the card's frames with --size");
}

/* Returns as safedma_stream_take() does. */
static __must_check int pipeline_write_frame(struct pipeline *pipeline)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	const struct y4m *format = &pipeline->video->format;
	struct safedma_stream_info info;
	int ret;

	do
		ret = safedma_stream_take(pipeline->stream, SAFEDMA_FOREVER, &slot);
	while (ret == -EINTR);
	if (ret)
		return ret;
	info = stream_look(pipeline->stream);
	ret = frame_check(format, &slot, &info);
	if (!ret && y4m_write_frame(pipeline->file, format, slot.data))
		ret = error_context("'%s'", pipeline->output.name);
	pipeline->dropped = slot.lost;
	safedma_stream_give(&slot);
	if (ret)
		return ret;
	pipeline->rate = (double)++pipeline->finished * NS_PER_S / (double)info.elapsed_ns;
	progress_detail(RATE_FORMAT, pipeline->finished, pipeline->rate, pipeline->dropped);
	return 0;
}

static __must_check int pipeline_drain(struct pipeline *pipeline)
{
	int ret;

	while (!(ret = pipeline_write_frame(pipeline)))
		;
	return MIN(ret, 0);
}

/* Returns SAFEDMA_STREAM_END once the video, or the stream's limit, has been reached. */
static __must_check int pipeline_read_frame(struct pipeline *pipeline)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	int ret = safedma_stream_acquire(pipeline->stream, SAFEDMA_FOREVER, &slot);

	if (ret)
		return ret;
	ret = video_read(pipeline->video, slot.data);
	ret = ret > 0 ? safedma_stream_send(pipeline->stream, &slot) : ret ?: SAFEDMA_STREAM_END;
	safedma_stream_give(&slot);
	return ret;
}

/* Never waits for the video while it holds a frame, so a slow source sees no added delay. */
static __must_check int pipeline_feed(struct pipeline *pipeline)
{
	struct error_record cause;
	uint64_t sent = 0;
	int outcome = 0, ret = 0;

	while (!outcome && !ret) {
		uint64_t held = sent - pipeline->finished;

		if (held && (held == VIDEO_SLOTS || !video_is_ready(pipeline->video))) {
			ret = pipeline_write_frame(pipeline);
		} else {
			outcome = pipeline_read_frame(pipeline);
			sent++;
		}
	}
	error_save(&cause);
	safedma_stream_stop(pipeline->stream);
	ret = ret ?: pipeline_drain(pipeline);
	return outcome < 0 ? error_restore(&cause) : MIN(ret, 0);
}

int pipeline_run(const struct canny_options *options, const struct safedma_stream_options *model,
		 struct video *video)
{
	struct pipeline pipeline = { .options = options, .video = video };
	int ret = pipeline_open(&pipeline, *model);

	/* A card's stream has no end of its own, so a first signal ends it in good order. */
	if (!ret && model->source)
		stream_stop_at_signals(pipeline.stream);
	ret = ret ?: safedma_stream_start(pipeline.stream);
	progress_start(0, "streaming");
	if (!ret)
		ret = model->source ? pipeline_drain(&pipeline) : pipeline_feed(&pipeline);
	progress_stop();
	if (!ret || pipeline.finished)
		command_note(RATE_FORMAT, pipeline.finished, pipeline.rate, pipeline.dropped);
	ret = ret ?: output_commit(&pipeline.output);
	pipeline_close(&pipeline);
	return ret;
}
