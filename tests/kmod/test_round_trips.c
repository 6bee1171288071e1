// SPDX-License-Identifier: MIT
// guest: --card edu --card nvme --card sim
// guest: --card edu --card nvme --card sim --iommu off
// timeout: 3600
/* Large transfers are exact from every kind of memory: 1 GiB under `make test-full`. */
#include "child.h"
#include "mapped_channel.h"

#define PROCESSES 4
#define READ_WRITE (PROT_READ | PROT_WRITE)

static size_t round_trip_bytes(void)
{
	return test_count(6 * MIB, GIB);
}

static void memory_spoil(uint8_t *data, size_t bytes)
{
	memset(data, 0xee, bytes);
}

/* Up on a mapping and down in one shot; then other bytes the other way round. */
static void round_trips_run(uint8_t *data, uint64_t seed)
{
	const size_t bytes = round_trip_bytes();
	struct mapped_channel mapped =
		mapped_channel_open("nvme", 0, data, bytes, SAFEDMA_BOTH_WAYS);

	pattern_fill(data, bytes, seed);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, bytes);
	memory_spoil(data, bytes);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, bytes));
	assert_true(pattern_holds(data, bytes, seed));

	pattern_fill(data, bytes, seed + 1);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, bytes));
	memory_spoil(data, bytes);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, bytes);
	assert_true(pattern_holds(data, bytes, seed + 1));
}

static void small_pages_come_back_exact(void)
{
	round_trips_run(memory_new(round_trip_bytes()), 10);
}

static void transparent_huge_pages_come_back_exact(void)
{
	if (!guest_has_transparent_huge_pages())
		child_skip("this kernel has no transparent huge pages");
	round_trips_run(memory_new_huge(round_trip_bytes()), 20);
	/* With larger pages, these are not of the size that smaps counts. */
	if (PAGE > 4 * KIB)
		assert_int_not_equal(
			guest_read_number(
				"/sys/kernel/mm/transparent_hugepage/hugepages-2048kB/stats/nr_anon"),
			0);
	else
		assert_int_equal(
			guest_run("grep -q 'AnonHugePages: *[1-9]' /proc/$PPID/smaps_rollup"), 0);
}

static void hugetlb_pages_come_back_exact(void)
{
	const int sharing = guest_is_older_than(5, 12) ? MAP_SHARED : MAP_PRIVATE;

	round_trips_run(memory_new_hugetlb(round_trip_bytes(), sharing), 30);
}

static void a_memfd_comes_back_exact(void)
{
	const size_t bytes = round_trip_bytes();

	round_trips_run(memory_map(memory_new_file(bytes), bytes, READ_WRITE, MAP_SHARED), 40);
}

/* The guest cannot hold four times the data, so each process moves its own a quarter at a time. */
static void process_run(unsigned int index)
{
	const size_t part = round_trip_bytes() / PROCESSES;
	const uint64_t base = index * round_trip_bytes();
	const uint64_t seed = 50 + index * PROCESSES;
	uint8_t *data = memory_new(part);
	struct mapped_channel mapped =
		mapped_channel_open("nvme", index, data, part, SAFEDMA_BOTH_WAYS);

	for (unsigned int i = 0; i < PROCESSES; i++) {
		pattern_fill(data, part, seed + i);
		mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, base + i * part, part);
	}
	for (unsigned int i = 0; i < PROCESSES; i++) {
		mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, base + i * part, part);
		assert_true(pattern_holds(data, part, seed + i));
	}
	_exit(0);
}

static void four_processes_at_once_each_get_their_own_data(void)
{
	pid_t children[PROCESSES];

	for (unsigned int i = 0; i < PROCESSES; i++) {
		children[i] = child_fork();
		if (!children[i])
			process_run(i);
	}
	for (unsigned int i = 0; i < PROCESSES; i++)
		child_expect_success(children[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(hugetlb_pages_come_back_exact),
		child_test(transparent_huge_pages_come_back_exact),
		child_test(small_pages_come_back_exact),
		child_test(a_memfd_comes_back_exact),
		child_test(four_processes_at_once_each_get_their_own_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
