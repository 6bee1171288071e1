// SPDX-License-Identifier: MIT
// guest: --card nvme
/* Behind an IOMMU a narrow card reaches all memory, but only so much of it at a time. */
#include "child.h"
#include "mapped_channel.h"
#include "watch.h"

#define DMA_BITS "26"
#define ADDRESSES (64 * MIB)
#define SLICE_BYTES (4 * MIB)
#define SEED 9

static void test_a_mapping_beyond_the_addresses_is_refused(void **state __maybe_unused)
{
	uint8_t *data = memory_new_huge(ADDRESSES), *page = memory_new(PAGE);
	struct safedma_mapping *mapping;
	struct safedma_region *region;
	struct mapped_channel mapped;

	subject_rebind_with(&subject_nvme, "dma_bits", DMA_BITS);
	mapped = mapped_channel_open("nvme", 0, page, PAGE, SAFEDMA_FROM_CARD);
	assert_succeeds(safedma_region_new(data, ADDRESSES, SAFEDMA_TO_CARD, 0, &region));
	assert_fails(safedma_mapping_new(mapped.card, region, SAFEDMA_TO_CARD, &mapping), ENOSPC,
		     SAFEDMA_CODE_ADDRESSES_FULL);
	assert_int_equal(safedma_error_asked(), ADDRESSES);
	assert_in_range(safedma_error_allowed(), 0, ADDRESSES - 1);
	assert_error_has("map less at a time");
	safedma_region_free(region);

	/* A one-shot maps a slice at a time, and the earlier mapping has come to no harm. */
	pattern_fill(data + ADDRESSES - PAGE, PAGE, SEED);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, ADDRESSES));
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, ADDRESSES - PAGE, PAGE);
	assert_true(pattern_holds(page, PAGE, SEED));
	mapped_channel_close(&mapped);
}

/* Maps a slice's worth again and again until no addresses are left, and then frees one. */
static void leave_room_for_one_slice(void (*use)(const struct mapped_channel *mapped))
{
	struct safedma_mapping *fillers[ADDRESSES / SLICE_BYTES];
	size_t count = 0;
	struct mapped_channel mapped;

	subject_rebind_with(&subject_nvme, "dma_bits", DMA_BITS);
	mapped = mapped_channel_open("nvme", 0, memory_new_huge(SLICE_BYTES), SLICE_BYTES,
				     SAFEDMA_TO_CARD);
	while (!safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &fillers[count]))
		assert_true(++count < ARRAY_SIZE(fillers));
	assert_int_equal(safedma_error_code(), SAFEDMA_CODE_ADDRESSES_FULL);
	safedma_mapping_free(fillers[--count]);
	use(&mapped);
}

static void move_four_slices(const struct mapped_channel *mapped)
{
	const size_t bytes = 4 * SLICE_BYTES;
	uint8_t *data = memory_new_huge(bytes);

	pattern_fill(data, bytes, SEED + 1);
	/* Only the slices' own addresses are to be in the IOMMU's queue of those not yet flushed. */
	usleep(100000);
	assert_succeeds(mapped_channel_oneshot(mapped, SAFEDMA_TO_CARD, data, 0, bytes));
	memset(data, 0, bytes);
	assert_succeeds(mapped_channel_oneshot(mapped, SAFEDMA_FROM_CARD, data, 0, bytes));
	assert_true(pattern_holds(data, bytes, SEED + 1));
}

static void a_one_shot_needs_addresses_for_one_slice_only(void)
{
	leave_room_for_one_slice(move_four_slices);
}

static void map_and_free(const struct mapped_channel *mapped)
{
	for (unsigned long round = 0; round < test_count(20, 500); round++) {
		struct safedma_mapping *mapping;

		assert_succeeds(safedma_mapping_new(mapped->card, mapped->region, SAFEDMA_TO_CARD,
						    &mapping));
		safedma_mapping_free(mapping);
	}
}

static void freed_addresses_can_be_mapped_again_at_once(void)
{
	leave_room_for_one_slice(map_and_free);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_one_shot_needs_addresses_for_one_slice_only),
		child_test(freed_addresses_can_be_mapped_again_at_once),
		nvme_test(test_a_mapping_beyond_the_addresses_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
