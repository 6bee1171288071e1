// SPDX-License-Identifier: MIT
// guest: --card sim
/* Limits and splitting, and the three kinds of channel. sim itself checks every piece. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "marked_read.h"
#include "watch.h"

#define MEMORY_BYTES (4 * MIB)
#define HALF (MEMORY_BYTES / 2)
#define FRAME_BYTES (320 * 240)
#define GUARD 0xee

static struct {
	uint8_t *memory;
	struct safedma_card *card;
	struct safedma_mapping *mapping;
	struct safedma_channel *channels[SIM_NR_CHANNELS];
} rig;

/* @state names the advice: small pages test the count of segments, and huge ones their size. */
static int setup(void **state)
{
	struct safedma_region *region;

	watch_sim_setup(state);
	rig.memory = aligned_alloc(HALF, MEMORY_BYTES);
	madvise(rig.memory, MEMORY_BYTES, *state ? *(int *)*state : MADV_NOHUGEPAGE);
	rig.card = subject_open(&subject_sim);
	assert_succeeds(
		safedma_region_new(rig.memory, MEMORY_BYTES, SAFEDMA_BOTH_WAYS, 0, &region));
	assert_succeeds(safedma_mapping_new(rig.card, region, SAFEDMA_BOTH_WAYS, &rig.mapping));
	safedma_region_free(region);
	for (uint32_t i = 0; i < SIM_CHANNEL_LIBRARY; i++)
		assert_succeeds(safedma_channel_claim(rig.card, i, 0, 0, &rig.channels[i]));
	return 0;
}

static int teardown(void **state)
{
	for (uint32_t i = 0; i < SIM_CHANNEL_LIBRARY; i++)
		safedma_channel_release(rig.channels[i]);
	safedma_mapping_free(rig.mapping);
	safedma_card_close(rig.card);
	madvise(rig.memory, MEMORY_BYTES, MADV_DONTNEED);
	free(rig.memory);
	guest_restore_parameters();
	sim_set("frame_rate", "30");
	sim_set("frame_count", "0");
	return watch_teardown(state);
}

/* Returns the bytes moved, or a negative errno. */
static int64_t move(uint32_t channel, struct safedma_request request)
{
	struct safedma_transfer *transfer;
	int64_t outcome;

	request.size = sizeof(request);
	request.mapping = rig.mapping;
	request.timeout_ns = PATIENCE_NS;
	outcome = safedma_channel_submit(rig.channels[channel], &request, &transfer);
	if (outcome)
		return outcome;
	outcome = safedma_transfer_wait(transfer, SAFEDMA_FOREVER);
	outcome = outcome ?: (int64_t)safedma_transfer_moved(transfer);
	safedma_transfer_free(transfer);
	return outcome;
}

#define to_card(channel, ...) \
	move(channel, (struct safedma_request){ .direction = SAFEDMA_TO_CARD, __VA_ARGS__ })
#define from_card(channel, ...) \
	move(channel, (struct safedma_request){ .direction = SAFEDMA_FROM_CARD, __VA_ARGS__ })

static void expect_refusal(int64_t outcome, int errnum, enum safedma_code code, uint64_t asked,
			   uint64_t allowed)
{
	assert_int_equal(outcome, -errnum);
	assert_string_equal(safedma_code_name(safedma_error_code()), safedma_code_name(code));
	assert_int_equal(safedma_error_asked(), asked);
	assert_int_equal(safedma_error_allowed(), allowed);
	assert_int_equal(subject_counters(&subject_sim).pieces, 0);
}

/* Out through @channel and back through it, cut at other places, between guard bytes. */
static void round_trip(uint32_t channel, uint64_t bytes, uint64_t unit)
{
	uint64_t out = unit * (random() % 5000), back = HALF + unit * (1 + random() % 5000);
	uint64_t card_offset = unit * (random() % 100000);

	memset(rig.memory + back - 1, GUARD, bytes + 2);
	assert_int_equal(
		to_card(channel, .offset = out, .bytes = bytes, .card_offset = card_offset), bytes);
	assert_int_equal(
		from_card(channel, .offset = back, .bytes = bytes, .card_offset = card_offset),
		bytes);
	assert_int_equal(memcmp(rig.memory + out, rig.memory + back, bytes), 0);
	assert_int_equal(rig.memory[back - 1], GUARD);
	assert_int_equal(rig.memory[back + bytes], GUARD);
}

static void test_transfers_are_cut_to_the_limits(void **state __maybe_unused)
{
	static const uint32_t channels[] = { SIM_CHANNEL_DMA0, SIM_CHANNEL_ALIGNED };

	for (uint32_t i = 0; i < HALF / sizeof(i); i++)
		((uint32_t *)rig.memory)[i] = i * 2654435761U;

	for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
		struct safedma_channel_info info = { .size = sizeof(info) };
		uint64_t unit, pieces;

		assert_succeeds(safedma_card_get_channel(rig.card, channels[i], &info));
		unit = info.alignment;
		const uint64_t edges[] = { 2 * unit,
					   4096,
					   info.max_segment_bytes,
					   info.boundary,
					   4096 * info.max_segments,
					   info.max_piece_bytes };

		for (size_t j = 0; j < ARRAY_SIZE(edges); j++)
			for (int step = -1; step <= 1; step++)
				round_trip(channels[i], (edges[j] / unit + step) * unit, unit);
		for (unsigned long j = test_count(5, 500); j; j--)
			round_trip(channels[i], (1 + random() % (3 * MIB / 2 / unit)) * unit, unit);

		pieces = subject_counters(&subject_sim).pieces;
		assert_int_equal(to_card(channels[i], .bytes = HALF), HALF);
		assert_in_range(subject_counters(&subject_sim).pieces - pieces,
				howmany(HALF, info.max_piece_bytes), 12);
	}
}

static void test_card_holds_as_many_pieces_as_its_depth(void **state __maybe_unused)
{
	const struct safedma_request request = {
		.size = sizeof(request),
		.direction = SAFEDMA_TO_CARD,
		.mapping = rig.mapping,
		.bytes = MEMORY_BYTES,
	};
	struct safedma_transfer *transfer;

	subject_sim.hold(true);
	assert_succeeds(safedma_channel_submit(rig.channels[0], &request, &transfer));
	assert_eventually(subject_counters(&subject_sim).pieces == 3);
	assert_int_equal(safedma_transfer_wait(transfer, 50 * NS_PER_MS), -EAGAIN);
	assert_int_equal(subject_counters(&subject_sim).pieces, 3);
	subject_sim.hold(false);
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	safedma_transfer_free(transfer);
}

static void test_misalignment_is_refused_with_the_figures(void **state __maybe_unused)
{
	expect_refusal(to_card(SIM_CHANNEL_ALIGNED, .offset = 4096 + 24, .bytes = 64), EINVAL,
		       SAFEDMA_CODE_HOST_ALIGNMENT, 24, 64);
	expect_refusal(to_card(SIM_CHANNEL_ALIGNED, .bytes = 64, .card_offset = 96), EINVAL,
		       SAFEDMA_CODE_CARD_ALIGNMENT, 96, 64);
	expect_refusal(to_card(SIM_CHANNEL_ALIGNED, .bytes = 100), EINVAL,
		       SAFEDMA_CODE_LENGTH_ALIGNMENT, 100, 64);
}

static void test_windows_keep_their_size_and_direction(void **state __maybe_unused)
{
	expect_refusal(to_card(0, .bytes = 1, .window = SIM_WINDOW_ROM), EACCES,
		       SAFEDMA_CODE_DIRECTION_DENIED, SAFEDMA_TO_CARD, SAFEDMA_FROM_CARD);
	expect_refusal(
		from_card(0, .bytes = SIM_ROM_BYTES, .card_offset = 1, .window = SIM_WINDOW_ROM),
		ERANGE, SAFEDMA_CODE_PAST_WINDOW, SIM_ROM_BYTES + 1, SIM_ROM_BYTES);
	expect_refusal(from_card(0, .bytes = 1, .window = SIM_NR_WINDOWS), ENOENT,
		       SAFEDMA_CODE_NO_WINDOW, SIM_NR_WINDOWS, SIM_NR_WINDOWS);

	assert_int_equal(from_card(0, .bytes = SIM_ROM_BYTES, .window = SIM_WINDOW_ROM),
			 SIM_ROM_BYTES);
	for (uint32_t i = 0; i < SIM_ROM_BYTES; i++)
		assert_int_equal(rig.memory[i], i % SIM_ROM_PERIOD);
}

static void test_fixed_channel_never_advances(void **state __maybe_unused)
{
	const uint64_t last_word = 8 * GIB - SIM_WORD_BYTES, count = MIB / SIM_WORD_BYTES;
	uint32_t *words = (uint32_t *)rig.memory, *back = words + HALF / SIM_WORD_BYTES;

	expect_refusal(to_card(SIM_CHANNEL_FIXED, .bytes = MIB, .card_offset = 8 * GIB), ERANGE,
		       SAFEDMA_CODE_PAST_WINDOW, 8 * GIB + SIM_WORD_BYTES, 8 * GIB);

	for (uint32_t i = 0; i < count; i++)
		words[i] = i + 1;
	assert_int_equal(to_card(SIM_CHANNEL_FIXED, .bytes = MIB, .card_offset = last_word), MIB);
	assert_int_equal(from_card(0, .offset = HALF, .bytes = 8, .card_offset = last_word - 4), 8);
	assert_int_equal(back[0], 0);
	assert_int_equal(back[1], count);

	assert_int_equal(from_card(SIM_CHANNEL_FIXED, .offset = HALF, .bytes = MIB,
				   .card_offset = last_word),
			 MIB);
	assert_int_equal(back[0], count);
	assert_int_equal(memcmp(back, back + 1, MIB - SIM_WORD_BYTES), 0);
}

static void draw_frame(uint8_t *pixels, uint32_t n)
{
	for (uint32_t y = 0; y < 240; y++)
		for (uint32_t x = 0; x < 320; x++)
			pixels[y * 320 + x] = (((x + n) * (x + n) + 3 * y * y) >> 7) + n;
	memcpy(pixels, &(uint32_t){ htole32(n) }, sizeof(n));
}

static void test_stream_from_the_card_may_complete_short(void **state __maybe_unused)
{
	sim_set("frame_rate", "0");
	for (uint32_t n = 0; n < 3; n++) {
		memset(rig.memory, GUARD, FRAME_BYTES + 2);
		assert_int_equal(from_card(SIM_CHANNEL_SOURCE, .offset = 1, .bytes = MIB),
				 FRAME_BYTES);
		draw_frame(rig.memory + HALF, n);
		assert_memory_equal(rig.memory + 1, rig.memory + HALF, FRAME_BYTES);
		assert_int_equal(rig.memory[FRAME_BYTES + 1], GUARD);
	}
	assert_int_equal(subject_counters(&subject_sim).bytes_from_card, 3 * FRAME_BYTES);
	assert_int_equal(subject_counters(&subject_sim).failures, 0);
}

static void test_stream_to_the_card_arrives_whole_or_fails(void **state __maybe_unused)
{
	uint64_t good = sim_counter("sink_frames"), bad = sim_counter("sink_bad");

	draw_frame(rig.memory + 4094, 70000);
	assert_int_equal(to_card(SIM_CHANNEL_SINK, .offset = 4094, .bytes = FRAME_BYTES),
			 FRAME_BYTES);
	assert_int_equal(sim_counter("sink_frames"), good + 1);

	rig.memory[4094 + FRAME_BYTES - 1]++;
	assert_int_equal(to_card(SIM_CHANNEL_SINK, .offset = 4094, .bytes = FRAME_BYTES),
			 FRAME_BYTES);
	assert_int_equal(sim_counter("sink_bad"), bad + 1);

	sim_set("fault", "completes-short");
	assert_int_equal(to_card(SIM_CHANNEL_SINK, .bytes = FRAME_BYTES), -EIO);
}

static void test_stream_takes_no_address_and_one_direction(void **state __maybe_unused)
{
	assert_int_equal(from_card(SIM_CHANNEL_SOURCE, .bytes = 1, .card_offset = 1), -EINVAL);
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_STREAM_ADDRESS);
	expect_refusal(to_card(SIM_CHANNEL_SOURCE, .bytes = 1), EACCES,
		       SAFEDMA_CODE_DIRECTION_DENIED, SAFEDMA_TO_CARD, SAFEDMA_FROM_CARD);
}

static void test_source_counts_its_losses_and_ends_with_its_owner(void **state __maybe_unused)
{
	struct safedma_channel **source = &rig.channels[SIM_CHANNEL_SOURCE];
	uint64_t lost = sim_counter("source_lost");

	sim_set("frame_rate", "200");
	sim_set("frame_count", "6");
	assert_int_equal(from_card(SIM_CHANNEL_SOURCE, .bytes = MIB), FRAME_BYTES);
	assert_eventually(subject_counters(&subject_sim).lost == 5);
	assert_int_equal(sim_counter("source_lost"), lost + 5);

	safedma_channel_release(*source);
	assert_succeeds(
		safedma_channel_claim(rig.card, SIM_CHANNEL_SOURCE, 0, PATIENCE_NS, source));
	assert_int_equal(from_card(SIM_CHANNEL_SOURCE, .bytes = MIB), FRAME_BYTES);
	draw_frame(rig.memory + HALF, 0);
	assert_memory_equal(rig.memory, rig.memory + HALF, FRAME_BYTES);
}

static void test_library_tier_cuts_a_read_and_a_write(void **state __maybe_unused)
{
	const size_t bytes = 20 * MIB + 3;
	uint8_t *sent = malloc(2 * bytes + 8), *received = sent + bytes + 7;
	int node = open("/dev/" SIM_NODE_NAME, O_RDWR);

	for (uint32_t i = 0; i < bytes / sizeof(i); i++)
		((uint32_t *)sent)[i] = i;
	assert_int_equal(pwrite(node, sent, bytes, 12345), bytes);
	assert_int_equal(pread(node, received, bytes, 12345), bytes);
	assert_int_equal(memcmp(sent, received, bytes), 0);
	assert_int_equal(pread(node, received, 2, 8 * GIB - 1), -1);
	assert_int_equal(errno, ERANGE);

	/* Both tiers reach the same card. */
	assert_int_equal(from_card(0, .bytes = MIB, .card_offset = 12345), MIB);
	assert_int_equal(memcmp(sent, rig.memory, MIB), 0);
	close(node);
	free(sent);
}

static void test_library_tier_reads_count_against_max_oneshots(void **state __maybe_unused)
{
	int node = open("/dev/" SIM_NODE_NAME, O_RDONLY), refusal;
	ssize_t moved;

	guest_set("safedma", "max_oneshots", "0");
	refusal = read(node, rig.memory, 1) < 0 ? errno : 0;
	guest_set("safedma", "max_oneshots", "1");
	moved = read(node, rig.memory, 1);
	moved += read(node, rig.memory, 1);
	close(node);

	assert_int_equal(refusal, EDQUOT);
	assert_int_equal(moved, 2);
}

static void test_library_channel_cannot_be_claimed(void **state __maybe_unused)
{
	struct safedma_channel *channel;

	assert_int_equal(safedma_channel_claim(rig.card, SIM_CHANNEL_LIBRARY, 0, 0, &channel),
			 -EOPNOTSUPP);
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_CHANNEL_UNSUITED);
}

#define channel_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		channel_test(test_transfers_are_cut_to_the_limits),
		{ "test_transfers_are_cut_to_the_limits on huge pages",
		  test_transfers_are_cut_to_the_limits, setup, teardown, &(int){ MADV_HUGEPAGE } },
		channel_test(test_card_holds_as_many_pieces_as_its_depth),
		channel_test(test_misalignment_is_refused_with_the_figures),
		channel_test(test_windows_keep_their_size_and_direction),
		channel_test(test_fixed_channel_never_advances),
		channel_test(test_stream_from_the_card_may_complete_short),
		channel_test(test_stream_to_the_card_arrives_whole_or_fails),
		channel_test(test_stream_takes_no_address_and_one_direction),
		channel_test(test_source_counts_its_losses_and_ends_with_its_owner),
		channel_test(test_library_tier_cuts_a_read_and_a_write),
		channel_test(test_library_tier_reads_count_against_max_oneshots),
		channel_test(test_library_channel_cannot_be_claimed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
