// SPDX-License-Identifier: MIT
// guest: --card sim
/* Rings from sim's frame source and to its sink. */
#include <poll.h>

#include "child.h"
#include "mapped_channel.h"
#include "watch.h"

#define WIDTH 64
#define FRAME_BYTES (WIDTH * 48ULL)
#define SLOTS 4
/* Neither starts nor ends on a page, and is longer than a frame. */
#define FIRST_SLOT 24
#define SLOT_BYTES (FRAME_BYTES + 100)
#define SLOT_STRIDE (SLOT_BYTES + 31)
#define REGION_BYTES (FIRST_SLOT + SLOTS * SLOT_STRIDE)

struct stream {
	struct mapped_channel mapped;
	struct safedma_ring_options options;
	struct safedma_ring *ring;
};

static void frame_draw(uint8_t *frame, uint32_t number)
{
	for (uint32_t i = 0; i < FRAME_BYTES; i++) {
		const uint32_t x = i % WIDTH + number, y = i / WIDTH;

		frame[i] = ((x * x + 3 * y * y) >> 7) + number;
	}
	memcpy(frame, &number, sizeof(number));
}

static struct stream stream_prepare(uint32_t direction, const char *rate)
{
	const uint32_t channel =
		direction == SAFEDMA_TO_CARD ? SIM_CHANNEL_SINK : SIM_CHANNEL_SOURCE;
	struct stream stream = { .mapped = mapped_channel_open("sim", channel,
							       memory_new(REGION_BYTES),
							       REGION_BYTES, direction) };

	sim_set("frame_width", "64");
	sim_set("frame_height", "48");
	sim_set("frame_rate", rate);
	stream.options = (struct safedma_ring_options){
		.size = sizeof(stream.options),
		.direction = direction,
		.mapping = stream.mapped.mapping,
		.offset = FIRST_SLOT,
		.slot_bytes = SLOT_BYTES,
		.slot_stride = SLOT_STRIDE,
		.slots = SLOTS,
	};
	return stream;
}

static struct stream stream_start(uint32_t direction, const char *rate)
{
	struct stream stream = stream_prepare(direction, rate);

	assert_succeeds(safedma_ring_new(stream.mapped.channel, &stream.options, &stream.ring));
	return stream;
}

static struct safedma_slot slot_take(const struct stream *stream)
{
	struct safedma_slot slot = { .size = sizeof(slot) };

	assert_succeeds(safedma_ring_take(stream->ring, PATIENCE_NS, &slot));
	assert_int_equal(slot.offset, FIRST_SLOT + slot.index * SLOT_STRIDE);
	return slot;
}

/* The slot holds, whole, the very frame that its sequence number names. */
static struct safedma_slot frame_take(const struct stream *stream)
{
	const struct safedma_slot slot = slot_take(stream);
	uint8_t expected[FRAME_BYTES];

	frame_draw(expected, slot.sequence);
	assert_int_equal(slot.bytes, FRAME_BYTES);
	assert_memory_equal(slot.data, expected, FRAME_BYTES);
	return slot;
}

static void frame_send(const struct stream *stream, uint32_t number)
{
	const struct safedma_slot slot = slot_take(stream);

	assert_int_equal(slot.sequence, number);
	frame_draw(slot.data, number);
	assert_succeeds(safedma_ring_give(stream->ring, slot.index, FRAME_BYTES));
}

static void frames_from_the_card_come_in_order_with_their_lengths(void)
{
	const struct stream stream = stream_start(SAFEDMA_FROM_CARD, "0");

	for (uint64_t number = 0; number < test_count(200, 20000); number++) {
		const struct safedma_slot slot = frame_take(&stream);

		assert_int_equal(slot.sequence, number);
		assert_int_equal(slot.index, number % SLOTS);
		assert_int_equal(slot.lost, 0);
		assert_succeeds(safedma_ring_give(stream.ring, slot.index, 0));
	}
}

static void a_held_slot_is_left_alone_and_slots_return_in_any_order(void)
{
	const struct stream stream = stream_start(SAFEDMA_FROM_CARD, "0");
	struct safedma_slot slots[SLOTS], none = { .size = sizeof(none) };

	for (size_t i = 0; i < SLOTS; i++) {
		slots[i] = frame_take(&stream);
		pattern_fill(slots[i].data, SLOT_BYTES, i);
	}
	assert_fails(safedma_ring_take(stream.ring, 30 * NS_PER_MS, &none), EAGAIN,
		     SAFEDMA_CODE_NOT_READY);
	assert_succeeds(safedma_ring_give(stream.ring, 2, 0));
	assert_succeeds(safedma_ring_give(stream.ring, 0, 0));
	assert_fails(safedma_ring_give(stream.ring, 2, 0), EPERM, SAFEDMA_CODE_SLOT_NOT_HELD);
	assert_fails(safedma_ring_give(stream.ring, SLOTS, 0), EPERM, SAFEDMA_CODE_SLOT_NOT_HELD);
	assert_int_equal(frame_take(&stream).index, 2);
	assert_int_equal(frame_take(&stream).index, 0);
	assert_true(pattern_holds(slots[1].data, SLOT_BYTES, 1));
	assert_true(pattern_holds(slots[3].data, SLOT_BYTES, 3));
}

static void a_slow_reader_gets_the_true_count_of_lost_frames(void)
{
	const uint64_t lost_before = sim_counter("source_lost");
	struct safedma_slot slot = { 0 };
	struct stream stream;
	uint64_t taken = 0;

	watch_restart();
	stream = stream_start(SAFEDMA_FROM_CARD, "200");
	for (int stall = 0; stall < 3; stall++) {
		const uint64_t lost = sim_counter("source_lost");

		assert_eventually(sim_counter("source_lost") > lost + 5);
		for (int i = 0; i < 3 * SLOTS; i++, taken++) {
			slot = frame_take(&stream);
			assert_succeeds(safedma_ring_give(stream.ring, slot.index, 0));
		}
	}
	assert_true(slot.starved >= 3);
	assert_true(watch_expect(SAFEDMA_EVENT_TYPE_RING_LOST).asked > 0);

	/* Once the card waits for slots it loses no more, and all counts can be compared. */
	sim_set("frame_rate", "0");
	for (int i = 0; i < 3 * SLOTS; i++, taken++) {
		slot = frame_take(&stream);
		assert_succeeds(safedma_ring_give(stream.ring, slot.index, 0));
	}
	assert_int_equal(slot.lost, sim_counter("source_lost") - lost_before);
	assert_int_equal(slot.sequence + 1, taken + slot.lost);
}

static void frames_to_the_card_arrive_whole_with_their_lengths(void)
{
	const uint64_t good = sim_counter("sink_frames"), bad = sim_counter("sink_bad");
	const struct stream stream = stream_start(SAFEDMA_TO_CARD, "0");
	const uint64_t frames = test_count(200, 20000);
	struct safedma_slot slot;

	for (uint32_t number = 0; number < frames; number++)
		frame_send(&stream, number);
	for (uint64_t sequence = frames; sequence < frames + SLOTS; sequence++) {
		slot = slot_take(&stream);
		assert_int_equal(slot.sequence, sequence);
		assert_int_equal(slot.bytes, FRAME_BYTES);
	}
	assert_int_equal(sim_counter("sink_frames") - good, frames);
	assert_int_equal(sim_counter("sink_bad"), bad);

	assert_fails(safedma_ring_give(stream.ring, slot.index, SLOT_BYTES + 1), ERANGE,
		     SAFEDMA_CODE_PAST_SLOT);
	assert_fails(safedma_ring_give(stream.ring, slot.index, 0), EINVAL,
		     SAFEDMA_CODE_ZERO_LENGTH);
	assert_succeeds(safedma_ring_give(stream.ring, slot.index, 7));
	assert_int_equal(slot_take(&stream).bytes, 7);
}

static void a_slow_writer_gets_the_true_count_of_underruns(void)
{
	const uint64_t lost_before = sim_counter("sink_lost");
	const struct stream stream = stream_start(SAFEDMA_TO_CARD, "200");

	frame_send(&stream, 0);
	assert_eventually(sim_counter("sink_lost") > lost_before + 5);
	sim_set("frame_rate", "0");
	for (uint32_t number = 1; number < 3 * SLOTS; number++)
		frame_send(&stream, number);
	assert_int_equal(slot_take(&stream).lost, sim_counter("sink_lost") - lost_before);
}

static bool ring_is_readable(const struct stream *stream, int wait_ms)
{
	return poll(&(struct pollfd){ safedma_ring_fd(stream->ring), POLLIN, 0 }, 1, wait_ms) > 0;
}

static void poll_tells_of_a_slot_in_either_direction(void)
{
	for (uint32_t direction = SAFEDMA_TO_CARD; direction <= SAFEDMA_FROM_CARD; direction++) {
		const struct stream stream = stream_start(direction, "0");
		struct safedma_slot slot;

		assert_true(ring_is_readable(&stream, PATIENCE_NS / NS_PER_MS));
		for (int i = 0; i < SLOTS; i++)
			slot = slot_take(&stream);
		assert_int_equal(safedma_ring_take(stream.ring, 0, &slot), -EAGAIN);
		assert_false(ring_is_readable(&stream, 20));
		assert_succeeds(safedma_ring_give(stream.ring, 0, direction == SAFEDMA_TO_CARD));
		assert_true(ring_is_readable(&stream, PATIENCE_NS / NS_PER_MS));
	}
}

static int ring_try(const struct stream *stream, struct safedma_ring_options options)
{
	struct safedma_ring *ring;
	int ret = safedma_ring_new(stream->mapped.channel, &options, &ring);

	safedma_ring_free(ring);
	return ret;
}

static void a_ring_must_fit_its_region_and_its_channel(void)
{
	struct stream stream = stream_prepare(SAFEDMA_FROM_CARD, "0");
	struct safedma_ring_options options = stream.options;

	options.slots = 0;
	assert_fails(ring_try(&stream, options), ERANGE, SAFEDMA_CODE_BAD_COUNT);
	options.slots = SLOTS + 1;
	assert_fails(ring_try(&stream, options), ERANGE, SAFEDMA_CODE_PAST_REGION);
	options.slot_stride = 1ULL << 62;
	assert_fails(ring_try(&stream, options), EOVERFLOW, SAFEDMA_CODE_RANGE_WRAPS);
	options = stream.options;
	options.slot_stride = SLOT_BYTES - 1;
	assert_fails(ring_try(&stream, options), ERANGE, SAFEDMA_CODE_PAST_SLOT);

	assert_succeeds(ring_try(&stream, stream.options));
	assert_succeeds(safedma_ring_new(stream.mapped.channel, &stream.options, &stream.ring));
	assert_fails(ring_try(&stream, stream.options), EBUSY, SAFEDMA_CODE_CHANNEL_IN_USE);
	assert_fails(mapped_channel_run(
			     &stream.mapped,
			     mapped_channel_request(&stream.mapped, SAFEDMA_FROM_CARD, 0, 0, 1)),
		     EBUSY, SAFEDMA_CODE_CHANNEL_IN_USE);
	assert_succeeds(safedma_channel_claim(stream.mapped.card, SIM_CHANNEL_DMA0, 0, PATIENCE_NS,
					      &stream.mapped.channel));
	assert_fails(ring_try(&stream, stream.options), EOPNOTSUPP, SAFEDMA_CODE_CHANNEL_UNSUITED);
}

static void after_a_failure_the_good_slots_come_first(void)
{
	const uint64_t ended = subject_counters(&subject_sim).transfers;
	const struct stream stream = stream_start(SAFEDMA_FROM_CARD, "0");
	struct safedma_slot slot = frame_take(&stream);

	assert_eventually(subject_counters(&subject_sim).transfers == ended + SLOTS);
	sim_set("fault", "completes-with-error");
	assert_succeeds(safedma_ring_give(stream.ring, slot.index, 0));
	assert_eventually(subject_counters(&subject_sim).transfers > ended + SLOTS);
	for (uint64_t number = 1; number < SLOTS; number++)
		assert_int_equal(frame_take(&stream).sequence, number);
	assert_fails(safedma_ring_take(stream.ring, PATIENCE_NS, &slot), EIO,
		     SAFEDMA_CODE_CARD_ERROR);
	assert_fails(safedma_ring_give(stream.ring, 1, 0), EIO, SAFEDMA_CODE_CARD_ERROR);
}

static void a_kill_in_mid_stream_leaves_no_pin_and_a_silent_card(void)
{
	volatile bool *streaming = child_flag_new();

	for (unsigned long round = 0; round < test_count(4, 200); round++) {
		const uint32_t direction = round % 2 ? SAFEDMA_TO_CARD : SAFEDMA_FROM_CARD;
		uint64_t frames;
		pid_t victim;

		*streaming = false;
		victim = child_fork();
		if (!victim) {
			const struct stream stream = stream_start(direction, "500");

			for (uint32_t number = 0;; *streaming = ++number > SLOTS) {
				if (direction == SAFEDMA_TO_CARD)
					frame_send(&stream, number);
				else
					assert_succeeds(safedma_ring_give(
						stream.ring, frame_take(&stream).index, 0));
			}
		}
		assert_eventually(*streaming);
		usleep(arc4random_uniform(10000));
		child_kill(victim);
		assert_eventually(guest_pinned_pages() == 0);
		frames = sim_counter("source_frames") + sim_counter("sink_frames");
		usleep(20000);
		assert_int_equal(sim_counter("source_frames") + sim_counter("sink_frames"), frames);
	}
}

static void a_refused_one_shot_leaves_the_ring_alone(void)
{
	const struct stream stream = stream_start(SAFEDMA_TO_CARD, "0");
	const uint64_t frames = sim_counter("sink_frames");
	uint8_t *data = memory_new(PAGE);

	sim_set("fault", "never-completes");
	frame_send(&stream, 0);
	assert_fails(mapped_channel_oneshot(&stream.mapped, SAFEDMA_TO_CARD, data, 0, PAGE), EBUSY,
		     SAFEDMA_CODE_CHANNEL_IN_USE);
	/* Time for a stop, if one was started. */
	usleep(200000);
	sim_let_go();
	assert_eventually(sim_counter("sink_frames") == frames + 1);
	frame_send(&stream, 1);
}

static void a_ring_that_cannot_be_stopped_keeps_its_pages_until_a_reset(void)
{
	struct stream stream;

	sim_set("fault", SIM_UNSTOPPABLE);
	stream = stream_start(SAFEDMA_FROM_CARD, "0");
	safedma_ring_free(stream.ring);
	mapped_channel_close(&stream.mapped);
	assert_int_equal(subject_status(&subject_sim).state, SAFEDMA_CARD_QUARANTINED);
	assert_int_equal(guest_pinned_pages(), howmany(REGION_BYTES, PAGE));
	sim_let_go();
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_eventually(guest_pinned_pages() == 0);
}

static void a_reset_and_an_unbind_each_end_a_ring_with_their_cause(void)
{
	struct safedma_slot slot = { .size = sizeof(slot) };
	struct stream stream;

	sim_set("fault", "never-completes");
	stream = stream_start(SAFEDMA_FROM_CARD, "0");
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_fails(safedma_ring_take(stream.ring, PATIENCE_NS, &slot), ECONNRESET,
		     SAFEDMA_CODE_CARD_RESET);
	safedma_ring_free(stream.ring);

	assert_succeeds(safedma_ring_new(stream.mapped.channel, &stream.options, &stream.ring));
	subject_unbind(&subject_sim);
	assert_fails(safedma_ring_take(stream.ring, PATIENCE_NS, &slot), ENODEV,
		     SAFEDMA_CODE_CARD_GONE);
	assert_int_equal(subject_try_bind(&subject_sim), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(frames_from_the_card_come_in_order_with_their_lengths),
		child_test(a_held_slot_is_left_alone_and_slots_return_in_any_order),
		child_test(a_slow_reader_gets_the_true_count_of_lost_frames),
		child_test(frames_to_the_card_arrive_whole_with_their_lengths),
		child_test(a_slow_writer_gets_the_true_count_of_underruns),
		child_test(poll_tells_of_a_slot_in_either_direction),
		child_test(a_ring_must_fit_its_region_and_its_channel),
		child_test(after_a_failure_the_good_slots_come_first),
		child_test(a_kill_in_mid_stream_leaves_no_pin_and_a_silent_card),
		child_test(a_refused_one_shot_leaves_the_ring_alone),
		child_test(a_ring_that_cannot_be_stopped_keeps_its_pages_until_a_reset),
		child_test(a_reset_and_an_unbind_each_end_a_ring_with_their_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
