// SPDX-License-Identifier: MIT
/* safedma card read, safedma card write */
#include <safedma/card.h>

#include <inttypes.h>

#include "cli/card/channel.h"
#include "cli/card/intake.h"
#include "cli/card/wording.h"
#include "cli/command.h"
#include "cli/input.h"
#include "common/number.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "common/deadline.h"
#include "common/error.h"

/* One-shot transfers of this size need no memlock allowance, and fit the default bounce pool. */
#define CHUNK_BYTES (4 * MIB)

struct copy {
	const char *card_name;
	const char *path;
	uint32_t direction;
	uint64_t offset;
	uint64_t length;
	const char *channel_name;
	uint64_t window;
	uint64_t deadline;
	uint64_t slot_bytes;

	struct safedma_card *card;
	uint32_t index;
	struct safedma_channel *channel;
	struct safedma_channel_info limits;
	/* The chunk lies in the pages as the card offset does in the channel's congruence. */
	char *pages;
	char *chunk;
	uint64_t moved;
	bool bounced;
};

static __must_check int copy_parse(struct copy *copy, uint32_t direction, int argc, char **argv)
{
	const bool reads = direction == SAFEDMA_FROM_CARD;
	uint64_t timeout_ns = SAFEDMA_FOREVER;
	bool has_length = false;
	const struct option_row rows[] = {
		OPTION_SIZE("--length", &copy->length, .given = &has_length),
		OPTION_SIZE("--slot", &copy->slot_bytes),
		OPTION_SIZE("--offset", &copy->offset),
		OPTION_CHANNEL(&copy->channel_name),
		OPTION_NUMBER("--window", &copy->window, 0, UINT32_MAX),
		OPTION_SECONDS("--timeout", &timeout_ns),
		{},
	};
	struct operands operands;

	*copy = (struct copy){
		.direction = direction,
		.limits.size = sizeof(copy->limits),
	};
	if (options_parse(argc, argv, reads ? rows : rows + 2, &operands))
		return EXIT_USAGE;
	copy->deadline = deadline_after(timeout_ns);
	if (operands.count != 2)
		return command_usage("name one card and one file");
	if (reads && !has_length)
		return command_usage("say with --length how many bytes to read");
	copy->card_name = operands.words[0];
	copy->path = operands.words[1];
	return EXIT_DONE;
}

static __must_check int copy_open(struct copy *copy)
{
	int ret = safedma_card_open(copy->card_name, &copy->card);

	if (!ret)
		ret = channel_choose(copy->card, copy->channel_name, copy->direction,
				     SAFEDMA_KIND(SAFEDMA_CHANNEL_ADDRESSED), UINT32_MAX,
				     &copy->index);
	return ret ?: safedma_card_get_channel(copy->card, copy->index, &copy->limits);
}

static __must_check int copy_claim(struct copy *copy)
{
	copy->pages = valloc(CHUNK_BYTES + copy->limits.congruence);
	if (!copy->pages)
		return error_no_memory();
	copy->chunk = copy->pages + copy->offset % copy->limits.congruence;
	return safedma_channel_claim(
		copy->card, copy->index, copy->channel_name ? 0 : SAFEDMA_CLAIM_ALIKE,
		MIN(deadline_left(copy->deadline), SAFEDMA_CLAIM_WAIT_NS), &copy->channel);
}

static void copy_close(struct copy *copy)
{
	safedma_channel_release(copy->channel);
	safedma_card_close(copy->card);
	free(copy->pages);
}

/* The module checks each chunk. This checks the whole, so that a bad end changes nothing. */
static __must_check int copy_check(const struct copy *copy)
{
	if (copy->limits.kind != SAFEDMA_CHANNEL_STREAM && copy->slot_bytes) {
		error_set(EINVAL, "channel %u is not a stream, so it has no slots", copy->index);
		return error_remedy("name a stream with --channel, or leave --slot out");
	}
	return safedma_card_check_range(copy->card, copy->index, copy->direction, copy->window,
					copy->offset, copy->length);
}

static uint64_t copy_chunk_timeout(const struct copy *copy)
{
	if (copy->deadline == SAFEDMA_FOREVER)
		return 0;
	return MIN(deadline_left(copy->deadline) ?: 1, SAFEDMA_MAX_ONESHOT_MS * NS_PER_MS);
}

static void copy_note_bouncing(struct copy *copy)
{
	if (!copy->bounced)
		command_note(
			"%s cannot reach this memory, so the CPU copies the data through bounce buffers; an IOMMU would avoid that",
			copy->card_name);
	copy->bounced = true;
}

/* A stream may give fewer than @bytes, so @oneshot says how it went. */
static __must_check int copy_chunk(struct copy *copy, size_t bytes, struct safedma_oneshot *oneshot)
{
	const bool advances = copy->limits.kind == SAFEDMA_CHANNEL_ADDRESSED;
	int ret;

	*oneshot = (struct safedma_oneshot){
		.size = sizeof(*oneshot),
		.direction = copy->direction,
		.data = copy->chunk,
		.bytes = bytes,
		.card_offset = copy->offset + (advances ? copy->moved : 0),
		.window = copy->window,
		.timeout_ns = copy_chunk_timeout(copy),
	};
	if (!deadline_left(copy->deadline)) {
		error_set(ETIMEDOUT, "the timeout passed");
		return error_remedy("give a longer --timeout");
	}
	ret = safedma_channel_oneshot(copy->channel, oneshot);
	if (oneshot->properties & SAFEDMA_BOUNCED)
		copy_note_bouncing(copy);
	copy->moved += oneshot->moved;
	progress_advance(oneshot->moved);
	return ret;
}

static int copy_explain(const struct copy *copy)
{
	const char *verb = copy->direction == SAFEDMA_TO_CARD ? "write" : "read";

	if (!copy->moved)
		return error_context("cannot %s %s", verb, copy->card_name);
	return error_context("cannot %s %s beyond the first %" PRIu64 " bytes", verb,
			     copy->card_name, copy->moved);
}

static __must_check int copy_to_card(struct copy *copy, struct input *input)
{
	struct safedma_oneshot oneshot;
	int ret = copy_claim(copy);
	size_t got;

	if (ret)
		return ret;
	copy->length = input->size;
	if (input->sized)
		ret = copy_check(copy);
	progress_start(input->sized ? input->size : 0, "writing %s", copy->card_name);
	while (!ret) {
		ret = input_read(input, copy->chunk, CHUNK_BYTES, &got);
		if (ret || (!got && copy->moved))
			return ret;
		ret = copy_chunk(copy, got, &oneshot);
	}
	return copy_explain(copy);
}

static int card_write_run(int argc, char **argv)
{
	struct input input = { 0 };
	struct copy copy;
	int ret = copy_parse(&copy, SAFEDMA_TO_CARD, argc, argv);

	if (ret)
		return ret;
	ret = input_open(&input, copy.path) ?: copy_open(&copy) ?: copy_to_card(&copy, &input);
	copy_close(&copy);
	input_close(&input);
	return command_finish(ret);
}

/* Between two one-shot transfers the card has nowhere to put its data, so @intake counts the gaps. */
static __must_check int copy_read_chunks(struct copy *copy, struct intake *intake,
					 struct output *output)
{
	const bool uncounted = copy->limits.properties & SAFEDMA_CHANNEL_UNCOUNTED;
	int ret = copy_claim(copy);

	intake->slot_bytes = CHUNK_BYTES;
	while (!ret && copy->moved < copy->length) {
		struct safedma_oneshot oneshot;

		intake->maybe_lost += uncounted && copy->moved;
		if (copy_chunk(copy, MIN(CHUNK_BYTES, copy->length - copy->moved), &oneshot))
			return copy_explain(copy);
		intake->moved = copy->moved;
		intake->lost = oneshot.lost;
		intake->truncated +=
			oneshot.packet & SAFEDMA_PACKET_TRUNCATED && copy->moved < copy->length;
		ret = output_write(output, copy->chunk, oneshot.moved);
	}
	return ret;
}

static __must_check int copy_read_stream(struct copy *copy, struct intake *intake,
					 struct output *output)
{
	struct safedma_card_info card = { .size = sizeof(card) };
	int ret = safedma_card_get_info(copy->card, &card);

	intake->card = card.index;
	ret = ret ?: intake_run(intake, output);
	if (ret == INTAKE_NO_ROOM && !copy->slot_bytes) {
		command_note("no slot can be kept queued, so the card may lose data: %s",
			     safedma_error_message());
		return copy_read_chunks(copy, intake, output);
	}
	if (intake->bounced)
		copy_note_bouncing(copy);
	copy->moved = intake->moved;
	return ret ? copy_explain(copy) : 0;
}

static __must_check int copy_from_card(struct copy *copy, struct output *output)
{
	const bool streams = copy->limits.kind == SAFEDMA_CHANNEL_STREAM;
	struct intake intake = {
		.card_name = copy->card_name,
		.channel = copy->index,
		.alignment = copy->limits.from_card_alignment,
		.length = copy->length,
		.slot_bytes = copy->slot_bytes,
		.deadline = copy->deadline,
	};
	int ret;

	if (copy_check(copy))
		return copy_explain(copy);
	ret = output_reserve(output, copy->length);
	progress_start(copy->length, "reading %s", copy->card_name);
	ret = ret	      ?:
		      streams ? copy_read_stream(copy, &intake, output) :
				copy_read_chunks(copy, &intake, output);
	ret = ret ?: output_commit(output);
	return ret ?: intake_check_whole(&intake);
}

static int card_read_run(int argc, char **argv)
{
	struct output output = { 0 };
	struct copy copy;
	int ret = copy_parse(&copy, SAFEDMA_FROM_CARD, argc, argv);

	if (ret)
		return ret;
	ret = output_open(&output, copy.path) ?: copy_open(&copy) ?: copy_from_card(&copy, &output);
	copy_close(&copy);
	output_close(&output);
	return command_finish(ret);
}

#define COPY_HELP                                                                             \
	"  --offset N         where in the card's window to start; 0 by default\n"            \
	"  --window N         as 'safedma card info' lists it; 0 by default\n"                \
	"  --channel CHANNEL  its number or name; by default the first free one that suits\n" \
	"  --timeout SECONDS  for the whole command, the wait for a busy channel included\n"

static const struct command card_write = {
	.name = "card write",
	.synopsis = "CARD FILE [--offset N] [OPTION...]",
	.summary = "Write a file, or standard input (-), to a card",
	.help = CARD_HELP COPY_HELP,
	.run = card_write_run,
};
COMMAND_REGISTER(card_write);

static const struct command card_read = {
	.name = "card read",
	.synopsis = "CARD FILE --length N [--offset N] [OPTION...]",
	.summary = "Read from a card into a file, or to standard output (-)",
	.help = CARD_HELP
	"  --length N         how many bytes; K, M and G may follow a size\n"
	"  --slot BYTES       on a stream, the longest packet; up to 4M by default\n" COPY_HELP,
	.run = card_read_run,
};
COMMAND_REGISTER(card_read);
