// SPDX-License-Identifier: MIT
/* Streams that are looped back: the Nth to the card returns as the Nth from it. */
#include "cli/check/trial.h"

#include <string.h>

#include "common/error.h"

#define PROBE_BYTES TRIAL_GUARD
/* The last page of host memory, which no other transfer or guard reaches. */
#define PROBE_SOURCE (TRIAL_HOST_BYTES - PROBE_BYTES)
/* A stream that answers so many reads by itself is a source. Fewer may be what a loop still held. */
#define SOURCE_READS 8
#define SILENCE_NS (300 * NS_PER_MS)

static bool is_stream(const struct safedma_channel_info *info, uint32_t direction)
{
	return info->kind == SAFEDMA_CHANNEL_STREAM && info->directions == direction &&
	       info->properties & TRIAL_CLAIMABLE;
}

int loop_claim_writer(struct trial *trial)
{
	struct safedma_channel_info info = { .size = sizeof(info) };
	uint32_t rank = 0;

	if (!is_stream(&trial->limits, SAFEDMA_FROM_CARD))
		return 0;
	for (uint32_t i = 0; i < trial->index && !safedma_card_get_channel(trial->card, i, &info);
	     i++)
		rank += is_stream(&info, SAFEDMA_FROM_CARD);
	for (uint32_t i = 0; !safedma_card_get_channel(trial->card, i, &info); i++) {
		if (!is_stream(&info, SAFEDMA_TO_CARD) || rank--)
			continue;
		trial->alignment = MAX(trial->alignment, MAX(info.alignment, info.congruence));
		return trial_claim(trial, i, &trial->writer) ?: 1;
	}
	return 0;
}

int loop_feed(struct trial *trial, uint64_t model_offset, uint64_t bytes)
{
	struct safedma_oneshot oneshot = { .size = sizeof(oneshot),
					   .direction = SAFEDMA_TO_CARD,
					   .data = trial->model + model_offset,
					   .bytes = bytes };

	trial_fill(trial, oneshot.data, bytes);
	return safedma_channel_oneshot(trial->writer, &oneshot) ?
		       error_context("feeding the loop") :
		       0;
}

int loop_send_probe(struct trial *trial, struct safedma_transfer **transfer)
{
	const struct safedma_request request =
		trial_request(trial, SAFEDMA_TO_CARD, PROBE_SOURCE, 0, PROBE_BYTES);

	trial_mark(trial, PROBE_SOURCE, PROBE_BYTES);
	return safedma_channel_submit(trial->writer, &request, transfer);
}

static __must_check int probe_read(struct trial *trial, struct safedma_transfer **transfer)
{
	const struct safedma_request request =
		trial_request(trial, SAFEDMA_FROM_CARD, TRIAL_GUARD, 0, PROBE_BYTES);

	return safedma_channel_submit(trial->reader, &request, transfer);
}

static bool probe_came_back(const struct trial *trial)
{
	return !memcmp(trial->host + TRIAL_GUARD, trial->host + PROBE_SOURCE, PROBE_BYTES);
}

int loop_collect_probe(struct trial *trial, struct safedma_transfer *transfer, int ret)
{
	struct safedma_transfer *reading = NULL;

	ret = ret ?: probe_read(trial, &reading);
	ret = ret ?: safedma_transfer_wait(reading, SAFEDMA_FOREVER);
	ret = ret ?: safedma_transfer_wait(transfer, SAFEDMA_FOREVER);
	safedma_transfer_free(reading);
	safedma_transfer_free(transfer);
	if (!ret && !probe_came_back(trial))
		return error_set(EIO,
				 "a packet that was sent afterwards did not come back as it was");
	return ret;
}

int loop_detect(struct trial *trial)
{
	struct safedma_transfer *reading = NULL, *sending = NULL;
	int ret = loop_claim_writer(trial);

	if (ret <= 0)
		return ret;
	ret = 0;
	for (int i = 0; !ret && i < SOURCE_READS; i++) {
		safedma_transfer_free(reading);
		ret = probe_read(trial, &reading) ?: safedma_transfer_wait(reading, SILENCE_NS);
	}
	if (ret == -EAGAIN) {
		ret = loop_send_probe(trial, &sending) ?:
			      safedma_transfer_wait(reading, SAFEDMA_FOREVER);
		trial->looped = !ret && probe_came_back(trial);
	}
	safedma_transfer_free(reading);
	safedma_transfer_free(sending);
	if (!trial->looped) {
		safedma_channel_release(trial->writer);
		trial->writer = NULL;
	}
	/* Any other failure is for the checks to find and explain. */
	return ret == -ETIMEDOUT ?
		       trial_say(trial, VERDICT_SKIPPED, "no data came; start the card's source") :
		       0;
}
