// SPDX-License-Identifier: MIT
// guest: --card sim
/* dma-bufs as regions: what is refused, what is charged, and what a revocation does on each rung. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "dmabuf.h"
#include "watch.h"

#define REVOCABLE (EXPORTER_HOST | EXPORTER_REVOCABLE)
#define BYTES (64 * KIB)

static struct mapped_channel mapped_channel_on(int fd, uint32_t channel, uint64_t flags)
{
	return mapped_channel_open_dmabuf(&subject_sim, channel, fd, 0, EXPORTER_BYTES, flags);
}

static int try_region(int fd, uint64_t offset, uint64_t bytes, uint32_t directions, uint64_t flags)
{
	struct safedma_region *region;

	return safedma_region_new_dmabuf(fd, offset, bytes, directions, flags, &region);
}

static int try_mapping(int fd)
{
	struct safedma_mapping *mapping;
	struct safedma_region *region;

	assert_succeeds(
		safedma_region_new_dmabuf(fd, 0, EXPORTER_BYTES, SAFEDMA_TO_CARD, 0, &region));
	return safedma_mapping_new(subject_open(&subject_sim), region, SAFEDMA_TO_CARD, &mapping);
}

static int transfer_outcome(struct safedma_transfer *transfer)
{
	return safedma_transfer_wait(transfer, PATIENCE_NS);
}

static void test_part_of_a_udmabuf_moves_both_ways(void)
{
	const uint64_t offset = 3 * PAGE + 5, bytes = 600 * KIB + 3;
	uint8_t *data;
	struct mapped_channel mapped = mapped_channel_open_dmabuf(
		&subject_sim, 0, udmabuf_new(MIB, &data), offset, bytes, 0);

	assert_null(safedma_region_data(mapped.region));
	pattern_fill(data + offset, bytes, 1);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, bytes);
	assert_true(mapped_channel_card_holds(&mapped, bytes, 1));

	mapped_channel_load(&mapped, bytes, 2);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, bytes);
	assert_true(pattern_holds(data + offset, bytes, 2));
	assert_true(!data[offset - 1] && !data[offset + bytes]);
	assert_fails(mapped_channel_run(&mapped, mapped_channel_request(&mapped, SAFEDMA_FROM_CARD,
									1, 0, bytes)),
		     ERANGE, SAFEDMA_CODE_PAST_REGION);
}

static void test_bad_regions_are_refused(void)
{
	const int fd = exporter_export(EXPORTER_HOST | EXPORTER_READ_ONLY, NULL);

	assert_fails(try_region(-1, 0, PAGE, SAFEDMA_TO_CARD, 0), EBADF, SAFEDMA_CODE_NOT_DMABUF);
	assert_fails(try_region(memory_new_file(PAGE), 0, PAGE, SAFEDMA_TO_CARD, 0), EBADF,
		     SAFEDMA_CODE_NOT_DMABUF);
	assert_fails(try_region(fd, 0, 0, SAFEDMA_TO_CARD, 0), EINVAL, SAFEDMA_CODE_ZERO_LENGTH);
	assert_fails(try_region(fd, UINT64_MAX, 2, SAFEDMA_TO_CARD, 0), EOVERFLOW,
		     SAFEDMA_CODE_RANGE_WRAPS);
	assert_fails(try_region(fd, 1, EXPORTER_BYTES, SAFEDMA_TO_CARD, 0), ERANGE,
		     SAFEDMA_CODE_PAST_DMABUF);
	assert_figures(EXPORTER_BYTES + 1, EXPORTER_BYTES);
	assert_fails(try_region(fd, 1, PAGE, SAFEDMA_TO_CARD, SAFEDMA_WHOLE_PAGES), EINVAL,
		     SAFEDMA_CODE_PARTIAL_PAGE);
	assert_fails(try_region(fd, 0, PAGE, SAFEDMA_FROM_CARD, 0), EACCES,
		     SAFEDMA_CODE_DIRECTION_DENIED);
	assert_succeeds(try_region(fd, 0, EXPORTER_BYTES, SAFEDMA_TO_CARD, SAFEDMA_WHOLE_PAGES));
}

static void test_each_region_is_charged_the_whole_buffer(void)
{
	const int fd = exporter_export(EXPORTER_HOST, NULL);
	struct safedma_region *first;

	guest_set("safedma", "max_dmabuf_kib", "2048");
	assert_succeeds(safedma_region_new_dmabuf(fd, 0, 1, SAFEDMA_TO_CARD, 0, &first));
	assert_succeeds(try_region(fd, 0, 1, SAFEDMA_TO_CARD, 0));
	assert_fails(try_region(fd, 0, 1, SAFEDMA_TO_CARD, 0), EDQUOT, SAFEDMA_CODE_MAX_DMABUF);
	assert_figures(3072, 2048);
	safedma_region_free(first);
	assert_succeeds(try_region(fd, 0, 1, SAFEDMA_TO_CARD, 0));
}

static void test_unreachable_buffers_are_refused_with_the_reason(void)
{
	assert_fails(try_mapping(exporter_export(EXPORTER_HOST | EXPORTER_NO_PATH, NULL)), ENOSPC,
		     SAFEDMA_CODE_EXPORTER_REFUSED);
	assert_error_has(strerror(EOPNOTSUPP));
	assert_fails(try_mapping(exporter_export(REVOCABLE | EXPORTER_RAGGED, NULL)), ENOSPC,
		     SAFEDMA_CODE_DMABUF_MISSHAPEN);
	assert_figures(EXPORTER_BYTES, EXPORTER_PAGE_BYTES - PAGE / 2);
	assert_int_equal(exporter_count("tables") + exporter_count("pins"), 0);
}

static void test_card_that_cannot_reach_every_bar_is_refused(void)
{
	if (guest_is_arm64())
		child_skip("this guest's BARs lie below its RAM");
	/* Enough for the guest's RAM, and too little for its BARs. */
	subject_rebind_with(&subject_sim, "dma_bits", "31");
	assert_fails(try_mapping(exporter_export(EXPORTER_HOST, NULL)), ENOSPC,
		     SAFEDMA_CODE_DMABUF_OUT_OF_REACH);
	assert_int_equal(exporter_count("tables") + exporter_count("pins"), 0);
}

static void test_buffer_is_pinned_until_its_mapping_is_freed(void)
{
	struct mapped_channel mapped = mapped_channel_on(exporter_export(REVOCABLE, NULL), 0, 0);

	/* The exporter has told us of its move, which was no revocation. */
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
	assert_int_not_equal(exporter_count("pins"), 0);
	safedma_mapping_free(mapped.mapping);
	assert_int_equal(exporter_count("pins") + exporter_count("tables"), 0);
}

static void revoke_and_expect(const char *faults, enum safedma_event_type rung)
{
	int node;
	struct mapped_channel mapped = mapped_channel_on(exporter_export(REVOCABLE, &node), 0, 0);
	struct safedma_transfer *held = mapped_channel_hold(&mapped, BYTES);
	struct safedma_transfer *queued =
		mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, 0, 0, EXPORTER_BYTES);

	watch_restart();
	sim_set("fault", faults);
	assert_int_equal(ioctl(node, EXPORTER_IOC_RESET), 0);
	assert_int_equal(watch_expect(rung).code, SAFEDMA_CODE_REVOKED);
	assert_fails(transfer_outcome(held), ESTALE, SAFEDMA_CODE_REVOKED);
	assert_fails(transfer_outcome(queued), ESTALE, SAFEDMA_CODE_REVOKED);

	/* Those fail before a reset is over, and it would take a new transfer with it. */
	assert_eventually(subject_status(&subject_sim).state == SAFEDMA_CARD_READY);
	sim_let_go();
	assert_fails(mapped_channel_run(&mapped, mapped_channel_request(&mapped, SAFEDMA_FROM_CARD,
									0, 0, BYTES)),
		     ESTALE, SAFEDMA_CODE_REVOKED);
	assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_BOTH_WAYS,
					    &mapped.mapping));
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
}

static void test_revocation_stops_the_channel(void)
{
	revoke_and_expect("never-completes", SAFEDMA_EVENT_TYPE_STOPPED);
}

static void test_revocation_resets_a_card_that_will_not_stop(void)
{
	revoke_and_expect("never-completes,stop-fails", SAFEDMA_EVENT_TYPE_RESET);
}

static void test_revocation_spares_other_memory(void)
{
	int node;
	struct mapped_channel idle = mapped_channel_on(exporter_export(REVOCABLE, &node), 0, 0);
	struct mapped_channel busy = mapped_channel_on(exporter_export(REVOCABLE, NULL), 1, 0);
	struct safedma_transfer *held = mapped_channel_hold(&busy, BYTES);

	close(node);
	assert_int_equal(exporter_count("tables"), 1);
	sim_let_go();
	assert_succeeds(transfer_outcome(held));
	assert_fails(safedma_mapping_new(idle.card, idle.region, SAFEDMA_TO_CARD, &idle.mapping),
		     ENOSPC, SAFEDMA_CODE_EXPORTER_REFUSED);
}

/* Leaves the exporter's process waiting for a card in quarantine, with nobody else to hold it. */
static pid_t quarantine(void)
{
	pid_t exporter;
	struct mapped_channel mapped =
		mapped_channel_on(exporter_export_elsewhere(REVOCABLE, &exporter), 0, 0);
	struct safedma_transfer *held = mapped_channel_hold(&mapped, BYTES);

	sim_set("fault", SIM_UNSTOPPABLE);
	assert_false(exporter_dies_within(exporter, 0));
	assert_fails(transfer_outcome(held), ENOTRECOVERABLE, SAFEDMA_CODE_QUARANTINED);
	safedma_transfer_free(held);
	mapped_channel_close(&mapped);
	return exporter;
}

static void assert_exporter_waits(pid_t exporter)
{
	assert_false(exporter_dies_within(exporter, 300));
	assert_int_equal(exporter_count("tables"), 1);
	assert_int_not_equal(exporter_count("pins"), 0);
}

static void test_quarantine_makes_the_exporter_wait(void)
{
	const pid_t exporter = quarantine();

	assert_exporter_waits(exporter);
	subject_sim.mend();
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_true(exporter_dies_within(exporter, PATIENCE_NS / NS_PER_MS));
}

static void test_quarantine_holds_the_buffer_past_unbind(void)
{
	const pid_t exporter = quarantine();

	subject_unbind(&subject_sim);
	assert_exporter_waits(exporter);
	subject_sim.mend();
	assert_int_equal(subject_try_bind(&subject_sim), 0);
	assert_true(exporter_dies_within(exporter, PATIENCE_NS / NS_PER_MS));
}

/* Begins a piece through a driver's own node, and revokes it before the driver has ended it. */
static void revoke_in_the_library_tier(const char *faults)
{
	const int sim = open("/dev/" SIM_NODE_NAME, O_RDWR);
	int node;
	struct sim_ioc call = { .length = BYTES, .directions = SAFEDMA_FROM_CARD };
	struct sim_ioc map = call;

	map.card_offset = exporter_export(REVOCABLE, &node);
	call.timeout_ms = 1000;
	assert_int_equal(ioctl(sim, SIM_IOC_MAP_DMABUF, &map), 0);
	assert_int_equal(ioctl(sim, SIM_IOC_MOVE, &call), BYTES);
	sim_set("fault", faults);
	assert_int_equal(ioctl(sim, SIM_IOC_BEGIN, &call), BYTES);
	usleep(100000);
	close(node);
	assert_int_equal(exporter_count("tables"), 0);
	assert_int_equal(ioctl(sim, SIM_IOC_END, &call), -1);
	assert_int_equal(call.result.code, SAFEDMA_CODE_REVOKED);
}

static void test_revocation_takes_a_drivers_open_piece(void)
{
	revoke_in_the_library_tier("never-completes");
}

static void test_revocation_does_not_wait_for_a_driver_to_collect(void)
{
	revoke_in_the_library_tier("none");
}

static int teardown(void **state)
{
	subject_renew(&subject_sim);
	return exporter_teardown(state);
}

int main(void)
{
	struct CMUnitTest tests[] = {
		child_test(test_part_of_a_udmabuf_moves_both_ways),
		child_test(test_bad_regions_are_refused),
		child_test(test_each_region_is_charged_the_whole_buffer),
		child_test(test_unreachable_buffers_are_refused_with_the_reason),
		child_test(test_card_that_cannot_reach_every_bar_is_refused),
		child_test(test_buffer_is_pinned_until_its_mapping_is_freed),
		child_test(test_revocation_stops_the_channel),
		child_test(test_revocation_resets_a_card_that_will_not_stop),
		child_test(test_revocation_spares_other_memory),
		child_test(test_quarantine_makes_the_exporter_wait),
		child_test(test_quarantine_holds_the_buffer_past_unbind),
		child_test(test_revocation_takes_a_drivers_open_piece),
		child_test(test_revocation_does_not_wait_for_a_driver_to_collect),
	};

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		tests[i].teardown_func = teardown;
	return cmocka_run_group_tests(tests, exporter_setup, NULL);
}
