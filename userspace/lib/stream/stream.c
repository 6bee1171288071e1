// SPDX-License-Identifier: MIT
/* Making, starting and freeing a stream. */
#include "lib/stream/stream.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "common/sized.h"
#include "common/standard_fds.h"
#include "lib/compute/objects.h"
#include "lib/stream/direct.h"

#define KNOWN_FLAGS (2 * SAFEDMA_STREAM_HOST_SLOTS - 1)

/* One each in the source, on its way to the device, on its way back and in the sink. */
#define MIN_SLOTS 4
/* A card's slots are all that tide it over a stall. They take half the usual memlock limit. */
#define PINNED_BYTES (4 * MIB)
#define MAX_PINNED_SLOTS 64
/* Any other source can wait. */
#define PLAIN_BYTES (32 * MIB)
#define MAX_PLAIN_SLOTS 16

static __must_check int check_slot_bytes(uint64_t bytes)
{
	if (bytes && bytes <= SAFEDMA_STREAM_MAX_SLOT_BYTES)
		return 0;
	error_set(EINVAL, "a slot cannot have %" PRIu64 " bytes", bytes);
	error_remedy("give it 1 to %" PRIu64, SAFEDMA_STREAM_MAX_SLOT_BYTES);
	error_figures(0, bytes, SAFEDMA_STREAM_MAX_SLOT_BYTES);
	return -EINVAL;
}

static __must_check int options_import(struct safedma_stream_options *ours,
				       const struct safedma_stream_options *theirs)
{
	int ret = sized_import(ours, sizeof(*ours), theirs, "safedma_stream_options");

	ret = ret ?: sized_check_flags(ours->flags, KNOWN_FLAGS, "stream");
	ret = ret ?: check_slot_bytes(ours->slot_bytes);
	ret = ret ?: check_slot_bytes(ours->out_slot_bytes ?: 1);
	if (ret)
		return ret;
	if (ours->slots > SAFEDMA_MAX_SLOTS) {
		error_set(ERANGE, "a stream cannot have %u slots", ours->slots);
		error_remedy("give it at most %u", SAFEDMA_MAX_SLOTS);
		return error_figures(0, ours->slots, SAFEDMA_MAX_SLOTS);
	}
	if (!ours->device && (ours->out_slot_bytes || ours->flags & SAFEDMA_STREAM_RESERVE)) {
		error_set(EINVAL, "a stream with no device has no %s",
			  ours->out_slot_bytes ? "output slots" : "device to reserve");
		return error_remedy("set 'device' in its options");
	}
	return 0;
}

static __must_check int end_open(struct end_options *options, bool has_fd, struct end **end)
{
	if (has_fd && options->fd < 0)
		return error_system(EBADF, "cannot use descriptor %d", options->fd);
	if (has_fd)
		options->name = options->name ?: "descriptor";
	else
		options->fd = -1;
	if (!has_fd && options->name && safedma_stream_names_card(options->name))
		return end_card_open(options, end);
	if (options->channel || options->card_offset || options->window) {
		error_set(EINVAL, "'%s' is no card, so it has no channel, window or offset",
			  options->name ?: "the caller");
		return error_remedy("name a card, such as card0, or leave those out");
	}
	return options->name ? end_file_open(options, end) : 0;
}

static __must_check int ends_open(struct safedma_stream *stream,
				  const struct safedma_stream_options *options)
{
	struct end_options source = { .name = options->source,
				      .direction = SAFEDMA_FROM_CARD,
				      .fd = options->source_fd,
				      .channel = options->source_channel,
				      .card_offset = options->card_offset,
				      .window = options->window,
				      .limit = stream->limit,
				      .timeout_ns = options->timeout_ns };
	struct end_options sink = { .name = options->sink,
				    .direction = SAFEDMA_TO_CARD,
				    .fd = options->sink_fd,
				    .channel = options->sink_channel,
				    .timeout_ns = options->timeout_ns };
	int ret = end_open(&source, options->flags & SAFEDMA_STREAM_SOURCE_FD, &stream->source);

	ret = ret ?: end_open(&sink, options->flags & SAFEDMA_STREAM_SINK_FD, &stream->sink);
	if (ret)
		return ret;
	stream->caller_is_source = !stream->source;
	stream->caller_is_sink = !stream->sink;
	TEXT_COPY(stream->info.source, stream->source ? stream->source->name : "caller");
	TEXT_COPY(stream->info.sink, stream->sink ? stream->sink->name : "caller");
	if (!stream->source || !stream->sink || !stream->source->file_inode ||
	    stream->source->file_inode != stream->sink->file_inode ||
	    stream->source->file_device != stream->sink->file_device)
		return 0;
	error_set(EINVAL, "'%s' is both the source and the sink", stream->info.source);
	return error_remedy("write to another file");
}

static uint32_t end_alignment(const struct end *end)
{
	return end ? end->alignment : 0;
}

static uint32_t slots_choose(const struct safedma_stream *stream,
			     const struct safedma_stream_options *options)
{
	uint64_t out_bytes = options->out_slot_bytes ?: options->slot_bytes;
	uint64_t pinned = end_alignment(stream->source) ? options->slot_bytes : 0, count;

	if (end_alignment(stream->sink) && (options->device || !pinned))
		pinned += out_bytes;
	if (pinned)
		count = MIN(PINNED_BYTES / pinned, MAX_PINNED_SLOTS);
	else
		count = MIN(PLAIN_BYTES / MAX(options->slot_bytes, out_bytes), MAX_PLAIN_SLOTS);
	return MIN(options->slots ?: MAX(count, MIN_SLOTS), stream->limit);
}

int stream_attach(struct safedma_stream *stream, struct end *end, struct pool *pool)
{
	int ret;

	if (!end || (end->is_direct && stream->info.flags & SAFEDMA_STREAM_IS_DIRECT))
		return 0;
	end->pool = pool;
	ret = end->ops->attach ? end->ops->attach(end) : 0;
	stream->info.flags |= end->flags;
	return ret;
}

static __must_check int stream_init(struct safedma_stream *stream,
				    const struct safedma_stream_options *options)
{
	struct safedma_session *session =
		options->device ? options->device->session : options->session;
	struct pool_layout layout = { .slot_bytes = options->slot_bytes };
	int ret;

	standard_fds_hold();
	for (size_t i = 0; i < WAITER_SIDES; i++) {
		stream->waiters[i].fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (stream->waiters[i].fd < 0)
			return error_system(errno, "cannot make an eventfd");
	}
	stream->session = session ? session_get(session) : NULL;
	ret = ends_open(stream, options);
	if (!ret && options->device)
		ret = chain_new(options, &stream->in, &stream->out, &stream->chain);
	if (ret)
		return ret;
	layout.count = stream->info.slot_count = slots_choose(stream, options);
	layout.card_alignment = MAX(end_alignment(stream->source), end_alignment(stream->sink));
	if (stream->chain)
		stream->chain->sink_alignment = end_alignment(stream->sink);
	return pool_init(&stream->in, stream, &layout, options->device);
}

int stream_open(const struct safedma_stream_options *given, struct safedma_stream **made)
{
	static atomic_uint last_id;
	struct safedma_stream_options options;
	struct safedma_stream *stream;
	int ret = options_import(&options, given);

	*made = NULL;
	if (ret)
		return ret;
	stream = calloc(1, sizeof(*stream));
	if (!stream) {
		error_no_memory();
		return -ENOMEM;
	}
	pthread_mutex_init(&stream->lock, NULL);
	stream->flags = options.flags;
	stream->limit = options.limit ?: UINT64_MAX;
	stream->info = (struct safedma_stream_info){ .size = sizeof(stream->info),
						     .slot_bytes = options.slot_bytes,
						     .pid = getpid(),
						     .id = ++last_id };
	STAILQ_INIT(&stream->arrived);
	STAILQ_INIT(&stream->finished);
	for (size_t i = 0; i < WAITER_SIDES; i++)
		stream->waiters[i].fd = -1;
	*made = stream;
	return stream_init(stream, &options);
}

int safedma_stream_new(const struct safedma_stream_options *options, struct safedma_stream **stream)
{
	int ret = stream_open(options, stream);

	if (!ret && (*stream)->chain)
		direct_attach_chain(*stream);
	ret = ret ?: stream_attach(*stream, (*stream)->source, &(*stream)->in);
	if (ret) {
		safedma_stream_free(*stream);
		*stream = NULL;
	}
	return ret;
}

static __must_check int end_start(struct safedma_stream *stream, struct end *end)
{
	int ret = end && end->ops->start ? end->ops->start(end) : 0;

	stream->info.flags |= end ? end->flags : 0;
	return ret;
}

static int stream_fail_to_start(struct safedma_stream *stream)
{
	stream->state = STREAM_ENDED;
	stream_fail(stream);
	return error_restore(&stream->failure);
}

static __must_check int stream_prepare(struct safedma_stream *stream)
{
	if (stream->state != STREAM_NEW)
		return stream->start_ns || !stream->failure.errnum ?
			       0 :
			       error_restore(&stream->failure);
	if ((stream->chain && chain_start(stream->chain)) ||
	    stream_attach(stream, stream->sink, stream->out.slots ? &stream->out : &stream->in))
		return stream_fail_to_start(stream);
	stream->state = STREAM_PREPARED;
	return 0;
}

/* The source comes last: a card that has started does not wait. */
int stream_start(struct safedma_stream *stream)
{
	int ret = stream_prepare(stream);

	if (ret || stream->state != STREAM_PREPARED)
		return ret;
	if (end_start(stream, stream->sink) || end_start(stream, stream->source))
		return stream_fail_to_start(stream);
	stream->start_ns = monotonic_ns();
	stream->state = STREAM_FLOWING;
	stream_report(stream);
	return 0;
}

static int stream_call_locked(struct safedma_stream *stream,
			      int (*call)(struct safedma_stream *stream))
{
	int ret;

	pthread_mutex_lock(&stream->lock);
	ret = call(stream);
	pthread_mutex_unlock(&stream->lock);
	return ret;
}

int safedma_stream_prepare(struct safedma_stream *stream)
{
	return stream_call_locked(stream, stream_prepare);
}

int safedma_stream_start(struct safedma_stream *stream)
{
	return stream_call_locked(stream, stream_start);
}

void stream_close_end(struct end **end)
{
	if (*end)
		(*end)->ops->close(*end);
	*end = NULL;
}

void stream_destroy(struct safedma_stream *stream)
{
	pthread_mutex_unlock(&stream->lock);
	pthread_mutex_destroy(&stream->lock);
	if (stream->lender)
		stream->lender->destroy(stream->lender);
	pool_uninit(&stream->in);
	pool_uninit(&stream->out);
	free(stream);
}

void safedma_stream_free(struct safedma_stream *stream)
{
	struct error_record error;
	bool is_shown;

	if (!stream)
		return;
	error_save(&error);
	if (stream->lender)
		stream->lender->close(stream->lender);
	pthread_mutex_lock(&stream->lock);
	is_shown = stream->state == STREAM_FLOWING || stream->state == STREAM_DRAINING;
	stream->state = STREAM_FREED;
	if (is_shown)
		stream_report(stream);
	stream_close_end(&stream->source);
	stream_close_end(&stream->sink);
	chain_free(stream->chain);
	pool_detach(&stream->in);
	pool_detach(&stream->out);
	session_put(stream->session);
	for (size_t i = 0; i < WAITER_SIDES; i++)
		fd_close(&stream->waiters[i].fd);
	if (stream->lent)
		pthread_mutex_unlock(&stream->lock);
	else
		stream_destroy(stream);
	if (error.errnum)
		error_restore(&error);
}
