// SPDX-License-Identifier: MIT
// guest: --card xdma --card xdma-stream
/* XDMA's streams, whose engines cannot give up a descriptor: on the nodes, and as rings. */
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "xdma.h"

#define SOURCE(knob) engine_knob(design, C2H, 0, knob)
#define SINK(knob) engine_knob(design, H2C, 0, knob)
/* safedma's number for c2h_0. */
#define CHANNEL_C2H 2

static const struct subject *const design = &xdma_stream;

static void source_send(uint32_t packets, uint32_t bytes, bool ended)
{
	SOURCE(XDMA_PACKET_BYTES) = bytes;
	SOURCE(ended ? XDMA_SEND_PACKETS : XDMA_SEND_UNENDED) = packets;
}

/* The source counts in 32-bit words, and these bytes lie at @offset of all that it has sent. */
static void assert_counts(const uint8_t *data, size_t bytes, size_t offset)
{
	for (size_t i = 0; i < bytes; i++, offset++) {
		if (data[i] != (uint8_t)(offset / 4 >> 8 * (offset % 4)))
			fail_msg("byte %zu is wrong", i);
	}
}

static void read_expect(int fd, size_t asked, size_t bytes, size_t offset)
{
	uint8_t *memory = memory_new(asked + PAGE);

	assert_int_equal(read(fd, memory + 1, asked), bytes);
	assert_counts(memory + 1, bytes, offset);
}

static void assert_untouched(const uint8_t *memory, size_t bytes)
{
	assert_true(!memory[0] && !memcmp(memory, memory + 1, bytes - 1));
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_stream_from_the_card_has_one_opener(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDONLY);

	assert_errno(xdma_try_open(design, "c2h_0", O_RDONLY), EBUSY);
	close(fd);
	xdma_open(design, "h2c_0", O_WRONLY);
	xdma_assert_works(design, 0);
}

static void test_truncating_reader_gets_a_packet_a_read(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);

	source_send(2, 100, true);
	read_expect(fd, MIB, 100, 0);
	read_expect(fd, 60, 60, 100);
	read_expect(fd, MIB, 40, 160);
	/* It ends exactly with one of the kernel's buffers. */
	source_send(2, 256 * KIB, true);
	read_expect(fd, MIB, 256 * KIB, 200);
	read_expect(fd, MIB, 256 * KIB, 200 + 256 * KIB);
}

static void test_plain_reader_gets_packets_without_holes(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDONLY);

	source_send(3, 1000, true);
	read_expect(fd, PAGE, 1000, 0);
	read_expect(fd, 2 * PAGE, 2000, 1000);
}

static void test_stream_that_ends_no_packet_is_read_to_the_byte(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDONLY);

	source_send(1, 3 * PAGE, false);
	read_expect(fd, 3 * PAGE, 3 * PAGE, 0);
	source_send(1, 128, false);
	read_expect(fd, 100, 100, 3 * PAGE);
	read_expect(fd, 28, 28, 3 * PAGE + 100);
}

static void large_packet_loop(void)
{
	const size_t bytes = 2 * MIB + 40;
	const int in = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	const int out = xdma_open(design, "h2c_0", O_WRONLY);
	uint8_t *sent = memory_new(bytes + PAGE) + 8, *received = memory_new(4 * MIB);
	struct iovec parts[] = { { sent, 1001 }, { sent + 1001, bytes - 1001 } };
	struct iocb request = aio_request(out, IOCB_CMD_PWRITEV, parts, 2, 0);
	const aio_context_t context = aio_open();

	SINK(XDMA_SHORT_BEATS) = 0;
	pattern_fill(sent, bytes, 1);
	aio_submit(context, &request);
	xdma_signal_every(5);
	do
		errno = 0;
	while (read(in, received, 4 * MIB) != (ssize_t)bytes && errno == EINTR);
	xdma_signal_every(0);
	assert_true(pattern_holds(received, bytes, 1));
	assert_int_equal(aio_reap(context), bytes);
	assert_int_equal(SINK(XDMA_SHORT_BEATS), 0);
	close(in);
	close(out);
}

static void test_large_packet_comes_back_whole_despite_signals(void)
{
	large_packet_loop();
}

static void test_streams_work_without_credits_and_by_polling(void)
{
	xdma_set("stream_credits", "0");
	xdma_rebind(design);
	large_packet_loop();
	xdma_set("stream_credits", "1");
	xdma_set("poll_mode", "1");
	xdma_rebind(design);
	large_packet_loop();
}

static void test_packet_after_a_timeout_goes_to_the_next_read(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	uint8_t *memory = memory_new(PAGE);

	xdma_set("c2h_timeout", "1");
	assert_errno(read(fd, memory, PAGE), ETIMEDOUT);
	source_send(2, 300, true);
	assert_eventually(SOURCE(XDMA_PATTERN_OFFSET) == 300);
	xdma_assert_works(design, 1);
	read_expect(fd, PAGE, 300, 0);
	read_expect(fd, PAGE, 300, 300);
	assert_untouched(memory, PAGE);
}

static void test_packet_after_a_signal_and_a_close_goes_to_the_next_opener(void)
{
	int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	uint8_t *memory = memory_new(PAGE);

	for (int i = 0; i < 2; i++) {
		xdma_signal_every(50);
		assert_errno(read(fd, memory, PAGE), EINTR);
		xdma_signal_every(0);
		close(fd);
		fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	}
	source_send(2, 300, true);
	read_expect(fd, 128, 128, 0);
	read_expect(fd, PAGE, 172, 128);
	read_expect(fd, PAGE, 300, 300);
	assert_untouched(memory, PAGE);
}

static void test_write_that_times_out_resets_nothing_and_keeps_its_bytes(void)
{
	const int in = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	int out = xdma_open(design, "h2c_0", O_WRONLY);
	uint8_t *memory = memory_new(PAGE);

	xdma_set("h2c_timeout", "1");
	SINK(XDMA_STALL_AFTER) = 0;
	pattern_fill(memory, PAGE, 2);
	assert_errno(write(out, memory, PAGE), ETIMEDOUT);
	close(out);
	out = xdma_open(design, "h2c_0", O_WRONLY);
	pattern_fill(memory, PAGE, 3);
	SINK(XDMA_STALL_AFTER) = XDMA_UNLIMITED;
	assert_int_equal(write(out, memory, PAGE), PAGE);
	for (uint64_t seed = 2; seed <= 3; seed++) {
		assert_int_equal(read(in, memory, PAGE), PAGE);
		assert_true(pattern_holds(memory, PAGE, seed));
	}
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_packet_just_after_a_close_goes_to_the_next_opener(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);

	xdma_signal_every(50);
	assert_errno(read(fd, memory_new(PAGE), PAGE), EINTR);
	xdma_signal_every(0);
	close(fd);
	source_send(1, 300, true);
	read_expect(xdma_open(design, "c2h_0", O_RDWR | O_TRUNC), PAGE, 300, 0);
}

static void test_half_sent_packet_does_not_run_into_the_next(void)
{
	const int in = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	const int out = xdma_open(design, "h2c_0", O_WRONLY);
	const aio_context_t context = aio_open();
	uint8_t *memory = memory_new(2 * MIB);
	struct iocb request = aio_request(out, IOCB_CMD_PWRITE, memory + MIB, 100, 0);

	xdma_set("h2c_timeout", "1");
	assert_errno(write(out, memory, MIB), ETIMEDOUT);
	xdma_set("h2c_timeout", "60");
	pattern_fill(memory + MIB, 100, 4);
	aio_submit(context, &request);
	assert_int_equal(read(in, memory, MIB), 256 * KIB + 1);
	assert_int_equal(read(in, memory, MIB), 100);
	assert_true(pattern_holds(memory, 100, 4));
	assert_int_equal(aio_reap(context), 100);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_reset_within_a_packet_is_told(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);

	source_send(1, 2 * PAGE, true);
	read_expect(fd, PAGE, PAGE, 0);
	assert_succeeds(safedma_card_reset(design->device));
	source_send(1, 200, true);
	assert_errno(read(fd, memory_new(PAGE), PAGE), EIO);
	read_expect(fd, PAGE, 200, 0);
}

/* The first read ends while the reset drains the card, and the second begins before it is over. */
static void test_reset_that_is_under_way_within_a_packet_is_told(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	const aio_context_t context = aio_open();
	struct iocb request = aio_request(fd, IOCB_CMD_PREAD, memory_new(PAGE), PAGE, 0);
	pid_t child;
	int64_t first;

	xdma_set("c2h_timeout", "5");
	SOURCE(XDMA_STALL_AFTER) = 64;
	source_send(1, 2 * PAGE, true);
	aio_submit(context, &request);
	assert_eventually(!SOURCE(XDMA_STALL_AFTER));
	child = child_fork();
	if (!child)
		_exit(!!guest_try_write("1", "/sys/bus/pci/devices/%s/reset", design->device));
	assert_eventually(subject_status(design).state == SAFEDMA_CARD_PAUSED);
	SOURCE(XDMA_STALL_AFTER) = XDMA_UNLIMITED;
	first = aio_reap(context);
	usleep(30000);
	if (first == (int64_t)PAGE)
		assert_errno(read(fd, memory_new(PAGE), PAGE), EIO);
	else
		assert_int_equal(first, -EIO);
	child_expect_success(child);
}

/* The driver then cuts everything into descriptors of one page. */
static void descriptors_shorten(void)
{
	char page[16];

	snprintf(page, sizeof(page), "%llu", PAGE);
	xdma_set("desc_blen_max", page);
	xdma_rebind(design);
}

/* A packet of @bytes was left open. It is ended with one byte more, and the next comes by itself. */
static void assert_open_packet_is_ended(int out, size_t bytes)
{
	const int in = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	uint8_t *memory = memory_new(MIB);

	assert_int_equal(write(out, memory, 100), 100);
	assert_int_equal(read(in, memory, MIB), bytes + 1);
	assert_int_equal(read(in, memory, MIB), 100);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

/* Nobody can tell how much of a descriptor was sent before its error. */
static void test_write_that_the_card_fails_does_not_run_into_the_next(void)
{
	const int out = xdma_open(design, "h2c_0", O_WRONLY);

	SINK(XDMA_FAULT) = 1U << 9;
	assert_errno(write(out, memory_new(PAGE), PAGE), EIO);
	assert_open_packet_is_ended(out, 0);
}

static void test_open_packet_is_remembered_through_a_pause_with_no_reset(void)
{
	uint8_t *memory = memory_new(2 * PAGE);
	int out, control;

	descriptors_shorten();
	out = xdma_open(design, "h2c_0", O_WRONLY);
	control = xdma_open(design, "control", O_RDWR);
	assert_int_equal(mprotect(memory + PAGE, PAGE, PROT_NONE), 0);
	assert_errno(write(out, memory, 2 * PAGE), EFAULT);
	assert_int_equal(ioctl(control, XDMA_IOC_OFFLINE), 0);
	assert_int_equal(ioctl(control, XDMA_IOC_ONLINE), 0);
	assert_open_packet_is_ended(out, PAGE);
}

static void test_measurement_of_an_idle_stream_keeps_its_memory(void)
{
	struct xdma_ioc_measurement call = { .version = XDMA_MEASUREMENT_VERSION, .bytes = 4096 };
	const int fd = xdma_open(design, "c2h_0", O_RDWR);

	assert_int_equal(ioctl(fd, XDMA_IOC_MEASURE_START, &call), 0);
	source_send(3, PAGE, true);
	assert_eventually(SOURCE(XDMA_PATTERN_OFFSET) == 3 * PAGE);
	assert_int_equal(ioctl(fd, XDMA_IOC_MEASURE_STOP, &call), 0);
	assert_int_equal(subject_status(design).parked_bytes, PAGE);
	source_send(2, 200, true);
	read_expect(fd, PAGE, 200, 3 * PAGE + 200);
}

static void test_aio_reads_keep_their_order_and_can_be_cancelled(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDWR | O_TRUNC);
	const aio_context_t context = aio_open();
	uint8_t *memory = memory_new(4 * PAGE);
	struct iocb requests[4];
	struct io_event event;

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		requests[i] = aio_request(fd, IOCB_CMD_PREAD, memory + i * PAGE, PAGE, 0);
		aio_submit(context, &requests[i]);
	}
	for (int i = 1; i >= 0; i--) {
		assert_errno(syscall(SYS_io_cancel, context, &requests[i], &event), EINPROGRESS);
		assert_int_equal(aio_reap(context), -ECANCELED);
	}
	source_send(2, 500, true);
	assert_int_equal(aio_reap(context), 500);
	assert_int_equal(aio_reap(context), 500);
	assert_counts(memory + 2 * PAGE, 500, 0);
	assert_counts(memory + 3 * PAGE, 500, 500);
	assert_untouched(memory, 2 * PAGE);
}

static void test_death_ends_reads_that_would_wait_for_ever(void)
{
	volatile bool *waiting = child_flag_new();
	pid_t child;
	int fd;

	xdma_set("c2h_timeout", "0");
	child = child_fork();
	if (!child) {
		struct iocb request;

		fd = xdma_open(design, "c2h_0", O_RDONLY | O_NONBLOCK);
		request = aio_request(fd, IOCB_CMD_PREAD, memory_new(PAGE), PAGE, 0);
		aio_submit(aio_open(), &request);
		uring_submit(fd, IORING_OP_READ, memory_new(PAGE), PAGE, 0);
		*waiting = true;
		_exit(read(fd, memory_new(PAGE), PAGE) < 0);
	}
	assert_eventually(*waiting);
	child_kill(child);
	assert_eventually((fd = xdma_try_open(design, "c2h_0", O_RDONLY)) >= 0);
	source_send(1, 64, true);
	assert_int_equal(uring_reap(uring_submit(fd, IORING_OP_READ, memory_new(PAGE), PAGE, 0)),
			 64);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_bad_memory_loses_no_data(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDONLY);

	source_send(1, 200, true);
	assert_errno(read(fd, (void *)PAGE, 200), EFAULT);
	read_expect(fd, 200, 200, 0);
}

static void test_card_error_is_told_once(void)
{
	const int fd = xdma_open(design, "c2h_0", O_RDONLY);

	SOURCE(XDMA_FAULT) = 1U << 19;
	assert_errno(read(fd, memory_new(PAGE), PAGE), EIO);
	source_send(1, 200, true);
	read_expect(fd, PAGE, 200, 0);
}

static void test_measurement_of_a_stream_leaves_it_working(void)
{
	struct xdma_ioc_measurement call = { .version = XDMA_MEASUREMENT_VERSION, .bytes = 4096 };
	const int fd = xdma_open(design, "h2c_0", O_RDWR);
	const int writer = xdma_open(design, "h2c_0", O_WRONLY);

	/* It could part that file's packets. */
	assert_errno(ioctl(fd, XDMA_IOC_MEASURE_START, &call), EBUSY);
	close(writer);
	xdma_assert_works(design, 0);
	SINK(XDMA_DISCARD) = 1;
	SINK(XDMA_BYTES_PER_SECOND) = 8 * MIB;
	assert_int_equal(ioctl(fd, XDMA_IOC_MEASURE_START, &call), 0);
	assert_eventually(!ioctl(fd, XDMA_IOC_MEASURE_GET, &call) && call.descriptors > 200);
	assert_int_equal(ioctl(fd, XDMA_IOC_MEASURE_STOP, &call), 0);
	assert_int_equal(write(fd, &call, sizeof(call)), sizeof(call));
	SINK(XDMA_DISCARD) = 0;
	xdma_assert_works(design, 0);
}

/* AMD's driver assumes that it is off, and then times out on every stream. */
static void test_unbind_leaves_credit_mode_off(void)
{
	const size_t credit_mode = 0x6020 / sizeof(uint32_t);
	const int fd = open("/sys/bus/pci/devices/0000:02:00.0/resource1", O_RDWR);
	volatile uint32_t *control = (uint32_t *)memory_map(fd, 64 * KIB, PROT_READ, MAP_SHARED);

	xdma_assert_works(design, 0);
	subject_unbind(design);
	/* Unbinding has turned the card's BARs off. */
	assert_int_equal(guest_run("echo 1 >/sys/bus/pci/devices/0000:02:00.0/enable"), 0);
	assert_int_equal(control[credit_mode], 0);
	assert_int_equal(guest_run("echo 0 >/sys/bus/pci/devices/0000:02:00.0/enable"), 0);
	assert_int_equal(subject_try_bind(design), 0);
}

/* Eight slots of a page, on a mapping with @flags. */
static struct safedma_ring *ring_open(struct mapped_channel *mapped, uint8_t *memory,
				      uint64_t flags)
{
	struct safedma_ring_options config = { .size = sizeof(config),
					       .direction = SAFEDMA_FROM_CARD,
					       .slot_bytes = PAGE,
					       .slots = 8 };
	struct safedma_ring *ring;

	mapped->card = subject_open(design);
	assert_succeeds(
		safedma_channel_claim(mapped->card, CHANNEL_C2H, 0, PATIENCE_NS, &mapped->channel));
	assert_succeeds(
		safedma_region_new(memory, 8 * PAGE, SAFEDMA_FROM_CARD, flags, &mapped->region));
	assert_succeeds(safedma_mapping_new(mapped->card, mapped->region, SAFEDMA_FROM_CARD,
					    &mapped->mapping));
	config.mapping = mapped->mapping;
	assert_succeeds(safedma_ring_new(mapped->channel, &config, &ring));
	return ring;
}

static void test_ring_never_stops_the_engine_and_ends_without_a_reset(void)
{
	struct safedma_slot slot = { .size = sizeof(slot) };
	struct mapped_channel mapped;
	struct safedma_ring *ring;

	SOURCE(XDMA_STARTS) = 0;
	ring = ring_open(&mapped, memory_new(8 * PAGE), SAFEDMA_EXPENDABLE);
	/* More than once around the engine's circle of descriptors. */
	source_send(300, 1000, true);
	for (size_t i = 0; i < 300; i++) {
		assert_succeeds(safedma_ring_take(ring, PATIENCE_NS, &slot));
		assert_int_equal(slot.bytes, 1000);
		assert_counts(slot.data, 1000, i * 1000);
		assert_succeeds(safedma_ring_give(ring, slot.index, 0));
	}
	assert_int_equal(SOURCE(XDMA_STARTS), 1);
	safedma_ring_free(ring);
	mapped_channel_close(&mapped);
	assert_int_equal(guest_pinned_pages(), 8);

	source_send(1, 100, true);
	read_expect(xdma_open(design, "c2h_0", O_RDONLY), PAGE, 100, 300000);
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void sink_release_parked(void)
{
	assert_eventually(subject_status(design).parked_bytes);
	SINK(XDMA_STALL_AFTER) = XDMA_UNLIMITED;
	assert_eventually(!subject_status(design).parked_bytes);
}

/* The engine finishes only the first descriptor of each: half a slot, and then the ending byte. */
static void test_parked_pieces_of_several_descriptors_leave_whole_packets(void)
{
	struct safedma_ring_options config = { .size = sizeof(config),
					       .direction = SAFEDMA_TO_CARD,
					       .slot_bytes = 2 * PAGE,
					       .slots = 2 };
	struct safedma_slot slot = { .size = sizeof(slot) };
	uint8_t *memory = memory_new(4 * PAGE);
	struct mapped_channel mapped;
	struct safedma_ring *ring;
	int out;

	descriptors_shorten();
	mapped.card = subject_open(design);
	assert_succeeds(safedma_channel_claim(mapped.card, 0, 0, PATIENCE_NS, &mapped.channel));
	assert_succeeds(safedma_region_new(memory, 4 * PAGE, SAFEDMA_TO_CARD, SAFEDMA_EXPENDABLE,
					   &mapped.region));
	assert_succeeds(
		safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &mapped.mapping));
	config.mapping = mapped.mapping;
	assert_succeeds(safedma_ring_new(mapped.channel, &config, &ring));
	SINK(XDMA_STALL_AFTER) = 64;
	assert_succeeds(safedma_ring_take(ring, PATIENCE_NS, &slot));
	assert_succeeds(safedma_ring_give(ring, slot.index, 2 * PAGE));
	assert_eventually(!SINK(XDMA_STALL_AFTER));
	safedma_ring_free(ring);
	mapped_channel_close(&mapped);
	sink_release_parked();

	xdma_set("h2c_timeout", "1");
	out = xdma_open(design, "h2c_0", O_WRONLY);
	SINK(XDMA_STALL_AFTER) = 0;
	assert_errno(write(out, memory_new(PAGE), 200), ETIMEDOUT);
	close(out);
	sink_release_parked();
	xdma_set("h2c_timeout", "10");
	assert_open_packet_is_ended(xdma_open(design, "h2c_0", O_WRONLY), PAGE);
}

static void test_ring_on_the_callers_own_memory_ends_with_a_reset(void)
{
	uint8_t *memory = memory_new(8 * PAGE);
	struct mapped_channel mapped;

	safedma_ring_free(ring_open(&mapped, memory, 0));
	mapped_channel_close(&mapped);
	assert_int_equal(card_knob(design, XDMA_RESETS), 1);
	card_knob(design, XDMA_RESETS) = 0;
	xdma_assert_works(design, 0);
	assert_untouched(memory, 8 * PAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		xdma_test(test_stream_from_the_card_has_one_opener),
		xdma_test(test_truncating_reader_gets_a_packet_a_read),
		xdma_test(test_plain_reader_gets_packets_without_holes),
		xdma_test(test_stream_that_ends_no_packet_is_read_to_the_byte),
		xdma_test(test_large_packet_comes_back_whole_despite_signals),
		xdma_test(test_streams_work_without_credits_and_by_polling),
		xdma_test(test_packet_after_a_timeout_goes_to_the_next_read),
		xdma_test(test_packet_after_a_signal_and_a_close_goes_to_the_next_opener),
		xdma_test(test_write_that_times_out_resets_nothing_and_keeps_its_bytes),
		xdma_test(test_packet_just_after_a_close_goes_to_the_next_opener),
		xdma_test(test_half_sent_packet_does_not_run_into_the_next),
		xdma_test(test_reset_within_a_packet_is_told),
		xdma_test(test_reset_that_is_under_way_within_a_packet_is_told),
		xdma_test(test_write_that_the_card_fails_does_not_run_into_the_next),
		xdma_test(test_open_packet_is_remembered_through_a_pause_with_no_reset),
		xdma_test(test_measurement_of_an_idle_stream_keeps_its_memory),
		xdma_test(test_aio_reads_keep_their_order_and_can_be_cancelled),
		xdma_test(test_death_ends_reads_that_would_wait_for_ever),
		xdma_test(test_bad_memory_loses_no_data),
		xdma_test(test_card_error_is_told_once),
		xdma_test(test_measurement_of_a_stream_leaves_it_working),
		xdma_test(test_unbind_leaves_credit_mode_off),
		xdma_test(test_ring_never_stops_the_engine_and_ends_without_a_reset),
		xdma_test(test_parked_pieces_of_several_descriptors_leave_whole_packets),
		xdma_test(test_ring_on_the_callers_own_memory_ends_with_a_reset),
	};

	return cmocka_run_group_tests(tests, xdma_teardown, NULL);
}
