// SPDX-License-Identifier: MIT
// guest: --card xdma --icount --kernel 6.12
// not on arm64: only the x86 guest counts instructions
/*
 * The instructions that a read costs, in the guest whose clock counts them. The reads use only the
 * nodes, so they also run on AMD's driver. Each is held against what it cost there, which
 * Documentation/performance.md gives.
 */
#include <stdio.h>

#include "xdma.h"

#define SAMPLES 15

#define AMD_PAGE 19277
#define AMD_ADJACENT_PAGES 153078
#define AMD_SCATTERED_PAGES 257461
#define AMD_HUGE_PAGES 5024959

static int figure_compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The median, with a card that takes one microsecond. Without a @mapped channel it reads the node. */
static uint64_t read_cost(const struct mapped_channel *mapped, uint8_t *memory, size_t bytes)
{
	const int fd = mapped ? -1 : xdma_open(&xdma_memory, "c2h_0", O_RDONLY);
	uint64_t costs[SAMPLES];

	memset(memory, 1, bytes);
	for (size_t i = 0; i < SAMPLES; i++) {
		const uint64_t start = monotonic_ns();

		if (mapped)
			mapped_channel_move(mapped, SAFEDMA_FROM_CARD, 0, 0, bytes);
		else
			assert_int_equal(pread(fd, memory, bytes, 0), bytes);
		costs[i] = monotonic_ns() - start;
	}
	if (!mapped)
		close(fd);
	qsort(costs, SAMPLES, sizeof(*costs), figure_compare);
	print_message("# %zu bytes%s: %llu instructions\n", bytes, mapped ? ", registered" : "",
		      (unsigned long long)costs[SAMPLES / 2]);
	return costs[SAMPLES / 2];
}

/* Small pages that follow each other, which only the splitting of a huge one is sure to give. */
static uint8_t *adjacent_pages_new(void)
{
	uint8_t *memory = memory_new_huge(2 * MIB);

	memset(memory, 1, 2 * MIB);
	assert_int_equal(madvise(memory, 2 * MIB, MADV_NOHUGEPAGE), 0);
	assert_int_equal(madvise(memory + MIB, PAGE, MADV_COLD), 0);
	return memory;
}

static void test_read_of_a_page(void **state __maybe_unused)
{
	assert_in_range(read_cost(NULL, memory_new(PAGE), PAGE), 1, AMD_PAGE);
}

static void test_read_of_adjacent_pages(void **state __maybe_unused)
{
	assert_in_range(read_cost(NULL, adjacent_pages_new(), MIB), 1, AMD_ADJACENT_PAGES * 8 / 10);
}

/* No page lies next to the one before it. Here the target of 0.8 is missed, as the manual says. */
static void test_read_of_scattered_pages(void **state __maybe_unused)
{
	uint8_t *memory = memory_new(MIB);

	for (size_t i = 0; i < MIB / PAGE; i++)
		memory[i * 37 * PAGE % MIB] = 1;
	assert_in_range(read_cost(NULL, memory, MIB), 1, AMD_SCATTERED_PAGES * 13 / 10);
}

static void test_read_of_huge_pages(void **state __maybe_unused)
{
	assert_in_range(read_cost(NULL, memory_new_huge(64 * MIB), 64 * MIB), 1,
			AMD_HUGE_PAGES / 2);
}

static void test_registered_transfer(void **state __maybe_unused)
{
	uint8_t *memory = memory_new(MIB);
	struct mapped_channel mapped =
		mapped_channel_open("xdma", 2, memory, MIB, SAFEDMA_FROM_CARD);

	assert_in_range(read_cost(&mapped, memory, MIB), 1, AMD_ADJACENT_PAGES / 5);
	mapped_channel_close(&mapped);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_read_of_a_page),
		cmocka_unit_test(test_read_of_adjacent_pages),
		cmocka_unit_test(test_read_of_scattered_pages),
		cmocka_unit_test(test_read_of_huge_pages),
		cmocka_unit_test(test_registered_transfer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
