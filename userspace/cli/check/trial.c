// SPDX-License-Identifier: MIT
#include "cli/check/trial.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/error.h"

/* Far beyond what TRIAL_SPAN_MAX bytes take, yet a dead card is soon reported. */
#define TRANSFER_TIMEOUT_NS (10 * NS_PER_S)
/* Keeps the run short on a card whose pieces are small and slow. */
#define SPAN_MAX_PIECES 64

/* Pages that are touched in turn are often neighbours. These must scatter, to need many segments. */
static void host_scatter(uint8_t *host)
{
	const size_t page = getpagesize();

	for (size_t first = 0; first < 2 * page; first += page) {
		for (size_t offset = first; offset < TRIAL_HOST_BYTES; offset += 2 * page)
			host[offset] = 1;
	}
}

int trial_open(struct trial *trial, const char *card_name)
{
	struct safedma_region *region;
	void *host;
	int ret;

	trial->card_name = card_name;
	trial->seed = monotonic_ns();
	ret = safedma_card_open(card_name, &trial->card);
	if (ret)
		return ret;
	/* Shared, so that it shows what the card does to a killed child's pages. */
	host = mmap(NULL, TRIAL_HOST_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		    0);
	trial->host = host == MAP_FAILED ? NULL : host;
	trial->before = malloc(TRIAL_HOST_BYTES);
	trial->model = aligned_alloc(TRIAL_GUARD, TRIAL_SPAN_MAX);
	if (!trial->host || !trial->before || !trial->model)
		return error_no_memory();
	host_scatter(host);
	ret = safedma_region_new(host, TRIAL_HOST_BYTES, SAFEDMA_BOTH_WAYS, 0, &region);
	if (!ret)
		ret = safedma_mapping_new(trial->card, region, SAFEDMA_BOTH_WAYS, &trial->mapping);
	safedma_region_free(region);
	return ret;
}

void trial_close(struct trial *trial)
{
	safedma_mapping_free(trial->mapping);
	safedma_card_close(trial->card);
	if (trial->host)
		munmap(trial->host, TRIAL_HOST_BYTES);
	free(trial->before);
	free(trial->model);
}

/* Returns 1 if there is one. */
static __must_check int window_find(struct trial *trial, uint32_t directions)
{
	struct safedma_card_info card = { .size = sizeof(card) };
	int ret = safedma_card_get_info(trial->card, &card);

	for (uint32_t i = 0; !ret && i < card.window_count; i++) {
		struct safedma_window_info window = { .size = sizeof(window) };

		ret = safedma_card_get_window(trial->card, i, &window);
		if (ret || directions & ~window.directions || window.bytes < trial->alignment)
			continue;
		if (trial->range_base > window.bytes ||
		    trial->range_bytes > window.bytes - trial->range_base)
			return error_set(ERANGE,
					 "the range does not fit window %u, of %" PRIu64 " bytes",
					 i, window.bytes);
		trial->window = i;
		trial->window_bytes = trial->range_bytes ?: window.bytes;
		trial->window_bytes -= trial->window_bytes % trial->alignment;
		return 1;
	}
	return ret;
}

/* A module from before the flag refuses it, and has no channel that needs it. */
int trial_claim(struct trial *trial, uint32_t index, struct safedma_channel **channel)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	const int ret = safedma_card_get_channel(trial->card, index, &info);
	const uint64_t flags =
		info.properties & SAFEDMA_CHANNEL_CHECKABLE ? SAFEDMA_CLAIM_CHECK : 0;

	return ret   ?:
		       safedma_channel_claim(trial->card, index, flags, SAFEDMA_CLAIM_WAIT_NS,
					     channel);
}

static bool partner_find(struct trial *trial, uint32_t direction, uint32_t *index)
{
	struct safedma_channel_info info = { .size = sizeof(info) };

	for (*index = 0; !safedma_card_get_channel(trial->card, *index, &info); ++*index) {
		if (info.properties & TRIAL_CLAIMABLE && info.kind == SAFEDMA_CHANNEL_ADDRESSED &&
		    info.directions & direction)
			return true;
	}
	return false;
}

static __must_check int channel_take(struct trial *trial, uint32_t index, uint32_t directions)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	struct safedma_channel *channel;
	int ret = safedma_card_get_channel(trial->card, index, &info);

	ret = ret ?: trial_claim(trial, index, &channel);
	if (ret)
		return ret;
	if (directions & SAFEDMA_FROM_CARD)
		trial->reader = channel;
	if (directions & SAFEDMA_TO_CARD)
		trial->writer = channel;
	trial->alignment =
		MAX(trial->alignment,
		    directions & SAFEDMA_FROM_CARD ? info.from_card_alignment : info.alignment);
	trial->congruence = MAX(trial->congruence, info.congruence);
	/* Where the card offset stands still, only aligned pieces stay congruent with it. */
	if (info.kind != SAFEDMA_CHANNEL_ADDRESSED)
		trial->alignment = MAX(trial->alignment, info.congruence);
	return 0;
}

int trial_begin(struct trial *trial, uint32_t index)
{
	const struct safedma_channel_info *limits = &trial->limits;
	uint32_t partner;
	int ret;

	trial->index = index;
	trial->limits.size = sizeof(trial->limits);
	trial->has_memory = false;
	trial->window = 0;
	trial->window_bytes = 0;
	trial->alignment = 1;
	trial->congruence = 1;
	ret = safedma_card_get_channel(trial->card, index, &trial->limits);
	ret = ret ?: channel_take(trial, index, limits->directions);
	if (ret)
		return ret;
	if (limits->kind == SAFEDMA_CHANNEL_ADDRESSED) {
		const uint32_t lacking = SAFEDMA_BOTH_WAYS & ~limits->directions;

		if (lacking && partner_find(trial, lacking, &partner))
			ret = channel_take(trial, partner, lacking);
		if (!ret && trial->reader && trial->writer)
			ret = window_find(trial, SAFEDMA_BOTH_WAYS);
		trial->has_memory = ret > 0;
	}
	if (trial->looped)
		ret = loop_claim_writer(trial);
	if (!ret && limits->kind != SAFEDMA_CHANNEL_STREAM)
		ret = window_find(trial, SAFEDMA_FROM_CARD);

	trial->span = MIN(TRIAL_SPAN_MAX, (uint64_t)SPAN_MAX_PIECES * limits->max_piece_bytes);
	if (limits->kind == SAFEDMA_CHANNEL_ADDRESSED)
		trial->span = MIN(trial->span, trial->window_bytes);
	trial->span -= trial->span % trial->alignment;
	return MIN(ret, 0);
}

void trial_end(struct trial *trial)
{
	if (trial->writer != trial->reader)
		safedma_channel_release(trial->writer);
	safedma_channel_release(trial->reader);
	trial->writer = NULL;
	trial->reader = NULL;
}

int trial_say(struct trial *trial, enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(trial->detail, sizeof(trial->detail), format, arguments);
	va_end(arguments);
	return (int)verdict;
}

void trial_fill(struct trial *trial, uint8_t *data, uint64_t bytes)
{
	uint64_t state = trial->seed, word;

	for (uint64_t done = 0; done < bytes; done += sizeof(word)) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		word = state ^ state >> 32;
		if (bytes - done >= sizeof(word))
			memcpy(data + done, &word, sizeof(word));
		else
			memcpy(data + done, &word, bytes - done);
	}
	trial->seed = state;
}

void trial_mark(struct trial *trial, uint64_t host_offset, uint64_t bytes)
{
	trial_fill(trial, trial->before + host_offset, bytes);
	memcpy(trial->host + host_offset, trial->before + host_offset, bytes);
}

static int64_t first_difference(const uint8_t *found, const uint8_t *expected, uint64_t bytes)
{
	if (!memcmp(found, expected, bytes))
		return -1;
	for (uint64_t i = 0; i < bytes; i++) {
		if (found[i] != expected[i])
			return (int64_t)i;
	}
	/* It differed a moment ago, so it is still being written. */
	return 0;
}

int64_t trial_find_change(const struct trial *trial, uint64_t host_offset, uint64_t bytes)
{
	return first_difference(trial->host + host_offset, trial->before + host_offset, bytes);
}

struct safedma_request trial_request(const struct trial *trial, uint32_t direction,
				     uint64_t host_offset, uint64_t card_offset, uint64_t bytes)
{
	return (struct safedma_request){
		.size = sizeof(struct safedma_request),
		.direction = direction,
		.mapping = trial->mapping,
		.offset = host_offset,
		.bytes = bytes,
		.card_offset = trial->window_bytes ? trial->range_base + card_offset : 0,
		.window = trial->window,
		.timeout_ns = TRANSFER_TIMEOUT_NS,
	};
}

static int request_explain(const struct safedma_request *request)
{
	return error_context("%s %" PRIu64 " bytes at card offset %" PRIu64 ", %" PRIu64
			     " bytes into a page",
			     request->direction == SAFEDMA_TO_CARD ? "writing" : "reading",
			     request->bytes, request->card_offset, request->offset % TRIAL_GUARD);
}

int trial_run(struct trial *trial, const struct safedma_request *request, uint64_t *moved)
{
	const bool writes = request->direction == SAFEDMA_TO_CARD;
	struct safedma_transfer *transfer;
	int ret =
		safedma_channel_submit(writes ? trial->writer : trial->reader, request, &transfer);

	if (!ret && !writes && trial->looped)
		ret = loop_feed(trial, 0, request->bytes);
	ret = ret ?: safedma_transfer_wait(transfer, SAFEDMA_FOREVER);
	if (!ret && moved)
		*moved = safedma_transfer_moved(transfer);
	safedma_transfer_free(transfer);
	return ret ? request_explain(request) : 0;
}

int trial_write(struct trial *trial, uint64_t host_offset, uint64_t card_offset, uint64_t bytes)
{
	const struct safedma_request request =
		trial_request(trial, SAFEDMA_TO_CARD, host_offset, card_offset, bytes);
	int64_t changed;
	int ret;

	trial_mark(trial, host_offset, bytes);
	if (card_offset < trial->span)
		memcpy(trial->model + card_offset, trial->before + host_offset,
		       MIN(bytes, trial->span - card_offset));
	ret = trial_run(trial, &request, NULL);
	changed = trial_find_change(trial, host_offset, bytes);
	/* A card that still reads after its completion now takes the wrong bytes. */
	memset(trial->host + host_offset, 0, bytes);
	if (ret || changed < 0)
		return ret;
	error_set(EIO, "the card changed byte %" PRId64 " of memory that it was to read", changed);
	return request_explain(&request);
}

int trial_read(struct trial *trial, uint64_t host_offset, uint64_t card_offset, uint64_t bytes,
	       const uint8_t *expected)
{
	const struct safedma_request request =
		trial_request(trial, SAFEDMA_FROM_CARD, host_offset, card_offset, bytes);
	uint64_t moved = 0;
	int64_t at;
	int ret;

	trial_mark(trial, host_offset - TRIAL_GUARD, bytes + 2 * TRIAL_GUARD);
	ret = trial_run(trial, &request, &moved);
	if (ret)
		return ret;
	if (expected && moved < bytes)
		ret = error_set(EIO, "only %" PRIu64 " bytes came back", moved);
	at = expected ? first_difference(trial->host + host_offset, expected, moved) : -1;
	if (at >= 0)
		ret = error_set(EIO, "byte %" PRId64 " is not what was written", at);
	at = trial_find_change(trial, host_offset - TRIAL_GUARD, TRIAL_GUARD);
	if (at >= 0)
		ret = error_set(EIO, "the card wrote %" PRIu64 " bytes before the start",
				TRIAL_GUARD - at);
	at = trial_find_change(trial, host_offset + bytes, TRIAL_GUARD);
	if (at >= 0)
		ret = error_set(EIO, "the card wrote byte %" PRId64 " past the end", at + 1);
	return ret ? request_explain(&request) : 0;
}

struct safedma_card_counters trial_counters(const struct trial *trial)
{
	struct safedma_card_counters counters = { .size = sizeof(counters) };
	struct safedma_card_list *list;
	size_t place;

	if (safedma_card_list_get(&list) ||
	    safedma_card_list_find(list, trial->card_name, &place) ||
	    safedma_card_list_counters(list, place, &counters))
		memset(&counters, 0, sizeof(counters));
	safedma_card_list_free(list);
	return counters;
}
