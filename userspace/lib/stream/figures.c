// SPDX-License-Identifier: MIT
/* A stream's figures, for the caller and for the daemon's status. */
#include "common/sized.h"
#include "lib/compute/session.h"
#include "lib/stream/stream.h"

void stream_describe(const struct safedma_stream *stream, struct safedma_stream_info *info)
{
	*info = stream->info;
	if (stream->state >= STREAM_ENDED)
		info->flags |= SAFEDMA_STREAM_IS_ENDED;
	if (!info->elapsed_ns && stream->start_ns)
		info->elapsed_ns = monotonic_ns() - stream->start_ns;
	info->latency_median_ns = latencies_percentile(&stream->latencies, 50);
	info->latency_p99_ns = latencies_percentile(&stream->latencies, 99);
	info->latency_max_ns = stream->latencies.max_ns;
	if (stream->chain)
		chain_describe(stream->chain, info);
}

int safedma_stream_get_info(struct safedma_stream *stream, struct safedma_stream_info *theirs)
{
	struct safedma_stream_info info;

	pthread_mutex_lock(&stream->lock);
	stream_describe(stream, &info);
	pthread_mutex_unlock(&stream->lock);
	return sized_export(theirs, &info, sizeof(info), "safedma_stream_info");
}

void stream_report(struct safedma_stream *stream)
{
	struct message message = { .type = MESSAGE_FIGURES };

	stream->report_ns = 0;
	if (stream->chain)
		chain_forward_output(stream->chain);
	if (!stream->session || !session_speaks(stream->session, 2))
		return;
	stream_describe(stream, &message.figures);
	session_tell(stream->session, &message);
}
