// SPDX-License-Identifier: MIT
// guest: --card xdma --card xdma-stream
/* XDMA through kills, resets, bus errors, suspend and unplug, each in the middle of a transfer. */
#include <stdio.h>

#include "bus_error.h"
#include "lib/seed.h"
#include "xdma.h"

#define VICTIM_BYTES (256 * KIB)

enum victim {
	VICTIM_READS,
	VICTIM_WRITES,
	VICTIM_QUEUES,
	VICTIM_READS_STREAM,
	VICTIM_WRITES_STREAM,
	VICTIMS
};

static __attribute__((noreturn)) void victim_run(const struct subject *design, enum victim victim,
						 bool reads, uint8_t *memory)
{
	const int fd = xdma_open(design, reads ? "c2h_0" : "h2c_0", O_RDWR);
	struct iocb request = aio_request(fd, IOCB_CMD_PREAD, memory, VICTIM_BYTES, 0);
	const aio_context_t context = victim == VICTIM_QUEUES ? aio_open() : 0;

	for (;;) {
		if (context) {
			aio_submit(context, &request);
			assert_int_equal(aio_reap(context), VICTIM_BYTES);
		} else {
			assert_true((reads ? read(fd, memory, VICTIM_BYTES) :
					     write(fd, memory, VICTIM_BYTES)) > 0);
		}
	}
}

/* True if the engine was in the middle of a transfer at the kill. */
static bool victim_kill(enum victim victim, uint8_t *memory, unsigned int *seed)
{
	const struct subject *design = victim >= VICTIM_READS_STREAM ? &xdma_stream : &xdma_memory;
	const bool reads = victim != VICTIM_WRITES && victim != VICTIM_WRITES_STREAM;
	volatile uint32_t *allowance = &engine_knob(design, reads, 0, XDMA_STALL_AFTER);
	pid_t child;
	bool held;

	/* The engine hangs at a chosen byte, and goes on while the victim dies. */
	*allowance = 1 + seed_below(seed, 2 * VICTIM_BYTES - 2);
	child = child_fork();
	if (!child)
		victim_run(design, victim, reads, memory);
	assert_eventually(!*allowance);
	held = design == &xdma_stream || guest_pinned_pages();
	assert_int_equal(kill(child, SIGKILL), 0);
	usleep(seed_below(seed, 20000));
	*allowance = XDMA_UNLIMITED;
	child_kill(child);
	assert_eventually(guest_pinned_pages() == 0);

	/* Whatever the card still wrote would show here, or be refused by the IOMMU. */
	pattern_fill(memory, VICTIM_BYTES, *seed);
	usleep(2000);
	assert_true(pattern_holds(memory, VICTIM_BYTES, *seed));
	return held;
}

static void test_kills_leave_no_pin_and_no_stray_write(void)
{
	uint8_t *memory =
		memory_map(-1, VICTIM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
	const char *setting = getenv("SAFEDMA_TEST_HITS");
	const unsigned long wanted = setting ? strtoul(setting, NULL, 0) : test_count(10, 500);
	unsigned int seed = seed_choose();
	unsigned long hits = 0, kills = 0;

	engine_knob(&xdma_stream, H2C, 0, XDMA_DISCARD) = 1;
	engine_knob(&xdma_stream, C2H, 0, XDMA_PACKET_BYTES) = 100000;
	engine_knob(&xdma_stream, C2H, 0, XDMA_SEND_PACKETS) = XDMA_UNLIMITED;
	while (hits < wanted && kills < 2 * wanted)
		hits += victim_kill(kills++ % VICTIMS, memory, &seed);
	printf("# %lu of %lu kills were in mid-DMA; %u resets\n", hits, kills,
	       card_knob(&xdma_memory, XDMA_RESETS) + card_knob(&xdma_stream, XDMA_RESETS));
	assert_int_equal(hits, wanted);
	assert_int_equal(card_knob(&xdma_stream, XDMA_RESETS), 0);
	xdma_assert_works(&xdma_memory, 0);
	xdma_assert_works(&xdma_stream, 1);
}

/* A read waits on the idle stream meanwhile, and fails with @errnum. */
static void upset_idle_stream(void (*upset)(void), int errnum)
{
	const int fd = xdma_open(&xdma_stream, "c2h_0", O_RDONLY);
	const aio_context_t context = aio_open();
	struct iocb request = aio_request(fd, IOCB_CMD_PREAD, memory_new(PAGE), PAGE, 0);

	xdma_set("c2h_timeout", "0");
	engine_knob(&xdma_stream, C2H, 0, XDMA_FETCHED_DESCRIPTORS) = 0;
	aio_submit(context, &request);
	assert_eventually(engine_knob(&xdma_stream, C2H, 0, XDMA_FETCHED_DESCRIPTORS));
	upset();
	assert_int_equal(aio_reap(context), -errnum);
	close(fd);
	xdma_assert_works(&xdma_stream, 0);
	xdma_assert_works(&xdma_memory, 0);
}

static void reset(void)
{
	guest_write("1", "/sys/bus/pci/devices/%s/reset", xdma_stream.device);
}

static void test_reset_from_outside(void)
{
	upset_idle_stream(reset, EIO);
}

static void test_card_is_muted_for_a_reset_and_heard_after_it(void)
{
	xdma_set("interrupt_mode", "2");
	xdma_rebind(&xdma_stream);
	card_knob(&xdma_stream, XDMA_UNMUTED_RESETS) = 0;
	upset_idle_stream(reset, EIO);
	assert_int_not_equal(card_knob(&xdma_stream, XDMA_RESETS), 0);
	assert_int_equal(card_knob(&xdma_stream, XDMA_UNMUTED_RESETS), 0);
}

static void bus_error(void)
{
	bus_error_inject(&xdma_stream, AER_MALFORMED_PACKET);
}

static void test_fatal_bus_error(void)
{
	upset_idle_stream(bus_error, EIO);
}

static void mild_bus_error(void)
{
	const uint64_t resets = subject_counters(&xdma_stream).function_resets;

	bus_error_inject(&xdma_stream, AER_COMPLETION_TIMEOUT);
	assert_eventually(subject_counters(&xdma_stream).function_resets > resets &&
			  subject_status(&xdma_stream).state == SAFEDMA_CARD_READY);
}

/* Only its bus can reset this card, and that must wait until the recovery is over. */
static void test_bus_error_that_resets_no_link(void)
{
	upset_idle_stream(mild_bus_error, ENOTRECOVERABLE);
}

static void suspend(void)
{
	assert_int_equal(guest_try_write("freeze", "/sys/power/state"), -EBUSY);
}

static void test_suspend(void)
{
	/* Devices are suspended from the newest on, until the veto refuses. */
	guest_write("0", "/sys/power/pm_async");
	assert_int_equal(
		guest_run("modprobe safedma_suspend_veto && safedma card reload 0000:02:00.0"), 0);
	upset_idle_stream(suspend, EIO);
	guest_write("1", "/sys/power/pm_async");
	assert_int_equal(guest_run("rmmod safedma_suspend_veto"), 0);
}

static void replug(void)
{
	assert_int_equal(guest_run("vm-card unplug 1 && vm-card plug 1"), 0);
}

static void test_unplug(void)
{
	upset_idle_stream(replug, ENODEV);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		xdma_test(test_kills_leave_no_pin_and_no_stray_write),
		xdma_test(test_reset_from_outside),
		xdma_test(test_card_is_muted_for_a_reset_and_heard_after_it),
		xdma_test(test_fatal_bus_error),
		xdma_test(test_bus_error_that_resets_no_link),
		xdma_test(test_suspend),
		xdma_test(test_unplug),
	};

	return cmocka_run_group_tests(tests, xdma_teardown, NULL);
}
