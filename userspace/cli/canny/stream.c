// SPDX-License-Identifier: MIT
/* safedma stream canny */
#include <linux/safedma.h>
#include <string.h>

#include "cli/canny/pipeline.h"
#include "cli/card/channel.h"
#include "cli/command.h"
#include "cli/stream/watch.h"
#include "common/canny_size.h"
#include "common/number.h"
#include "common/error.h"
#include "picture/format.h"

#define DEFAULT_RATE 30
#define RATE_DENOMINATOR 1000

struct stream_options {
	struct canny_options canny;
	struct safedma_stream_options stream;
	/* Of a card's frames. */
	struct y4m format;
	bool has_card_option;
	char card[STREAM_CARD_NAME_SIZE];
};

static __must_check int size_take(const struct option_row *row, char *text)
{
	struct y4m *format = row->target;
	char *cross = strpbrk(text, "xX");
	uint64_t width = 0, height = 0;
	int ret;

	if (!cross)
		return error_set(EINVAL, "--size must be like 640x480, not '%s'", text);
	*cross = '\0';
	ret = number_parse_unsigned(text, "the width in --size", 1, UINT32_MAX, &width);
	ret = ret   ?:
		      number_parse_unsigned(cross + 1, "the height in --size", 1, UINT32_MAX,
					    &height);
	format->width = (uint32_t)width;
	format->height = (uint32_t)height;
	return ret ?: canny_size_check(width, height);
}

static __must_check int rate_take(const struct option_row *row, char *text)
{
	struct y4m_ratio *rate = row->target;
	double value;
	int ret = number_parse_real(text, "--rate", &value);

	if (ret)
		return ret;
	if (value < 0.001 || value > 1e6)
		return error_set(EINVAL, "--rate must be from 0.001 to 1000000, not '%s'", text);
	*rate = (struct y4m_ratio){ (uint32_t)(value * RATE_DENOMINATOR + 0.5), RATE_DENOMINATOR };
	return 0;
}

static __must_check int canny_stream_run(struct stream_options *options)
{
	struct video video = { .format = options->format };
	int ret;

	if (safedma_stream_names_card(options->canny.input)) {
		ret = stream_card_name(options->canny.input, options->card);
		options->stream.source = options->card;
		options->canny.job.device = options->canny.job.device ?: options->card;
	} else {
		ret = video_open(&video, options->canny.input);
	}
	ret = ret ?: pipeline_run(&options->canny, &options->stream, &video);
	video_close(&video);
	return ret;
}

static int stream_canny(int argc, char **argv)
{
	struct stream_options options = {
		.canny = CANNY_OPTIONS_DEFAULT,
		.format = { .width = 320,
			    .height = 240,
			    .rate = { DEFAULT_RATE, 1 },
			    .interlacing = 'p' },
	};
	bool *for_card = &options.has_card_option;
	uint64_t slots = 0;
	const struct option_row rows[] = {
		OPTION_NUMBER("--frames", &options.stream.limit, 1, UINT64_MAX),
		OPTION_CALL("--size", size_take, &options.format, .given = for_card),
		OPTION_CALL("--rate", rate_take, &options.format.rate, .given = for_card),
		OPTION_NUMBER("--slots", &slots, 1, SAFEDMA_MAX_SLOTS, .given = for_card),
		OPTION_CHANNEL(&options.stream.source_channel, .given = for_card),
		CANNY_OPTIONS(&options.canny),
		{},
	};

	if (canny_options_parse(&options.canny, argc, argv, rows))
		return EXIT_USAGE;
	if (format_is_not_y4m(options.canny.output))
		return command_usage(
			"cannot write the format of '%s': end the name in .y4m, or pipe '-o -' into 'ffmpeg -i - FILE'",
			options.canny.output);
	options.stream.slots = (uint32_t)slots;
	if (options.has_card_option && !safedma_stream_names_card(options.canny.input))
		return command_usage("--size, --rate, --slots and --channel are for a card only");
	return command_finish(canny_stream_run(&options));
}

static const struct command command = {
	.name = "stream canny",
	.synopsis = "CARD|FILE|- -o OUT [--low N] [--high N] [--frames N] [OPTION...]",
	.summary = "Find the edges in frames from a card, a Y4M file or a pipe",
	.help = "  -o, --output OUT   the edges, as grey Y4M video; '-' is stdout\n"
		"  --frames N         stop after N frames; from a card, Ctrl-C also ends in good order\n" CANNY_HELP
		"For a card, which sends one frame of 8-bit grey pixels a slot, and by default uses the device\n"
		"that 'safedma status' shows it paired with:\n"
		"  --size WxH         the size of its frames (default 320x240)\n"
		"  --rate N           frames a second, for the output's header (default 30)\n"
		"  --slots N          the ring's length (default: 4 MiB of frames, from 4 to 64)\n"
		"  --channel CHANNEL  its number or name; by default its first stream from the card\n",
	.run = stream_canny,
};
COMMAND_REGISTER(command);
