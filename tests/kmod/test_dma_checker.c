// SPDX-License-Identifier: MIT
// guest: --card nvme --card sim
/*
 * What CONFIG_DMA_API_DEBUG would WARN about is refused on a kernel that has it, and works on any
 * other. The rig finds the WARN.
 */
#include "child.h"
#include "mapped_channel.h"

#define MAX_USES 8

static void assert_only_the_checker_refuses(int ret)
{
	if (!guest_has_dma_checker()) {
		assert_succeeds(ret);
		return;
	}
	assert_fails(ret, ENOSPC, SAFEDMA_CODE_CHECKER_FULL);
	assert_figures(MAX_USES + 1, MAX_USES);
	assert_error_has("CONFIG_DMA_API_DEBUG");
}

static int map(const struct mapped_channel *mapped, uint32_t directions,
	       struct safedma_mapping **mapping)
{
	return safedma_mapping_new(mapped->card, mapped->region, directions, mapping);
}

static void a_ninth_writable_mapping_waits_for_one_to_end(void)
{
	uint8_t *data = memory_new(PAGE);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, PAGE, SAFEDMA_BOTH_WAYS);
	struct safedma_mapping *mapping, *other;

	for (int uses = 1; uses < MAX_USES; uses++)
		assert_succeeds(map(&mapped, SAFEDMA_FROM_CARD, &mapping));
	assert_only_the_checker_refuses(map(&mapped, SAFEDMA_FROM_CARD, &other));
	assert_only_the_checker_refuses(
		mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, PAGE));

	/* Neither reading nor another cache line counts. */
	assert_succeeds(map(&mapped, SAFEDMA_TO_CARD, &other));
	assert_succeeds(
		mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data + PAGE / 2, 0, PAGE / 2));

	safedma_mapping_free(mapping);
	assert_succeeds(map(&mapped, SAFEDMA_BOTH_WAYS, &mapping));
}

static void the_count_is_over_all_cards(void)
{
	struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_DMA0, memory_new(PAGE), PAGE, SAFEDMA_BOTH_WAYS);
	struct safedma_mapping *mapping;

	mapped.card = card_open_by_name("nvme");
	for (int uses = 1; uses < MAX_USES; uses++)
		assert_succeeds(map(&mapped, SAFEDMA_FROM_CARD, &mapping));
	assert_only_the_checker_refuses(map(&mapped, SAFEDMA_FROM_CARD, &mapping));
}

static void a_page_counts_each_time_that_a_range_repeats_it(void)
{
	const size_t bytes = (MAX_USES + 1) * PAGE;
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	const int file = memory_new_file(PAGE);
	uint8_t *data = memory_new(bytes);

	for (uint8_t *page = data; page < data + bytes; page += PAGE)
		assert_ptr_equal(
			mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0),
			page);
	assert_only_the_checker_refuses(
		mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, bytes));
	/* The refusal has left nothing counted. */
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, bytes - PAGE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(a_ninth_writable_mapping_waits_for_one_to_end),
		child_test(the_count_is_over_all_cards),
		child_test(a_page_counts_each_time_that_a_range_repeats_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
