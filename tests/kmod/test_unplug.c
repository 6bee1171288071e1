// SPDX-License-Identifier: MIT
// guest: --card nvme --card sim
/* A card goes away while it is mapped, in flight, waited for or under load. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "marked_read.h"
#include "tracing.h"
#include "watch.h"

#define LOADERS 4
#define LOAD_BYTES MIB
#define LOAD_TRANSFERS 64

struct sleeper {
	struct marked_read *marked;
	pthread_t thread;
	atomic_int id;
	int error;
};

static void *sleeper_run(void *data)
{
	struct sleeper *sleeper = data;

	sleeper->id = gettid();
	sleeper->error = marked_read_wait(sleeper->marked);
	return NULL;
}

static void sleeper_start(struct sleeper *sleeper, struct marked_read *marked)
{
	*sleeper = (struct sleeper){ .marked = marked };
	marked->deadline_ms = 2 * PATIENCE_NS / NS_PER_MS;
	marked_read_start(marked);
	assert_int_equal(pthread_create(&sleeper->thread, NULL, sleeper_run, sleeper), 0);
	assert_eventually(sleeper->id &&
			  !strstr(guest_read("/proc/self/task/%d/stat", sleeper->id), ") R"));
}

static void sleeper_expect_gone(struct sleeper *sleeper)
{
	assert_eventually(!pthread_tryjoin_np(sleeper->thread, NULL));
	assert_int_equal(sleeper->error, -ENODEV);
	assert_int_equal(sleeper->marked->result.code, SAFEDMA_CODE_CARD_GONE);
	assert_true(marked_read_is_untouched(sleeper->marked));
}

static void expect_refused(struct marked_read *marked)
{
	assert_int_equal(marked_read_try_submit(marked), -ENODEV);
	assert_int_equal(marked->result.code, SAFEDMA_CODE_CARD_GONE);
}

static void test_unbind_wakes_a_waiter_and_waits_for_no_file(void **state)
{
	struct marked_read *marked = marked_read_new(&subject_sim, test_channel(state));
	static struct sleeper sleeper;

	subject_sim.hold(true);
	sleeper_start(&sleeper, marked);
	subject_unbind(&subject_sim);
	sleeper_expect_gone(&sleeper);
	expect_refused(marked);

	/* The next driver's card is not the old file's. */
	subject_sim.mend();
	assert_int_equal(subject_try_bind(&subject_sim), 0);
	subject_assert_works(&subject_sim);
	expect_refused(marked);
	assert_true(marked_read_is_untouched(marked));
}

static void test_surprise_removal_wakes_every_waiter(void **state)
{
	struct marked_read *finder = marked_read_new(&subject_sim, SIM_CHANNEL_DMA1);
	struct marked_read *mapped = marked_read_new(&subject_sim, SIM_CHANNEL_DMA2);
	static struct sleeper sleeper;

	marked_read_prepare(mapped);
	subject_sim.hold(true);
	sleeper_start(&sleeper, marked_read_new(&subject_sim, test_channel(state)));

	/* Nothing announces it. One transfer's deadline finds it out, for all. */
	sim_set("fault", "vanishes");
	finder->deadline_ms = 20;
	marked_read_start(finder);
	marked_read_expect(finder, ENODEV, SAFEDMA_CODE_CARD_GONE);
	sleeper_expect_gone(&sleeper);
	expect_refused(mapped);
	watch_expect(SAFEDMA_EVENT_TYPE_ABSENT);
	subject_unbind(&subject_sim);
}

static void test_reset_brings_back_a_card_that_answers_again(void **state __maybe_unused)
{
	sim_set("fault", "vanishes");
	assert_int_equal(safedma_card_reset(subject_sim.device), -ENODEV);
	watch_expect(SAFEDMA_EVENT_TYPE_ABSENT);
	assert_int_equal(safedma_card_reset(subject_sim.device), -ENODEV);

	subject_sim.mend();
	assert_succeeds(safedma_card_reset(subject_sim.device));
	subject_assert_works(&subject_sim);
}

static void test_unbind_leaves_nothing_in_the_iommu(void **state __maybe_unused)
{
	struct marked_read *mapped = marked_read_new(&subject_nvme, 0);
	struct pollfd node = { .events = POLLIN };
	static struct sleeper sleeper;
	char path[64];

	/* Intel's IOMMU then had DMA calls of its own, which the tracepoints do not see. */
	if (guest_is_older_than(5, 11))
		skip();
	subject_unbind(&subject_nvme);
	tracing_start("iommu", "0");
	assert_int_equal(subject_try_bind(&subject_nvme), 0);
	snprintf(path, sizeof(path), "/dev/safedma/card%u", subject_status(&subject_nvme).index);
	node.fd = open(path, O_RDWR);
	marked_read_prepare(mapped);
	subject_nvme.hold(true);
	sleeper_start(&sleeper, marked_read_new(&subject_nvme, 1));
	assert_true(tracing_total("map", "size").sum > 2 * MARKED_READ_BYTES);
	assert_int_equal(poll(&node, 1, 0), 0);

	subject_unbind(&subject_nvme);
	assert_int_equal(tracing_total("unmap", "size").sum, tracing_total("map", "size").sum);
	sleeper_expect_gone(&sleeper);
	expect_refused(mapped);
	assert_int_equal(poll(&node, 1, 0), 1);
	assert_true(node.revents & POLLHUP);
	close(node.fd);

	/* Nor is anything unmapped a second time. */
	marked_read_end_all();
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(tracing_total("unmap", "size").sum, tracing_total("map", "size").sum);
	tracing_stop();
}

/* More transfers than the card holds, so that some are nearly always waiting. */
static int load_move_queued(struct safedma_channel *channel, struct safedma_request request)
{
	struct safedma_transfer *transfers[LOAD_TRANSFERS];
	struct safedma_request requests[LOAD_TRANSFERS];
	int error;

	request.bytes = LOAD_BYTES / LOAD_TRANSFERS;
	for (size_t i = 0; i < LOAD_TRANSFERS; i++) {
		requests[i] = request;
		request.offset += request.bytes;
		request.card_offset += request.bytes;
	}
	error = safedma_channel_submit_batch(channel, requests, LOAD_TRANSFERS, transfers);
	for (size_t i = LOAD_TRANSFERS; i-- && !error;) {
		error = safedma_transfer_wait(transfers[i], SAFEDMA_FOREVER);
		safedma_transfer_free(transfers[i]);
	}
	return error;
}

static int load_move(struct safedma_channel *channel, struct safedma_mapping *mapping,
		     uint8_t *memory, uint32_t direction)
{
	const struct safedma_request request = {
		.size = sizeof(request),
		.direction = direction,
		.mapping = mapping,
		.offset = direction == SAFEDMA_TO_CARD ? 0 : LOAD_BYTES,
		.card_offset = (1 + safedma_channel_index(channel)) * LOAD_BYTES,
	};
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = direction,
		.data = memory + request.offset,
		.bytes = LOAD_BYTES,
		.card_offset = request.card_offset,
	};

	return safedma_channel_index(channel) ? load_move_queued(channel, request) :
						safedma_channel_oneshot(channel, &oneshot);
}

/* Checked round trips, registered or one-shot, until the card is gone. Exits with all still open. */
static _Noreturn void load_run(uint32_t index, int started)
{
	uint8_t *memory = aligned_alloc(4096, 2 * LOAD_BYTES);
	struct safedma_mapping *mapping;
	struct safedma_channel *channel;
	struct safedma_region *region;
	struct safedma_card *card;
	int error;

	setenv("CMOCKA_TEST_ABORT", "1", 1);
	/* The unplug itself needs the guest's CPUs for a while. */
	setpriority(PRIO_PROCESS, 0, PRIO_MAX);
	card = subject_open(&subject_nvme);
	assert_succeeds(safedma_region_new(memory, 2 * LOAD_BYTES, SAFEDMA_BOTH_WAYS, 0, &region));
	assert_succeeds(safedma_mapping_new(card, region, SAFEDMA_BOTH_WAYS, &mapping));
	assert_succeeds(safedma_channel_claim(card, index, 0, PATIENCE_NS, &channel));

	for (unsigned int round = 0;; round++) {
		for (size_t at = 0; at < LOAD_BYTES; at += 4096)
			memory[at] = getpid() + round + at / 4096;
		error = load_move(channel, mapping, memory, SAFEDMA_TO_CARD) ?:
				load_move(channel, mapping, memory, SAFEDMA_FROM_CARD);
		if (error)
			break;
		for (size_t at = 0; at < LOAD_BYTES; at += 4096)
			assert_int_equal(memory[at], memory[LOAD_BYTES + at]);
		if (!round)
			close(started);
	}
	assert_int_equal(error, -ENODEV);
	_exit(0);
}

static void unplug_under_load(void)
{
	pid_t loaders[LOADERS];
	int started[2], status;

	assert_return_code(pipe(started), errno);
	for (uint32_t i = 0; i < LOADERS; i++) {
		loaders[i] = fork();
		assert_return_code(loaders[i], errno);
		if (!loaders[i])
			load_run(i, started[1]);
	}
	close(started[1]);
	assert_int_equal(read(started[0], &status, 1), 0);
	close(started[0]);

	assert_int_equal(guest_run("vm-card unplug"), 0);
	for (uint32_t i = 0; i < LOADERS; i++) {
		assert_eventually(waitpid(loaders[i], &status, WNOHANG) == loaders[i]);
		assert_int_equal(status, 0);
	}
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(subject_status(&subject_nvme).state, SAFEDMA_CARD_GONE);
}

static void test_hot_unplugs_under_load_leave_nothing_behind(void **state __maybe_unused)
{
	unsigned long unplugs = test_count(2, 50), in_flight = 0;

	for (unsigned long i = 0; i < unplugs; i++) {
		watch_restart();
		unplug_under_load();
		watch_expect(SAFEDMA_EVENT_TYPE_CARD_REMOVED);
		assert_int_equal(guest_run("vm-card plug"), 0);
		assert_eventually(subject_status(&subject_nvme).state == SAFEDMA_CARD_READY);
		in_flight += watch_has_heard(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED);
	}
	print_message("# %lu unplugs, of which %lu hit a transfer\n", unplugs, in_flight);
	assert_true(in_flight >= unplugs / 4);
	subject_assert_works(&subject_nvme);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		sim_test_in_both_tiers(test_unbind_wakes_a_waiter_and_waits_for_no_file),
		sim_test_in_both_tiers(test_surprise_removal_wakes_every_waiter),
		sim_test(test_reset_brings_back_a_card_that_answers_again),
		nvme_test(test_unbind_leaves_nothing_in_the_iommu),
		nvme_test(test_hot_unplugs_under_load_leave_nothing_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
