// SPDX-License-Identifier: MIT
// guest: --card nvme
/* The ladder on a real bus master: its own resets, the bus's, and the bus's errors. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "bus_error.h"
#include "child.h"
#include "marked_read.h"
#include "tracing.h"
#include "watch.h"

#define DEVICE "/sys/bus/pci/devices/0000:01:00.0"
#define LIBRARY_NODE "/sys/kernel/debug/safedma_nvme_test"
#define PCI_COMMAND 4
#define PCI_COMMAND_MASTER 0x4

static struct marked_read *fly(uint32_t channel)
{
	struct marked_read *marked = marked_read_new(&subject_nvme, channel);

	subject_nvme.hold(true);
	marked_read_start(marked);
	return marked;
}

static void break_stop_and_reset(void)
{
	guest_set(subject_nvme.module, "fail_stop", "1");
	guest_set(subject_nvme.module, "fail_reset", "1");
}

/* What was stopped stays stopped, and the same channel and mapping work again. */
static void assert_recovers(struct marked_read *marked)
{
	subject_nvme.hold(false);
	subject_assert_works(&subject_nvme);
	assert_true(marked_read_is_untouched(marked));
	assert_int_equal(marked_read_try_submit(marked), 0);
	marked_read_expect(marked, 0, SAFEDMA_CODE_OK);
	assert_true(marked_read_has_landed(marked));
}

static void cancel_and_expect(enum safedma_event_type rung)
{
	struct marked_read *bystander = fly(2), *marked = fly(1);

	marked_read_cancel(marked);
	marked_read_expect(marked, ECANCELED, SAFEDMA_CODE_CANCELLED);
	assert_int_equal(watch_expect(rung).code, SAFEDMA_CODE_CANCELLED);
	assert_recovers(marked);
	if (rung == SAFEDMA_EVENT_TYPE_STOPPED)
		marked_read_expect(bystander, 0, SAFEDMA_CODE_OK);
	else
		marked_read_expect(bystander, ECONNRESET, SAFEDMA_CODE_CARD_RESET);
}

static void test_stop_deletes_one_queue(void **state __maybe_unused)
{
	cancel_and_expect(SAFEDMA_EVENT_TYPE_STOPPED);
}

static void test_reset_follows_a_failed_stop(void **state __maybe_unused)
{
	guest_set(subject_nvme.module, "fail_stop", "1");
	cancel_and_expect(SAFEDMA_EVENT_TYPE_RESET);
}

static void test_function_reset_follows_a_failed_reset(void **state __maybe_unused)
{
	break_stop_and_reset();
	cancel_and_expect(SAFEDMA_EVENT_TYPE_FUNCTION_RESET);
}

/* The kernel says it once in a boot, so this comes before the bus errors, whose resets are its own. */
static void test_bus_reset_locks_the_bridge(void **state __maybe_unused)
{
	const char *const complains = "dmesg | grep -q 'unlocked secondary bus reset'";

	if (!guest_run(complains) || !guest_can_choose_resets())
		skip();
	break_stop_and_reset();
	guest_write("bus", DEVICE "/reset_method");
	cancel_and_expect(SAFEDMA_EVENT_TYPE_FUNCTION_RESET);
	fly(3);
	subject_unbind(&subject_nvme);
	watch_expect(SAFEDMA_EVENT_TYPE_FUNCTION_RESET);
	assert_int_equal(guest_run(complains), 1);
}

static void test_function_reset_works_under_the_device_lock_of_unbind(void **state __maybe_unused)
{
	struct marked_read *marked = fly(1);

	break_stop_and_reset();
	subject_unbind(&subject_nvme);
	marked_read_expect(marked, ENODEV, SAFEDMA_CODE_CARD_GONE);
	watch_expect(SAFEDMA_EVENT_TYPE_FUNCTION_RESET);
	assert_int_equal(subject_status(&subject_nvme).state, SAFEDMA_CARD_GONE);
}

static bool is_bus_master(void)
{
	int config = open(DEVICE "/config", O_RDONLY);
	uint8_t command = 0;

	assert_int_equal(pread(config, &command, 1, PCI_COMMAND), 1);
	close(config);
	return command & PCI_COMMAND_MASTER;
}

static void quarantine(void)
{
	struct marked_read *marked;

	if (!guest_can_choose_resets())
		skip();
	marked = fly(1);
	break_stop_and_reset();
	guest_write("\n", DEVICE "/reset_method");
	marked_read_cancel(marked);
	marked_read_expect(marked, ENOTRECOVERABLE, SAFEDMA_CODE_QUARANTINED);
	marked_read_end_all();
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);
	assert_false(is_bus_master());
}

static void test_reset_gives_a_quarantined_card_the_bus_again(void **state __maybe_unused)
{
	quarantine();
	guest_restore_resets(subject_nvme.device);
	assert_succeeds(safedma_card_reset(subject_nvme.device));
	assert_true(is_bus_master());
	assert_eventually(guest_pinned_pages() == 0);
	subject_nvme.mend();
	subject_assert_works(&subject_nvme);
}

static void test_quarantine_covers_descriptor_memory(void **state __maybe_unused)
{
	char filter[64];

	/* A new driver's first mapping is its admin queue. */
	subject_unbind(&subject_nvme);
	tracing_start("iommu", "0");
	assert_int_equal(subject_try_bind(&subject_nvme), 0);
	snprintf(filter, sizeof(filter), "pfn == %" PRIu64,
		 tracing_total("map", "paddr").first / getpagesize());
	tracing_start("kmem/mm_page_free", filter);

	quarantine();
	subject_unbind(&subject_nvme);
	assert_int_equal(tracing_total("unmap", "size").sum, tracing_total("map", "size").sum);
	assert_int_equal(subject_try_bind(&subject_nvme), subject_bind_error(ENOTRECOVERABLE));
	assert_false(is_bus_master());
	assert_int_equal(tracing_total("mm_page_free", "pfn").count, 0);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);

	/* With no driver, the function reset is all that there is. */
	guest_restore_resets(subject_nvme.device);
	assert_succeeds(safedma_card_reset(subject_nvme.device));
	assert_eventually(guest_pinned_pages() == 0);
	assert_eventually(tracing_total("mm_page_free", "pfn").count > 0);
	tracing_stop();
}

static void test_quarantine_survives_a_remove_and_rescan(void **state __maybe_unused)
{
	quarantine();
	guest_write("1", DEVICE "/remove");
	assert_int_equal(subject_status(&subject_nvme).state, SAFEDMA_CARD_QUARANTINED);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);

	/* The device found anew has its reset methods back. */
	guest_write("1", "/sys/bus/pci/rescan");
	watch_expect(SAFEDMA_EVENT_TYPE_QUARANTINE_ENDED);
	assert_eventually(guest_pinned_pages() == 0);
}

static void test_quarantine_ends_once_the_card_is_taken_out(void **state __maybe_unused)
{
	int error;

	quarantine();
	assert_int_equal(guest_run("vm-card unplug"), 0);
	error = safedma_card_reset(subject_nvme.device);
	assert_true(!error || error == -ENOENT);
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(guest_run("vm-card plug"), 0);
	assert_eventually(subject_status(&subject_nvme).state == SAFEDMA_CARD_READY);
}

static void test_reset_through_sysfs_stops_and_restores(void **state __maybe_unused)
{
	struct marked_read *marked = fly(1);

	guest_write("1", DEVICE "/reset");
	marked_read_expect(marked, ECONNRESET, SAFEDMA_CODE_CARD_RESET);
	assert_recovers(marked);
}

static void suffer_bus_error(uint32_t status)
{
	struct marked_read *marked = fly(1);

	bus_error_inject(&subject_nvme, status);
	marked_read_expect(marked, ECONNRESET, SAFEDMA_CODE_BUS_ERROR);
	assert_recovers(marked);
}

static void test_bus_error_stops_and_restores(void **state __maybe_unused)
{
	suffer_bus_error(AER_COMPLETION_TIMEOUT);
}

static void test_fatal_bus_error_stops_and_restores(void **state __maybe_unused)
{
	suffer_bus_error(AER_MALFORMED_PACKET);
}

/* Documentation/PCI/pci-error-recovery.rst: from error_detected() on, a driver does no new I/O. */
static void test_frozen_card_is_left_alone_until_its_link_is_reset(void **state __maybe_unused)
{
	guest_set(subject_nvme.module, "frozen_calls", "0");
	suffer_bus_error(AER_MALFORMED_PACKET);
	assert_int_equal(
		guest_read_number("/sys/module/%s/parameters/frozen_calls", subject_nvme.module),
		0);
}

static void test_bus_error_resets_a_card_that_will_not_stop(void **state __maybe_unused)
{
	break_stop_and_reset();
	suffer_bus_error(AER_COMPLETION_TIMEOUT);
}

/* Returns 0 or an errno. */
static int library_read(const struct marked_read *marked)
{
	const int node = open(LIBRARY_NODE, O_RDONLY | O_CLOEXEC);
	const int errnum =
		pread(node, marked->data, MARKED_READ_BYTES, MARKED_READ_BLANK_OFFSET) < 0 ? errno :
											     0;

	close(node);
	return errnum;
}

static void suffer_bus_error_in_a_read(uint32_t status)
{
	const struct marked_read *marked = marked_read_new(&subject_nvme, 0);
	pid_t reader;

	subject_rebind_with(&subject_nvme, "library_tier", "1");
	subject_nvme.hold(true);
	reader = child_fork();
	if (!reader) {
		assert_int_equal(library_read(marked), ECONNRESET);
		_exit(0);
	}
	assert_eventually(subject_counters(&subject_nvme).pieces == 1);
	bus_error_inject(&subject_nvme, status);
	child_expect_success(reader);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED).code,
			 SAFEDMA_CODE_BUS_ERROR);
	assert_eventually(guest_pinned_pages() == 0);
	assert_true(marked_read_is_untouched(marked));

	/* If the recovery is still going on, this waits for it. */
	subject_nvme.hold(false);
	assert_int_equal(library_read(marked), 0);
	assert_true(marked_read_has_landed(marked));
}

static void test_bus_error_ends_a_library_tier_read(void **state __maybe_unused)
{
	suffer_bus_error_in_a_read(AER_COMPLETION_TIMEOUT);
}

static void test_fatal_bus_error_ends_a_library_tier_read(void **state __maybe_unused)
{
	suffer_bus_error_in_a_read(AER_MALFORMED_PACKET);
}

static void test_driver_takes_no_other_device(void **state __maybe_unused)
{
	const char *const host_bridge = "0000:00:00.0";

	guest_write(subject_nvme.module, "/sys/bus/pci/devices/%s/driver_override", host_bridge);
	assert_int_equal(
		guest_try_write(host_bridge, "/sys/bus/pci/drivers/%s/bind", subject_nvme.module),
		-ENODEV);
	guest_write("\n", "/sys/bus/pci/devices/%s/driver_override", host_bridge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		nvme_test(test_stop_deletes_one_queue),
		nvme_test(test_reset_follows_a_failed_stop),
		nvme_test(test_function_reset_follows_a_failed_reset),
		nvme_test(test_bus_reset_locks_the_bridge),
		nvme_test(test_function_reset_works_under_the_device_lock_of_unbind),
		nvme_test(test_reset_gives_a_quarantined_card_the_bus_again),
		nvme_test(test_quarantine_covers_descriptor_memory),
		nvme_test(test_quarantine_survives_a_remove_and_rescan),
		nvme_test(test_quarantine_ends_once_the_card_is_taken_out),
		nvme_test(test_reset_through_sysfs_stops_and_restores),
		nvme_test(test_bus_error_stops_and_restores),
		nvme_test(test_fatal_bus_error_stops_and_restores),
		nvme_test(test_frozen_card_is_left_alone_until_its_link_is_reset),
		nvme_test(test_bus_error_resets_a_card_that_will_not_stop),
		nvme_test(test_bus_error_ends_a_library_tier_read),
		nvme_test(test_fatal_bus_error_ends_a_library_tier_read),
		nvme_test(test_driver_takes_no_other_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
