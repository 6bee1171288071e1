// SPDX-License-Identifier: MIT
// guest: --card nvme --card sim --iommu off --append swiotlb=32640,force
/* Cards that cannot reach the pages: the right data and a report, or a refusal that says why. */
#include <sched.h>

#include "child.h"
#include "marked_read.h"
#include "mapped_channel.h"
#include "watch.h"

#define BYTES (MIB + 3 * PAGE)
/* The guest asks for a little less, which is rounded up: arm64 would shrink the default size. */
#define POOL_BYTES (64 * MIB)
#define SLICE_BYTES (MIB / 2)
#define SPACER_BYTES (128 * KIB)
#define SHARE_KIB 32768
#define SEED 3

static void a_bounced_mapping_is_reported_and_moves_the_right_data(void)
{
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped;

	watch_restart();
	mapped = mapped_channel_open("nvme", 0, data, BYTES, SAFEDMA_BOTH_WAYS);
	assert_true(safedma_mapping_properties(mapped.mapping) & SAFEDMA_BOUNCED);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_BOUNCED).asked, BYTES);

	for (uint64_t seed = SEED; seed < SEED + 4; seed += 2) {
		pattern_fill(data, BYTES, seed);
		mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, BYTES);
		assert_true(mapped_channel_card_holds(&mapped, BYTES, seed));
		mapped_channel_load(&mapped, BYTES, seed + 1);
		mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
		assert_true(pattern_holds(data, BYTES, seed + 1));
	}
	assert_int_equal(card_counters_get(mapped.card).bounced_bytes, 8 * BYTES);
}

static void neither_a_transfer_nor_unmapping_undoes_the_cpus_writes(void)
{
	const size_t start = PAGE + 5, bytes = 2 * PAGE + 9;
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);
	struct safedma_transfer *transfer;

	mapped_channel_load(&mapped, bytes, SEED);
	sim_set("fault", "never-completes");
	transfer = mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, start, 0, bytes);
	pattern_fill(data, start, SEED + 1);
	pattern_fill(data + start + bytes, PAGE, SEED + 2);
	sim_let_go();
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_true(pattern_holds(data + start, bytes, SEED));
	assert_true(pattern_holds(data, start, SEED + 1));
	assert_true(pattern_holds(data + start + bytes, PAGE, SEED + 2));

	pattern_fill(data, BYTES, SEED + 3);
	mapped_channel_close(&mapped);
	assert_eventually(guest_pinned_pages() == 0);
	assert_true(pattern_holds(data, BYTES, SEED + 3));
}

/* Linux 6.1 finds a bounced byte by its offset in a 2 KiB slot, where this one is below the first's. */
static void a_region_that_starts_inside_a_bounce_slot_is_synced_anywhere(void)
{
	const size_t start = 16, offset = 2032, bytes = 2 * PAGE;
	uint8_t *data = memory_new(BYTES) + start;
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_ALIGNED, data, 4 * PAGE, SAFEDMA_BOTH_WAYS);

	pattern_fill(data + offset, bytes, SEED + 4);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, offset, 0, bytes);
	assert_true(mapped_channel_card_holds(&mapped, bytes, SEED + 4));
	mapped_channel_load(&mapped, bytes, SEED + 5);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, offset, 0, bytes);
	assert_true(pattern_holds(data + offset, bytes, SEED + 5));
}

/* The bounce pool has held other users' data, which the rest of the slot must not show. */
static void a_short_transfer_leaves_the_rest_of_its_memory_alone(void)
{
	const size_t frame_bytes = 320ULL * 240;
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_SOURCE, data, BYTES, SAFEDMA_FROM_CARD);
	struct safedma_transfer *transfer;

	pattern_fill(data + frame_bytes, BYTES - frame_bytes, SEED);
	transfer = mapped_channel_submit(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
	assert_succeeds(safedma_transfer_wait(transfer, PATIENCE_NS));
	assert_int_equal(safedma_transfer_moved(transfer), frame_bytes);
	assert_true(pattern_holds(data + frame_bytes, BYTES - frame_bytes, SEED));
}

static void a_buffer_larger_than_the_pool_is_refused_but_goes_in_one_shot(void)
{
	const size_t bytes = POOL_BYTES + 2 * MIB;
	struct mapped_channel mapped = mapped_channel_open("nvme", 0, NULL, 0, 0);
	uint8_t *data = memory_new_huge(bytes);

	assert_succeeds(safedma_region_new(data, bytes, SAFEDMA_BOTH_WAYS, 0, &mapped.region));
	guest_set("safedma", "max_bounced_kib", "1048576");
	assert_fails(
		safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_BOTH_WAYS, &mapped.mapping),
		ENOSPC, SAFEDMA_CODE_BOUNCE_FULL);
	assert_int_equal(safedma_error_asked(), bytes);
	assert_error_has("swiotlb=");
	guest_restore_parameters();

	pattern_fill(data, bytes, SEED);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, bytes));
	memset(data, 0, bytes);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, bytes));
	assert_true(pattern_holds(data, bytes, SEED));
}

/* Mapping one region again and again costs no memlock allowance. */
static void one_user_cannot_fill_the_pool(void)
{
	uint8_t *data = memory_new(MIB);
	struct safedma_mapping *mapping, *more;
	struct mapped_channel mapped;
	pid_t other;

	mapped = mapped_channel_open("nvme", 0, data, MIB, SAFEDMA_TO_CARD);
	for (int i = 1; i < SHARE_KIB / 1024; i++)
		assert_succeeds(
			safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &mapping));
	assert_fails(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &more),
		     EDQUOT, SAFEDMA_CODE_MAX_BOUNCED);
	assert_int_equal(safedma_error_allowed(), SHARE_KIB);
	assert_error_has("max_bounced_kib");
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, 512), EDQUOT,
		     SAFEDMA_CODE_MAX_BOUNCED);
	assert_figures(SHARE_KIB + PAGE / 1024, SHARE_KIB);

	other = child_fork();
	if (!other) {
		child_become(CHILD_UID);
		mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
		assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, MIB));
		_exit(0);
	}
	child_expect_success(other);
	safedma_mapping_free(mapping);
	assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &more));
}

static void a_one_shot_needs_room_for_one_slice_only(void)
{
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	uint8_t *data = memory_new(BYTES);

	pattern_fill(data, BYTES, SEED + 6);
	guest_set("safedma", "max_bounced_kib", "512");
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, BYTES));
	guest_restore_parameters();
	assert_true(mapped_channel_card_holds(&mapped, BYTES, SEED + 6));
}

/* A huge page's pages in reverse, so that none continues the one before it. */
static uint8_t *memory_without_runs(void)
{
	uint8_t *huge = memory_new_huge(HUGE_PAGE), *data = memory_new(BYTES);

	if (!guest_has_transparent_huge_pages())
		child_skip(
			"only a transparent huge page can be taken apart, and this kernel has none");
	memset(huge, 0, HUGE_PAGE);
	for (size_t done = 0; done < BYTES; done += PAGE)
		assert_ptr_equal(mremap(huge + HUGE_PAGE - PAGE - done, PAGE, PAGE,
					MREMAP_MAYMOVE | MREMAP_FIXED, data + done),
				 data + done);
	return data;
}

/* A run needs unbroken room in the pool. Single pages fit whatever room one slice has left. */
static void a_one_shot_goes_on_in_a_pool_with_room_for_one_slice(void)
{
	uint8_t *data = memory_without_runs();
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, SLICE_BYTES, SAFEDMA_TO_CARD);
	struct safedma_mapping *filler;

	guest_set("safedma", "max_bounced_kib", "1048576");
	while (!safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &filler))
		;
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_BOUNCE_FULL);
	safedma_mapping_free(mapped.mapping);

	pattern_fill(data, BYTES, SEED + 7);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, BYTES));
	memset(data, 0, BYTES);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, BYTES));
	assert_true(pattern_holds(data, BYTES, SEED + 7));
}

/* The pool gives out room in turn, so a page kept after each 128 KiB leaves no longer gap. */
static void pool_fragment(const struct mapped_channel *mapped, struct safedma_region *spacer)
{
	const int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);

	/* It has an area for each CPU. */
	for (int cpu = 0; cpu < cpus; cpu++) {
		cpu_set_t only;

		CPU_ZERO(&only);
		CPU_SET(cpu, &only);
		assert_int_equal(sched_setaffinity(0, sizeof(only), &only), 0);
		for (size_t kept = 0; kept < POOL_BYTES / SPACER_BYTES / cpus; kept++) {
			struct safedma_mapping *mapping;

			assert_succeeds(safedma_mapping_new(mapped->card, mapped->region,
							    SAFEDMA_TO_CARD, &mapping));
			assert_succeeds(safedma_mapping_new(mapped->card, spacer, SAFEDMA_TO_CARD,
							    &mapping));
			safedma_mapping_free(mapping);
		}
	}
}

static void small_mappings_all_over_the_pool_keep_no_transfer_out(void)
{
	struct mapped_channel hog = mapped_channel_open("sim", SIM_CHANNEL_DMA0, memory_new(PAGE),
							PAGE, SAFEDMA_TO_CARD);
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA1, NULL, 0, 0);
	uint8_t *data = memory_new_huge(HUGE_PAGE);
	struct safedma_region *spacer;

	pattern_fill(data, MIB, SEED + 8);
	assert_succeeds(safedma_region_new(data, SPACER_BYTES, SAFEDMA_TO_CARD, 0, &spacer));
	pool_fragment(&hog, spacer);

	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, MIB));
	memset(data, 0, MIB);
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA2, data, MIB, SAFEDMA_FROM_CARD);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, MIB);
	assert_true(pattern_holds(data, MIB, SEED + 8));
}

static void unbinding_a_card_gives_its_users_their_share_back(void)
{
	uint8_t *data = memory_new(MIB);

	guest_set("safedma", "max_bounced_kib", "1024");
	mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, MIB, SAFEDMA_TO_CARD);
	subject_unbind(&subject_sim);
	assert_int_equal(subject_try_bind(&subject_sim), 0);
	mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, MIB, SAFEDMA_TO_CARD);
}

/* The bytes are in the bounce slots until the driver ends the piece, and unbinding frees those. */
static void a_piece_that_is_ended_after_unbind_does_not_pass_for_moved(void)
{
	struct marked_read *marked = marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY);
	struct marked_read *later = marked_read_new(&subject_sim, SIM_CHANNEL_LIBRARY);

	marked_read_start(marked);
	marked_read_start(later);
	marked_read_expect(later, 0, SAFEDMA_CODE_OK);
	subject_unbind(&subject_sim);
	marked_read_expect(marked, ENODEV, SAFEDMA_CODE_CARD_GONE);
	assert_true(marked_read_is_untouched(marked));
	assert_int_equal(subject_try_bind(&subject_sim), 0);
}

/* Others would get the bounce slots that the card may still write, so they are never given back. */
static void unbinding_a_quarantined_card_gives_up_its_bounce_slots(void)
{
	struct marked_read *marked = marked_read_new(&subject_sim, SIM_CHANNEL_DMA0);

	watch_restart();
	sim_set("fault", SIM_UNSTOPPABLE);
	marked_read_start(marked);
	subject_unbind(&subject_sim);
	marked_read_expect(marked, ENOTRECOVERABLE, SAFEDMA_CODE_QUARANTINED);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_LEAKED).asked, MARKED_READ_BYTES);
	marked_read_close(marked);
	assert_int_equal(guest_pinned_pages(), MARKED_READ_PAGES);

	subject_renew(&subject_sim);
	subject_assert_works(&subject_sim);
	assert_true(marked_read_is_untouched(marked));
}

static void the_command_says_that_it_bounces(void)
{
	assert_int_equal(
		guest_run(
			"safedma card read 0000:01:00.0 /dev/null --length 1M 2>&1 | grep -c 'bounce buffers' | grep -qx 1"),
		0);
}

static void a_mask_too_narrow_for_the_memory_is_refused(void)
{
	uint8_t *data = memory_new(PAGE);
	struct mapped_channel mapped;

	if (guest_is_arm64())
		child_skip("this kernel binds no card that cannot reach all of the guest's RAM");
	subject_unbind(&subject_sim);
	sim_set("dma_bits", "28");
	assert_int_equal(subject_try_bind(&subject_sim), 0);
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE), ENOSPC,
		     SAFEDMA_CODE_NARROW_MASK);
	assert_succeeds(safedma_region_new(data, PAGE, SAFEDMA_BOTH_WAYS, 0, &mapped.region));
	assert_fails(
		safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_BOTH_WAYS, &mapped.mapping),
		ENOSPC, SAFEDMA_CODE_NARROW_MASK);
	assert_figures(31, 28);
	assert_error_has("IOMMU");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_bounced_mapping_is_reported_and_moves_the_right_data),
		child_test(neither_a_transfer_nor_unmapping_undoes_the_cpus_writes),
		child_test(a_region_that_starts_inside_a_bounce_slot_is_synced_anywhere),
		child_test(a_short_transfer_leaves_the_rest_of_its_memory_alone),
		child_test(a_buffer_larger_than_the_pool_is_refused_but_goes_in_one_shot),
		child_test(one_user_cannot_fill_the_pool),
		child_test(a_one_shot_needs_room_for_one_slice_only),
		child_test(a_one_shot_goes_on_in_a_pool_with_room_for_one_slice),
		child_test(small_mappings_all_over_the_pool_keep_no_transfer_out),
		child_test(unbinding_a_card_gives_its_users_their_share_back),
		child_test(a_piece_that_is_ended_after_unbind_does_not_pass_for_moved),
		child_test(unbinding_a_quarantined_card_gives_up_its_bounce_slots),
		child_test(the_command_says_that_it_bounces),
		child_test(a_mask_too_narrow_for_the_memory_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
