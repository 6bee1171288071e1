// SPDX-License-Identifier: MIT
// guest: --card xdma --card xdma-stream
// guest: --card xdma --iommu off --kernel debug
/* Standing mappings and a driver's own buffers, through the worked accelerator driver. */
#include <linux/vfio.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "../../kmod/examples/accel/accel.h"
#include "bus_error.h"
#include "dmabuf.h"
#include "watch.h"
#include "xdma.h"

#define DEVICE "0000:01:00.0"
#define SYSFS "/sys/bus/pci/devices/" DEVICE
#define ENGINE(channel, knob) engine_knob(&xdma_memory, C2H, channel, knob)
#define MARK 0xa5
/* An engine then spends a tenth of a second in each page, so a release that is early shows. */
#define SLOW_RATE (10 * PAGE)
#define MAX_RUN_BYTES (128 * MIB)

static const struct subject accel = { "pci", DEVICE, "safedma_accel_example", NULL, NULL };

static bool has_iommu(void)
{
	return !access(SYSFS "/iommu", F_OK);
}

static int accel_open(void)
{
	const int fd = open("/dev/accel-" DEVICE, O_RDWR);

	assert_true(fd >= 0);
	return fd;
}

/* The ioctl's result, or its negative errno. */
static int accel_call(int fd, unsigned long command, struct accel_call call)
{
	const int ret = ioctl(fd, command, &call);

	return ret < 0 ? -errno : ret;
}

#define call(fd, command, ...) accel_call(fd, ACCEL_##command, (struct accel_call){ __VA_ARGS__ })

static uint32_t checked(int handle)
{
	if (handle < 0)
		fail_msg("no handle: %s", strerror(-handle));
	return handle;
}

static uint32_t pin(int fd, void *data, size_t bytes)
{
	return checked(call(fd, PIN, .start = (uintptr_t)data, .length = bytes));
}

static uint8_t *buffer_map(int fd, uint32_t handle, size_t offset, size_t bytes, int flags)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd,
		    (off_t)(((uint64_t)handle << ACCEL_MMAP_SHIFT) + offset));
}

/* One descriptor moves the whole range, so it must be one range of addresses. */
static void move(int fd, uint32_t handle, uint64_t start, uint64_t bytes, uint32_t flags)
{
	int ret;

	assert_int_equal(call(fd, RUN, start, bytes, 0, handle, flags), 0);
	assert_eventually((ret = call(fd, POLL, start, bytes, 0, handle, 0)) != -EAGAIN);
	assert_int_equal(ret, 0);
}

static void assert_round_trip(int fd, uint32_t handle, uint8_t *data, size_t bytes)
{
	static uint64_t seed;

	pattern_fill(data, bytes, ++seed);
	move(fd, handle, 0, bytes, 0);
	memset(data, MARK, bytes);
	move(fd, handle, 0, bytes, ACCEL_TO_HOST);
	assert_true(pattern_holds(data, bytes, seed));
}

static void assert_card_works(void)
{
	uint8_t *page = memory_new(PAGE);
	const int fd = accel_open();

	assert_round_trip(fd, pin(fd, page, PAGE), page, PAGE);
	close(fd);
}

static uint8_t *shared_page(void)
{
	return memory_map(-1, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
}

static bool is_marked(const volatile uint8_t *page)
{
	for (size_t i = 0; i < PAGE; i++) {
		if (page[i] != MARK)
			return false;
	}
	return true;
}

static void assert_written(uint8_t *page)
{
	memset(page, MARK, PAGE);
	assert_eventually(!is_marked(page));
}

static void assert_left_alone(uint8_t *page)
{
	memset(page, MARK, PAGE);
	usleep(300000);
	assert_true(is_marked(page));
}

/* Has an engine write the handle's first page for ever. */
static uint32_t flood(int fd, uint32_t handle, uint8_t *page)
{
	ENGINE(0, XDMA_BYTES_PER_SECOND) = SLOW_RATE;
	ENGINE(1, XDMA_BYTES_PER_SECOND) = SLOW_RATE;
	assert_int_equal(call(fd, RUN, 0, PAGE, 0, handle, ACCEL_TO_HOST | ACCEL_FOREVER), 0);
	assert_written(page);
	return handle;
}

/* The same in a new process, which exits at SIGUSR1. */
static pid_t flood_elsewhere(uint8_t *page)
{
	volatile bool *started = child_flag_new();
	const pid_t process = child_fork();

	if (!process) {
		const int fd = accel_open();
		sigset_t wanted;
		int number;

		sigemptyset(&wanted);
		sigaddset(&wanted, SIGUSR1);
		sigprocmask(SIG_BLOCK, &wanted, NULL);
		flood(fd, pin(fd, page, PAGE), page);
		*started = true;
		sigwait(&wanted, &number);
		_exit(0);
	}
	assert_eventually(*started);
	return process;
}

static uint64_t regions(void)
{
	return guest_read_number("/sys/class/safedma/control/regions");
}

/* Pages that are first touched in this order do not follow each other in RAM. */
static uint8_t *scattered_new(size_t bytes)
{
	struct safedma_region_info info = { .size = sizeof(info) };
	const size_t pages = bytes / PAGE;
	uint8_t *data = memory_new(bytes);
	struct safedma_region *region;

	for (size_t i = 0; i < pages; i++)
		data[i * 37 % pages * PAGE] = 1;
	assert_succeeds(safedma_region_new(data, bytes, SAFEDMA_BOTH_WAYS, 0, &region));
	assert_succeeds(safedma_region_get_info(region, &info));
	safedma_region_free(region);
	printf("# %zu pages lie in %llu runs\n", pages, (unsigned long long)info.runs);
	assert_true(info.runs > pages * 9 / 10);
	return data;
}

static void stamp_or_check(uint8_t *data, size_t bytes, size_t first, bool check)
{
	for (size_t offset = 0; offset < bytes; offset += PAGE) {
		uint64_t *word = (uint64_t *)(data + offset);

		if (check)
			assert_int_equal(*word, first + offset);
		*word = check ? 0 : first + offset;
	}
}

/* Each part goes to the card, and comes back over the next, so a page out of place shows. */
static void scattered_pages_are_one_range(void)
{
	/* The DMA checker's search for each page that is synced grows with the whole range. */
	const size_t bytes =
		has_iommu() && !guest_has_dma_checker() ? test_count(64 * MIB, GIB) : MIB;
	const size_t part = MIN(bytes / 2, MAX_RUN_BYTES);
	uint8_t *data = scattered_new(bytes);
	const int fd = accel_open();
	uint32_t handle;

	watch_restart();
	if (!has_iommu()) {
		assert_int_equal(call(fd, PIN, .start = (uintptr_t)data, .length = bytes), -ENOSPC);
		assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_REFUSED).code,
				 SAFEDMA_CODE_SCATTERED);
		return;
	}
	handle = pin(fd, data, bytes);
	for (size_t from = 0; from < bytes; from += part) {
		const size_t to = (from + part) % bytes;

		stamp_or_check(data + from, part, from + 1, false);
		move(fd, handle, from, part, 0);
		move(fd, handle, to, part, ACCEL_TO_HOST);
		stamp_or_check(data + to, part, from + 1, true);
	}
	assert_int_equal(call(fd, FREE, .handle = handle), 0);
	assert_int_equal(guest_pinned_pages(), 0);
}

/* The first page is apart, so that a huge page lies across each multiple of 4 GiB. */
static void a_range_has_no_gap_at_4_gib(void)
{
	const size_t bytes = 4 * GIB + HUGE_PAGE + PAGE;
	const int fd = accel_open();
	int huge, handle;
	uint8_t *data;

	if (!has_iommu() || !test_count(0, 1))
		child_skip("only under make test-full, with an IOMMU");
	if (guest_has_dma_checker())
		child_skip("the DMA checker cannot count so many mappings of one page");
	if (!guest_has_transparent_huge_pages())
		child_skip("this kernel has no transparent huge pages");
	guest_write("always", "/sys/kernel/mm/transparent_hugepage/shmem_enabled");
	huge = memory_new_file(8 * HUGE_PAGE);
	assert_int_equal(fallocate(huge, 0, 0, 8 * HUGE_PAGE), 0);
	guest_write("never", "/sys/kernel/mm/transparent_hugepage/shmem_enabled");
	data = memory_map(-1, bytes + 8 * HUGE_PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
	for (size_t offset = PAGE; offset < bytes; offset += 8 * HUGE_PAGE)
		assert_ptr_equal(mmap(data + offset, 8 * HUGE_PAGE, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_FIXED, huge, 0),
				 data + offset);
	handle = pin(fd, data, bytes);
	pattern_fill(data + 4 * GIB - PAGE, 2 * PAGE, 4);
	move(fd, handle, 4 * GIB - PAGE, 2 * PAGE, 0);
	move(fd, handle, 0, 2 * PAGE, ACCEL_TO_HOST);
	assert_true(pattern_holds(data, 2 * PAGE, 4));
}

static void ranges_are_checked_before_the_card_sees_them(void)
{
	const uint32_t starts = ENGINE(0, XDMA_STARTS);
	const int fd = accel_open();
	const uint32_t handle = pin(fd, memory_new(PAGE), PAGE);

	assert_int_equal(call(fd, RUN, 1, PAGE, 0, handle, ACCEL_TO_HOST), -ERANGE);
	assert_int_equal(call(fd, RUN, UINT64_MAX, 2, 0, handle, ACCEL_TO_HOST), -EOVERFLOW);
	assert_int_equal(call(fd, RUN, 0, 0, 0, handle, ACCEL_TO_HOST), -EINVAL);
	assert_int_equal(call(fd, POLL, PAGE, 1, 0, handle, 0), -ERANGE);
	assert_int_equal(ENGINE(0, XDMA_STARTS), starts);
}

static void revoking_one_process_leaves_another_running(void)
{
	uint8_t *ours = shared_page(), *theirs = shared_page(), *third = shared_page();
	const pid_t other = flood_elsewhere(theirs);
	const uint32_t stops = ENGINE(0, XDMA_STOPS);
	const int fd = accel_open();

	assert_int_equal(call(fd, FREE, .handle = flood(fd, pin(fd, ours, PAGE), ours)), 0);
	assert_int_equal(guest_pinned_pages(), 1);
	assert_left_alone(ours);
	assert_written(theirs);

	child_kill(flood_elsewhere(third));
	assert_eventually(guest_pinned_pages() == 1);
	assert_left_alone(third);
	assert_written(theirs);
	assert_int_equal(ENGINE(0, XDMA_STOPS), stops);
	assert_int_equal(card_knob(&xdma_memory, XDMA_RESETS), 0);
	child_kill(other);
}

static void end_by_exit(pid_t process)
{
	assert_int_equal(kill(process, SIGUSR1), 0);
	child_expect_success(process);
}

static void end_by_unbind(pid_t process)
{
	subject_unbind(&accel);
	end_by_exit(process);
}

static void assert_pinned_until_quiet(void (*end)(pid_t process))
{
	uint8_t *page = shared_page();

	end(flood_elsewhere(page));
	assert_eventually(regions() == 0);
	assert_left_alone(page);
	assert_int_equal(card_knob(&xdma_memory, XDMA_RESETS), 0);
}

/* The engine hangs in mid-page, and the card has no reset. */
static void assert_quarantined(void (*end)(pid_t process))
{
	pid_t process;

	if (!guest_can_choose_resets())
		child_skip("this kernel cannot take a card's reset away");
	process = flood_elsewhere(shared_page());
	guest_write("\n", SYSFS "/reset_method");
	ENGINE(0, XDMA_STALL_AFTER) = 1;
	assert_eventually(ENGINE(0, XDMA_STALL_AFTER) == 0);
	watch_restart();
	end(process);
	assert_int_equal(watch_expect(SAFEDMA_EVENT_TYPE_TRANSFER_FAILED).pid, process);
	watch_expect(SAFEDMA_EVENT_TYPE_QUARANTINED);
	assert_int_equal(subject_status(&accel).quarantined_bytes, PAGE);
	assert_int_equal(guest_pinned_pages(), 1);

	guest_restore_resets(DEVICE);
	assert_succeeds(safedma_card_reset(DEVICE));
	assert_eventually(guest_pinned_pages() == 0);
}

static void exit_waits_for_the_card(void)
{
	assert_pinned_until_quiet(end_by_exit);
	assert_quarantined(end_by_exit);
	assert_card_works();
}

static void kill_waits_for_the_card(void)
{
	assert_pinned_until_quiet(child_kill);
	assert_quarantined(child_kill);
	assert_card_works();
}

static void unbind_waits_for_the_card(void)
{
	assert_pinned_until_quiet(end_by_unbind);
	assert_int_equal(subject_try_bind(&accel), 0);
	assert_quarantined(end_by_unbind);
	assert_int_equal(subject_try_bind(&accel), 0);
}

static void a_failed_revocation_resets_the_card_and_tells_the_others(void)
{
	uint8_t *stuck = shared_page(), *bystander = shared_page();
	const int fd = accel_open();
	const uint32_t first = flood(fd, pin(fd, stuck, PAGE), stuck);
	const uint32_t second = flood(fd, pin(fd, bystander, PAGE), bystander);

	ENGINE(0, XDMA_STALL_AFTER) = 1;
	assert_eventually(ENGINE(0, XDMA_STALL_AFTER) == 0);
	assert_int_equal(call(fd, FREE, .handle = first), 0);
	assert_int_equal(subject_counters(&accel).function_resets, 1);
	assert_int_equal(call(fd, POLL, 0, PAGE, 0, second, 0), -ECONNRESET);
	assert_int_equal(call(fd, RUN, 0, PAGE, 0, second, ACCEL_TO_HOST), -ECONNRESET);
	assert_left_alone(bystander);
	assert_card_works();
}

static void a_revocation_that_ends_in_quarantine_says_so(void)
{
	const int fd = accel_open();
	const uint32_t handle = checked(call(fd, ALLOC, .length = PAGE));
	uint8_t *page = buffer_map(fd, handle, 0, PAGE, MAP_SHARED);

	if (!guest_can_choose_resets())
		child_skip("this kernel cannot take a card's reset away");
	flood(fd, handle, page);
	munmap(page, PAGE);
	guest_write("\n", SYSFS "/reset_method");
	ENGINE(0, XDMA_STALL_AFTER) = 1;
	assert_eventually(ENGINE(0, XDMA_STALL_AFTER) == 0);
	assert_int_equal(call(fd, FREE, .handle = handle), -ENOTRECOVERABLE);
	assert_int_equal(call(fd, ALLOC, .length = PAGE), -ENOTRECOVERABLE);
	assert_int_equal(
		guest_run(
			"grep -q \"^VmPin:.* $(($(getconf PAGESIZE) / 1024)) kB\" /proc/$PPID/status"),
		0);
	guest_restore_resets(DEVICE);
	assert_succeeds(safedma_card_reset(DEVICE));
	assert_eventually(!guest_run("grep -q '^VmPin:.* 0 kB' /proc/$PPID/status"));
}

static void a_bus_error_revokes_every_mapping(void)
{
	uint8_t *page = shared_page();
	const int fd = accel_open();
	const uint32_t handle = flood(fd, pin(fd, page, PAGE), page);

	bus_error_inject(&accel, AER_MALFORMED_PACKET);
	assert_eventually(call(fd, POLL, 0, PAGE, 0, handle, 0) == -ECONNRESET);
	assert_int_equal(call(fd, FREE, .handle = handle), 0);
	assert_left_alone(page);
	assert_card_works();
}

static void an_open_file_outlives_the_card(void)
{
	const int fd = accel_open();
	const uint32_t handle = checked(call(fd, ALLOC, .length = PAGE));
	uint8_t *page = buffer_map(fd, handle, 0, PAGE, MAP_SHARED);

	flood(fd, handle, page);
	subject_unbind(&accel);
	assert_left_alone(page);
	assert_int_equal(call(fd, RUN, 0, PAGE, 0, handle, 0), -ENODEV);
	assert_int_equal(call(fd, POLL, 0, PAGE, 0, handle, 0), -ENODEV);
	assert_int_equal(call(fd, ALLOC, .length = PAGE), -ENODEV);
	assert_int_equal(call(fd, PIN, .start = (uintptr_t)page, .length = PAGE), -ENODEV);
	assert_int_equal(call(fd, FREE, .handle = handle), 0);
	assert_int_equal(subject_try_bind(&accel), 0);
}

static void a_buffer_is_zeroed_mapped_and_one_range(void)
{
	const size_t bytes = (has_iommu() ? 9 * MIB : 2 * MIB) + 3 * PAGE;
	const int fd = accel_open();
	const uint32_t handle = checked(call(fd, ALLOC, .length = bytes));
	uint8_t *data = buffer_map(fd, handle, 0, bytes, MAP_SHARED);
	const uint8_t *tail = buffer_map(fd, handle, bytes - 2 * PAGE, 2 * PAGE, MAP_SHARED);

	assert_true(!data[0] && !memcmp(data, data + 1, bytes - 1));
	assert_round_trip(fd, handle, data, bytes);
	assert_memory_equal(tail, data + bytes - 2 * PAGE, 2 * PAGE);

	assert_errno((intptr_t)buffer_map(fd, handle, PAGE, bytes, MAP_SHARED), ERANGE);
	assert_errno((intptr_t)buffer_map(fd, handle, 0, PAGE, MAP_PRIVATE), EINVAL);
	assert_errno((intptr_t)buffer_map(fd, pin(fd, memory_new(PAGE), PAGE), 0, PAGE, MAP_SHARED),
		     EINVAL);
	assert_int_equal(call(fd, ALLOC, .length = 0), -EINVAL);
	assert_int_equal(call(fd, ALLOC, .length = UINT64_MAX), has_iommu() ? -ENOMEM : -ENOSPC);
}

static void a_buffer_is_charged_for_as_long_as_it_is_mapped(void)
{
	const size_t bytes = DEFAULT_MEMLOCK / 4;
	const int fd = accel_open();
	uint32_t handle = 0;
	uint8_t *data;

	child_become(CHILD_UID);
	for (int i = 0; i < 4; i++)
		handle = checked(call(fd, ALLOC, .length = bytes));
	assert_int_equal(call(fd, ALLOC, .length = PAGE), -EDQUOT);
	data = buffer_map(fd, handle, 0, bytes, MAP_SHARED);
	pattern_fill(data, bytes, 1);
	assert_int_equal(call(fd, FREE, .handle = handle), 0);
	assert_true(pattern_holds(data, bytes, 1));
	munmap(data, PAGE);
	assert_int_equal(call(fd, ALLOC, .length = PAGE), -EDQUOT);
	munmap(data, bytes);
	assert_eventually(call(fd, ALLOC, .length = bytes) >= 0);
}

static void an_exporter_gets_its_memory_back_once_the_card_is_quiet(void)
{
	const int fd = accel_open();
	uint32_t handle;
	int node, dmabuf;

	assert_int_equal(exporter_setup(NULL), 0);
	dmabuf = exporter_export(EXPORTER_HOST | EXPORTER_REVOCABLE, &node);
	handle = checked(call(fd, IMPORT, .length = PAGE, .handle = dmabuf));
	ENGINE(0, XDMA_BYTES_PER_SECOND) = SLOW_RATE;
	assert_int_equal(call(fd, RUN, 0, PAGE, 0, handle, ACCEL_TO_HOST | ACCEL_FOREVER), 0);
	assert_int_equal(ioctl(node, EXPORTER_IOC_RESET), 0);
	assert_int_equal(exporter_count("tables"), 0);
	assert_int_equal(call(fd, POLL, 0, PAGE, 0, handle, 0), -ESTALE);
	usleep(300000);
}

/* The time that all CPUs have spent in tasks, the kernel's workers too. */
static uint64_t cpu_ns(void)
{
	unsigned long long total = 0, ns;
	char line[512];
	FILE *file;

	usleep(200000);
	file = fopen("/proc/schedstat", "r");
	assert_non_null(file);
	while (fgets(line, sizeof(line), file))
		total += sscanf(line, "cpu%*u %*u %*u %*u %*u %*u %*u %llu", &ns) == 1 ? ns : 0;
	fclose(file);
	return total;
}

static int vfio_container(void)
{
	const int container = open("/dev/vfio/vfio", O_RDWR);
	char path[32];
	int group = -1;

	for (int i = 0; group < 0 && i < 64; i++) {
		snprintf(path, sizeof(path), "/dev/vfio/%d", i);
		group = open(path, O_RDWR);
	}
	assert_int_equal(ioctl(group, VFIO_GROUP_SET_CONTAINER, &container), 0);
	assert_int_equal(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), 0);
	return container;
}

/* Our worst round is held against VFIO's best. */
static void a_scattered_gib_costs_no_more_than_with_vfio(void)
{
	uint8_t *data = scattered_new(GIB);
	const int fd = accel_open(), container = vfio_container();
	struct vfio_iommu_type1_dma_map map = {
		.argsz = sizeof(map),
		.flags = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE,
		.vaddr = (uintptr_t)data,
		.iova = GIB,
		.size = GIB,
	};
	struct vfio_iommu_type1_dma_unmap unmap = { .argsz = sizeof(unmap),
						    .iova = GIB,
						    .size = GIB };
	uint64_t worst = 0, best = UINT64_MAX;

	for (int round = 0; round < 3; round++) {
		const uint64_t start = cpu_ns();
		uint64_t ours, theirs;

		assert_int_equal(call(fd, FREE, .handle = pin(fd, data, GIB)), 0);
		ours = cpu_ns() - start;
		assert_int_equal(ioctl(container, VFIO_IOMMU_MAP_DMA, &map), 0);
		assert_int_equal(ioctl(container, VFIO_IOMMU_UNMAP_DMA, &unmap), 0);
		theirs = cpu_ns() - start - ours;
		printf("# ours %.1f ms, VFIO %.1f ms\n", (double)ours / NS_PER_MS,
		       (double)theirs / NS_PER_MS);
		worst = MAX(worst, ours);
		best = MIN(best, theirs);
	}
	assert_true(worst && worst <= best);
}

static void hand_over(const struct subject *from, const struct subject *to)
{
	subject_unbind(from);
	guest_write(to->module, SYSFS "/driver_override");
	assert_int_equal(subject_try_bind(to), 0);
}

static int take_card(void **state __maybe_unused)
{
	assert_int_equal(guest_run("modprobe safedma_accel_example"), 0);
	hand_over(&xdma_memory, &accel);
	return 0;
}

static int give_card_back(void **state __maybe_unused)
{
	hand_over(&accel, &xdma_memory);
	return guest_run("rmmod safedma_accel_example");
}

/* An IOMMU would have refused an access after a release, and the model counts those. */
static int teardown(void **state __maybe_unused)
{
	uint32_t complaints;

	guest_restore_resets(DEVICE);
	subject_unbind(&accel);
	complaints = card_knob(&xdma_memory, XDMA_MISUSES) |
		     card_knob(&xdma_memory, XDMA_REFUSED_ACCESSES) << 16;
	card_knob(&xdma_memory, XDMA_MISUSES) = 0;
	card_knob(&xdma_memory, XDMA_REFUSED_ACCESSES) = 0;
	card_knob(&xdma_memory, XDMA_RESETS) = 0;
	ENGINE(0, XDMA_BYTES_PER_SECOND) = 512 * MIB;
	ENGINE(1, XDMA_BYTES_PER_SECOND) = 512 * MIB;
	assert_int_equal(subject_try_bind(&accel), 0);
	assert_int_equal(complaints, 0);
	return 0;
}

/* clang-format off */
#define accel_test(test) { #test, child_test_run, NULL, teardown, &(struct child_test){ test } }
/* clang-format on */

/* tests/vm/test_accel_cost.sh gives an argument, in a guest that counts instructions. */
int main(int argc, char **argv __maybe_unused)
{
	const struct CMUnitTest cost[] = { accel_test(
		a_scattered_gib_costs_no_more_than_with_vfio) };
	const struct CMUnitTest tests[] = {
		accel_test(scattered_pages_are_one_range),
		accel_test(a_range_has_no_gap_at_4_gib),
		accel_test(ranges_are_checked_before_the_card_sees_them),
		accel_test(revoking_one_process_leaves_another_running),
		accel_test(exit_waits_for_the_card),
		accel_test(kill_waits_for_the_card),
		accel_test(unbind_waits_for_the_card),
		accel_test(a_failed_revocation_resets_the_card_and_tells_the_others),
		accel_test(a_revocation_that_ends_in_quarantine_says_so),
		accel_test(a_bus_error_revokes_every_mapping),
		accel_test(an_open_file_outlives_the_card),
		accel_test(a_buffer_is_zeroed_mapped_and_one_range),
		accel_test(a_buffer_is_charged_for_as_long_as_it_is_mapped),
		accel_test(an_exporter_gets_its_memory_back_once_the_card_is_quiet),
	};

	if (argc > 1)
		return cmocka_run_group_tests(cost, take_card, give_card_back);
	return cmocka_run_group_tests(tests, take_card, give_card_back);
}
