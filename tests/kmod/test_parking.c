// SPDX-License-Identifier: MIT
// guest: --card sim
/* An engine that cannot abort keeps one piece of expendable memory, and the card is not reset. */
#include "child.h"
#include "raw_channel.h"
#include "sim_record.h"

#define REGION_BYTES (8 * PAGE)
#define FRAME_BYTES (5 * PAGE + 3)
#define QUEUED 3

static uint64_t parked_bytes(void)
{
	return guest_read_number("/sys/class/safedma/card%u/parked_bytes",
				 subject_status(&subject_sim).index);
}

static struct sim_record silent_source_start(void)
{
	const struct sim_record record = sim_record_start(0);

	sim_set_number("frame_lengths", FRAME_BYTES);
	sim_set("fault", "never-completes,cannot-abort");
	return record;
}

#define source_speak() sim_set("fault", "cannot-abort")

/* Into a region of its own. */
static uint8_t *read_submit(const struct raw_channel *source, uint64_t length, uint64_t flags)
{
	uint8_t *data = memory_new(REGION_BYTES);

	raw_channel_submit(source,
			   (struct safedma_transfer_spec){
				   .length = length,
				   .mapping = raw_channel_map(source, data, REGION_BYTES, flags),
				   .direction = SAFEDMA_FROM_CARD,
			   });
	return data;
}

static void reads_cancel_and_leave(uint64_t flags)
{
	const struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);

	for (int i = 0; i < QUEUED; i++)
		read_submit(&source, REGION_BYTES, flags);
	assert_eventually(subject_counters(&subject_sim).pieces == QUEUED);
	raw_channel_cancel(&source, 0, SAFEDMA_CANCEL_ALL);
	for (int i = 0; i < QUEUED; i++)
		assert_code(raw_channel_reap(&source).result, SAFEDMA_CODE_CANCELLED);
	close(source.fd);
}

static struct sim_record park(void)
{
	struct sim_record record = silent_source_start();

	reads_cancel_and_leave(SAFEDMA_EXPENDABLE);
	assert_eventually(guest_pinned_pages() == REGION_BYTES / PAGE);
	assert_int_equal(parked_bytes(), REGION_BYTES);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 0);
	return record;
}

/* Returns the losses that came with it. */
static uint64_t expect_frame(const struct raw_channel *source, struct sim_record *record,
			     const uint8_t *data, size_t place)
{
	const struct safedma_completion completion = raw_channel_reap(source);

	assert_code(completion.result, SAFEDMA_CODE_OK);
	assert_int_equal(completion.bytes, FRAME_BYTES);
	assert_int_equal(completion.packet, SAFEDMA_PACKET_ENDED);
	assert_int_equal(sim_checksum(data, FRAME_BYTES),
			 sim_record_nth(record, SIM_ENTRY_PACKET, place).checksum);
	return completion.lost;
}

static void a_parked_piece_hands_its_packet_to_an_owner_who_waits(void)
{
	struct sim_record record = park();
	const struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	const uint8_t *first = read_submit(&source, REGION_BYTES, 0);
	const uint8_t *second = read_submit(&source, REGION_BYTES, 0);

	usleep(50000);
	assert_int_equal(subject_counters(&subject_sim).pieces, QUEUED);
	source_speak();
	expect_frame(&source, &record, first, 0);
	expect_frame(&source, &record, second, 1);
	assert_eventually(guest_pinned_pages() == 2 * REGION_BYTES / PAGE);
	assert_int_equal(parked_bytes(), 0);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 0);
}

static void a_packet_frees_a_parked_piece_and_waits_for_the_next_owner(void)
{
	struct sim_record record = park();
	struct raw_channel source;

	source_speak();
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(parked_bytes(), 0);
	source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	expect_frame(&source, &record, read_submit(&source, REGION_BYTES, 0), 0);
	expect_frame(&source, &record, read_submit(&source, REGION_BYTES, 0), 1);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 0);
}

static void what_is_lost_behind_a_parked_packet_is_counted(void)
{
	struct sim_record record = park();
	struct raw_channel source;
	uint64_t lost;

	sim_set("frame_rate", "200");
	source_speak();
	assert_eventually(sim_record_count(&record, SIM_ENTRY_LOST) >= 3);
	sim_set("frame_rate", "0");
	source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	lost = expect_frame(&source, &record, read_submit(&source, REGION_BYTES, 0), 0);
	lost = expect_frame(&source, &record, read_submit(&source, REGION_BYTES, 0), 1) - lost;
	assert_int_equal(lost, sim_record_count(&record, SIM_ENTRY_LOST));
}

static void what_is_lost_after_a_parked_packet_has_gone_is_not_the_next_owners(void)
{
	struct sim_record record = park();
	struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	const uint8_t *data = read_submit(&source, REGION_BYTES, 0);

	sim_set("frame_rate", "200");
	source_speak();
	expect_frame(&source, &record, data, 0);
	close(source.fd);
	assert_eventually(sim_record_count(&record, SIM_ENTRY_LOST) >= 3);
	sim_set("frame_rate", "0");
	source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	assert_int_equal(expect_frame(&source, &record, read_submit(&source, REGION_BYTES, 0), 1),
			 0);
}

static void expect_loss_and_stop(const char *fault)
{
	struct sim_record record = park();
	const size_t stops = sim_record_count(&record, SIM_ENTRY_STOP);
	const uint64_t lost = subject_counters(&subject_sim).lost;

	sim_set("fault", fault);
	assert_eventually(guest_pinned_pages() == 0);
	assert_eventually(subject_counters(&subject_sim).lost == lost + 1);
	assert_eventually(sim_record_count(&record, SIM_ENTRY_STOP) > stops);
}

static void a_parked_piece_with_an_error_is_a_loss(void)
{
	expect_loss_and_stop("completes-with-error");
}

static void a_parked_piece_with_too_many_bytes_is_a_loss(void)
{
	expect_loss_and_stop("too-many-bytes");
}

static void a_parked_packet_spills_over_shorter_transfers(void)
{
	struct sim_record record = park();
	const struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);
	uint8_t *head = read_submit(&source, PAGE, 0);
	const uint8_t *rest = read_submit(&source, REGION_BYTES, 0);
	struct safedma_completion completion;

	source_speak();
	completion = raw_channel_reap(&source);
	assert_int_equal(completion.bytes, PAGE);
	assert_int_equal(completion.packet, SAFEDMA_PACKET_CONTINUES);
	completion = raw_channel_reap(&source);
	assert_int_equal(completion.bytes, FRAME_BYTES - PAGE);
	assert_int_equal(completion.packet, SAFEDMA_PACKET_RESUMED | SAFEDMA_PACKET_ENDED);
	memcpy(head + PAGE, rest, FRAME_BYTES - PAGE);
	assert_int_equal(sim_checksum(head, FRAME_BYTES),
			 sim_record_nth(&record, SIM_ENTRY_PACKET, 0).checksum);
}

static void an_owner_who_gives_up_behind_a_parked_piece_causes_no_reset(void)
{
	struct sim_record record = park();
	const struct raw_channel source = raw_channel_claim(SIM_CHANNEL_SOURCE);

	read_submit(&source, REGION_BYTES, 0);
	raw_channel_cancel(&source, 0, 0);
	assert_code(raw_channel_reap(&source).result, SAFEDMA_CODE_CANCELLED);
	close(source.fd);
	close(raw_channel_claim(SIM_CHANNEL_SOURCE).fd);
	assert_eventually(guest_pinned_pages() == REGION_BYTES / PAGE);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 0);
}

static void a_reset_frees_a_parked_piece(void)
{
	struct sim_record record = park();

	assert_succeeds(safedma_card_reset(subject_sim.device));
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(parked_bytes(), 0);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 1);
}

static void an_unbind_resets_the_card_before_it_frees_a_parked_piece(void)
{
	struct sim_record record = park();

	subject_unbind(&subject_sim);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 1);
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(subject_try_bind(&subject_sim), 0);
}

static void a_parked_piece_stays_pinned_in_a_quarantine(void)
{
	park();
	sim_set("fault", "never-completes,cannot-abort,reset-fails,function-reset-fails");
	assert_int_equal(safedma_card_reset(subject_sim.device), -ENOTRECOVERABLE);
	assert_int_equal(guest_pinned_pages(), REGION_BYTES / PAGE);
	sim_set("fault", "never-completes");
	assert_succeeds(safedma_card_reset(subject_sim.device));
}

static void memory_that_is_not_expendable_climbs_the_ladder(void)
{
	struct sim_record record = silent_source_start();

	reads_cancel_and_leave(0);
	assert_int_equal(sim_record_count(&record, SIM_ENTRY_RESET), 1);
	assert_eventually(guest_pinned_pages() == 0);
	assert_int_equal(parked_bytes(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_parked_piece_hands_its_packet_to_an_owner_who_waits),
		child_test(a_packet_frees_a_parked_piece_and_waits_for_the_next_owner),
		child_test(what_is_lost_behind_a_parked_packet_is_counted),
		child_test(what_is_lost_after_a_parked_packet_has_gone_is_not_the_next_owners),
		child_test(a_parked_piece_with_an_error_is_a_loss),
		child_test(a_parked_piece_with_too_many_bytes_is_a_loss),
		child_test(a_parked_packet_spills_over_shorter_transfers),
		child_test(an_owner_who_gives_up_behind_a_parked_piece_causes_no_reset),
		child_test(a_reset_frees_a_parked_piece),
		child_test(an_unbind_resets_the_card_before_it_frees_a_parked_piece),
		child_test(a_parked_piece_stays_pinned_in_a_quarantine),
		child_test(memory_that_is_not_expendable_climbs_the_ladder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
