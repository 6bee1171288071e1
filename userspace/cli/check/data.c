// SPDX-License-Identifier: MIT
/* The checks that bytes arrive, and only where they should. */
#include "cli/check/trial.h"

#include <inttypes.h>
#include <string.h>

#include "common/error.h"

#define QUEUE_MAX_TRANSFERS 64

/* Where the span starts in host memory: a whole page, behind the first guard. */
#define HOST_START TRIAL_GUARD

static uint64_t aligned_down(const struct trial *trial, uint64_t figure)
{
	return figure - figure % trial->alignment;
}

static const uint8_t *model_at(const struct trial *trial, uint64_t card_offset)
{
	return trial->has_memory || trial->looped ? trial->model + card_offset : NULL;
}

/* A place in host memory that suits @card_offset, about @into_page bytes into a page. */
static uint64_t host_place(const struct trial *trial, uint64_t into_page, uint64_t card_offset)
{
	const uint64_t wanted = aligned_down(trial, into_page % TRIAL_GUARD);

	return HOST_START + wanted - wanted % trial->congruence + card_offset % trial->congruence;
}

/* A range of the span goes to the card and comes back. Without memory, it is only read. */
static __must_check int range_try(struct trial *trial, uint64_t into_page, uint64_t card_offset,
				  uint64_t bytes)
{
	uint64_t host_offset;
	int ret = 0;

	if (trial->limits.kind != SAFEDMA_CHANNEL_ADDRESSED)
		card_offset = 0;
	card_offset = aligned_down(trial, MIN(card_offset, trial->span - bytes));
	host_offset = host_place(trial, into_page, card_offset);
	if (trial->has_memory)
		ret = trial_write(trial, host_offset, card_offset, bytes);
	return ret   ?:
		       trial_read(trial, host_offset, card_offset, bytes,
				  model_at(trial, card_offset));
}

static __must_check int span_verify(struct trial *trial)
{
	return trial_read(trial, HOST_START, 0, trial->span, model_at(trial, 0));
}

int check_round_trip(struct trial *trial)
{
	int ret = range_try(trial, 0, 0, trial->span);

	if (trial->looped)
		return ret   ?:
			       trial_say(trial, VERDICT_PASSED,
					 "%" PRIu64 " bytes, looped back from channel %u",
					 trial->span, safedma_channel_index(trial->writer));
	if (ret == -ETIMEDOUT && trial->limits.kind != SAFEDMA_CHANNEL_ADDRESSED)
		return trial_say(trial, VERDICT_SKIPPED, "no data came; start the card's source");
	if (!trial->has_memory)
		return ret   ?:
			       trial_say(trial, VERDICT_PASSED,
					 "read only; the bytes are not compared");
	return ret ?: trial_say(trial, VERDICT_PASSED, "%" PRIu64 " bytes", trial->span);
}

int check_odd_sizes(struct trial *trial)
{
	/* In units of the alignment: the length, the place in a page, and that on the card. */
	static const uint16_t cases[][3] = {
		{ 1, 0, 0 },   { 1, 4095, 1 }, { 3, 4095, 5 },
		{ 17, 1, 11 }, { 255, 7, 33 }, { 4097, 3, 291 },
	};
	const uint64_t unit = trial->alignment;
	unsigned int tried = 0;
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(cases) && cases[i][0] * unit <= trial->span;
	     i++) {
		ret = range_try(trial, cases[i][1] * unit, cases[i][2] * unit, cases[i][0] * unit);
		tried++;
	}
	return ret   ?:
		       trial_say(trial, VERDICT_PASSED,
				 "%u sizes and offsets, in units of %" PRIu64, tried, unit);
}

/* Every read has guard bytes in host memory. Here a write has them on the card too. */
int check_guard_bytes(struct trial *trial)
{
	const uint64_t unit = trial->alignment;
	const uint64_t bytes = aligned_down(trial, MIN(trial->span / 3, 3 * TRIAL_GUARD)) | unit;
	int ret;

	if (trial->span < 3 * unit)
		return trial_say(trial, VERDICT_SKIPPED, "the window has no room for guards");
	ret = range_try(trial, unit, (trial->span / 3) | unit, bytes);
	if (!ret && trial->has_memory && span_verify(trial))
		return error_context("a transfer of %" PRIu64 " bytes harmed its neighbours",
				     bytes);
	if (ret)
		return ret;
	if (safedma_mapping_properties(trial->mapping) & SAFEDMA_BOUNCED)
		return trial_say(trial, VERDICT_SKIPPED, "bounce buffers hide stray writes");
	return trial_say(trial, VERDICT_PASSED, "in host memory%s",
			 trial->has_memory ? " and on the card" : "");
}

/* A transfer just over a limit holds a piece or a segment that is right at it. */
int check_limits(struct trial *trial)
{
	const struct safedma_channel_info *limits = &trial->limits;
	const uint64_t figures[] = { limits->max_piece_bytes, limits->max_segment_bytes,
				     limits->max_segments * TRIAL_GUARD, limits->boundary };
	unsigned int tried = 0;
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(figures); i++) {
		if (!figures[i] || figures[i] >= trial->span)
			continue;
		ret = range_try(trial, 0, 0, aligned_down(trial, figures[i]) + trial->alignment);
		tried++;
	}
	if (!ret && !tried)
		return trial_say(trial, VERDICT_SKIPPED, "none is below %" PRIu64 " bytes",
				 trial->span);
	return ret   ?:
		       trial_say(
			       trial, VERDICT_PASSED,
			       "the %u of piece, segment, segment count and boundary that are below %" PRIu64
			       " bytes",
			       tried, trial->span);
}

/* Beyond the span there is no model, so the bytes just written are kept aside. */
static __must_check int far_range_try(struct trial *trial, uint64_t card_offset, uint64_t bytes)
{
	const uint64_t host_offset = host_place(trial, 0, card_offset);
	uint8_t *written = malloc(bytes);
	int ret;

	if (!written)
		return error_no_memory();
	ret = trial_write(trial, host_offset, card_offset, bytes);
	memcpy(written, trial->before + host_offset, bytes);
	ret = ret ?: trial_read(trial, host_offset, card_offset, bytes, written);
	free(written);
	return ret;
}

int check_window(struct trial *trial)
{
	const uint64_t bytes = MIN(trial->span, TRIAL_GUARD);
	int ret;

	if (!trial->has_memory)
		return trial_say(trial, VERDICT_SKIPPED, "the channel has no memory to read back");
	ret = far_range_try(trial, trial->window_bytes - bytes, bytes);
	/* A register that is too narrow sends these to the window's start. */
	if (!ret && trial->window_bytes >= 4 * GIB + bytes)
		ret = far_range_try(trial, 4 * GIB, bytes);
	if (!ret && span_verify(trial))
		return error_context("a write to a high offset landed at a low one");
	return ret   ?:
		       trial_say(trial, VERDICT_PASSED, "window %u to its end, byte %" PRIu64,
				 trial->window, trial->window_bytes);
}

/* Moves the span's first @count * @bytes in @count transfers, submitted at once. */
static __must_check int queue_fill(struct trial *trial, uint32_t direction, size_t count,
				   uint64_t bytes)
{
	const uint64_t step = trial->limits.kind == SAFEDMA_CHANNEL_ADDRESSED ? bytes : 0;
	struct safedma_transfer *transfers[QUEUE_MAX_TRANSFERS];
	struct safedma_request requests[QUEUE_MAX_TRANSFERS] = { 0 };
	int ret;

	for (size_t i = 0; i < count; i++)
		requests[i] =
			trial_request(trial, direction, HOST_START + i * bytes, i * step, bytes);
	ret = safedma_channel_submit_batch(direction == SAFEDMA_TO_CARD ? trial->writer :
									  trial->reader,
					   requests, count, transfers);
	for (size_t i = 0; !ret && trial->looped && i < count; i++)
		ret = loop_feed(trial, i * bytes, bytes);
	for (size_t i = 0; i < count; i++) {
		ret = ret ?: safedma_transfer_wait(transfers[i], SAFEDMA_FOREVER);
		safedma_transfer_free(transfers[i]);
	}
	return ret;
}

int check_queue(struct trial *trial)
{
	const size_t count = MIN(MIN((uint64_t)trial->limits.queue_depth + 1, QUEUE_MAX_TRANSFERS),
				 trial->span / trial->alignment);
	const uint64_t bytes = aligned_down(trial, MIN(trial->span / count, 4 * TRIAL_GUARD));
	int ret = 0;

	if (trial->has_memory) {
		trial_mark(trial, HOST_START, count * bytes);
		memcpy(trial->model, trial->host + HOST_START, count * bytes);
		ret = queue_fill(trial, SAFEDMA_TO_CARD, count, bytes);
		trial_mark(trial, HOST_START, count * bytes);
	}
	ret = ret ?: queue_fill(trial, SAFEDMA_FROM_CARD, count, bytes);
	if (!ret && model_at(trial, 0) &&
	    memcmp(trial->host + HOST_START, trial->model, count * bytes) != 0)
		ret = error_set(EIO, "the bytes that came back are not those that were written");
	if (ret)
		return error_context("with %zu transfers queued", count);
	return trial_say(trial, VERDICT_PASSED, "%zu transfers at once, for a depth of %u", count,
			 trial->limits.queue_depth);
}
