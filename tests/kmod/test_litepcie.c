// SPDX-License-Identifier: MIT
// guest: --card litepcie --card litepcie-dual --card edu --kernel 6.12
// guest: --card litepcie --card litepcie-dual --kernel debug
/* LitePCIe's real logic: every byte of its streams, and kills and upsets in the middle of them. */
#include <fcntl.h>
#include <stdio.h>

#include "bus_error.h"
#include "dmabuf.h"
#include "lib/seed.h"
#include "vm/models/litepcie/knobs.h"

#define READER 0
#define WRITER 1
#define MAX_PARTS 2
#define VICTIM_BYTES (64 * KIB)
/* From the designs' csr.csv. */
#define PLAIN_RESET 0x0
#define DUAL_HOLD 0x0
#define DUAL_RIGHT 0x4
#define DUAL_WRONG 0x8

static const struct subject plain = { "pci", "0000:01:00.0", "safedma_litepcie", NULL, NULL };
static const struct subject dual = { "pci", "0000:02:00.0", "safedma_litepcie", NULL, NULL };

static volatile uint32_t *knobs_map(const struct subject *design)
{
	char path[64];
	void *knobs;
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/resource2", design->device);
	fd = open(path, O_RDWR);
	knobs = memory_map(fd, LITEPCIE_KNOB_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED);
	close(fd);
	return knobs;
}

static unsigned long count_from(const char *variable, unsigned long sample, unsigned long full)
{
	const char *setting = getenv(variable);

	return setting ? strtoul(setting, NULL, 0) : test_count(sample, full);
}

static struct mapped_channel engine_open(const struct subject *design, uint32_t channel, void *data,
					 size_t bytes)
{
	struct mapped_channel engine = { .card = subject_open(design) };

	assert_succeeds(
		safedma_channel_claim(engine.card, channel, 0, PATIENCE_NS, &engine.channel));
	assert_succeeds(safedma_region_new(data, bytes, SAFEDMA_BOTH_WAYS, 0, &engine.region));
	assert_succeeds(safedma_mapping_new(engine.card, engine.region, SAFEDMA_BOTH_WAYS,
					    &engine.mapping));
	return engine;
}

static struct safedma_transfer *engine_submit(const struct mapped_channel *engine, uint64_t offset,
					      uint64_t bytes)
{
	const bool writes = safedma_channel_index(engine->channel) == WRITER;

	return mapped_channel_submit(engine, writes ? SAFEDMA_FROM_CARD : SAFEDMA_TO_CARD, offset,
				     0, bytes);
}

static int transfer_finish(struct safedma_transfer *transfer)
{
	const int ret = safedma_transfer_wait(transfer, PATIENCE_NS);

	safedma_transfer_free(transfer);
	return ret;
}

static uint32_t peek(struct safedma_card *card, uint64_t offset)
{
	uint32_t value;

	assert_succeeds(safedma_card_peek(card, 0, offset, &value));
	return value;
}

static void assert_loop_works(void)
{
	static uint64_t seed = 1000;
	uint8_t *sent = memory_new(VICTIM_BYTES), *received = memory_new(VICTIM_BYTES);
	struct mapped_channel reader = engine_open(&plain, READER, sent, VICTIM_BYTES);
	struct mapped_channel writer = engine_open(&plain, WRITER, received, VICTIM_BYTES);
	struct safedma_transfer *reading = engine_submit(&writer, 0, VICTIM_BYTES);

	pattern_fill(sent, VICTIM_BYTES, ++seed);
	assert_succeeds(transfer_finish(engine_submit(&reader, 0, VICTIM_BYTES)));
	assert_succeeds(transfer_finish(reading));
	assert_true(pattern_holds(received, VICTIM_BYTES, seed));
	mapped_channel_close(&reader);
	mapped_channel_close(&writer);
}

/* A slot is no multiple of a request, so that slots begin everywhere within a page. */
#define SLOTS 32
#define SLOT_BYTES (PAGE + 64)
#define RING_BYTES (33 * PAGE)

static struct safedma_ring *ring_new(const struct mapped_channel *engine, uint32_t direction)
{
	const struct safedma_ring_options options = { .size = sizeof(options),
						      .direction = direction,
						      .mapping = engine->mapping,
						      .slot_bytes = SLOT_BYTES,
						      .slots = SLOTS };
	struct safedma_ring *ring;

	assert_succeeds(safedma_ring_new(engine->channel, &options, &ring));
	return ring;
}

/* The memory is reached through @sent and @received, however the engines have it. */
static void slots_loop(const struct mapped_channel *reader, uint8_t *sent,
		       const struct mapped_channel *writer, uint8_t *received, uint64_t count)
{
	struct safedma_ring *out = ring_new(reader, SAFEDMA_TO_CARD);
	struct safedma_ring *in = ring_new(writer, SAFEDMA_FROM_CARD);
	struct safedma_slot slot = { .size = sizeof(slot) };

	for (uint64_t given = 0, checked = 0; checked < count;) {
		if (given < count && given - checked < SLOTS) {
			assert_succeeds(safedma_ring_take(out, PATIENCE_NS, &slot));
			pattern_fill(sent + slot.offset, SLOT_BYTES, given++);
			assert_succeeds(safedma_ring_give(out, slot.index, SLOT_BYTES));
			continue;
		}
		assert_succeeds(safedma_ring_take(in, PATIENCE_NS, &slot));
		assert_int_equal(slot.sequence, checked);
		assert_int_equal(slot.bytes, SLOT_BYTES);
		assert_true(pattern_holds(received + slot.offset, SLOT_BYTES, checked++));
		assert_succeeds(safedma_ring_give(in, slot.index, 0));
	}
	assert_false(safedma_mapping_properties(writer->mapping) & SAFEDMA_BOUNCED);
	print_message("# %lu slots of %llu bytes came back\n", count, SLOT_BYTES);
}

static void test_slots_loop_with_every_byte_right(void)
{
	uint8_t *sent = memory_new(RING_BYTES), *received = memory_new(RING_BYTES);
	const struct mapped_channel reader = engine_open(&plain, READER, sent, RING_BYTES);
	const struct mapped_channel writer = engine_open(&plain, WRITER, received, RING_BYTES);

	slots_loop(&reader, sent, &writer, received, count_from("SAFEDMA_TEST_SLOTS", 200, 10000));
}

static void test_slots_loop_between_dmabufs(void)
{
	uint8_t *sent, *received;
	const struct mapped_channel reader = mapped_channel_open_dmabuf(
		&plain, READER, udmabuf_new(RING_BYTES, &sent), 0, RING_BYTES, 0);
	const struct mapped_channel writer = mapped_channel_open_dmabuf(
		&plain, WRITER, udmabuf_new(RING_BYTES, &received), 0, RING_BYTES, 0);

	slots_loop(&reader, sent, &writer, received, 2 * SLOTS);
}

/* Each part is overwritten as soon as it is reported sent. Gives the time from the first to the last. */
static uint64_t send_and_spoil(unsigned int parts, uint64_t bytes)
{
	uint8_t *sent = memory_new(parts * bytes), *received = memory_new(parts * bytes);
	const struct mapped_channel reader = engine_open(&plain, READER, sent, parts * bytes);
	const struct mapped_channel writer = engine_open(&plain, WRITER, received, parts * bytes);
	struct safedma_transfer *reading = engine_submit(&writer, 0, parts * bytes),
				*sending[MAX_PARTS];
	struct safedma_transfer_info info = { .size = sizeof(info) };
	uint64_t first_ns = 0;

	pattern_fill(sent, parts * bytes, 7);
	for (unsigned int i = 0; i < parts; i++)
		sending[i] = engine_submit(&reader, i * bytes, bytes);
	for (unsigned int i = 0; i < parts; i++) {
		assert_succeeds(safedma_transfer_wait(sending[i], PATIENCE_NS));
		memset(sent + i * bytes, 0, bytes);
		assert_succeeds(safedma_transfer_get_info(sending[i], &info));
		first_ns = first_ns ?: info.time_ns;
	}
	assert_succeeds(transfer_finish(reading));
	assert_true(pattern_holds(received, parts * bytes, 7));
	return info.time_ns - first_ns;
}

static void test_a_last_piece_waits_for_a_slow_host(void)
{
	guest_set(plain.module, "read_settle_ms", "1000");
	knobs_map(&plain)[LITEPCIE_READ_DELAY_US] = 900000;
	send_and_spoil(1, PAGE);
}

static void test_later_requests_prove_a_piece_without_the_wait(void)
{
	guest_set(plain.module, "read_settle_ms", "1000");
	knobs_map(&plain)[LITEPCIE_READ_DELAY_US] = 45000;
	assert_true(send_and_spoil(MAX_PARTS, 6 * PAGE) >= NS_PER_S);
}

static void test_a_cancel_waits_for_open_reads(void)
{
	volatile uint32_t *knobs = knobs_map(&plain);
	struct mapped_channel reader = engine_open(&plain, READER, memory_new(PAGE), PAGE);
	struct safedma_transfer *sending;

	guest_set(plain.module, "read_settle_ms", "600");
	knobs[LITEPCIE_READ_DELAY_US] = 500000;
	knobs[LITEPCIE_PAUSE_AFTER] = PAGE;
	sending = engine_submit(&reader, 0, PAGE);
	assert_eventually(!knobs[LITEPCIE_PAUSE_AFTER]);
	assert_succeeds(safedma_transfer_cancel(sending));
	knobs[LITEPCIE_PAUSE_AFTER] = LITEPCIE_UNLIMITED;
	transfer_finish(sending);
	/* The IOMMU would refuse a read that came after this, which the teardown looks for. */
	mapped_channel_close(&reader);
	usleep(600000);
}

static void numbers_fill(uint64_t *words, size_t bytes, uint64_t first)
{
	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		words[i] = first + i;
}

static void test_a_source_loses_nothing_between_transfers(void)
{
	uint64_t *words = (uint64_t *)memory_new(VICTIM_BYTES), *expected = malloc(VICTIM_BYTES);
	const struct mapped_channel writer = engine_open(&dual, WRITER, words, VICTIM_BYTES);

	assert_succeeds(transfer_finish(engine_submit(&writer, 0, 192)));
	usleep(50000);
	assert_succeeds(transfer_finish(engine_submit(&writer, 192, VICTIM_BYTES - 192)));
	numbers_fill(expected, VICTIM_BYTES, words[0]);
	assert_memory_equal(words, expected, VICTIM_BYTES);
	free(expected);
}

static void test_sent_bytes_outlast_their_sender(void)
{
	/* They must fit the reader's FIFO. */
	const size_t bytes = 4096;
	uint64_t *words = (uint64_t *)memory_new(bytes);
	struct mapped_channel reader = engine_open(&dual, READER, words, bytes);
	struct safedma_card *card = subject_open(&dual);
	const uint32_t before = peek(card, DUAL_RIGHT);

	assert_succeeds(safedma_card_poke(card, 0, DUAL_HOLD, 1));
	numbers_fill(words, bytes, before);
	assert_succeeds(transfer_finish(engine_submit(&reader, 0, bytes)));
	mapped_channel_close(&reader);
	usleep(200000);
	assert_int_equal(peek(card, DUAL_RIGHT), before);
	assert_succeeds(safedma_card_poke(card, 0, DUAL_HOLD, 0));
	assert_eventually(peek(card, DUAL_RIGHT) == before + bytes / sizeof(*words));
	assert_int_equal(peek(card, DUAL_WRONG), 0);
}

static __attribute__((noreturn)) void victim_run(uint8_t *memory)
{
	const struct mapped_channel reader = engine_open(&plain, READER, memory, VICTIM_BYTES);
	const struct mapped_channel writer =
		engine_open(&plain, WRITER, memory + VICTIM_BYTES, VICTIM_BYTES);

	engine_submit(&writer, 0, VICTIM_BYTES);
	engine_submit(&reader, 0, VICTIM_BYTES);
	for (;;)
		pause();
}

/* The link halts at a chosen byte, well before the end, and goes on while the victim dies. */
static void victim_kill(volatile uint32_t *knobs, uint8_t *memory, unsigned int *seed)
{
	pid_t child;

	knobs[LITEPCIE_READ_DELAY_US] = seed_below(seed, 2000);
	knobs[LITEPCIE_PAUSE_AFTER] = 8 * KIB + seed_below(seed, VICTIM_BYTES / 2);
	child = child_fork();
	if (!child)
		victim_run(memory);
	assert_eventually(!knobs[LITEPCIE_PAUSE_AFTER]);
	assert_true(guest_pinned_pages() > 0);
	assert_int_equal(kill(child, SIGKILL), 0);
	usleep(seed_below(seed, 20000));
	knobs[LITEPCIE_PAUSE_AFTER] = LITEPCIE_UNLIMITED;
	child_kill(child);
	assert_eventually(guest_pinned_pages() == 0);

	/* Whatever the card still wrote would show here, or be refused by the IOMMU. */
	pattern_fill(memory, 2 * VICTIM_BYTES, *seed);
	usleep(5000);
	assert_true(pattern_holds(memory, 2 * VICTIM_BYTES, *seed));
}

/* A read that is cancelled takes with it what the loop still held. */
static void loop_drain(void)
{
	struct mapped_channel writer =
		engine_open(&plain, WRITER, memory_new(VICTIM_BYTES), VICTIM_BYTES);
	struct safedma_transfer *reading = engine_submit(&writer, 0, VICTIM_BYTES);

	usleep(300000);
	assert_succeeds(safedma_transfer_cancel(reading));
	assert_int_equal(transfer_finish(reading), -ECANCELED);
	mapped_channel_close(&writer);
}

static void test_kills_leave_no_pin_and_no_stray_write(void)
{
	uint8_t *memory = memory_map(-1, 2 * VICTIM_BYTES, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS);
	const unsigned long kills = count_from("SAFEDMA_TEST_HITS", 5, 200);
	const struct safedma_card_counters before = subject_counters(&plain);
	volatile uint32_t *knobs = knobs_map(&plain);
	struct safedma_card_counters after;
	unsigned int seed = seed_choose();

	for (unsigned long i = 0; i < kills; i++)
		victim_kill(knobs, memory, &seed);
	after = subject_counters(&plain);
	print_message("# %lu kills in mid-DMA; %lu stops, %lu resets\n", kills,
		      after.stops - before.stops, after.resets - before.resets);
	assert_int_equal(after.resets, before.resets);
	loop_drain();
	assert_loop_works();
}

/* Without its answer the core gives no tag back, and its reader never comes to rest. */
static int cancel_after_lost_read(const struct subject *design)
{
	struct mapped_channel reader =
		engine_open(design, READER, memory_new(VICTIM_BYTES), VICTIM_BYTES);
	volatile uint32_t *knobs = knobs_map(design);
	struct safedma_transfer *sending;
	int ret;

	knobs[LITEPCIE_READS_TO_LOSE] = 1;
	sending = engine_submit(&reader, 0, VICTIM_BYTES);
	assert_eventually(!knobs[LITEPCIE_READS_TO_LOSE]);
	assert_int_equal(safedma_transfer_wait(sending, 300 * NS_PER_MS), -EAGAIN);
	assert_succeeds(safedma_transfer_cancel(sending));
	ret = transfer_finish(sending);
	mapped_channel_close(&reader);
	return ret;
}

static void test_a_stuck_reader_is_freed_by_the_designs_reset(void)
{
	const uint64_t resets = subject_counters(&plain).resets;

	assert_int_equal(cancel_after_lost_read(&plain), -ECANCELED);
	assert_int_equal(subject_counters(&plain).resets, resets + 1);
	assert_loop_works();
}

static void test_without_that_reset_it_is_quarantined(void)
{
	assert_int_equal(cancel_after_lost_read(&dual), -ENOTRECOVERABLE);
	assert_int_equal(subject_status(&dual).state, SAFEDMA_CARD_QUARANTINED);
	/* A PCI reset proves nothing of this design, also once its driver has gone. */
	subject_unbind(&dual);
	assert_int_not_equal(guest_run("safedma card reset 0000:02:00.0 2>/dev/null"), 0);
	assert_true(guest_pinned_pages() >= VICTIM_BYTES / PAGE);
	assert_int_equal(guest_run("vm-card unplug 1 && vm-card plug 1"), 0);
}

/* A read waits on the idle loop meanwhile, and fails with @errnum. */
static void upset_waiting_read(void (*upset)(struct safedma_card *card), int errnum)
{
	struct mapped_channel writer = engine_open(&plain, WRITER, memory_new(PAGE), PAGE);
	struct safedma_transfer *reading = engine_submit(&writer, 0, PAGE);

	upset(writer.card);
	assert_int_equal(transfer_finish(reading), -errnum);
	mapped_channel_close(&writer);
	assert_loop_works();
}

static void design_reset(struct safedma_card *card)
{
	assert_succeeds(safedma_card_poke(card, 0, PLAIN_RESET, 1));
}

static void test_a_reset_behind_the_drivers_back(void)
{
	upset_waiting_read(design_reset, EIO);
}

static void bus_error(struct safedma_card *card __maybe_unused)
{
	bus_error_inject(&plain, AER_MALFORMED_PACKET);
}

static void test_fatal_bus_error(void)
{
	upset_waiting_read(bus_error, ECONNRESET);
}

static void link_reset(struct safedma_card *card __maybe_unused)
{
	guest_write("1", "/sys/bus/pci/devices/%s/reset", plain.device);
}

static void test_reset_from_outside(void)
{
	upset_waiting_read(link_reset, ECONNRESET);
}

static void replug(struct safedma_card *card __maybe_unused)
{
	assert_int_equal(guest_run("vm-card unplug && vm-card plug"), 0);
}

static void test_unplug(void)
{
	upset_waiting_read(replug, ENODEV);
}

/* The links must have seen no stray access, and no request that PCIe forbids. */
static int links_check(void **state __maybe_unused)
{
	const struct subject *const designs[] = { &plain, &dual };
	uint32_t faults = 0;

	guest_set(plain.module, "read_settle_ms", "50");
	for (size_t i = 0; i < ARRAY_SIZE(designs); i++) {
		volatile uint32_t *knobs = knobs_map(designs[i]);

		faults += knobs[LITEPCIE_REFUSED_ACCESSES] + knobs[LITEPCIE_MALFORMED_REQUESTS];
		for (int knob = 0; knob < LITEPCIE_KNOBS; knob++)
			knobs[knob] = knob == LITEPCIE_PAUSE_AFTER ? LITEPCIE_UNLIMITED : 0;
		munmap((void *)knobs, LITEPCIE_KNOB_BYTES);
	}
	assert_int_equal(faults, 0);
	return 0;
}

int main(void)
{
	struct CMUnitTest tests[] = {
		child_test(test_slots_loop_with_every_byte_right),
		child_test(test_slots_loop_between_dmabufs),
		child_test(test_a_last_piece_waits_for_a_slow_host),
		child_test(test_later_requests_prove_a_piece_without_the_wait),
		child_test(test_a_source_loses_nothing_between_transfers),
		child_test(test_sent_bytes_outlast_their_sender),
		child_test(test_a_cancel_waits_for_open_reads),
		child_test(test_kills_leave_no_pin_and_no_stray_write),
		child_test(test_a_stuck_reader_is_freed_by_the_designs_reset),
		child_test(test_without_that_reset_it_is_quarantined),
		child_test(test_a_reset_behind_the_drivers_back),
		child_test(test_fatal_bus_error),
		child_test(test_reset_from_outside),
		child_test(test_unplug),
	};

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		tests[i].teardown_func = links_check;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
