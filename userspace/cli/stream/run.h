/* SPDX-License-Identifier: MIT */
/* What 'stream launch', 'card record' and 'card play' share: their ends, and the run to the end. */
#ifndef CLI_STREAM_RUN_H
#define CLI_STREAM_RUN_H

#include <linux/safedma.h>

#include "cli/input.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/stream/watch.h"

/* clang-format off */
#define STREAM_OPTIONS(run) \
	OPTION_CALL("--slot", stream_take_slot, &(run)->options.slot_bytes), \
	OPTION_NUMBER("--slots", &(run)->slots, 1, SAFEDMA_MAX_SLOTS), \
	OPTION_NUMBER("--frames", &(run)->options.limit, 1, UINT64_MAX), \
	OPTION_TEXT("--channel", &(run)->channel), \
	OPTION_JSON(&(run)->json)

#define STREAM_SOURCE_OPTIONS(run) \
	OPTION_FLAG("--allow-loss", &(run)->allow_loss), \
	OPTION_NUMBER("--window", &(run)->window, 0, UINT32_MAX), \
	OPTION_SIZE("--card-offset", &(run)->options.card_offset)
/* clang-format on */

#define STREAM_HELP                                                                           \
	"  --slot BYTES       the size of a slot\n"                                           \
	"  --slots N          how many there are; by default 4 MiB of them, and at least 4\n" \
	"  --frames N         end after N slots; Ctrl-C also ends in good order\n"            \
	"  --channel CHANNEL  its number or name; by default the card's first stream\n"       \
	"  --json             print the figures as JSON at the end\n"

#define STREAM_SOURCE_HELP                                                           \
	"  --allow-loss       exit with 0 even if the card lost or cut slots\n"      \
	"  --window N         the window that an addressed or fixed channel reads\n" \
	"  --card-offset N    where in it to start\n"

/* One end, as the command line names it. */
struct stream_end {
	const char *name;
	bool is_card;
	char card[STREAM_CARD_NAME_SIZE];
};

/* Zero it, and fill in the two ends and the options. It must not move. */
struct stream_run {
	struct stream_end source;
	struct stream_end sink;
	struct safedma_stream_options options;
	const char *channel;
	uint64_t slots;
	uint64_t window;
	bool allow_loss;
	bool json;

	struct input input;
	struct output output;
	struct safedma_stream *stream;
};

__must_check int stream_take_slot(const struct option_row *row, char *text);

/* Returns EXIT_DONE to go on, or EXIT_USAGE. */
__must_check int stream_run_check_usage(const struct stream_run *run);

/* Finds the cards and opens the files, so that a bad name costs no time. */
__must_check int stream_run_open_ends(struct stream_run *run);

/* Makes the stream, on the device in the options if there is one. */
__must_check int stream_run_make(struct stream_run *run);

/* Runs it to its end, and prints its figures. */
__must_check int stream_run_to_end(struct stream_run *run);

void stream_run_close(struct stream_run *run);

#endif
