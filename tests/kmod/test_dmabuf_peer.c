// SPDX-License-Identifier: MIT
// guest: --card xdma --card xdma-stream --card peer
// guest: --card xdma --card xdma-stream --card peer --iommu off --kernel debug
/* A card streams into dma-bufs, most of them another device's BAR, while their holders come and go. */
#include <linux/vfio.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "dmabuf.h"
#include "watch.h"
#include "xdma.h"

#define SOURCE(knob) engine_knob(&xdma_stream, C2H, 0, knob)
#define CHANNEL_C2H 2
#define PEER "0000:03:00.0"
#define PEER_PATH "/sys/bus/pci/devices/" PEER
#define RESET_METHOD "/sys/bus/pci/devices/0000:02:00.0/reset_method"
/* Slots straddle the exporter's pages. */
#define SLOT_BYTES (96 * KIB)
#define SLOTS 8
#define FIRST_SLOT (3 * PAGE)
#define MARK 0xa5

struct stream {
	struct mapped_channel mapped;
	struct safedma_ring *ring;
	const uint8_t *memory;
	/* Whether the buffer has the memory's pages in the test exporter's order. */
	bool reversed;
	uint32_t next_word;
};

static uint8_t *peer_memory(void)
{
	return memory_map(open(PEER_PATH "/resource2", O_RDWR), EXPORTER_BYTES,
			  PROT_READ | PROT_WRITE, MAP_SHARED);
}

static struct stream stream_start(int fd, const uint8_t *memory, bool reversed, uint64_t flags)
{
	struct stream stream = {
		.mapped = mapped_channel_open_dmabuf(&xdma_stream, CHANNEL_C2H, fd, FIRST_SLOT,
						     SLOTS * SLOT_BYTES, flags),
		.memory = memory,
		.reversed = reversed,
	};
	const struct safedma_ring_options options = {
		.size = sizeof(options),
		.direction = SAFEDMA_FROM_CARD,
		.mapping = stream.mapped.mapping,
		.slot_bytes = SLOT_BYTES,
		.slots = SLOTS,
	};

	assert_succeeds(safedma_ring_new(stream.mapped.channel, &options, &stream.ring));
	SOURCE(XDMA_PATTERN_OFFSET) = 0;
	SOURCE(XDMA_PACKET_BYTES) = SLOT_BYTES;
	SOURCE(XDMA_SEND_PACKETS) = XDMA_UNLIMITED;
	return stream;
}

static struct stream stream_start_on_peer(int fd, uint64_t flags)
{
	return stream_start(fd, peer_memory(), true, flags);
}

static int stream_take(struct stream *stream)
{
	struct safedma_slot slot = { .size = sizeof(slot) };
	const int ret = safedma_ring_take(stream->ring, PATIENCE_NS, &slot);

	if (ret)
		return ret;
	assert_null(slot.data);
	assert_int_equal(slot.bytes, SLOT_BYTES);
	for (uint64_t done = 0; done < slot.bytes; done += sizeof(uint32_t)) {
		uint64_t place = FIRST_SLOT + slot.offset + done;

		if (stream->reversed)
			place ^= EXPORTER_BYTES - EXPORTER_PAGE_BYTES;
		if (*(const uint32_t *)(stream->memory + place) != stream->next_word++)
			fail_msg("word %u is wrong", stream->next_word - 1);
	}
	return safedma_ring_give(stream->ring, slot.index, 0);
}

static void stream_check(struct stream *stream)
{
	for (int i = 0; i < 3 * SLOTS; i++)
		assert_succeeds(stream_take(stream));
}

/* Leaves the engine within a slot, where it hangs, with more data to come. */
static void stream_stall(struct stream *stream)
{
	/* Once every slot is full the engine rests, so the two that are given then come next. */
	assert_eventually(SOURCE(XDMA_PATTERN_OFFSET) ==
			  stream->next_word * sizeof(uint32_t) + SLOTS * SLOT_BYTES);
	SOURCE(XDMA_STALL_AFTER) = SLOT_BYTES / 2;
	assert_succeeds(stream_take(stream));
	assert_succeeds(stream_take(stream));
	assert_eventually(SOURCE(XDMA_STALL_AFTER) == 0);
}

static void stream_expect_end(struct stream *stream, int errnum, enum safedma_code code)
{
	struct safedma_slot slot = { .size = sizeof(slot) };
	int ret;

	do
		ret = safedma_ring_take(stream->ring, PATIENCE_NS, &slot);
	while (!ret);
	assert_fails(ret, errnum, code);
}

/* The memory has a new use. Whatever the card can still do, it does now, and must not touch it. */
static void assert_card_has_let_go(uint8_t *memory)
{
	assert_int_equal(exporter_count("tables"), 0);
	memset(memory, MARK, EXPORTER_BYTES);
	SOURCE(XDMA_STALL_AFTER) = XDMA_UNLIMITED;
	SOURCE(XDMA_PACKET_BYTES) = SLOT_BYTES;
	SOURCE(XDMA_SEND_PACKETS) = 2;
	usleep(200000);
	assert_true(memory[0] == MARK && !memcmp(memory, memory + 1, EXPORTER_BYTES - 1));
	assert_int_equal(card_knob(&xdma_stream, XDMA_REFUSED_ACCESSES), 0);
}

static void test_stream_lands_in_a_udmabuf(void)
{
	uint8_t *data;
	const int fd = udmabuf_new(EXPORTER_BYTES, &data);
	struct stream stream = stream_start(fd, data, false, 0);

	stream_check(&stream);
}

static void test_stream_lands_in_a_peers_bar(void)
{
	uint8_t *memory = peer_memory();
	struct stream stream;

	memset(memory, MARK, EXPORTER_BYTES);
	stream = stream_start_on_peer(exporter_export(0, NULL), 0);
	stream_check(&stream);
	assert_int_equal(memory[EXPORTER_BYTES - EXPORTER_PAGE_BYTES + FIRST_SLOT - 1], MARK);
	assert_int_equal(memory[0], MARK);
}

static void test_card_reads_a_peers_bar(void)
{
	struct mapped_channel mapped =
		mapped_channel_open_dmabuf(&xdma_memory, 0, exporter_export(0, NULL),
					   EXPORTER_BYTES - EXPORTER_PAGE_BYTES + 8, 5000, 0);
	uint8_t *received = memory_new(5000);

	pattern_fill(peer_memory() + 8, 5000, 7);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 8, 5000);
	assert_int_equal(pread(xdma_open(&xdma_memory, "c2h_0", O_RDONLY), received, 5000, 8),
			 5000);
	assert_true(pattern_holds(received, 5000, 7));
}

static void test_stream_outlives_a_static_exporters_process(void)
{
	pid_t exporter;
	struct stream stream = stream_start_on_peer(exporter_export_elsewhere(0, &exporter), 0);

	stream_stall(&stream);
	child_kill(exporter);
	assert_int_equal(exporter_count("tables"), 1);
	SOURCE(XDMA_STALL_AFTER) = XDMA_UNLIMITED;
	stream_check(&stream);
}

static void test_killed_exporter_gets_its_memory_from_a_quiet_card(void)
{
	pid_t exporter;
	struct stream stream =
		stream_start_on_peer(exporter_export_elsewhere(EXPORTER_REVOCABLE, &exporter), 0);

	stream_stall(&stream);
	child_kill(exporter);
	assert_card_has_let_go(peer_memory());
	stream_expect_end(&stream, ESTALE, SAFEDMA_CODE_REVOKED);
}

static void test_killed_importer_keeps_the_buffer_until_the_card_is_quiet(void)
{
	volatile bool *stalled = child_flag_new();
	const pid_t importer = child_fork();

	if (!importer) {
		struct stream stream = stream_start_on_peer(exporter_export(0, NULL), 0);

		stream_stall(&stream);
		*stalled = true;
		pause();
	}
	assert_eventually(*stalled);
	child_kill(importer);
	assert_eventually(exporter_count("tables") == 0);
	assert_card_has_let_go(peer_memory());
}

static void test_unbind_unmaps_a_quiet_card(void)
{
	struct stream stream = stream_start_on_peer(exporter_export(EXPORTER_REVOCABLE, NULL), 0);

	stream_stall(&stream);
	subject_unbind(&xdma_stream);
	assert_int_equal(exporter_count("tables") + exporter_count("pins"), 0);
	stream_expect_end(&stream, ENODEV, SAFEDMA_CODE_CARD_GONE);
	assert_int_equal(subject_try_bind(&xdma_stream), 0);
	assert_card_has_let_go(peer_memory());
}

static void test_revocation_takes_back_a_parked_piece(void)
{
	int node;
	struct stream stream = stream_start_on_peer(exporter_export(EXPORTER_REVOCABLE, &node),
						    SAFEDMA_EXPENDABLE);

	stream_stall(&stream);
	SOURCE(XDMA_SEND_PACKETS) = 0;
	SOURCE(XDMA_STALL_AFTER) = XDMA_UNLIMITED;
	watch_restart();
	safedma_ring_free(stream.ring);
	mapped_channel_close(&stream.mapped);
	watch_expect(SAFEDMA_EVENT_TYPE_PARKED);
	assert_int_equal(exporter_count("tables"), 1);
	close(node);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_FUNCTION_RESET).code,
			 SAFEDMA_CODE_REVOKED);
	assert_card_has_let_go(peer_memory());
}

/* Returns the exporter's process, which has been killed, and waits for a card in quarantine. */
static pid_t quarantine(void)
{
	pid_t exporter;
	struct stream stream;

	if (!guest_can_choose_resets())
		child_skip("this kernel cannot take a card's reset away");
	stream = stream_start_on_peer(exporter_export_elsewhere(EXPORTER_REVOCABLE, &exporter), 0);
	stream_stall(&stream);
	guest_write("\n", RESET_METHOD);
	assert_false(exporter_dies_within(exporter, 0));
	assert_eventually(subject_status(&xdma_stream).state == SAFEDMA_CARD_QUARANTINED);
	safedma_ring_free(stream.ring);
	mapped_channel_close(&stream.mapped);
	return exporter;
}

static void quarantine_end(pid_t exporter)
{
	const bool waited = !exporter_dies_within(exporter, 300) && exporter_count("tables") == 1;

	guest_restore_resets(xdma_stream.device);
	assert_succeeds(safedma_card_reset(xdma_stream.device));
	assert_true(waited);
	assert_true(exporter_dies_within(exporter, PATIENCE_NS / NS_PER_MS));
	assert_card_has_let_go(peer_memory());
}

static void test_quarantine_holds_a_peers_bar(void)
{
	quarantine_end(quarantine());
}

static void test_quarantine_holds_a_peers_bar_past_unbind(void)
{
	pid_t exporter;

	if (guest_has_dma_checker())
		child_skip("the DMA checker warns of any mapping that outlasts a PCI driver");
	exporter = quarantine();
	subject_unbind(&xdma_stream);
	quarantine_end(exporter);
	assert_int_equal(subject_try_bind(&xdma_stream), 0);
}

/* Debian 12's headers lack VFIO_DEVICE_FEATURE_DMA_BUF. */
struct vfio_export {
	uint32_t size, feature;
	uint32_t bar, open_flags, flags, ranges;
	uint64_t offset, length;
};

#define VFIO_FEATURE_EXPORT 11

/* Returns the dma-buf. */
static int vfio_export(int *device)
{
	const struct vfio_export call = {
		.size = sizeof(call),
		.feature = VFIO_DEVICE_FEATURE_GET | VFIO_FEATURE_EXPORT,
		.bar = EXPORTER_BAR,
		.open_flags = O_RDWR,
		.ranges = 1,
		.length = EXPORTER_BYTES,
	};
	char link[128] = "", path[64];
	int container, group, fd;

	if (readlink(PEER_PATH "/iommu_group", link, sizeof(link) - 1) < 0)
		child_skip("VFIO needs an IOMMU");
	assert_int_equal(guest_run("modprobe -a vfio_iommu_type1 vfio_pci"), 0);
	guest_write("vfio-pci", PEER_PATH "/driver_override");
	guest_write(PEER, "/sys/bus/pci/drivers_probe");
	snprintf(path, sizeof(path), "/dev/vfio%s", strrchr(link, '/'));
	container = open("/dev/vfio/vfio", O_RDWR);
	group = open(path, O_RDWR);
	assert_int_equal(ioctl(group, VFIO_GROUP_SET_CONTAINER, &container), 0);
	assert_int_equal(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), 0);
	*device = ioctl(group, VFIO_GROUP_GET_DEVICE_FD, PEER);
	assert_true(*device >= 0);
	fd = ioctl(*device, VFIO_DEVICE_FEATURE, &call);
	if (fd < 0 && errno == ENOTTY)
		child_skip("this kernel's VFIO exports no dma-buf");
	assert_true(fd >= 0);
	return fd;
}

static void test_stream_lands_in_vfios_buffer_until_it_is_revoked(void)
{
	uint8_t *memory = peer_memory();
	int device;
	const int fd = vfio_export(&device);
	struct stream stream = stream_start(dup(fd), memory, false, 0);

	stream_check(&stream);
	stream_stall(&stream);
	assert_int_equal(ioctl(device, VFIO_DEVICE_RESET), 0);
	stream_expect_end(&stream, ESTALE, SAFEDMA_CODE_REVOKED);
	assert_card_has_let_go(memory);
	SOURCE(XDMA_SEND_PACKETS) = 0;
	safedma_ring_free(stream.ring);
	mapped_channel_close(&stream.mapped);

	stream = stream_start(fd, memory, false, 0);
	stream_check(&stream);
	stream_stall(&stream);
	close(device);
	stream_expect_end(&stream, ESTALE, SAFEDMA_CODE_REVOKED);
}

static int teardown(void **state)
{
	if (!access(PEER_PATH "/driver", F_OK))
		guest_write(PEER, PEER_PATH "/driver/unbind");
	guest_restore_resets(xdma_stream.device);
	return exporter_teardown(state) ?: xdma_teardown(state);
}

int main(void)
{
	struct CMUnitTest tests[] = {
		child_test(test_stream_lands_in_a_udmabuf),
		child_test(test_stream_lands_in_a_peers_bar),
		child_test(test_card_reads_a_peers_bar),
		child_test(test_stream_outlives_a_static_exporters_process),
		child_test(test_killed_exporter_gets_its_memory_from_a_quiet_card),
		child_test(test_killed_importer_keeps_the_buffer_until_the_card_is_quiet),
		child_test(test_unbind_unmaps_a_quiet_card),
		child_test(test_revocation_takes_back_a_parked_piece),
		child_test(test_quarantine_holds_a_peers_bar),
		child_test(test_quarantine_holds_a_peers_bar_past_unbind),
		child_test(test_stream_lands_in_vfios_buffer_until_it_is_revoked),
	};

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		tests[i].teardown_func = teardown;
	return cmocka_run_group_tests(tests, exporter_setup, NULL);
}
