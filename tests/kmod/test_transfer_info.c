// SPDX-License-Identifier: MIT
// guest: --card sim
/* What the library and the command pass on of a stream: packets, times, losses and parked pieces. */
#include <stdio.h>

#include "child.h"
#include "mapped_channel.h"
#include "watch.h"

#define FRAME_BYTES 1024

typedef struct safedma_transfer_info (*reader)(const struct mapped_channel *mapped, uint64_t bytes);

static struct safedma_transfer_info transfer_read(const struct mapped_channel *mapped,
						  uint64_t bytes)
{
	struct safedma_transfer *transfer =
		mapped_channel_submit(mapped, SAFEDMA_FROM_CARD, 0, 0, bytes);
	struct safedma_transfer_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_succeeds(safedma_transfer_get_info(transfer, &info));
	safedma_transfer_free(transfer);
	return info;
}

static struct safedma_transfer_info one_shot_read(const struct mapped_channel *mapped,
						  uint64_t bytes)
{
	struct safedma_oneshot oneshot = {
		.size = sizeof(oneshot),
		.direction = SAFEDMA_FROM_CARD,
		.data = safedma_region_data(mapped->region),
		.bytes = bytes,
	};

	assert_succeeds(safedma_channel_oneshot(mapped->channel, &oneshot));
	return (struct safedma_transfer_info){ .packet = oneshot.packet,
					       .moved = oneshot.moved,
					       .time_ns = oneshot.time_ns,
					       .lost = oneshot.lost };
}

static void frames_read(reader read_frame)
{
	const uint32_t *frame_number = (void *)memory_new(PAGE);
	const struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_SOURCE, (void *)frame_number, PAGE, SAFEDMA_FROM_CARD);
	const uint64_t lost = sim_counter("source_lost"), start = monotonic_ns();
	struct safedma_transfer_info info;

	sim_set("frame_lengths", "1024");
	sim_set("frame_rate", "30");
	info = read_frame(&mapped, PAGE);
	assert_int_equal(info.moved, FRAME_BYTES);
	assert_int_equal(info.packet, SAFEDMA_PACKET_ENDED);
	assert_in_range(info.time_ns, start, monotonic_ns());

	assert_eventually(sim_counter("source_lost") >= lost + 2);
	info = read_frame(&mapped, FRAME_BYTES - 1);
	assert_int_equal(info.packet, SAFEDMA_PACKET_TRUNCATED);
	/* The card may lose more between the completion and the module's look at its count. */
	assert_in_range(info.lost, *frame_number - 1, sim_counter("source_lost") - lost);
	assert_true(info.lost >= 2);
}

static void a_transfer_tells_its_packet_time_and_losses(void)
{
	frames_read(transfer_read);
}

static void a_one_shot_tells_its_packet_time_and_losses(void)
{
	frames_read(one_shot_read);
}

static void a_parked_piece_shows_until_the_card_is_reset(void)
{
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_SOURCE, NULL, 0, 0);
	struct safedma_transfer *transfer;
	char words[32];

	watch_restart();
	assert_succeeds(safedma_region_new(memory_new(PAGE), PAGE, SAFEDMA_FROM_CARD,
					   SAFEDMA_EXPENDABLE, &mapped.region));
	assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_FROM_CARD,
					    &mapped.mapping));
	transfer = mapped_channel_hold(&mapped, PAGE);
	sim_set("fault", "never-completes,cannot-abort");
	assert_succeeds(safedma_transfer_cancel(transfer));
	assert_fails(safedma_transfer_wait(transfer, PATIENCE_NS), ECANCELED,
		     SAFEDMA_CODE_CANCELLED);
	snprintf(words, sizeof(words), "%llu bytes stay pinned", PAGE);
	assert_non_null(strstr(watch_expect(SAFEDMA_EVENT_TYPE_PARKED).message, words));
	assert_int_equal(subject_status(&subject_sim).parked_bytes, PAGE);
	assert_int_equal(
		guest_run(
			"safedma metrics | grep -q '^safedma_card_parked_bytes{.*} '$(getconf PAGESIZE)$"),
		0);

	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_int_equal(subject_status(&subject_sim).parked_bytes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_transfer_tells_its_packet_time_and_losses),
		child_test(a_one_shot_tells_its_packet_time_and_losses),
		child_test(a_parked_piece_shows_until_the_card_is_reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
