// SPDX-License-Identifier: MIT
// guest: --card sim
/* Bad ranges are refused with their figures, before the card sees anything. */
#include "child.h"
#include "mapped_channel.h"

#define BYTES (16 * PAGE)
#define WINDOW_BYTES (8 * GIB)

static void *address_of(uintptr_t number)
{
	return (void *)number; /* NOLINT(performance-no-int-to-ptr) */
}

static int pin(void *data, uint64_t bytes, uint32_t directions, uint64_t flags)
{
	struct safedma_region *region;
	int ret = safedma_region_new(data, bytes, directions, flags, &region);

	safedma_region_free(region);
	return ret;
}

static void bad_memory_is_refused_for_regions_and_one_shots_alike(void)
{
	uint8_t *data = memory_new(BYTES);
	const struct {
		void *data;
		uint64_t bytes;
		int errnum;
		enum safedma_code code;
	} cases[] = {
		{ data, 0, EINVAL, SAFEDMA_CODE_ZERO_LENGTH },
		{ data, UINT64_MAX, EOVERFLOW, SAFEDMA_CODE_RANGE_WRAPS },
		{ data, -(uintptr_t)data + PAGE, EOVERFLOW, SAFEDMA_CODE_RANGE_WRAPS },
		{ address_of(-PAGE), 2 * PAGE, EOVERFLOW, SAFEDMA_CODE_RANGE_WRAPS },
		{ address_of(0xffffffff81000000), PAGE, EFAULT, SAFEDMA_CODE_NOT_USER_MEMORY },
		{ address_of(0xffff888000000000), PAGE, EFAULT, SAFEDMA_CODE_NOT_USER_MEMORY },
		{ NULL, PAGE, EFAULT, SAFEDMA_CODE_HOLE },
	};
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	const uint64_t pieces = card_counters_get(mapped.card).pieces;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails(pin(cases[i].data, cases[i].bytes, SAFEDMA_BOTH_WAYS, 0),
			     cases[i].errnum, cases[i].code);
		assert_true(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, cases[i].data, 0,
						   cases[i].bytes) < 0);
		/* So long a range is past the window too, and either answer is right. */
		if (safedma_error_code() != SAFEDMA_CODE_PAST_WINDOW ||
		    cases[i].bytes < WINDOW_BYTES)
			assert_int_equal(safedma_error_code(), cases[i].code);
	}
	assert_int_equal(card_counters_get(mapped.card).pieces, pieces);
}

static void a_transfer_must_fit_its_region_and_its_window(void)
{
	const struct {
		uint64_t offset, card_offset, bytes;
		int errnum;
		enum safedma_code code;
		uint64_t asked, allowed;
	} cases[] = {
		{ 0, 0, 0, EINVAL, SAFEDMA_CODE_ZERO_LENGTH, 0, 0 },
		{ 0, 0, BYTES + 1, ERANGE, SAFEDMA_CODE_PAST_REGION, BYTES + 1, BYTES },
		{ BYTES, 0, 1, ERANGE, SAFEDMA_CODE_PAST_REGION, BYTES + 1, BYTES },
		{ 4 * GIB, 0, 1, ERANGE, SAFEDMA_CODE_PAST_REGION, 4 * GIB + 1, BYTES },
		{ UINT64_MAX, 0, 2, EOVERFLOW, SAFEDMA_CODE_RANGE_WRAPS, 2, 0 },
		{ 0, UINT64_MAX, 2, EOVERFLOW, SAFEDMA_CODE_RANGE_WRAPS, 2, 0 },
		{ 0, WINDOW_BYTES - 1, 2, ERANGE, SAFEDMA_CODE_PAST_WINDOW, WINDOW_BYTES + 1,
		  WINDOW_BYTES },
		{ 0, WINDOW_BYTES, 1, ERANGE, SAFEDMA_CODE_PAST_WINDOW, WINDOW_BYTES + 1,
		  WINDOW_BYTES },
	};
	struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_DMA0, memory_new(BYTES), BYTES, SAFEDMA_BOTH_WAYS);
	const uint64_t pieces = card_counters_get(mapped.card).pieces;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails(mapped_channel_run(&mapped,
						mapped_channel_request(
							&mapped, SAFEDMA_FROM_CARD, cases[i].offset,
							cases[i].card_offset, cases[i].bytes)),
			     cases[i].errnum, cases[i].code);
		assert_figures(cases[i].asked, cases[i].allowed);
	}
	assert_int_equal(card_counters_get(mapped.card).pieces, pieces);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, BYTES - 1, WINDOW_BYTES - 1, 1);
}

static void a_transfer_must_keep_the_channels_alignment(void)
{
	struct mapped_channel mapped = mapped_channel_open(
		"sim", SIM_CHANNEL_ALIGNED, memory_new(BYTES) + 8, PAGE, SAFEDMA_BOTH_WAYS);

	assert_fails(mapped_channel_run(&mapped,
					mapped_channel_request(&mapped, SAFEDMA_TO_CARD, 0, 0, 64)),
		     EINVAL, SAFEDMA_CODE_HOST_ALIGNMENT);
	assert_figures(8, 64);
	assert_fails(mapped_channel_run(
			     &mapped, mapped_channel_request(&mapped, SAFEDMA_TO_CARD, 56, 65, 64)),
		     EINVAL, SAFEDMA_CODE_CARD_ALIGNMENT);
	assert_figures(65, 64);
	assert_fails(mapped_channel_run(
			     &mapped, mapped_channel_request(&mapped, SAFEDMA_TO_CARD, 56, 64, 63)),
		     EINVAL, SAFEDMA_CODE_LENGTH_ALIGNMENT);
	assert_figures(63, 64);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 56, 64, 64);
}

static void without_coherence_a_read_must_fill_its_cache_lines(void)
{
	const uint64_t line = 64;
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped;

	if (!guest_is_arm64())
		child_skip("all DMA is coherent on x86");
	subject_rebind_with(&subject_sim, "coherent", "0");
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data + 24, 0, line), EINVAL,
		     SAFEDMA_CODE_HOST_ALIGNMENT);
	assert_figures(24, line);
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, 100), EINVAL,
		     SAFEDMA_CODE_LENGTH_ALIGNMENT);
	assert_figures(100, line);

	pattern_fill(data + 24, line, 1);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data + 24, 1, 100));
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data + PAGE, 1, line));
	assert_true(pattern_holds(data + PAGE, line, 1));
	subject_rebind_with(&subject_sim, "coherent", "1");
}

static void a_card_gets_only_the_directions_that_were_asked_for(void)
{
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_TO_CARD);
	struct mapped_channel source = mapped_channel_open("sim", SIM_CHANNEL_SOURCE, NULL, 0, 0);
	struct safedma_request request = mapped_channel_request(&mapped, SAFEDMA_TO_CARD, 0, 0, 1);
	struct safedma_mapping *mapping;

	assert_fails(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_BOTH_WAYS, &mapping),
		     EACCES, SAFEDMA_CODE_DIRECTION_DENIED);
	assert_fails(mapped_channel_run(
			     &mapped, mapped_channel_request(&mapped, SAFEDMA_FROM_CARD, 0, 0, 1)),
		     EACCES, SAFEDMA_CODE_DIRECTION_DENIED);
	assert_figures(SAFEDMA_FROM_CARD, SAFEDMA_TO_CARD);
	assert_fails(mapped_channel_run(
			     &mapped, mapped_channel_request(&mapped, SAFEDMA_BOTH_WAYS, 0, 0, 1)),
		     EINVAL, SAFEDMA_CODE_BAD_DIRECTION);
	assert_fails(pin(data, BYTES, 0, 0), EINVAL, SAFEDMA_CODE_BAD_DIRECTION);
	request.window = SIM_WINDOW_ROM;
	assert_fails(mapped_channel_run(&mapped, request), EACCES, SAFEDMA_CODE_DIRECTION_DENIED);
	request.window = SIM_NR_WINDOWS;
	assert_fails(mapped_channel_run(&mapped, request), ENOENT, SAFEDMA_CODE_NO_WINDOW);
	assert_fails(mapped_channel_oneshot(&source, SAFEDMA_TO_CARD, data, 0, 1), EACCES,
		     SAFEDMA_CODE_DIRECTION_DENIED);
	assert_fails(mapped_channel_oneshot(&source, SAFEDMA_FROM_CARD, data, 1, 1), EINVAL,
		     SAFEDMA_CODE_STREAM_ADDRESS);
}

static void whole_pages_can_be_demanded(void)
{
	uint8_t *data = memory_new(BYTES);

	assert_fails(pin(data + 1, PAGE, SAFEDMA_TO_CARD, SAFEDMA_WHOLE_PAGES), EINVAL,
		     SAFEDMA_CODE_PARTIAL_PAGE);
	assert_figures(1, PAGE);
	assert_fails(pin(data, PAGE + 7, SAFEDMA_TO_CARD, SAFEDMA_WHOLE_PAGES), EINVAL,
		     SAFEDMA_CODE_PARTIAL_PAGE);
	assert_figures(7, PAGE);
	assert_succeeds(pin(data, BYTES, SAFEDMA_TO_CARD, SAFEDMA_WHOLE_PAGES));
}

/* The flaw lies beyond the first batch of pins, and the whole allowance is needed afterwards. */
static void a_partial_pin_names_the_offset_and_undoes_its_charge(void)
{
	const uint64_t start = 100, flaw = 3 * MIB + PAGE, bytes = 6 * MIB;
	uint8_t *holed = memory_new(bytes + PAGE), *guarded = memory_new(bytes + PAGE);
	uint8_t *cut = memory_map(memory_new_file(flaw), bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
	uint8_t *whole = memory_new(DEFAULT_MEMLOCK);

	child_become(CHILD_UID);
	assert_int_equal(munmap(holed + flaw, PAGE), 0);
	assert_fails(pin(holed + start, bytes, SAFEDMA_TO_CARD, 0), EFAULT, SAFEDMA_CODE_HOLE);
	assert_figures(bytes, flaw - start);
	assert_fails(pin(cut, bytes, SAFEDMA_BOTH_WAYS, 0), EFAULT, SAFEDMA_CODE_HOLE);
	assert_figures(bytes, flaw);

	assert_int_equal(mprotect(guarded + flaw, PAGE, PROT_READ), 0);
	assert_fails(pin(guarded + start, bytes, SAFEDMA_FROM_CARD, 0), EFAULT,
		     SAFEDMA_CODE_PROTECTED);
	assert_figures(bytes, flaw - start);
	assert_succeeds(pin(guarded + start, bytes, SAFEDMA_TO_CARD, 0));
	assert_int_equal(mprotect(guarded + flaw, PAGE, PROT_NONE), 0);
	assert_fails(pin(guarded + start, bytes, SAFEDMA_TO_CARD, 0), EFAULT,
		     SAFEDMA_CODE_PROTECTED);

	assert_succeeds(pin(whole, DEFAULT_MEMLOCK, SAFEDMA_BOTH_WAYS, 0));
}

static void a_one_shot_names_a_hole_by_its_offset_in_the_whole_range(void)
{
	const uint64_t flaw = 9 * MIB + PAGE, bytes = 12 * MIB;
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	uint8_t *data = memory_new(bytes);

	assert_int_equal(munmap(data + flaw, PAGE), 0);
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, bytes), EFAULT,
		     SAFEDMA_CODE_HOLE);
	assert_figures(bytes, flaw);
	assert_eventually(guest_pinned_pages() == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(bad_memory_is_refused_for_regions_and_one_shots_alike),
		child_test(a_transfer_must_fit_its_region_and_its_window),
		child_test(a_transfer_must_keep_the_channels_alignment),
		child_test(without_coherence_a_read_must_fill_its_cache_lines),
		child_test(a_card_gets_only_the_directions_that_were_asked_for),
		child_test(whole_pages_can_be_demanded),
		child_test(a_partial_pin_names_the_offset_and_undoes_its_charge),
		child_test(a_one_shot_names_a_hole_by_its_offset_in_the_whole_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
