// SPDX-License-Identifier: MIT
/* The module's range arithmetic, compiled as a program and held against 128-bit arithmetic. */
#include "lib/seed.h"

#include "../../kmod/base/range.c" /* NOLINT(bugprone-suspicious-include) */
#include "../../kmod/base/result.c" /* NOLINT(bugprone-suspicious-include) */

typedef unsigned __int128 wide;

static unsigned int seed;

/* Mostly at or beside an edge: 0, a power of two, 2^64, or @related and what it lacks to 2^64. */
static u64 figure(u64 related)
{
	const u64 any = (u64)rand_r(&seed) << 33 ^ (u64)rand_r(&seed) << 16 ^ (u64)rand_r(&seed);
	const u64 edges[] = { 0,	1ULL << seed_below(&seed, 64), related,
			      -related, any >> seed_below(&seed, 64),  any };
	const u64 steps[] = { 0, 0, 0, 1, 2, PAGE_SIZE - 1, PAGE_SIZE };
	const u64 edge = seed_pick(&seed, edges), step = seed_pick(&seed, steps);

	return seed_below(&seed, 2) ? edge + step : edge - step;
}

static struct safedma_result refusal(enum safedma_code code, int error, u64 asked, u64 allowed)
{
	return (struct safedma_result){ code, error, asked, allowed };
}

static void assert_outcome(int ret, const struct safedma_result *got, struct safedma_result wanted)
{
	assert_int_equal(got->code, wanted.code);
	assert_int_equal(got->asked, wanted.asked);
	assert_int_equal(got->allowed, wanted.allowed);
	assert_int_equal(got->error, wanted.error);
	assert_int_equal(-ret, wanted.error);
}

/* Each returns the code that it expected. */
static unsigned int bounds_try(void)
{
	const u64 start = figure(0), length = figure(start), size = figure(start + length);
	const wide end = (wide)start + length;
	struct safedma_result wanted = {}, got = {};

	if (!length)
		wanted = refusal(SAFEDMA_CODE_ZERO_LENGTH, EINVAL, 0, 0);
	else if (end > UINT64_MAX)
		wanted = refusal(SAFEDMA_CODE_RANGE_WRAPS, EOVERFLOW, length, 0);
	assert_outcome(safedma_range_check(start, length, &got), &got, wanted);
	if (!wanted.code && end > size)
		wanted = refusal(SAFEDMA_CODE_PAST_WINDOW, ERANGE, end, size);
	assert_outcome(
		safedma_range_check_within(start, length, size, SAFEDMA_CODE_PAST_WINDOW, &got),
		&got, wanted);
	return wanted.code;
}

static unsigned int alignment_try(void)
{
	const struct safedma_range range = { .length = figure(0), .card_offset = figure(0) };
	const u32 alignment = 1U << seed_below(&seed, 13);
	const u64 host = figure(0);
	struct safedma_result wanted = {}, got = {};

	if (host % alignment)
		wanted = refusal(SAFEDMA_CODE_HOST_ALIGNMENT, EINVAL, host % alignment, alignment);
	else if (range.card_offset % alignment)
		wanted = refusal(SAFEDMA_CODE_CARD_ALIGNMENT, EINVAL, range.card_offset, alignment);
	else if (range.length % alignment)
		wanted = refusal(SAFEDMA_CODE_LENGTH_ALIGNMENT, EINVAL, range.length, alignment);
	assert_outcome(safedma_range_check_aligned(&range, host, alignment, &got), &got, wanted);
	return wanted.code;
}

static unsigned int congruence_try(void)
{
	const struct safedma_range range = { .length = figure(0), .card_offset = figure(0) };
	const u32 modulus = 1U << seed_below(&seed, 13);
	const u64 host = figure(range.card_offset);
	const u64 excess = (host % modulus + modulus - range.card_offset % modulus) % modulus;
	struct safedma_result wanted = {}, got = {};

	if (excess)
		wanted = refusal(SAFEDMA_CODE_INCONGRUENT, EINVAL, excess, modulus);
	assert_outcome(safedma_range_check_congruent(&range, host, modulus, &got), &got, wanted);
	return wanted.code;
}

/* A line is shared if the byte before the range, or the one after it, lies in a line of the range. */
static unsigned int cache_lines_try(void)
{
	const struct safedma_range range = {
		.length = figure(0) ?: 1,
		.card_offset = figure(0),
		.direction = seed_below(&seed, 2) ? SAFEDMA_FROM_CARD : SAFEDMA_TO_CARD,
	};
	const u32 line = 1U << seed_below(&seed, 9);
	const bool written = range.direction == SAFEDMA_FROM_CARD;
	const wide start = figure(0) ?: line, end = start + range.length;
	struct safedma_result wanted = {}, got = {};

	if (written && (start - 1) / line == start / line)
		wanted = refusal(SAFEDMA_CODE_HOST_ALIGNMENT, EINVAL, start % line, line);
	else if (written && (end - 1) / line == end / line)
		wanted = refusal(SAFEDMA_CODE_LENGTH_ALIGNMENT, EINVAL, range.length, line);
	assert_outcome(safedma_range_check_cache_lines(&range, start, line, &got), &got, wanted);
	return wanted.code;
}

static unsigned int pages_try(void)
{
	const u64 start = figure(0), length = figure(start);
	const wide end = (wide)start + length;
	struct safedma_result wanted = {}, got = {};

	if (length && end <= UINT64_MAX)
		assert_int_equal(safedma_range_pages(start, length),
				 (start % PAGE_SIZE + (wide)length + PAGE_SIZE - 1) / PAGE_SIZE);
	if (start % PAGE_SIZE)
		wanted = refusal(SAFEDMA_CODE_PARTIAL_PAGE, EINVAL, start % PAGE_SIZE, PAGE_SIZE);
	else if (end % PAGE_SIZE)
		wanted = refusal(SAFEDMA_CODE_PARTIAL_PAGE, EINVAL, end % PAGE_SIZE, PAGE_SIZE);
	assert_outcome(safedma_range_check_whole_pages(start, length, &got), &got, wanted);
	return wanted.code;
}

static unsigned int slots_try(void)
{
	const u32 slots = (u32)figure(0) ?: 1;
	const u64 stride = figure(UINT64_MAX / slots), bytes = figure(stride * (slots - 1));
	const wide whole = (wide)stride * (slots - 1) + bytes;
	struct safedma_result wanted = {}, got = {};
	u64 length = 0;

	if (whole > UINT64_MAX)
		wanted = refusal(SAFEDMA_CODE_RANGE_WRAPS, EOVERFLOW, stride, 0);
	assert_outcome(safedma_range_of_slots(slots, stride, bytes, &length, &got), &got, wanted);
	assert_true(wanted.code || length == whole);
	return wanted.code;
}

/* Returns whether the range had to be cut. */
static unsigned int slice_try(void)
{
	const u64 size = PAGE_SIZE << seed_below(&seed, 11);
	const u64 start = figure(0), length = figure(size) ?: 1;
	const u64 slice = safedma_range_slice(start, length, size);

	if (length <= size) {
		assert_int_equal(slice, length);
		return false;
	}
	assert_in_range(slice, size - PAGE_SIZE + 1, size);
	assert_int_equal(((wide)start + slice) % PAGE_SIZE, 0);
	return true;
}

struct property {
	unsigned int (*try)(void);
	/* The trials must bring about this many different ones, or they have tested too little. */
	unsigned int outcomes;
};

static void property_holds(void **state)
{
	const struct property *property = *state;
	bool seen[ARRAY_SIZE(errno_of_code)] = {};
	unsigned int outcomes = 0;

	seed = seed_choose();
	for (unsigned long round = 0; round < test_count(100000, 5000000); round++) {
		const unsigned int outcome = property->try();

		outcomes += !seen[outcome];
		seen[outcome] = true;
	}
	assert_int_equal(outcomes, property->outcomes);
}

int main(void)
{
	static struct property bounds = { bounds_try, 4 }, alignment = { alignment_try, 4 },
			       pages = { pages_try, 2 }, slots = { slots_try, 2 },
			       slice = { slice_try, 2 }, congruence = { congruence_try, 2 },
			       cache_lines = { cache_lines_try, 3 };
	const struct CMUnitTest tests[] = {
		{ "a_range_passes_only_if_it_has_bytes_and_fits", property_holds, NULL, NULL,
		  &bounds },
		{ "the_first_misaligned_figure_is_named", property_holds, NULL, NULL, &alignment },
		{ "address_and_card_offset_must_be_congruent", property_holds, NULL, NULL,
		  &congruence },
		{ "a_range_from_the_card_shares_no_cache_line", property_holds, NULL, NULL,
		  &cache_lines },
		{ "pages_are_counted_and_partial_ones_found", property_holds, NULL, NULL, &pages },
		{ "slots_add_up_or_are_refused", property_holds, NULL, NULL, &slots },
		{ "a_slice_is_the_whole_or_ends_with_a_page", property_holds, NULL, NULL, &slice },
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
