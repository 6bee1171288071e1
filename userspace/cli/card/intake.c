// SPDX-License-Identifier: MIT
#include "cli/card/intake.h"

#include <inttypes.h>
#include <safedma/stream.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "common/deadline.h"
#include "common/error.h"

/* Packets are of unknown length, so slots are long: two of them fit the usual memlock limit. */
#define DEFAULT_SLOT_BYTES (4 * MIB)
#define PINNED_BYTES (32 * MIB)
#define MOST_SLOTS 64
#define MOST_DEFAULT_SLOTS (PINNED_BYTES / DEFAULT_SLOT_BYTES)
/* As long as the module gives a one-shot transfer by default. */
#define SLOT_TIMEOUT_NS (30 * NS_PER_S)

/* A stream without packets completes only full slots, so the length should be a multiple of one. */
static uint64_t slot_bytes_choose(const struct intake *intake)
{
	const uint64_t count = (intake->length - 1) / DEFAULT_SLOT_BYTES + 1;

	return intake->length % (count * intake->alignment) ? DEFAULT_SLOT_BYTES :
							      intake->length / count;
}

/* With as many slots as this user may pin and map. */
static __must_check int stream_open(struct intake *intake, struct safedma_stream **stream)
{
	char card[32], channel[16];
	struct safedma_stream_options options = {
		.size = sizeof(options),
		.flags = SAFEDMA_STREAM_ALLOW_LOSS,
		.source = card,
		.source_channel = channel,
		.slots = MOST_DEFAULT_SLOTS,
		.timeout_ns = intake->deadline == SAFEDMA_FOREVER ? 0 :
			      deadline_left(intake->deadline)	  ?:
								    1,
	};

	snprintf(card, sizeof(card), "card%u", intake->card);
	snprintf(channel, sizeof(channel), "%u", intake->channel);
	if (intake->slot_bytes)
		options.slots = MIN(MAX(PINNED_BYTES / intake->slot_bytes, 2),
				    MIN((intake->length - 1) / intake->slot_bytes + 1, MOST_SLOTS));
	else
		intake->slot_bytes = slot_bytes_choose(intake);
	options.slot_bytes = intake->slot_bytes;
	for (; options.slots; options.slots /= 2) {
		const int ret = safedma_stream_new(&options, stream);

		if (ret != -EDQUOT && ret != -ENOSPC)
			return ret;
	}
	return INTAKE_NO_ROOM;
}

static __must_check int slot_take(const struct intake *intake, struct safedma_stream *stream,
				  struct safedma_stream_slot *slot)
{
	const bool has_deadline = intake->deadline != SAFEDMA_FOREVER;
	const uint64_t deadline = has_deadline ? intake->deadline : deadline_after(SLOT_TIMEOUT_NS);
	int ret = -EINTR;

	*slot = (struct safedma_stream_slot){ .size = sizeof(*slot) };
	while (ret == -EINTR && deadline_left(deadline))
		ret = safedma_stream_take(stream, deadline_left(deadline), slot);
	if (ret != -EAGAIN && ret != -EINTR)
		return ret;
	if (has_deadline)
		error_set(ETIMEDOUT, "the timeout passed");
	else
		error_set(ETIMEDOUT, "no slot was filled for %u s",
			  (unsigned int)(SLOT_TIMEOUT_NS / NS_PER_S));
	return error_remedy("check that the card has data to send, or give a longer --timeout");
}

/* Adds to @surplus what came beyond the length. A packet that is cut there has lost nothing wanted. */
static __must_check int slot_keep(struct intake *intake, const struct safedma_stream_slot *slot,
				  struct output *output, uint64_t *surplus)
{
	const uint64_t wanted = intake->length - intake->moved, kept = MIN(slot->bytes, wanted);

	intake->lost = slot->lost;
	intake->truncated += slot->flags & SAFEDMA_STREAM_SLOT_TRUNCATED && kept < wanted;
	intake->maybe_lost += !!(slot->flags & SAFEDMA_STREAM_SLOT_MAYBE_LOST);
	intake->moved += kept;
	*surplus += slot->bytes - kept;
	progress_advance(kept);
	return output_write(output, slot->data, kept);
}

/* A card that waits for the host would put its next reader's data into slots that are not needed. */
static __must_check int slots_read(struct intake *intake, struct safedma_stream *stream,
				   uint32_t count, struct output *output)
{
	struct safedma_stream_slot held[MOST_SLOTS];
	uint64_t surplus = 0;
	uint32_t holds = 0;
	int ret = 0;

	while (!ret && intake->moved < intake->length) {
		uint64_t expected;

		ret = slot_take(intake, stream, &held[holds]);
		if (ret)
			break;
		expected = held[holds].bytes;
		ret = slot_keep(intake, &held[holds++], output, &surplus);
		while (holds && (count - holds) * expected < intake->length - intake->moved)
			safedma_stream_give(&held[--holds]);
	}
	if (!ret)
		safedma_stream_stop(stream);
	for (; !ret && holds < count; holds++) {
		held[holds].size = sizeof(*held);
		if (safedma_stream_take(stream, 0, &held[holds]))
			break;
		surplus += held[holds].bytes;
	}
	if (surplus && !ret)
		command_note("%s sent %" PRIu64 " bytes beyond --length, which are not kept",
			     intake->card_name, surplus);
	safedma_stream_free(stream);
	while (holds)
		safedma_stream_give(&held[--holds]);
	return ret;
}

int intake_run(struct intake *intake, struct output *output)
{
	struct safedma_stream_info info = { .size = sizeof(info) };
	struct safedma_stream *stream = NULL;
	int ret = stream_open(intake, &stream);

	ret = ret ?: safedma_stream_get_info(stream, &info);
	if (ret) {
		safedma_stream_free(stream);
		return ret;
	}
	intake->bounced = info.flags & SAFEDMA_STREAM_IS_BOUNCED;
	return slots_read(intake, stream, info.slot_count, output);
}

int intake_check_whole(const struct intake *intake)
{
	if (intake->lost)
		command_note("%s lost %" PRIu64 " packets, for which it had no slot",
			     intake->card_name, intake->lost);
	if (intake->truncated)
		command_note("%s cut %" PRIu64
			     " packets short, since they were longer than the slot's %" PRIu64
			     " bytes",
			     intake->card_name, intake->truncated, intake->slot_bytes);
	if (intake->maybe_lost)
		command_note("%s cannot count what it loses, and it ran out of slots %" PRIu64
			     " times",
			     intake->card_name, intake->maybe_lost);
	/* A card that pushes back runs out of slots routinely, so that alone is only a warning. */
	if (!intake->lost && !intake->truncated)
		return 0;
	error_set(EOVERFLOW, "the %" PRIu64 " bytes that were read are kept, but they have gaps",
		  intake->moved);
	return error_remedy(
		"give the longest packet's length as --slot, which also allows more slots, or write to a faster disk");
}
