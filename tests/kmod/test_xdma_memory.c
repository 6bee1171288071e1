// SPDX-License-Identifier: MIT
// guest: --card xdma --card xdma-stream
/* The nodes of XDMA's memory-mapped channels, as programs for AMD's driver use them. */
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "xdma.h"

#define READ_ERROR (1U << 9)
#define WRITE_ERROR (1U << 14)

static const struct subject *const design = &xdma_memory;
static int h2c, c2h;

static void nodes_open(void)
{
	h2c = xdma_open(design, "h2c_0", O_RDWR);
	c2h = xdma_open(design, "c2h_0", O_RDWR);
}

static uint8_t *card_load(size_t bytes, off_t address, uint64_t seed)
{
	uint8_t *memory = memory_new(bytes);

	pattern_fill(memory, bytes, seed);
	assert_int_equal(pwrite(h2c, memory, bytes, address), bytes);
	memset(memory, 0, bytes);
	return memory;
}

static void test_offset_is_the_card_address_and_stays(void)
{
	uint8_t *memory = memory_new(4 * PAGE);

	nodes_open();
	pattern_fill(memory + 8, 5000, 1);
	assert_int_equal(lseek(h2c, 77, SEEK_SET), 77);
	assert_int_equal(write(h2c, memory + 8, 5000), 5000);
	assert_int_equal(lseek(h2c, 0, SEEK_CUR), 77);
	assert_int_equal(pread(c2h, memory + 2 * PAGE + 3, 5000, 77), 5000);
	assert_memory_equal(memory + 2 * PAGE + 3, memory + 8, 5000);
	assert_int_equal(lseek(c2h, 0, SEEK_END), UINT32_MAX);
}

static void test_wrong_calls_get_the_usual_errnos(void)
{
	uint8_t *memory = memory_new(PAGE);

	nodes_open();
	assert_errno(read(h2c, memory, 4), EINVAL);
	assert_errno(write(c2h, memory, 4), EINVAL);
	assert_errno(read(c2h, memory, 0), EINVAL);
	assert_errno(read(c2h, (void *)PAGE, 4), EFAULT);
	assert_errno(pwrite(h2c, memory, 8, XDMA_MEMORY_BYTES - 4), EIO);
	assert_errno(ioctl(c2h, _IO('q', 99)), EINVAL);
	assert_errno(xdma_try_open(design, "bypass_h2c_0", O_RDWR), EOPNOTSUPP);
}

static void test_any_size_moves_under_the_default_memlock(void)
{
	const size_t bytes = DEFAULT_MEMLOCK + 3 * MIB + 8;
	uint8_t *memory;

	nodes_open();
	child_become(CHILD_UID);
	memory = card_load(bytes, 5, 2);
	assert_int_equal(pread(c2h, memory, bytes, 5), bytes);
	assert_true(pattern_holds(memory, bytes, 2));
}

static void test_segments_follow_each_other_from_the_offset(void)
{
	uint8_t *memory = memory_new(4 * PAGE), whole[6000];
	const struct iovec parts[] = { { memory + 2 * PAGE, 1001 },
				       { memory, 0 },
				       { memory + 3, 4999 } };
	const aio_context_t context = aio_open();
	struct iocb request;

	nodes_open();
	pattern_fill(memory, 4 * PAGE, 3);
	assert_int_equal(pwritev(h2c, parts, 3, 9000), sizeof(whole));
	assert_int_equal(pread(c2h, whole, sizeof(whole), 9000), sizeof(whole));
	assert_memory_equal(whole, parts[0].iov_base, 1001);
	assert_memory_equal(whole + 1001, parts[2].iov_base, 4999);

	memset(memory, 0, 4 * PAGE);
	request = aio_request(c2h, IOCB_CMD_PREADV, (void *)parts, 3, 9000);
	aio_submit(context, &request);
	assert_int_equal(aio_reap(context), sizeof(whole));
	assert_memory_equal(whole + 1001, parts[2].iov_base, 4999);
}

static void test_queued_transfers_over_16_mib_end(void)
{
	const size_t bytes = 17 * MIB;
	const aio_context_t context = aio_open();
	struct iocb requests[2];
	uint8_t *memory;

	nodes_open();
	memory = card_load(bytes, 0, 4);
	requests[0] = aio_request(c2h, IOCB_CMD_PREAD, memory, bytes, 0);
	requests[1] = aio_request(c2h, IOCB_CMD_PREAD, memory, bytes, 0);
	aio_submit(context, &requests[0]);
	aio_submit(context, &requests[1]);
	assert_int_equal(aio_reap(context), bytes);
	assert_int_equal(aio_reap(context), bytes);
	assert_true(pattern_holds(memory, bytes, 4));
}

static void test_io_uring_uses_its_offset(void)
{
	uint8_t *memory = memory_new(2 * PAGE);

	nodes_open();
	pattern_fill(memory, PAGE, 5);
	assert_int_equal(uring_reap(uring_submit(h2c, IORING_OP_WRITE, memory, PAGE, MIB)), PAGE);
	assert_int_equal(uring_reap(uring_submit(c2h, IORING_OP_READ, memory + PAGE, PAGE, MIB)),
			 PAGE);
	assert_true(pattern_holds(memory + PAGE, PAGE, 5));
	memset(memory, 0, PAGE);
	assert_int_equal(pread(c2h, memory, PAGE, MIB), PAGE);
	assert_true(pattern_holds(memory, PAGE, 5));
}

static void test_cancelled_aio_read_ends_and_the_channel_goes_on(void)
{
	const aio_context_t context = aio_open();
	struct io_event event;
	struct iocb request;

	nodes_open();
	/* It takes 2 s, in descriptors of a fraction of that. */
	engine_knob(design, C2H, 0, XDMA_BYTES_PER_SECOND) = 32 * KIB;
	request = aio_request(c2h, IOCB_CMD_PREADV, calloc(16, sizeof(struct iovec)), 16, 0);
	for (int i = 0; i < 16; i++)
		((struct iovec *)(uintptr_t)request.aio_buf)[i] =
			(struct iovec){ memory_new(PAGE), PAGE };
	aio_submit(context, &request);
	assert_errno(syscall(SYS_io_cancel, context, &request, &event), EINPROGRESS);
	assert_true(aio_reap(context) < (int64_t)(16 * PAGE));
	engine_knob(design, C2H, 0, XDMA_BYTES_PER_SECOND) = 0;
	xdma_assert_works(design, 0);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void *channel_exercise(void *argument)
{
	const uintptr_t thread = (uintptr_t)argument;
	const int out = xdma_open(design, thread % 2 ? "h2c_1" : "h2c_0", O_WRONLY);
	const int in = xdma_open(design, thread % 2 ? "c2h_1" : "c2h_0", O_RDONLY);
	const off_t address = (off_t)(thread * MIB);
	uint8_t *memory = memory_new(4 * PAGE);

	for (uint64_t i = 0; i < test_count(20, 2000); i++) {
		pattern_fill(memory, 2 * PAGE, i << 8 | thread);
		assert_int_equal(pwrite(out, memory, 2 * PAGE, address), 2 * PAGE);
		assert_int_equal(pread(in, memory + 2 * PAGE, 2 * PAGE, address), 2 * PAGE);
		assert_true(pattern_holds(memory + 2 * PAGE, 2 * PAGE, i << 8 | thread));
	}
	close(in);
	close(out);
	return NULL;
}

/* Two threads on each of two channels. */
static void threads_exercise(void)
{
	pthread_t threads[4];

	for (uintptr_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, channel_exercise, (void *)i), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
}

static void test_threads_share_channels_in_each_interrupt_mode(void)
{
	static const char *const modes[] = { "3", "1", "2" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		xdma_set("interrupt_mode", modes[i]);
		xdma_rebind(design);
		threads_exercise();
	}
}

static void test_polling_needs_no_interrupt(void)
{
	xdma_set("poll_mode", "1");
	xdma_rebind(design);
	engine_knob(design, C2H, 0, XDMA_INTERRUPTS) = 0;
	threads_exercise();
	assert_int_equal(engine_knob(design, C2H, 0, XDMA_INTERRUPTS), 0);
}

static void test_card_errors_fail_one_transfer(void)
{
	uint8_t *memory = memory_new(PAGE);

	nodes_open();
	engine_knob(design, C2H, 0, XDMA_FAULT) = READ_ERROR;
	assert_errno(read(c2h, memory, PAGE), EIO);
	engine_knob(design, H2C, 0, XDMA_FAULT) = WRITE_ERROR;
	assert_errno(write(h2c, memory, PAGE), EIO);
	xdma_assert_works(design, 0);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_failure_after_progress_gives_the_count(void)
{
	uint8_t *memory = memory_new(3 * PAGE);
	const struct iovec parts[] = { { memory, PAGE }, { memory + 2 * PAGE, PAGE } };

	nodes_open();
	engine_knob(design, C2H, 0, XDMA_FAULT_AFTER) = 1;
	engine_knob(design, C2H, 0, XDMA_FAULT) = READ_ERROR;
	assert_int_equal(readv(c2h, parts, 2), PAGE);
}

static void test_timeout_wedges_nothing_and_frees_no_page_early(void)
{
	uint8_t *memory = memory_new(PAGE);

	nodes_open();
	card_load(PAGE, 0, 6);
	xdma_set("c2h_timeout", "1");
	engine_knob(design, C2H, 0, XDMA_STALL_AFTER) = 0;
	assert_errno(read(c2h, memory, PAGE), ETIMEDOUT);
	/* The engine held the caller's own page, so only a reset could end that. */
	assert_int_equal(card_knob(design, XDMA_RESETS), 1);
	xdma_assert_works(design, 0);
	assert_true(!memory[0] && !memcmp(memory, memory + 1, PAGE - 1));
}

static void test_write_whose_timeout_wipes_the_card_gives_no_count(void)
{
	uint8_t *memory = memory_new(3 * PAGE);
	const struct iovec parts[] = { { memory, PAGE }, { memory + 2 * PAGE, PAGE } };

	nodes_open();
	xdma_set("h2c_timeout", "1");
	engine_knob(design, H2C, 0, XDMA_STALL_AFTER) = PAGE + 64;
	assert_errno(writev(h2c, parts, 2), ETIMEDOUT);
	assert_int_equal(card_knob(design, XDMA_RESETS), 1);
}

static void test_lost_interrupt_costs_one_timeout(void)
{
	uint8_t *memory = memory_new(PAGE);

	nodes_open();
	xdma_set("c2h_timeout", "1");
	card_knob(design, XDMA_LOSE_MESSAGES) = 1;
	assert_errno(read(c2h, memory, PAGE), ETIMEDOUT);
	xdma_assert_works(design, 0);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_fixed_address_and_aperture(void)
{
	struct xdma_ioc_aperture call = { .card_address = 512, .aperture = 256, .bytes = 1024 };
	uint8_t *memory, expected[1024];
	int value = 1;

	nodes_open();
	memory = card_load(PAGE, 0, 7);
	assert_int_equal(pread(c2h, expected, sizeof(expected), 0), sizeof(expected));
	call.buffer = (uintptr_t)memory;
	assert_errno(ioctl(c2h, XDMA_IOC_APERTURE_WRITE, &call), EINVAL);
	assert_int_equal(ioctl(c2h, XDMA_IOC_APERTURE_READ, &call), 0);
	assert_int_equal(call.moved, 1024);
	for (size_t i = 0; i < 1024; i += 256)
		assert_memory_equal(memory + i, expected + 512, 256);

	assert_int_equal(ioctl(c2h, XDMA_IOC_FIXED_SET, &value), 0);
	assert_int_equal(pread(c2h, memory, 1024, 128), 1024);
	for (size_t i = 0; i < 1024; i += 64)
		assert_memory_equal(memory + i, expected + 128, 64);
	value = 0;
	assert_int_equal(ioctl(c2h, XDMA_IOC_FIXED_GET, &value), 0);
	assert_int_equal(value, 1);
	assert_int_equal(ioctl(c2h, XDMA_IOC_ALIGNMENT_GET, &value), 0);
	assert_int_equal(value, 1);
}

static void test_measurement_counts_the_engines_cycles(void)
{
	struct xdma_ioc_measurement call = { .version = XDMA_MEASUREMENT_VERSION, .bytes = 4096 };
	uint8_t byte;

	nodes_open();
	engine_knob(design, C2H, 0, XDMA_BYTES_PER_SECOND) = 8 * MIB;
	assert_errno(ioctl(c2h, XDMA_IOC_MEASURE_GET, &call), EPROTO);
	assert_errno(ioctl(c2h, XDMA_IOC_MEASURE_STOP, &call), EINVAL);
	assert_int_equal(ioctl(c2h, XDMA_IOC_MEASURE_START, &call), 0);
	assert_errno(ioctl(c2h, XDMA_IOC_MEASURE_START, &call), EBUSY);
	assert_errno(read(c2h, &byte, 1), EBUSY);
	assert_eventually(!ioctl(c2h, XDMA_IOC_MEASURE_GET, &call) && call.descriptors > 200);
	assert_int_equal(ioctl(c2h, XDMA_IOC_MEASURE_STOP, &call), 0);
	assert_int_equal(call.bytes, 4096);
	assert_true(call.cycles[1] >= call.descriptors * 4096ULL / 64);
	assert_true(call.cycles[0] > call.cycles[1]);
	xdma_assert_works(design, 0);

	/* A program that leaves ends its measurement. */
	assert_int_equal(ioctl(c2h, XDMA_IOC_MEASURE_START, &call), 0);
	close(c2h);
	xdma_assert_works(design, 0);
	assert_int_equal(card_knob(design, XDMA_RESETS), 0);
}

static void test_offline_card_is_busy(void)
{
	const int control = xdma_open(design, "control", O_RDWR);
	struct xdma_ioc_info info = { .magic = XDMA_INFO_MAGIC };
	uint8_t byte;

	nodes_open();
	assert_int_equal(XDMA_IOC_INFO, 0xc0287801);
	assert_int_equal(ioctl(control, XDMA_IOC_INFO, &info), 0);
	assert_true(info.vendor == 0x10ee && info.device == 0x9038 && info.bus == 1);
	assert_int_equal(ioctl(control, XDMA_IOC_OFFLINE), 0);
	assert_errno(read(c2h, &byte, 1), EBUSY);
	assert_int_equal(ioctl(control, XDMA_IOC_ONLINE), 0);
	xdma_assert_works(design, 0);
	child_become(CHILD_UID);
	assert_errno(ioctl(control, XDMA_IOC_OFFLINE), EPERM);
}

static void test_node_and_card_take_turns_on_a_channel(void)
{
	struct safedma_card *card = subject_open(design);
	struct safedma_channel *channel;
	uint8_t *memory;

	nodes_open();
	memory = card_load(PAGE, PAGE, 8);
	assert_fails(safedma_channel_claim(card, 0, 0, 0, &channel), EBUSY,
		     SAFEDMA_CODE_CHANNEL_OWNED);
	close(c2h);
	close(h2c);
	assert_succeeds(safedma_card_read(card, PAGE, memory, PAGE));
	assert_true(pattern_holds(memory, PAGE, 8));
}

static void test_window_bounds_the_nodes_and_shifts_the_card(void)
{
	const size_t half = 4096;
	uint8_t *memory;

	assert_int_equal(guest_try_write("0000:01:00.0=5:4096",
					 "/sys/module/safedma_xdma/parameters/windows"),
			 -EINVAL);
	xdma_set("windows", "0000:01:00.0=0x100000:8192");
	xdma_rebind(design);
	xdma_set("windows", "0000:01:00.0=0:0x10000000");
	nodes_open();
	memory = card_load(half, MIB + half, 9);
	assert_errno(pread(c2h, memory, 8, MIB - 4), EIO);
	assert_errno(pread(c2h, memory, 8, MIB + 2 * half - 4), EIO);
	close(c2h);
	assert_succeeds(safedma_card_read(subject_open(design), half, memory, half));
	assert_true(pattern_holds(memory, half, 9));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		xdma_test(test_offset_is_the_card_address_and_stays),
		xdma_test(test_wrong_calls_get_the_usual_errnos),
		xdma_test(test_any_size_moves_under_the_default_memlock),
		xdma_test(test_segments_follow_each_other_from_the_offset),
		xdma_test(test_queued_transfers_over_16_mib_end),
		xdma_test(test_io_uring_uses_its_offset),
		xdma_test(test_cancelled_aio_read_ends_and_the_channel_goes_on),
		xdma_test(test_threads_share_channels_in_each_interrupt_mode),
		xdma_test(test_polling_needs_no_interrupt),
		xdma_test(test_card_errors_fail_one_transfer),
		xdma_test(test_failure_after_progress_gives_the_count),
		xdma_test(test_timeout_wedges_nothing_and_frees_no_page_early),
		xdma_test(test_write_whose_timeout_wipes_the_card_gives_no_count),
		xdma_test(test_lost_interrupt_costs_one_timeout),
		xdma_test(test_fixed_address_and_aperture),
		xdma_test(test_measurement_counts_the_engines_cycles),
		xdma_test(test_offline_card_is_busy),
		xdma_test(test_node_and_card_take_turns_on_a_channel),
		xdma_test(test_window_bounds_the_nodes_and_shifts_the_card),
	};

	return cmocka_run_group_tests(tests, xdma_teardown, NULL);
}
