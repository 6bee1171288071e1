// SPDX-License-Identifier: MIT
// guest: --kernel debug --card sim
// timeout: 1800
/* What programs ask of the module, with each allocation and user copy failing in turn. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "netlink_request.h"
#include "ioctl_sequence.h"
#include "sweep.h"
#include "watch.h"

#define SLICE_BYTES (4 * MIB)
#define EVENTS_DROPPED "/sys/class/safedma/control/events_dropped"
#define MESSAGE_CACHE "/sys/kernel/slab/skbuff_head_cache/failslab"

static int step_take(struct ioctl_sequence *calls, const struct step *step, bool faulty)
{
	union call call;
	int errnum;

	call_fill(&call, step, calls);
	if (faulty)
		sweep_arm();
	errnum = ioctl(calls->fd, step->request, &call) ? errno : 0;
	if (faulty)
		sweep_judge(errnum);
	ioctl_sequence_note(calls, step, &call);
	return errnum;
}

/* A call that was refused for want of memory has changed nothing, and works when it is repeated. */
static void ioctl_attempt(const void *what)
{
	const struct step *faulty = what;
	struct ioctl_sequence calls = ioctl_sequence_new();

	for (const struct step *step = steps; step < faulty; step++)
		assert_int_equal(step_take(&calls, step, false), 0);
	if (step_take(&calls, faulty, true) == ENOMEM)
		assert_int_equal(step_take(&calls, faulty, false), 0);
	ioctl_sequence_end(&calls);
}

static bool ioctl_sequence_fits_the_limits(void)
{
	struct ioctl_sequence calls = ioctl_sequence_new();
	int errnum = calls.fd < 0 ? EDQUOT : 0;

	for (const struct step *step = steps; !errnum && step < steps + STEPS; step++)
		errnum = step_take(&calls, step, false);
	ioctl_sequence_end(&calls);
	return !errnum;
}

/* The calls need one object of each kind, so a limit of one leaves no room for a lost charge. */
static void assert_nothing_is_charged(void)
{
	static const char *const limits[] = { "max_files", "max_regions", "max_mappings",
					      "max_transfers", "max_oneshots" };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		guest_set("safedma", limits[i], "1");
	assert_eventually(ioctl_sequence_fits_the_limits());
	guest_restore_parameters();
}

static void each_ioctl_survives_each_fault(void **state __maybe_unused)
{
	for (const struct step *step = steps; step < steps + STEPS; step++)
		sweep(ioctl_attempt, step);
	assert_nothing_is_charged();
}

/* As a user whom the module has not seen, and for whom it must open an account. */
static void open_attempt(const void *path)
{
	static uid_t stranger = 5000;
	int fd;

	assert_int_equal(setresuid(stranger++, -1, -1), 0);
	sweep_arm();
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (!sweep_judge(fd < 0 ? errno : 0))
		close(fd);
	assert_int_equal(setresuid(0, -1, -1), 0);
}

static void opening_survives_each_fault(void **state __maybe_unused)
{
	sweep(open_attempt, "/dev/safedma/control");
	sweep(open_attempt, "/dev/safedma/card0");
}

static void one_shot_attempt(const void *mapped)
{
	static uint8_t *data;

	data = data ?: memory_new_huge(SLICE_BYTES + PAGE);
	sweep_arm();
	sweep_judge(
		-mapped_channel_oneshot(mapped, SAFEDMA_FROM_CARD, data, 0, SLICE_BYTES + PAGE));
}

static void a_one_shot_of_two_slices_survives_each_fault(void **state __maybe_unused)
{
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);

	sweep(one_shot_attempt, &mapped);
	mapped_channel_close(&mapped);
	assert_nothing_is_charged();
}

static void ring_attempt(const void *what)
{
	struct safedma_ring *ring = (struct safedma_ring *)what;
	struct safedma_slot slot = { .size = sizeof(slot) };
	int errnum;

	assert_succeeds(safedma_ring_take(ring, PATIENCE_NS, &slot));
	sweep_arm();
	errnum = sweep_judge(-safedma_ring_give(ring, slot.index, 0));
	/* A call that could not write its result may have given the slot. */
	if (errnum && safedma_ring_give(ring, slot.index, 0))
		assert_int_equal(safedma_error_code(), SAFEDMA_CODE_SLOT_NOT_HELD);
}

static void a_ring_goes_on_after_each_fault(void **state __maybe_unused)
{
	struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_FIXED, memory_new(PAGE), PAGE, SAFEDMA_FROM_CARD);
	struct safedma_ring *ring;

	ring = mapped_channel_ring_new(&mapped, 1);
	sweep(ring_attempt, ring);
	safedma_ring_free(ring);
	mapped_channel_close(&mapped);
}

static void netlink_attempt(const void *what)
{
	const int command = *(const int *)what;
	struct netlink_request request = netlink_request_new_valid(command);

	sweep_arm();
	if (!sweep_judge(netlink_request_send(&request)))
		assert_int_equal(request.replies, command != SAFEDMA_CMD_CARD_RESET);
	netlink_request_free(&request);
}

static void each_netlink_command_survives_each_fault(void **state __maybe_unused)
{
	for (int command = SAFEDMA_CMD_CARD_GET; command < SAFEDMA_CMD_EVENT; command++)
		sweep(netlink_attempt, &command);
	subject_assert_works(&subject_sim);
}

static void stray_completion_cause(void)
{
	sim_set("fault", "completes-twice");
	assert_int_equal(guest_run("head -c 1 /dev/" SIM_NODE_NAME " >/dev/null"), 0);
}

/* A work item sends events, so here the next message fails whoever makes it. */
static void an_event_that_cannot_be_sent_is_counted_and_missed(void **state __maybe_unused)
{
	const uint64_t dropped = guest_read_number(EVENTS_DROPPED);

	watch_restart();
	stray_completion_cause();
	watch_expect(SAFEDMA_EVENT_TYPE_STRAY_COMPLETION);

	guest_write("1", MESSAGE_CACHE);
	guest_write("1", INJECTOR "failslab/cache-filter");
	guest_write("0", INJECTOR "failslab/ignore-gfp-wait");
	guest_write("1", INJECTOR "failslab/times");
	guest_write("100", INJECTOR "failslab/probability");
	stray_completion_cause();
	assert_eventually(guest_read_number(EVENTS_DROPPED) == dropped + 1);
	guest_write("0", INJECTOR "failslab/probability");
	guest_write("0", INJECTOR "failslab/cache-filter");
	guest_write("0", MESSAGE_CACHE);

	stray_completion_cause();
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_STRAY_COMPLETION).dropped, 1);
	subject_sim.mend();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_that_cannot_be_sent_is_counted_and_missed),
		cmocka_unit_test(each_ioctl_survives_each_fault),
		cmocka_unit_test(opening_survives_each_fault),
		cmocka_unit_test(a_one_shot_of_two_slices_survives_each_fault),
		cmocka_unit_test(a_ring_goes_on_after_each_fault),
		cmocka_unit_test(each_netlink_command_survives_each_fault),
	};

	return cmocka_run_group_tests(tests, sweep_setup, sweep_teardown);
}
