// SPDX-License-Identifier: MIT
// guest: --card sim
/* A transfer is one whole, however many slices and pieces it takes, and whatever comes between. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include "child.h"
#include "page_trap.h"
#include "raw_channel.h"
#include "sim_record.h"

#define SLICE_BYTES (4 * MIB)
#define TWO_SLICES (SLICE_BYTES + 2 * PAGE)
#define SINK_DEPTH 16

/* A one-shot of two slices in a thread, whose second slice stalls in a page fault. */
struct stalled {
	/* On the library channel, its descriptor is of sim's own node. */
	struct raw_channel channel;
	uint32_t direction;
	uint8_t *data;
	int trap;
	pthread_t thread;
	int error;
};

static struct raw_channel node_open(bool waits)
{
	const int fd = open("/dev/" SIM_NODE_NAME, O_RDWR | O_CLOEXEC);

	assert_return_code(fd, errno);
	sim_set_number("library_waits", waits);
	return (struct raw_channel){ fd, SIM_CHANNEL_LIBRARY };
}

static void *stalled_run(void *context)
{
	struct stalled *stalled = context;
	const struct safedma_ioc_oneshot oneshot = { .address = (uintptr_t)stalled->data,
						     .length = TWO_SLICES,
						     .direction = stalled->direction };
	const int fd = stalled->channel.fd;

	if (stalled->channel.index != SIM_CHANNEL_LIBRARY)
		stalled->error = (int)raw_channel_oneshot(&stalled->channel, oneshot).result.error;
	else if (stalled->direction == SAFEDMA_TO_CARD)
		stalled->error = pwrite(fd, stalled->data, TWO_SLICES, 0) < 0 ? errno : 0;
	else
		stalled->error = pread(fd, stalled->data, TWO_SLICES, 0) < 0 ? errno : 0;
	return NULL;
}

static struct stalled *stalled_start(struct raw_channel channel, uint32_t direction)
{
	static struct stalled stalled;

	stalled = (struct stalled){ channel, direction,
				    .data = memory_new_huge(SLICE_BYTES + HUGE_PAGE) };
	/* The trap needs a small page, which hugetlb memory lacks. */
	assert_ptr_not_equal(mmap(stalled.data + SLICE_BYTES, HUGE_PAGE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			     MAP_FAILED);
	pattern_fill(stalled.data, PAGE, 1);
	stalled.trap = page_trap_set(stalled.data + SLICE_BYTES + PAGE);
	assert_int_equal(pthread_create(&stalled.thread, NULL, stalled_run, &stalled), 0);
	return &stalled;
}

/* Returns its errno. */
static int stalled_finish(struct stalled *stalled)
{
	close(stalled->trap);
	pthread_join(stalled->thread, NULL);
	return stalled->error;
}

static void reset_between_slices(bool library, bool waits, uint32_t direction)
{
	struct sim_record record = sim_record_start(0);
	const struct raw_channel channel =
		library ? node_open(waits) : raw_channel_claim(SIM_CHANNEL_DMA0);
	struct stalled *stalled = stalled_start(channel, direction);

	assert_eventually(page_trap_is_sprung(stalled->trap));
	assert_eventually(sim_record_count(&record, SIM_ENTRY_PIECE));
	/* The card is to be idle, so that no piece of the transfer is there for the reset to take. */
	usleep(100000);
	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_int_equal(stalled_finish(stalled), ECONNRESET);
	sim_record_end(&record);
}

static void a_reset_between_slices_fails_a_one_shot(void)
{
	reset_between_slices(false, false, SAFEDMA_TO_CARD);
}

static void a_reset_between_slices_fails_a_write_and_a_read(void)
{
	reset_between_slices(true, false, SAFEDMA_TO_CARD);
	reset_between_slices(true, false, SAFEDMA_FROM_CARD);
}

static void a_reset_between_slices_fails_a_driver_that_waits_itself(void)
{
	reset_between_slices(true, true, SAFEDMA_TO_CARD);
	reset_between_slices(true, true, SAFEDMA_FROM_CARD);
}

static void a_reset_between_two_begins_fails_the_transfer(void)
{
	const int fd = node_open(true).fd;
	uint8_t *data = memory_new(MIB);
	struct sim_ioc map = { .address = (uintptr_t)data,
			       .length = MIB,
			       .directions = SAFEDMA_TO_CARD };
	struct sim_ioc whole = { .length = MIB,
				 .directions = SAFEDMA_TO_CARD,
				 .timeout_ms = PATIENCE_MS };
	struct sim_ioc rest = whole;
	int length;

	sim_set("reset_wipes", "1");
	pattern_fill(data, MIB, 1);
	assert_return_code(ioctl(fd, SIM_IOC_MAP, &map), errno);
	length = ioctl(fd, SIM_IOC_BEGIN, &whole);
	assert_in_range(length, 1, MIB - 1);
	assert_return_code(ioctl(fd, SIM_IOC_END, &whole), errno);
	assert_succeeds(safedma_card_reset(subject_sim.device));

	rest.address = rest.card_offset = length;
	rest.length -= length;
	assert_int_equal(ioctl(fd, SIM_IOC_BEGIN, &rest), -1);
	assert_code(rest.result, SAFEDMA_CODE_CARD_RESET);

	/* The first piece is really gone, and the transfer can be tried again from its start. */
	assert_int_equal(pread(fd, data, PAGE, 0), PAGE);
	assert_memory_equal(data, memory_new(PAGE), PAGE);
	assert_int_equal(ioctl(fd, SIM_IOC_BEGIN, &whole), length);
	assert_return_code(ioctl(fd, SIM_IOC_END, &whole), errno);
}

static void sink_submit(const struct raw_channel *sink, uint32_t mapping, uint64_t length)
{
	raw_channel_submit(sink, (struct safedma_transfer_spec){ .user_data = length,
								 .length = length,
								 .mapping = mapping,
								 .direction = SAFEDMA_TO_CARD });
}

/* The card's queue ends with the long packet's first piece, which may well beat the stop. */
static void packets_behind_one_that_fails_are_stopped(void)
{
	struct sim_record record = sim_record_start(PAGE);
	const struct raw_channel sink = raw_channel_claim(SIM_CHANNEL_SINK);
	uint8_t *data = memory_new(2 * PAGE);
	const uint32_t mapping = raw_channel_map(&sink, data, 2 * PAGE, 0);
	struct sim_entry packet;

	pattern_fill(data, 2 * PAGE, 1);
	sim_set("fault", "never-completes");
	sink_submit(&sink, mapping, 2);
	for (int i = 2; i < SINK_DEPTH; i++)
		sink_submit(&sink, mapping, 1);
	sink_submit(&sink, mapping, PAGE + 1);
	assert_eventually(subject_counters(&subject_sim).pieces == SINK_DEPTH);
	sim_set("fault_length", "2");
	sim_set("fault", "completes-short");
	for (int i = 0; i < SINK_DEPTH; i++) {
		const struct safedma_completion completion = raw_channel_reap(&sink);

		assert_code(completion.result, completion.user_data == 2 ?
						       SAFEDMA_CODE_SHORT :
						       SAFEDMA_CODE_CHANNEL_STOPPED);
	}

	sink_submit(&sink, mapping, PAGE + 1);
	assert_code(raw_channel_reap(&sink).result, SAFEDMA_CODE_OK);
	packet = sim_record_nth(&record, SIM_ENTRY_PACKET,
				sim_record_count(&record, SIM_ENTRY_PACKET) - 1);
	assert_int_equal(packet.length, PAGE + 1);
	assert_int_equal(packet.checksum, sim_checksum(data, PAGE + 1));
}

static void no_packet_comes_between_the_slices_of_another(void)
{
	struct sim_record record = sim_record_start(0);
	const struct raw_channel sink = raw_channel_claim(SIM_CHANNEL_SINK);
	const uint32_t mapping = raw_channel_map(&sink, memory_new(PAGE), PAGE, 0);
	struct stalled *stalled = stalled_start(sink, SAFEDMA_TO_CARD);

	assert_eventually(page_trap_is_sprung(stalled->trap));
	assert_eventually(sim_record_count(&record, SIM_ENTRY_PIECE));
	sink_submit(&sink, mapping, 7);
	usleep(100000);
	assert_int_equal(stalled_finish(stalled), 0);
	assert_code(raw_channel_reap(&sink).result, SAFEDMA_CODE_OK);

	assert_int_equal(sim_record_count(&record, SIM_ENTRY_PACKET), 2);
	assert_int_equal(sim_record_nth(&record, SIM_ENTRY_PACKET, 0).length, TWO_SLICES);
	assert_int_equal(sim_record_nth(&record, SIM_ENTRY_PACKET, 0).checksum,
			 sim_checksum(stalled->data, TWO_SLICES));
	assert_int_equal(sim_record_nth(&record, SIM_ENTRY_PACKET, 1).length, 7);
}

static void a_stalled_read_holds_up_no_other_on_its_file(void)
{
	const struct raw_channel node = node_open(false);
	uint8_t *data = memset(memory_new(PAGE), 1, PAGE);
	struct stalled *stalled = stalled_start(node, SAFEDMA_FROM_CARD);

	assert_eventually(page_trap_is_sprung(stalled->trap));
	/* A read that waited for the other would wait for ever. */
	alarm(PATIENCE_NS / NS_PER_S);
	assert_int_equal(pread(node.fd, data, PAGE, 0), PAGE);
	assert_true(page_trap_is_sprung(stalled->trap));
	assert_int_equal(stalled_finish(stalled), 0);
}

/* The second slice is being pinned while the card holds the first, which then moves meanwhile. */
static void slices_overlap(bool waits)
{
	struct sim_record record = sim_record_start(0);
	struct stalled *stalled;

	subject_sim.hold(true);
	stalled = stalled_start(node_open(waits), SAFEDMA_FROM_CARD);
	assert_eventually(page_trap_is_sprung(stalled->trap));
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_PIECE), 0);
	subject_sim.hold(false);
	assert_eventually(sim_record_count(&record, SIM_ENTRY_PIECE));
	assert_int_equal(stalled_finish(stalled), 0);
}

static void a_read_overlaps_its_slices(void)
{
	slices_overlap(false);
}

static void a_driver_that_waits_itself_overlaps_its_slices(void)
{
	slices_overlap(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_reset_between_slices_fails_a_one_shot),
		child_test(a_reset_between_slices_fails_a_write_and_a_read),
		child_test(a_reset_between_slices_fails_a_driver_that_waits_itself),
		child_test(a_reset_between_two_begins_fails_the_transfer),
		child_test(packets_behind_one_that_fails_are_stopped),
		child_test(no_packet_comes_between_the_slices_of_another),
		child_test(a_stalled_read_holds_up_no_other_on_its_file),
		child_test(a_read_overlaps_its_slices),
		child_test(a_driver_that_waits_itself_overlaps_its_slices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
