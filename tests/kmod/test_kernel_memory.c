// SPDX-License-Identifier: MIT
// guest: --card edu --card nvme --card sim
/* The kernel memory that one user can tie up is bounded, behind an IOMMU (nvme) and without (sim). */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "child.h"
#include "mapped_channel.h"

#define DEFAULT_KIB (16384 * (PAGE / KIB + 2))
#define REGION_BYTES (DEFAULT_MEMLOCK - HUGE_PAGE)
/* For what the rest of the machine does meanwhile, and the free pages that each CPU keeps. */
#define NOISE_KIB 6144

static int64_t available_kib(void)
{
	FILE *file = fopen("/proc/meminfo", "re");
	long long kib = -1;
	char line[128];

	assert_non_null(file);
	while (fgets(line, sizeof(line), file))
		sscanf(line, "MemAvailable: %lld", &kib);
	fclose(file);
	assert_true(kib >= 0);
	return kib;
}

static void limit_set(unsigned int kib)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", kib);
	guest_set("safedma", "max_kernel_kib", text);
}

/* Each page is touched after its neighbours' neighbours, so hardly any continues the one before it. */
static uint8_t *memory_scattered(size_t bytes)
{
	uint8_t *data = memory_new(bytes);

	for (size_t first = 0; first < 2 * PAGE; first += PAGE) {
		for (size_t offset = first; offset < bytes; offset += 2 * PAGE)
			data[offset] = 1;
	}
	return data;
}

/* A program that maps its one buffer for each transfer, and forgets to free the mapping. */
static void mappings_leak(const char *card, uint8_t *data, size_t bytes)
{
	/* KASAN and the DMA checker keep records of their own, which outweigh the module's. */
	const bool instrumented = guest_has_dma_checker();
	const unsigned int limit = instrumented ? 1024 : test_count(12 * 1024, DEFAULT_KIB);
	const int64_t allowance = limit + REGION_BYTES / 16 / KIB;
	struct safedma_mapping *mapping, *last = NULL;
	struct mapped_channel mapped;
	int64_t before;

	if (limit != DEFAULT_KIB)
		limit_set(limit);
	child_become(CHILD_UID);
	mapped = mapped_channel_open(card, 0, data, bytes, SAFEDMA_TO_CARD);
	before = available_kib();
	for (size_t count = 1;
	     !safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &mapping); count++) {
		const int64_t taken = instrumented || count % 16 ? 0 : before - available_kib();

		if (taken > allowance + allowance / 8 + NOISE_KIB)
			fail_msg("%zu mappings took %lld KiB", count, (long long)taken);
		last = mapping;
	}
	assert_fails(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &mapping),
		     EDQUOT, SAFEDMA_CODE_MAX_KERNEL_MEMORY);
	assert_int_equal(safedma_error_allowed(), allowance);
	assert_true(safedma_error_asked() > safedma_error_allowed());
	assert_error_has("max_kernel_kib");

	mapped_channel_move(&mapped, SAFEDMA_TO_CARD, 0, 0, PAGE);
	safedma_mapping_free(last);
	assert_succeeds(safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &mapping));
}

static void mappings_of_scattered_pages_are_bounded_without_an_iommu(void)
{
	mappings_leak("sim", memory_scattered(REGION_BYTES), REGION_BYTES);
}

static void mappings_of_scattered_pages_are_bounded_behind_an_iommu(void)
{
	mappings_leak("nvme", memory_scattered(REGION_BYTES), REGION_BYTES);
}

/* Huge pages cost the module next to nothing. Without their first page, the IOMMU maps small ones. */
static void the_iommus_page_tables_are_bounded(void)
{
	uint8_t *data = memset(memory_new_huge(REGION_BYTES), 1, REGION_BYTES);

	mappings_leak("nvme", data + PAGE, REGION_BYTES - PAGE);
}

static void the_default_has_room_for_16000_small_mappings(void)
{
	struct safedma_mapping *mapping;
	struct mapped_channel mapped;

	child_become(CHILD_UID);
	mapped = mapped_channel_open("nvme", 0, memory_new(PAGE), PAGE, SAFEDMA_TO_CARD);
	for (int count = 1; count < 16000; count++)
		assert_succeeds(
			safedma_mapping_new(mapped.card, mapped.region, SAFEDMA_TO_CARD, &mapping));
}

/* The page that a process has registered, and its address space with it, outlast the process. */
static void the_address_spaces_that_regions_keep_are_bounded(void)
{
	enum {
		LIMIT_KIB = 256
	};
	struct safedma_ioc_region call = {
		.header.size = sizeof(call),
		.address = (uintptr_t)memory_new(PAGE),
		.length = 1,
		.directions = SAFEDMA_TO_CARD,
	};
	int control, status = 0;

	limit_set(LIMIT_KIB);
	child_become(CHILD_UID);
	control = open("/dev/safedma/control", O_RDWR | O_CLOEXEC);
	for (size_t processes = 0; !status; processes++) {
		const pid_t child = child_fork();

		if (!child)
			_exit(ioctl(control, SAFEDMA_IOC_REGION_CREATE, &call) ?
				      (int)call.header.result.code :
				      0);
		assert_int_equal(waitpid(child, &status, 0), child);
		/* Each keeps a page of page tables at least, and adds a sixteenth of a page to the limit. */
		assert_in_range(processes, 0, LIMIT_KIB * KIB / (PAGE - PAGE / 16));
	}
	assert_int_equal(WEXITSTATUS(status), SAFEDMA_CODE_MAX_KERNEL_MEMORY);
}

static void the_queues_of_released_rings_are_bounded_while_they_are_mapped(void)
{
	enum {
		LIMIT_KIB = 256
	};
	struct safedma_ioc_claim claim = { .header.size = sizeof(claim),
					   .channel = SIM_CHANNEL_FIXED,
					   .wait_ms = SAFEDMA_FOREVER_MS };
	struct safedma_ioc_channel release = { .header.size = sizeof(release),
					       .channel = claim.channel };
	struct safedma_ioc_mapping map = { .header.size = sizeof(map),
					   .directions = SAFEDMA_TO_CARD };
	struct safedma_region_info info = { .size = sizeof(info) };
	struct safedma_ioc_ring ring;
	struct safedma_region *region;
	char path[64];
	int card;

	limit_set(LIMIT_KIB);
	snprintf(path, sizeof(path), "/dev/safedma/card%u", subject_status(&subject_sim).index);
	card = open(path, O_RDWR | O_CLOEXEC);
	assert_succeeds(safedma_region_new(memory_new(PAGE), PAGE, SAFEDMA_TO_CARD, 0, &region));
	assert_succeeds(safedma_region_get_info(region, &info));
	map.region_fd = info.fd;
	map.region = info.id;
	assert_int_equal(ioctl(card, SAFEDMA_IOC_MAPPING_CREATE, &map), 0);
	assert_int_equal(ioctl(card, SAFEDMA_IOC_CHANNEL_CLAIM, &claim), 0);
	for (size_t mapped = 0;; mapped += ring.mmap_bytes) {
		assert_in_range(mapped, 0, LIMIT_KIB * KIB);
		ring = (struct safedma_ioc_ring){
			.header = { .size = sizeof(ring), .flags = SAFEDMA_RING_SHARED },
			.slot_bytes = SIM_WORD_BYTES,
			.mapping = map.id,
			.channel = claim.channel,
			.direction = SAFEDMA_TO_CARD,
			.slots = 256,
		};
		if (ioctl(card, SAFEDMA_IOC_RING_CREATE, &ring))
			break;
		assert_ptr_not_equal(mmap(NULL, ring.mmap_bytes, PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_POPULATE, card, (off_t)ring.mmap_offset),
				     MAP_FAILED);
		assert_int_equal(ioctl(card, SAFEDMA_IOC_RING_RELEASE, &release), 0);
	}
	assert_int_equal(ring.header.result.code, SAFEDMA_CODE_MAX_KERNEL_MEMORY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		child_test(mappings_of_scattered_pages_are_bounded_without_an_iommu),
		child_test(mappings_of_scattered_pages_are_bounded_behind_an_iommu),
		child_test(the_iommus_page_tables_are_bounded),
		child_test(the_default_has_room_for_16000_small_mappings),
		child_test(the_address_spaces_that_regions_keep_are_bounded),
		child_test(the_queues_of_released_rings_are_bounded_while_they_are_mapped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
