// SPDX-License-Identifier: MIT
/* safedma stream canny */
#include <linux/safedma.h>
#include <string.h>

#include "cli/canny/pipeline.h"
#include "cli/card/channel.h"
#include "cli/command.h"
#include "common/number.h"
#include "common/error.h"
#include "lib/builtin/canny_size.h"
#include "lib/card/node.h"
#include "picture/format.h"

#define DEFAULT_RATE 30
#define RATE_DENOMINATOR 1000

struct stream_options {
	struct canny_options canny;
	uint64_t frame_limit;
	struct source_card_options card;
	struct y4m_ratio rate;
	bool has_card_option;
};

static __must_check int size_take(const struct option_row *row, char *text)
{
	struct source_card_options *card = row->target;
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
	card->width = (uint32_t)width;
	card->height = (uint32_t)height;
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

static bool is_a_bus_device(const char *name)
{
	struct safedma_card_list *list;
	size_t place;
	bool found;

	if (safedma_card_list_get(&list))
		return false;
	found = !safedma_card_list_find(list, name, &place);
	safedma_card_list_free(list);
	return found;
}

/* A file with a card's name is ./cardN. */
static bool names_a_card(const char *name)
{
	int end = 0;

	if (strchr(name, '/'))
		return !strncmp(name, NODE_FOLDER "/", strlen(NODE_FOLDER "/"));
	sscanf(name, "card%*[0-9]%n", &end);
	return (end && !name[end]) || is_a_bus_device(name);
}

static __must_check int stream_run(struct stream_options *options)
{
	const char *name = options->canny.input;
	struct source *source = NULL;
	int ret;

	options->card.timeout_ns = options->canny.job.timeout_ns;
	ret = names_a_card(name) ? source_card_open(name, &options->card, &source) :
				   source_video_open(name, &source);
	if (ret) {
		if (source)
			source->ops->close(source);
		return ret;
	}
	if (source->live)
		source->video.rate = options->rate;
	if (source->card[0] && !options->canny.job.device)
		options->canny.job.device = source->card;
	return pipeline_run(&options->canny, source, options->frame_limit);
}

static int stream_canny(int argc, char **argv)
{
	struct stream_options options = {
		.canny = CANNY_OPTIONS_DEFAULT,
		.frame_limit = UINT64_MAX,
		.card = { .width = 320, .height = 240 },
		.rate = { DEFAULT_RATE, 1 },
	};
	bool *for_card = &options.has_card_option;
	uint64_t slots = 0;
	const struct option_row rows[] = {
		OPTION_NUMBER("--frames", &options.frame_limit, 1, UINT64_MAX),
		OPTION_CALL("--size", size_take, &options.card, .given = for_card),
		OPTION_CALL("--rate", rate_take, &options.rate, .given = for_card),
		OPTION_NUMBER("--slots", &slots, 1, SAFEDMA_MAX_SLOTS, .given = for_card),
		OPTION_CHANNEL(&options.card.channel, .given = for_card),
		CANNY_OPTIONS(&options.canny),
		{},
	};

	if (canny_options_parse(&options.canny, argc, argv, rows))
		return EXIT_USAGE;
	if (format_is_not_y4m(options.canny.output))
		return command_usage(
			"cannot write the format of '%s': end the name in .y4m, or pipe '-o -' into 'ffmpeg -i - FILE'",
			options.canny.output);
	options.card.slots = (uint32_t)slots;
	if (options.has_card_option && !names_a_card(options.canny.input))
		return command_usage("--size, --rate, --slots and --channel are for a card only");
	return command_finish(stream_run(&options));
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
