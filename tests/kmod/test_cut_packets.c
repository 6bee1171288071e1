// SPDX-License-Identifier: MIT
// guest: --card sim
/*
 * A packet that is left half sent must not run on into the next one, so the stream is stopped even
 * if it has drained. Here stop() fails, which makes each call of it show as a reset.
 */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "child.h"
#include "marked_read.h"
#include "watch.h"

#define SINK_DEPTH 16
/* One byte more than a piece. */
#define PACKET_BYTES (16 * MIB + 1)

static struct {
	uint8_t *memory;
	struct safedma_card *card;
	struct safedma_channel *channel;
} sink;

static int setup(void **state)
{
	watch_sim_setup(state);
	subject_rebind_with(&subject_sim, "drain_ms", "60000");
	sim_set("frame_rate", "0");
	sink.memory = mmap(NULL, PACKET_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sink.card = subject_open(&subject_sim);
	return safedma_channel_claim(sink.card, SIM_CHANNEL_SINK, 0, 0, &sink.channel);
}

static int teardown(void **state)
{
	subject_sim.mend();
	safedma_channel_release(sink.channel);
	safedma_card_close(sink.card);
	munmap(sink.memory, PACKET_BYTES);
	sim_set("frame_rate", "30");
	return watch_teardown(state);
}

static int send_at_once(uint64_t bytes)
{
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = SAFEDMA_TO_CARD,
		.data = sink.memory,
		.bytes = bytes,
	};

	return safedma_channel_oneshot(sink.channel, &oneshot);
}

/* The next packet follows the stop, and brings none of its own. */
static void assert_stopped_once(void)
{
	watch_expect(SAFEDMA_EVENT_TYPE_RESET);
	assert_eventually(subject_status(&subject_sim).state == SAFEDMA_CARD_READY);
	assert_succeeds(send_at_once(1));
	assert_succeeds(send_at_once(1));
	assert_int_equal(subject_counters(&subject_sim).resets, 1);
}

/* The caller frees its mapping. */
static struct safedma_request request_new(void)
{
	struct safedma_request request = { .size = sizeof(request), .direction = SAFEDMA_TO_CARD };
	struct safedma_region *region;

	assert_succeeds(safedma_region_new(sink.memory, PACKET_BYTES, SAFEDMA_TO_CARD, 0, &region));
	assert_succeeds(safedma_mapping_new(sink.card, region, SAFEDMA_TO_CARD, &request.mapping));
	safedma_region_free(region);
	return request;
}

static void send_and_expect_a_card_error(uint64_t bytes, const char *fault)
{
	struct safedma_request request = request_new();
	struct safedma_transfer *transfer;

	request.bytes = bytes;
	sim_set("fault", fault);
	assert_succeeds(safedma_channel_submit(sink.channel, &request, &transfer));
	assert_int_equal(safedma_transfer_wait(transfer, PATIENCE_NS), -EIO);
	sim_set("fault", "stop-fails");
	safedma_transfer_free(transfer);
	safedma_mapping_free(request.mapping);
}

static void test_error_in_a_packet_of_two_pieces_stops_the_stream(void **state __maybe_unused)
{
	send_and_expect_a_card_error(PACKET_BYTES, "stop-fails,completes-with-error");
	assert_stopped_once();
}

static void test_short_piece_stops_the_stream(void **state __maybe_unused)
{
	send_and_expect_a_card_error(2, "stop-fails,completes-short");
	assert_stopped_once();
}

static void test_packet_that_fails_whole_needs_no_stop(void **state __maybe_unused)
{
	send_and_expect_a_card_error(2, "stop-fails,completes-with-error");
	assert_succeeds(send_at_once(1));
	assert_int_equal(subject_counters(&subject_sim).resets, 0);
}

static void test_error_in_the_first_slice_stops_the_stream(void **state __maybe_unused)
{
	sim_set("fault", "stop-fails,completes-with-error");
	assert_int_equal(send_at_once(6 * MIB), -EIO);
	sim_set("fault", "stop-fails");
	assert_stopped_once();
}

static void test_cancel_between_pieces_stops_the_stream(void **state __maybe_unused)
{
	struct safedma_request request = request_new();
	struct safedma_transfer *transfer = NULL;

	/* The last packet's first piece fills the card's queue. */
	subject_sim.hold(true);
	for (int i = 1; i <= SINK_DEPTH; i++) {
		safedma_transfer_free(transfer);
		request.bytes = i < SINK_DEPTH ? 1 : PACKET_BYTES;
		assert_succeeds(safedma_channel_submit(sink.channel, &request, &transfer));
	}
	safedma_mapping_free(request.mapping);
	assert_eventually(subject_counters(&subject_sim).pieces == SINK_DEPTH);

	assert_succeeds(safedma_transfer_cancel(transfer));
	sim_set("fault", "stop-fails");
	assert_int_equal(safedma_transfer_wait(transfer, PATIENCE_NS), -ECANCELED);
	safedma_transfer_free(transfer);
	assert_stopped_once();
}

static void test_hole_in_a_later_slice_stops_the_stream(void **state __maybe_unused)
{
	assert_return_code(mprotect(sink.memory + 5 * MIB, 4096, PROT_NONE), errno);
	sim_set("fault", "stop-fails");
	assert_int_equal(send_at_once(6 * MIB), -EFAULT);
	assert_stopped_once();
}

/* The library's descriptor, which it does not give out. */
static int node_find(void)
{
	struct safedma_ioc_card_info info = { .header.size = sizeof(info) };
	int fd = 0;

	while (ioctl(fd, SAFEDMA_IOC_CARD_INFO, &info))
		assert_in_range(++fd, 1, 100);
	return fd;
}

/* The parent keeps the file open, so no close stops the stream. The library would refuse a child. */
static void test_kill_in_the_first_slice_stops_the_stream(void **state __maybe_unused)
{
	struct safedma_ioc_oneshot call = {
		.header.size = sizeof(call),
		.address = (uintptr_t)sink.memory,
		/* The card is given two slices at a time. */
		.length = 10 * MIB,
		.channel = SIM_CHANNEL_SINK,
		.direction = SAFEDMA_TO_CARD,
	};
	const int fd = node_find();
	pid_t sender;

	subject_sim.hold(true);
	sender = child_fork();
	if (!sender)
		_exit(ioctl(fd, SAFEDMA_IOC_ONESHOT, &call));
	assert_eventually(subject_counters(&subject_sim).pieces > 0);
	child_kill(sender);
	sim_set("fault", "stop-fails");
	assert_stopped_once();
}

#define sink_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		sink_test(test_error_in_a_packet_of_two_pieces_stops_the_stream),
		sink_test(test_short_piece_stops_the_stream),
		sink_test(test_packet_that_fails_whole_needs_no_stop),
		sink_test(test_error_in_the_first_slice_stops_the_stream),
		sink_test(test_cancel_between_pieces_stops_the_stream),
		sink_test(test_hole_in_a_later_slice_stops_the_stream),
		sink_test(test_kill_in_the_first_slice_stops_the_stream),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
