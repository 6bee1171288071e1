// SPDX-License-Identifier: MIT
/* The rows that show what a transfer costs the CPU. They only read, so the card's memory is safe. */
#include <string.h>

#include "bench/cost.h"
#include "common/error.h"

#define LARGE_TRANSFERS 128
#define SMALL_BYTES (4 * KIB)
#define QUEUED 256
#define SPOILT 0xa5

struct lane {
	struct cost_memory memory;
	struct safedma_card *card;
	struct safedma_channel *channel;
	struct safedma_mapping *mapping;
	/* What the card's first MiB holds. */
	uint8_t *expected;
};

/* Queues @depth transfers of @bytes, then waits for them all; and that @rounds times. */
struct reader {
	struct lane *lane;
	uint64_t bytes;
	size_t depth;
	size_t rounds;
	struct safedma_transfer **transfers;
};

static int reader_round(const struct reader *reader)
{
	const struct safedma_request request = {
		.size = sizeof(request),
		.direction = SAFEDMA_FROM_CARD,
		.mapping = reader->lane->mapping,
		.bytes = reader->bytes,
	};
	size_t queued = 0;
	int ret = 0;

	while (!ret && queued < reader->depth) {
		ret = safedma_channel_submit(reader->lane->channel, &request,
					     &reader->transfers[queued]);
		queued += !ret;
	}
	for (size_t i = 0; i < queued; i++) {
		ret = safedma_transfer_wait(reader->transfers[i], SAFEDMA_FOREVER) ?: ret;
		safedma_transfer_free(reader->transfers[i]);
	}
	return ret;
}

static int mapped_work(void *context)
{
	const struct reader *reader = context;
	int ret = 0;

	for (size_t round = 0; !ret && round < reader->rounds; round++)
		ret = reader_round(reader);
	return ret;
}

static int lane_read(const struct lane *lane, void *data, uint64_t bytes)
{
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = SAFEDMA_FROM_CARD,
		.data = data,
		.bytes = bytes,
	};

	return safedma_channel_oneshot(lane->channel, &oneshot);
}

static int oneshot_work(void *context)
{
	const struct reader *reader = context;
	int ret = 0;

	for (size_t round = 0; !ret && round < reader->rounds; round++)
		ret = lane_read(reader->lane, reader->lane->memory.data, reader->bytes);
	return ret;
}

static int reader_prepare(void *context, bool checked)
{
	const struct reader *reader = context;

	for (uint64_t i = 0; checked && i < reader->bytes; i++)
		reader->lane->memory.data[i] = reader->lane->expected[i] ^ SPOILT;
	return 0;
}

static int reader_finish(void *context, bool checked)
{
	const struct reader *reader = context;

	for (uint64_t i = 0; checked && i < reader->bytes; i++) {
		if (reader->lane->memory.data[i] != reader->lane->expected[i])
			return bench_wrong_result(i);
	}
	return 0;
}

static int lane_open(struct lane *lane)
{
	struct safedma_region *region;
	uint32_t index;
	int ret = cost_card_open(0, MIB, &lane->card) ?: cost_memory_new(&lane->memory, MIB, false);

	if (ret)
		return ret;
	if (safedma_card_find_channel(lane->card, SAFEDMA_KIND(SAFEDMA_CHANNEL_ADDRESSED),
				      SAFEDMA_FROM_CARD, &index) ||
	    safedma_channel_claim(lane->card, index, SAFEDMA_CLAIM_ALIKE, 0, &lane->channel))
		return bench_skip("%s", safedma_error_message());
	lane->expected = aligned_alloc(MIB, MIB);
	if (!lane->expected)
		return error_no_memory();
	ret = lane_read(lane, lane->expected, MIB) ?:
		      safedma_region_new(lane->memory.data, MIB, SAFEDMA_FROM_CARD, 0, &region);
	if (ret)
		return ret;
	ret = safedma_mapping_new(lane->card, region, SAFEDMA_FROM_CARD, &lane->mapping);
	safedma_region_free(region);
	return ret;
}

static void lane_close(struct lane *lane)
{
	safedma_mapping_free(lane->mapping);
	safedma_channel_release(lane->channel);
	safedma_card_close(lane->card);
	cost_memory_free(&lane->memory);
	free(lane->expected);
}

static int readers_compare(struct bench *bench, struct reader ours, struct reader peer,
			   const char *peer_name, int (*peer_work)(void *context))
{
	const struct bench_side sides[] = {
		{ NULL, &ours, reader_prepare, mapped_work, reader_finish },
		{ peer_name, &peer, reader_prepare, peer_work, reader_finish },
	};
	struct lane lane = {};
	int ret = lane_open(&lane);

	ours.transfers = calloc(ours.depth, sizeof(struct safedma_transfer *));
	ours.lane = &lane;
	peer.transfers = ours.transfers;
	peer.lane = &lane;
	if (!ret && !ours.transfers)
		ret = error_no_memory();
	if (!ret)
		ret = bench_compare(bench, sides, ARRAY_SIZE(sides), ours.depth * ours.rounds);
	free(ours.transfers);
	lane_close(&lane);
	return ret;
}

static int transfer_run(struct bench *bench)
{
	const struct reader reader = {
		.bytes = MIB,
		.depth = 1,
		.rounds = bench_scale(bench, LARGE_TRANSFERS),
	};

	return readers_compare(bench, reader, reader, "pinning and mapping for each transfer",
			       oneshot_work);
}

static int growth_run(struct bench *bench)
{
	const size_t depth = bench_scale(bench, QUEUED);
	const struct reader deep = { .bytes = SMALL_BYTES,
				     .depth = BENCH_GROWTH * depth,
				     .rounds = 1 };
	const struct reader shallow = { .bytes = SMALL_BYTES,
					.depth = depth,
					.rounds = BENCH_GROWTH };

	return readers_compare(bench, deep, shallow, "a tenth as many at a time", mapped_work);
}

static const struct bench_row transfer_row = {
	.name = "transfer-1m",
	.summary = "the CPU's cost of a 1 MiB transfer on a reused mapping",
	.unit = BENCH_US,
	.target = 0.33,
	.clock = cost_clock,
	.run = transfer_run,
};
BENCH_REGISTER(transfer_row);

static const struct bench_row growth_row = {
	.name = "growth-transfers",
	.summary = "a transfer queued among 2,560, not among 256",
	.unit = BENCH_US,
	.target = 1.2,
	.clock = cost_clock,
	.run = growth_run,
};
BENCH_REGISTER(growth_row);
