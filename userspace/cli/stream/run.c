// SPDX-License-Identifier: MIT
#include "cli/stream/run.h"

#include <inttypes.h>
#include <safedma/session.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "common/error.h"
#include "common/number.h"
#include "common/team.h"

#define LOOK_INTERVAL_NS (200 * NS_PER_MS)
/* A stream needs no daemon, so it does not wait long for one that could show its figures. */
#define DAEMON_WAIT_SECONDS 2

int stream_take_slot(const struct option_row *row, char *text)
{
	uint64_t *bytes = row->target;
	int ret = number_parse_size(text, row->name, bytes);

	if (!ret && (!*bytes || *bytes > SAFEDMA_STREAM_MAX_SLOT_BYTES))
		return error_set(EINVAL, "%s must be from 1 byte to 1 GiB, not '%s'", row->name,
				 text);
	return ret;
}

int stream_run_check_usage(const struct stream_run *run)
{
	if (!run->options.slot_bytes)
		return command_usage("give the size of a slot with --slot");
	if (run->json && !strcmp(run->sink.name, "-"))
		return command_usage("--json and the data cannot both go to standard output");
	if (run->channel && !run->source.is_card && !run->sink.is_card)
		return command_usage("--channel is for a card only");
	return EXIT_DONE;
}

int stream_run_open_ends(struct stream_run *run)
{
	int ret = run->source.is_card ? stream_card_name(run->source.name, run->source.card) :
					input_open(&run->input, run->source.name);

	if (ret)
		return ret;
	return run->sink.is_card ? stream_card_name(run->sink.name, run->sink.card) :
				   output_open(&run->output, run->sink.name);
}

static void *daemon_connect(__maybe_unused void *unused)
{
	const struct safedma_connect_options options = { .size = sizeof(options),
							 .flags = SAFEDMA_CONNECT_EXISTING };
	struct safedma_session *session;

	return safedma_connect(&options, &session) ? NULL : session;
}

/* NULL if none answers in time. */
static struct safedma_session *daemon_find(void)
{
	const struct timespec until = { .tv_sec = time(NULL) + DAEMON_WAIT_SECONDS };
	void *session = NULL;
	pthread_t thread;

	if (!thread_start(&thread, daemon_connect, NULL) &&
	    pthread_timedjoin_np(thread, &session, &until))
		pthread_detach(thread);
	return session;
}

int stream_run_make(struct stream_run *run)
{
	struct safedma_stream_options options = run->options;
	int ret;

	options.size = sizeof(options);
	options.slots = (uint32_t)run->slots;
	options.window = (uint32_t)run->window;
	options.flags |= (run->allow_loss ? SAFEDMA_STREAM_ALLOW_LOSS : 0) |
			 (run->source.is_card ? 0 : SAFEDMA_STREAM_SOURCE_FD) |
			 (run->sink.is_card ? 0 : SAFEDMA_STREAM_SINK_FD);
	options.source = run->source.is_card ? run->source.card : run->input.name;
	options.source_fd = run->input.fd;
	options.sink = run->sink.is_card ? run->sink.card : run->output.name;
	options.sink_fd = run->output.fd;
	if (run->source.is_card)
		options.source_channel = run->channel;
	else
		options.sink_channel = options.sink_channel ?: run->channel;
	options.session = options.device ? NULL : daemon_find();
	ret = safedma_stream_new(&options, &run->stream);
	safedma_disconnect(options.session);
	return ret;
}

static bool output_replaces_input(const struct stream_run *run)
{
	struct stat input, old;

	return run->input.name && run->output.target && !fstat(run->input.fd, &input) &&
	       !stat(run->output.target, &old) && input.st_dev == old.st_dev &&
	       input.st_ino == old.st_ino;
}

static void figures_format(char *line, size_t size, const struct safedma_stream_info *info)
{
	double seconds = (double)MAX(info->elapsed_ns, 1) / NS_PER_S;

	snprintf(line, size, "%" PRIu64 " slot%s, %s/s, latency %s (p99 %s), %" PRIu64 " lost",
		 info->slots_out, info->slots_out == 1 ? "" : "s",
		 number_format_size((uint64_t)((double)info->bytes_out / seconds)).text,
		 stream_time_text(info->latency_median_ns).text,
		 stream_time_text(info->latency_p99_ns).text, info->lost);
}

static void figures_note(const struct safedma_stream_info *info)
{
	char line[128];

	figures_format(line, sizeof(line), info);
	command_note("%s%s in %s: %s",
		     info->flags & SAFEDMA_STREAM_IS_STOPPED ? "interrupted after " : "",
		     number_format_size(info->bytes_out).text,
		     stream_time_text(info->elapsed_ns).text, line);
	if (info->truncated)
		command_note("%" PRIu64 " packets were longer than the slot, and were truncated",
			     info->truncated);
	if (info->maybe_lost)
		command_note(
			"possible loss: %s had no slot %" PRIu64
			" times, and cannot count what it loses; nothing was lost if its design can wait",
			info->source, info->maybe_lost);
	if (info->underruns)
		command_note("%s had no slot to send %" PRIu64 " times (underruns)", info->sink,
			     info->underruns);
}

static __must_check int stream_follow(struct safedma_stream *stream)
{
	int ret;

	progress_start(0, "streaming");
	do {
		struct safedma_stream_info info = stream_look(stream);
		char line[128];

		figures_format(line, sizeof(line), &info);
		progress_detail("%s", line);
		ret = safedma_stream_run(stream, LOOK_INTERVAL_NS);
	} while ((ret == -EAGAIN || ret == -EINTR) &&
		 !(stream_look(stream).flags & SAFEDMA_STREAM_IS_ENDED));
	progress_stop();
	return ret;
}

static __must_check int figures_print(const struct safedma_stream_info *info, bool json)
{
	json_t *report;

	figures_note(info);
	if (!json)
		return 0;
	report = stream_json(info);
	json_object_set_new(report, "version", json_integer(REPORT_VERSION));
	return text_print_json(report, false);
}

/* A card has no end of its own, but any other source was meant to be read whole. */
static __must_check int check_whole(const struct safedma_stream_info *info)
{
	if (!(info->flags & SAFEDMA_STREAM_IS_STOPPED) || info->flags & SAFEDMA_STREAM_IS_LIVE)
		return 0;
	error_set(EINTR, "a signal stopped the stream after %" PRIu64 " bytes of '%s'",
		  info->bytes_in, info->source);
	return error_remedy("run it again for the whole result; what had been read was delivered");
}

int stream_run_to_end(struct stream_run *run)
{
	struct safedma_stream_info info;
	struct error_record cause;
	int ret = safedma_stream_prepare(run->stream);

	/* The output grows under its own name, so that nothing can take a finished slot away. */
	if (!ret && !output_replaces_input(run)) {
		ret = output_commit(&run->output);
		output_close(&run->output);
	}
	signal(SIGPIPE, SIG_IGN);
	stream_stop_at_signals(run->stream);
	ret = ret ?: safedma_stream_start(run->stream);
	if (ret)
		return ret;
	ret = stream_follow(run->stream);
	error_save(&cause);
	info = stream_look(run->stream);
	if (figures_print(&info, run->json) && !ret)
		return -EIO;
	if (ret)
		return error_restore(&cause);
	return check_whole(&info) ?: output_commit(&run->output);
}

void stream_run_close(struct stream_run *run)
{
	stream_stop_at_signals(NULL);
	safedma_stream_free(run->stream);
	output_close(&run->output);
	input_close(&run->input);
}
