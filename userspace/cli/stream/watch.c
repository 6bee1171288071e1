// SPDX-License-Identifier: MIT
#include "cli/stream/watch.h"

#include <safedma/card.h>
#include <signal.h>

#include "cli/command.h"
#include "cli/report.h"
#include "cli/text.h"

static struct safedma_stream *volatile stoppable;

int stream_card_name(const char *given, char name[STREAM_CARD_NAME_SIZE])
{
	struct safedma_card_info info = { .size = sizeof(info) };
	struct safedma_card *card;
	int ret = safedma_card_open(given, &card) ?: safedma_card_get_info(card, &info);

	safedma_card_close(card);
	snprintf(name, STREAM_CARD_NAME_SIZE, "card%u", info.index);
	return ret;
}

static void on_signal(__maybe_unused int number)
{
	if (stoppable)
		safedma_stream_stop(stoppable);
}

void stream_stop_at_signals(struct safedma_stream *stream)
{
	/* A second signal ends the command, should the sink or a kernel be stuck. */
	const struct sigaction action = { .sa_handler = stream ? on_signal : SIG_DFL,
					  .sa_flags = SA_RESETHAND | SA_RESTART };

	if (!stream && !stoppable)
		return;
	stoppable = stream;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

struct safedma_stream_info stream_look(struct safedma_stream *stream)
{
	static uint32_t noted_flags;
	static bool noted_neighbours, noted_detour;
	struct safedma_stream_info info = { .size = sizeof(info) };
	uint32_t news;

	if (safedma_stream_get_info(stream, &info))
		return info;
	news = info.flags & ~noted_flags;
	noted_flags |= news;
	if (news & SAFEDMA_STREAM_IS_BOUNCED)
		command_note(
			"the card cannot reach the ring's pages, so the CPU copies each frame");
	if (news & SAFEDMA_STREAM_IS_STEPWISE)
		command_note(
			"a slot is more than the card takes at once, so it waits for the host within each; smaller slots avoid that");
	if (news & SAFEDMA_STREAM_IS_UNREGISTERED)
		command_note("%s stages shared buffers, so each slot is copied to it and back",
			     info.device);
	/* Until the start it is not known whether the kernels work in place, which is no detour. */
	if (*info.detour && info.elapsed_ns && !(info.flags & SAFEDMA_STREAM_IS_IN_PLACE) &&
	    !noted_detour) {
		command_note("the slots pass through the host's memory: %s", info.detour);
		noted_detour = true;
	}
	if (info.neighbours && !noted_neighbours)
		command_note(
			"%s is shared with %u other worker%s, whose kernels can delay each slot by milliseconds; 'safedma status' shows whose, and --reserve keeps them off",
			info.device, info.neighbours, info.neighbours > 1 ? "s" : "");
	noted_neighbours |= info.neighbours != 0;
	return info;
}

json_t *stream_json(const struct safedma_stream_info *info)
{
	double seconds = (double)MAX(info->elapsed_ns, 1) / NS_PER_S;

	/* clang-format off */
	return json_pack("{si si so so so sI si sI sI sI sI sI sI sI sI sf sf sf sI sI sI si sb sb sb sb sb sb so}",
		"pid", info->pid,
		"id", info->id,
		"source", text_json(info->source),
		"sink", text_json(info->sink),
		"device", report_text_or_null(info->device),
		"slot_bytes", (json_int_t)info->slot_bytes,
		"slot_count", info->slot_count,
		"slots_in", (json_int_t)info->slots_in,
		"bytes_in", (json_int_t)info->bytes_in,
		"slots", (json_int_t)info->slots_out,
		"bytes", (json_int_t)info->bytes_out,
		"lost", (json_int_t)info->lost,
		"truncated", (json_int_t)info->truncated,
		"maybe_lost", (json_int_t)info->maybe_lost,
		"underruns", (json_int_t)info->underruns,
		"seconds", seconds,
		"slots_per_second", (double)info->slots_out / seconds,
		"bytes_per_second", (double)info->bytes_out / seconds,
		"latency_median_ns", (json_int_t)info->latency_median_ns,
		"latency_p99_ns", (json_int_t)info->latency_p99_ns,
		"latency_max_ns", (json_int_t)info->latency_max_ns,
		"neighbours", info->neighbours,
		"reserved", !!(info->flags & SAFEDMA_STREAM_IS_RESERVED),
		"in_place", !!(info->flags & SAFEDMA_STREAM_IS_IN_PLACE),
		"graph", !!(info->flags & SAFEDMA_STREAM_IS_GRAPH),
		"bounced", !!(info->flags & SAFEDMA_STREAM_IS_BOUNCED),
		"interrupted", !!(info->flags & SAFEDMA_STREAM_IS_STOPPED),
		"direct", !!(info->flags & SAFEDMA_STREAM_IS_DIRECT),
		"detour", report_text_or_null(info->detour));
	/* clang-format on */
}

struct stream_text stream_time_text(uint64_t ns)
{
	bool is_short = ns < NS_PER_MS, is_long = ns >= NS_PER_S;
	uint64_t unit_ns = is_short ? NS_PER_US : is_long ? NS_PER_S : NS_PER_MS;
	double value = (double)ns / (double)unit_ns;
	struct stream_text time;

	snprintf(time.text, sizeof(time.text), "%.*f %s", value < 100, value,
		 is_short ? "us" :
		 is_long  ? "s" :
			    "ms");
	return time;
}
