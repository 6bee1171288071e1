// SPDX-License-Identifier: MIT
// guest: --card sim
/* Kinds of memory: repeated, huge, copy-on-write, swapped, file-backed, secret and I/O pages. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mount.h>
#include <sys/swap.h>
#include <sys/syscall.h>

#include "child.h"
#include "mapped_channel.h"

#define BYTES (16 * PAGE)
#define SEED 11
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define DISK "/dev/vda"
#define DISK_FOLDER "/tmp/disk"
#define SWAP "/dev/vdb"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_SWAPPED (1ULL << 62)
#define PAGEMAP_FRAME ((1ULL << 55) - 1)
#define PAGE_FLAG_DIRTY (1ULL << 4)

static uint64_t table_entry(const char *path, uint64_t index)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t entry;

	assert_int_equal(pread(fd, &entry, sizeof(entry), (off_t)(index * sizeof(entry))),
			 sizeof(entry));
	close(fd);
	return entry;
}

static uint64_t pagemap_entry(const uint8_t *page)
{
	return table_entry("/proc/self/pagemap", (uintptr_t)page / PAGE);
}

static bool page_is_dirty(const uint8_t *page)
{
	assert_true(pagemap_entry(page) & PAGEMAP_PRESENT);
	return table_entry("/proc/kpageflags", pagemap_entry(page) & PAGEMAP_FRAME) &
	       PAGE_FLAG_DIRTY;
}

static struct safedma_region_info region_info(const struct safedma_region *region)
{
	struct safedma_region_info info = { .size = sizeof(info) };

	assert_succeeds(safedma_region_get_info(region, &info));
	return info;
}

/* Maps the first page of @fd over each page of new memory. */
static uint8_t *page_repeat(int fd)
{
	uint8_t *data = memory_new(BYTES);

	for (uint8_t *page = data; page < data + BYTES; page += PAGE)
		assert_ptr_equal(mmap(page, PAGE, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0), page);
	return data;
}

static void one_page_mapped_many_times_makes_as_many_runs(void)
{
	uint8_t *data = page_repeat(memory_new_file(PAGE)), *back = memory_new(BYTES);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_TO_CARD);

	assert_int_equal(region_info(mapped.region).runs, BYTES / PAGE);
	assert_int_equal(guest_pinned_pages(), BYTES / PAGE);
	pattern_fill(data, PAGE, SEED);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, BYTES);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, back, 0, BYTES));
	for (size_t offset = 0; offset < BYTES; offset += PAGE)
		assert_true(pattern_holds(back + offset, PAGE, SEED));
}

static void runs_merge_exactly_where_pages_are_consecutive(void)
{
	const size_t bytes = 4 * MIB;
	uint8_t *data = memory_new(bytes);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, bytes, SAFEDMA_BOTH_WAYS);
	uint64_t runs = 0, next = 0;

	for (size_t offset = 0; offset < bytes; offset += PAGE) {
		const uint64_t frame = pagemap_entry(data + offset) & PAGEMAP_FRAME;

		runs += frame != next;
		next = frame + 1;
	}
	assert_int_equal(region_info(mapped.region).runs, runs);
}

/* The range starts inside one huge page and ends inside the next. */
static void huge_pages_try(uint8_t *data)
{
	const size_t start = HUGE_PAGE - 5 * PAGE - 3, rest = 2 * HUGE_PAGE - start - BYTES;
	struct mapped_channel mapped;

	pattern_fill(data, start, SEED);
	pattern_fill(data + start + BYTES, rest, SEED);
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, data + start, BYTES,
				     SAFEDMA_BOTH_WAYS);
	assert_in_range(region_info(mapped.region).runs, 1, 2);
	assert_int_equal(region_info(mapped.region).charged_bytes, 2 * HUGE_PAGE);
	assert_int_equal(guest_pinned_pages(), BYTES / PAGE + 1);

	mapped_channel_load(&mapped, BYTES, SEED + 1);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
	assert_true(pattern_holds(data + start, BYTES, SEED + 1));
	assert_true(pattern_holds(data, start, SEED));
	assert_true(pattern_holds(data + start + BYTES, rest, SEED));
}

static void a_range_may_start_inside_a_transparent_huge_page(void)
{
	if (!guest_has_transparent_huge_pages())
		child_skip("this kernel has no transparent huge pages");
	huge_pages_try(memory_new_huge(2 * HUGE_PAGE));
}

static void a_range_may_start_inside_a_hugetlb_page(void)
{
	const int sharing = guest_is_older_than(5, 12) ? MAP_SHARED : MAP_PRIVATE;

	huge_pages_try(memory_new_hugetlb(2 * HUGE_PAGE, sharing));
}

static void private_hugetlb_memory_follows_its_owner_through_a_fork_or_is_refused(void)
{
	struct safedma_region *region;
	struct mapped_channel mapped;
	uint8_t *data = memory_new_hugetlb(HUGE_PAGE, MAP_PRIVATE);

	if (guest_is_older_than(5, 12)) {
		assert_fails(safedma_region_new(data, BYTES, SAFEDMA_BOTH_WAYS, 0, &region), EFAULT,
			     SAFEDMA_CODE_PRIVATE_HUGETLB);
		return;
	}
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);
	if (!child_fork())
		pause();
	pattern_fill(data, BYTES, SEED);
	mapped_channel_load(&mapped, BYTES, SEED + 1);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
	assert_true(pattern_holds(data, BYTES, SEED + 1));
}

static void later_writes_reach_the_card(uint8_t *data)
{
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_TO_CARD);

	pattern_fill(data, BYTES, SEED + 1);
	mapped_channel_load(&mapped, BYTES, SEED);
	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, BYTES);
	assert_true(mapped_channel_card_holds(&mapped, BYTES, SEED + 1));
	assert_fails(mapped_channel_run(&mapped, mapped_channel_request(&mapped, SAFEDMA_FROM_CARD,
									0, 0, BYTES)),
		     EACCES, SAFEDMA_CODE_DIRECTION_DENIED);
	mapped_channel_close(&mapped);
}

static void a_read_only_pin_of_untouched_memory_sees_later_writes(void)
{
	uint8_t *zero_pages = memory_new(BYTES);

	later_writes_reach_the_card(memory_new(BYTES));
	for (size_t offset = 0; offset < BYTES; offset += PAGE)
		assert_int_equal(zero_pages[offset], 0);
	later_writes_reach_the_card(zero_pages);
}

static void a_read_only_pin_of_copy_on_write_memory_sees_later_writes(void)
{
	uint8_t *file_copy =
		memory_map(memory_new_file(BYTES), BYTES, READ_WRITE, MAP_PRIVATE | MAP_POPULATE);
	uint8_t *forked = memory_new(BYTES);

	later_writes_reach_the_card(
		memory_map(memory_new_file(BYTES), BYTES, READ_WRITE, MAP_PRIVATE));
	pattern_fill(forked, BYTES, SEED);
	if (!child_fork())
		pause();
	later_writes_reach_the_card(forked);
	later_writes_reach_the_card(file_copy);
}

static void secret_memory_is_refused(void)
{
	int fd = (int)syscall(SYS_memfd_secret, 0);
	struct safedma_region *region;
	uint8_t *data;

	if (fd < 0)
		child_skip("this kernel has no secret memory");
	assert_int_equal(ftruncate(fd, PAGE), 0);
	data = memory_map(fd, PAGE, READ_WRITE, MAP_SHARED);
	data[0] = 1;
	for (uint32_t directions = SAFEDMA_TO_CARD; directions <= SAFEDMA_BOTH_WAYS; directions++)
		assert_fails(safedma_region_new(data, PAGE, directions, 0, &region), EFAULT,
			     SAFEDMA_CODE_UNPINNABLE);
}

static void io_memory_is_refused(void)
{
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	struct safedma_region *region;
	void *data = MAP_FAILED;
	glob_t bars;

	assert_int_equal(glob("/sys/bus/pci/devices/*/resource[0-5]", 0, NULL, &bars), 0);
	for (size_t i = 0; data == MAP_FAILED && i < bars.gl_pathc; i++)
		data = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(bars.gl_pathv[i], O_RDONLY), 0);
	assert_ptr_not_equal(data, MAP_FAILED);
	assert_fails(safedma_region_new(data, PAGE, SAFEDMA_TO_CARD, 0, &region), EFAULT,
		     SAFEDMA_CODE_UNPINNABLE);
	assert_fails(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, 0, PAGE), EFAULT,
		     SAFEDMA_CODE_UNPINNABLE);
}

/* A clean file on a real file system, which holds the pattern of SEED. */
static int disk_file_new(void)
{
	int fd = open(DISK_FOLDER, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	uint8_t *data = memory_new(BYTES);

	pattern_fill(data, BYTES, SEED);
	assert_int_equal(write(fd, data, BYTES), BYTES);
	assert_int_equal(fsync(fd), 0);
	return fd;
}

static void a_shared_disk_file_cannot_be_registered_for_writing(void)
{
	int fd = disk_file_new();
	uint8_t *data = memory_new(2 * BYTES);
	struct safedma_region *region;

	assert_ptr_equal(mmap(data + BYTES, BYTES, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0),
			 data + BYTES);
	/* Once through the fault path, and once with the pages there for the fast path. */
	for (int round = 0; round < 2; round++) {
		assert_fails(safedma_region_new(data, 2 * BYTES, SAFEDMA_FROM_CARD, 0, &region),
			     EFAULT, SAFEDMA_CODE_FILE_BACKED);
		assert_figures(2 * BYTES, BYTES);
		assert_int_equal(guest_pinned_pages(), 0);
		memset(data, 1, 2 * BYTES);
	}
	assert_succeeds(safedma_region_new(memory_map(fd, BYTES, READ_WRITE, MAP_PRIVATE), BYTES,
					   SAFEDMA_BOTH_WAYS, 0, &region));
}

static void pages_that_a_card_only_read_stay_clean(void)
{
	uint8_t *data = memory_map(disk_file_new(), BYTES, READ_WRITE, MAP_SHARED);
	struct mapped_channel mapped =
		mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_TO_CARD);

	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, BYTES);
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_TO_CARD, data, BYTES, BYTES));
	assert_true(mapped_channel_card_holds(&mapped, BYTES, SEED));
	mapped_channel_close(&mapped);
	assert_eventually(guest_pinned_pages() == 0);
	for (size_t offset = 0; offset < BYTES; offset += PAGE)
		assert_false(page_is_dirty(data + offset));
}

/* The pages are written back between the pin and the card's write, so only the release dirties them. */
static void a_cards_data_in_a_file_survives_writeback(void)
{
	int fd = disk_file_new();
	uint8_t *data = memory_map(fd, BYTES, READ_WRITE, MAP_SHARED), *stored = memory_new(BYTES);
	struct mapped_channel mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, NULL, 0, 0);
	uint64_t pieces;
	pid_t syncer;

	mapped_channel_load(&mapped, BYTES, SEED + 1);
	pieces = card_counters_get(mapped.card).pieces;
	sim_set("fault", "never-completes");
	syncer = child_fork();
	if (!syncer) {
		assert_eventually(subject_counters(&subject_sim).pieces > pieces);
		assert_int_equal(fsync(fd), 0);
		sim_let_go();
		_exit(0);
	}
	assert_succeeds(mapped_channel_oneshot(&mapped, SAFEDMA_FROM_CARD, data, 0, BYTES));
	child_expect_success(syncer);

	/* At once: a program may rely on fsync() as soon as its read has returned. */
	assert_int_equal(fsync(fd), 0);
	assert_int_equal(fcntl(fd, F_SETFL, O_DIRECT), 0);
	assert_int_equal(pread(fd, stored, BYTES, 0), BYTES);
	assert_true(pattern_holds(stored, BYTES, SEED + 1));
}

static bool pages_swap_out(uint8_t *data)
{
	assert_int_equal(madvise(data, BYTES, MADV_PAGEOUT), 0);
	for (size_t offset = 0; offset < BYTES; offset += PAGE) {
		if (!(pagemap_entry(data + offset) & PAGEMAP_SWAPPED))
			return false;
	}
	return true;
}

static void a_cards_data_survives_swapping(void)
{
	uint8_t *data = memory_new(BYTES);
	struct mapped_channel mapped;

	pattern_fill(data, BYTES, SEED);
	assert_eventually(pages_swap_out(data));
	mapped = mapped_channel_open("sim", SIM_CHANNEL_DMA0, data, BYTES, SAFEDMA_BOTH_WAYS);
	/* Reclaim now puts the old bytes in swap, or tries to, and takes the pages for clean. */
	pages_swap_out(data);
	mapped_channel_load(&mapped, BYTES, SEED + 1);
	mapped_channel_move(&mapped, SAFEDMA_FROM_CARD, 0, 0, BYTES);
	mapped_channel_close(&mapped);
	assert_eventually(guest_pinned_pages() == 0);
	assert_eventually(pages_swap_out(data));
	assert_true(pattern_holds(data, BYTES, SEED + 1));
}

static int disks_attach(void **state __maybe_unused)
{
	return guest_run("mkdir -p " DISK_FOLDER " && mkfs.ext4 -qF " DISK
			 " 16M >/dev/null && modprobe ext4 && "
			 "mkswap -q " SWAP " 16384") ||
	       mount(DISK, DISK_FOLDER, "ext4", 0, NULL) || swapon(SWAP, 0);
}

static int disks_detach(void **state __maybe_unused)
{
	return swapoff(SWAP) || umount2(DISK_FOLDER, MNT_DETACH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(one_page_mapped_many_times_makes_as_many_runs),
		child_test(runs_merge_exactly_where_pages_are_consecutive),
		child_test(a_range_may_start_inside_a_transparent_huge_page),
		child_test(a_range_may_start_inside_a_hugetlb_page),
		child_test(private_hugetlb_memory_follows_its_owner_through_a_fork_or_is_refused),
		child_test(a_read_only_pin_of_untouched_memory_sees_later_writes),
		child_test(a_read_only_pin_of_copy_on_write_memory_sees_later_writes),
		child_test(secret_memory_is_refused),
		child_test(io_memory_is_refused),
		child_test(a_shared_disk_file_cannot_be_registered_for_writing),
		child_test(pages_that_a_card_only_read_stay_clean),
		child_test(a_cards_data_in_a_file_survives_writeback),
		child_test(a_cards_data_survives_swapping),
	};

	return cmocka_run_group_tests(tests, disks_attach, disks_detach);
}
