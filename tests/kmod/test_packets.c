// SPDX-License-Identifier: MIT
// guest: --card sim
/* What a card says of its packets reaches the caller, in transfers, one-shots and rings alike. */
#include "audit.h"
#include "child.h"
#include "raw_channel.h"

#define PIECE (16 * KIB)
#define ENDED SAFEDMA_PACKET_ENDED
#define CONTINUES SAFEDMA_PACKET_CONTINUES
#define TRUNCATED SAFEDMA_PACKET_TRUNCATED
#define RESUMED SAFEDMA_PACKET_RESUMED

/* What one read must give. A list of them ends with zero bytes. */
struct expected {
	uint32_t frame;
	uint32_t position;
	uint64_t bytes;
	uint32_t packet;
};

/* Of frames with the default width. */
static uint8_t frame_byte(uint32_t frame, uint32_t position)
{
	const uint32_t x = position % 320 + frame, y = position / 320;

	return position < 4 ? frame >> 8 * position : ((x * x + 3 * y * y) >> 7) + frame;
}

static struct safedma_completion ring_read(const struct raw_ring *ring, bool first)
{
	struct safedma_ioc_slot slot;

	if (!first)
		raw_ring_give(ring, 0, 0);
	slot = raw_ring_take(ring);
	return (struct safedma_completion){ .bytes = slot.length,
					    .result = slot.header.result,
					    .time_ns = slot.time_ns,
					    .packet = slot.packet };
}

static void expect_reads(enum way way, uint64_t room, const struct expected *reads)
{
	const struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	uint8_t *data = memory_new_huge(room);
	const struct safedma_transfer_spec spec = { .length = room,
						    .mapping =
							    raw_channel_map(&source, data, room, 0),
						    .direction = SAFEDMA_FROM_CARD };
	const struct safedma_ioc_oneshot oneshot = { .address = (uintptr_t)data,
						     .length = room,
						     .direction = SAFEDMA_FROM_CARD };
	uint64_t earlier_ns = monotonic_ns();
	struct raw_ring ring = {};

	if (way == WAY_RING)
		ring = raw_ring_create(&source,
				       (struct safedma_ioc_ring){ .slot_bytes = room,
								  .mapping = spec.mapping,
								  .direction = SAFEDMA_FROM_CARD,
								  .slots = 1 });
	for (const struct expected *read = reads; read->bytes; read++) {
		struct safedma_completion told;

		if (way == WAY_SUBMIT)
			raw_channel_submit(&source, spec);
		told = way == WAY_SUBMIT  ? raw_channel_reap(&source) :
		       way == WAY_ONESHOT ? raw_channel_oneshot(&source, oneshot) :
					    ring_read(&ring, read == reads);
		assert_code(told.result, SAFEDMA_CODE_OK);
		assert_int_equal(told.bytes, read->bytes);
		assert_int_equal(told.packet, read->packet);
		assert_in_range(told.time_ns, earlier_ns, monotonic_ns());
		earlier_ns = monotonic_ns();
		/* A sample, counted from the last byte. */
		for (int64_t i = (int64_t)read->bytes - 1; i >= 0; i -= 61)
			assert_int_equal(data[i], frame_byte(read->frame, read->position + i));
	}
	close(source.fd);
}

static void expect_in_each_way(uint32_t piece_bytes, uint64_t room, const struct expected *reads)
{
	sim_record_start(piece_bytes);
	for (enum way way = WAY_SUBMIT; way <= WAY_RING; way++)
		expect_reads(way, room, reads);
}

static void a_packet_that_ends_with_a_piece_does_not_run_into_the_next(void)
{
	sim_set("frame_lengths", "16384,32768,16383,16385,49152");
	expect_in_each_way(PIECE, 3 * PIECE,
			   (const struct expected[]){ { 0, 0, PIECE, ENDED },
						      { 1, 0, 2 * PIECE, ENDED },
						      { 2, 0, PIECE - 1, ENDED },
						      { 3, 0, PIECE + 1, ENDED },
						      { 4, 0, 3 * PIECE, ENDED },
						      {} });
}

static void a_one_shot_takes_one_packet_whatever_its_slices(void)
{
	sim_set("frame_rate", "0");
	sim_set("frame_lengths", "4194304,5242880");
	subject_rebind_with(&subject_sim, "stream_piece_bytes", "16777216");
	expect_reads(WAY_ONESHOT, 8 * MIB,
		     (const struct expected[]){
			     { 0, 0, 4 * MIB, ENDED }, { 1, 0, 5 * MIB, ENDED }, {} });
}

static void a_packet_that_is_cut_says_so(void)
{
	sim_set("frame_lengths", "32769,32768,100000,9");
	expect_in_each_way(PIECE, 2 * PIECE,
			   (const struct expected[]){ { 0, 0, 2 * PIECE, TRUNCATED },
						      { 1, 0, 2 * PIECE, ENDED },
						      { 2, 0, 2 * PIECE, TRUNCATED },
						      { 3, 0, 9, ENDED },
						      {} });
}

/* Each owner leaves in the middle of a packet, and the next must not take its own for the rest. */
static void a_packet_that_spills_is_marked_on_both_sides(void)
{
	sim_set("source_packets", "spill");
	sim_set("frame_lengths", "65537,9");
	expect_in_each_way(
		PIECE, 2 * PIECE,
		(const struct expected[]){ { 0, 0, 2 * PIECE, CONTINUES },
					   { 0, 2 * PIECE, 2 * PIECE, RESUMED | CONTINUES },
					   { 0, 4 * PIECE, 1, RESUMED | ENDED },
					   { 1, 0, 9, ENDED },
					   { 2, 0, 2 * PIECE, CONTINUES },
					   {} });
}

/* Two transfers are on the card, and the first fails with a packet's start. */
static void expect_no_tail_as_a_packet(const char *fault)
{
	const struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	const uint32_t mapping = raw_channel_map(&source, memory_new(2 * PIECE), 2 * PIECE, 0);

	sim_set("fault_piece", "1");
	sim_set("fault", "never-completes");
	for (uint64_t i = 0; i < 2; i++)
		raw_channel_submit(
			&source, (struct safedma_transfer_spec){ .user_data = i,
								 .offset = i * PIECE,
								 .length = PIECE,
								 .mapping = mapping,
								 .direction = SAFEDMA_FROM_CARD });
	sim_set("fault", fault);
	for (int i = 0; i < 2; i++) {
		const struct safedma_completion told = raw_channel_reap(&source);

		if (!told.user_data)
			assert_int_equal(told.result.error, EIO);
		else if (told.result.error)
			assert_code(told.result, SAFEDMA_CODE_CHANNEL_STOPPED);
		else
			assert_int_equal(told.packet, RESUMED | ENDED);
	}
	close(source.fd);
}

static void the_tail_of_a_failed_packet_does_not_pass_for_a_whole_one(void)
{
	sim_record_start(PIECE);
	sim_set("source_packets", "spill");
	sim_set_number("frame_lengths", PIECE + 9);
	expect_no_tail_as_a_packet("completes-with-error");
	expect_no_tail_as_a_packet("too-many-bytes");
}

static void a_stream_without_packets_fills_each_transfer(void)
{
	sim_set("source_packets", "none");
	sim_set("frame_lengths", "65536");
	expect_in_each_way(PIECE, 2 * PIECE,
			   (const struct expected[]){ { 0, 0, 2 * PIECE, 0 },
						      { 0, 2 * PIECE, 2 * PIECE, 0 },
						      { 1, 0, 2 * PIECE, 0 },
						      {} });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_packet_that_ends_with_a_piece_does_not_run_into_the_next),
		child_test(a_one_shot_takes_one_packet_whatever_its_slices),
		child_test(a_packet_that_is_cut_says_so),
		child_test(a_packet_that_spills_is_marked_on_both_sides),
		child_test(the_tail_of_a_failed_packet_does_not_pass_for_a_whole_one),
		child_test(a_stream_without_packets_fills_each_transfer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
