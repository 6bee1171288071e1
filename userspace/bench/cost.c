// SPDX-License-Identifier: MIT
#include "bench/cost.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/error.h"

#define HUGE_PAGE (2 * MIB)
/* Of the figures on a CPU's line in /proc/schedstat. */
#define RUN_TIME_COLUMN 7
#define SETTLE_US 1000

/* Adds up one column of the lines of a /proc file that start with @label. */
static uint64_t proc_sum(const char *path, const char *label, unsigned int column)
{
	FILE *file = fopen(path, "re");
	char line[512];
	uint64_t sum = 0;

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		char *rest = line + strcspn(line, " \t");
		uint64_t figure = 0;

		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		for (unsigned int i = 0; i < column; i++)
			figure = strtoull(rest, &rest, 10);
		sum += figure;
	}
	fclose(file);
	return sum;
}

uint64_t cost_clock(void)
{
	/* A task's time is added when it leaves the CPU, and deferred work must get its turn. */
	usleep(SETTLE_US);
	return proc_sum("/proc/schedstat", "cpu", RUN_TIME_COLUMN);
}

int cost_check_pinned(uint64_t bytes)
{
	uint64_t pinned = KIB * (proc_sum("/proc/self/status", "VmPin:", 1) +
				 proc_sum("/proc/self/status", "VmLck:", 1));

	if (pinned >= bytes)
		return 0;
	return error_set(EBADMSG, "%" PRIu64 " bytes are pinned, not %" PRIu64, pinned, bytes);
}

static int machine_check(void)
{
	struct safedma_module_info info = { .size = sizeof(info) };

	if (safedma_module_get_info(&info))
		return bench_skip("%s", safedma_error_message());
	if (!cost_clock())
		return bench_skip("this kernel has no /proc/schedstat to count CPU time by");
	return 0;
}

static uint64_t huge_bytes(void)
{
	return KIB * proc_sum("/proc/self/smaps_rollup", "AnonHugePages:", 1);
}

/* Maps @bytes on a huge page's boundary. */
static uint8_t *memory_map(uint64_t bytes)
{
	uint8_t *start = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t lead = -(uintptr_t)start % HUGE_PAGE;

	if (start == MAP_FAILED)
		return NULL;
	munmap(start, lead);
	munmap(start + lead + bytes, HUGE_PAGE - lead);
	return start + lead;
}

int cost_memory_new(struct cost_memory *memory, uint64_t bytes, bool huge)
{
	struct safedma_region *region;
	uint64_t huge_before = huge_bytes();
	int ret = machine_check();

	*memory = (struct cost_memory){};
	if (ret)
		return ret;
	memory->data = memory_map(bytes);
	if (!memory->data)
		return error_no_memory();
	memory->bytes = bytes;
	madvise(memory->data, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	memset(memory->data, 1, bytes);
	if (huge && huge_bytes() < huge_before + bytes)
		return bench_skip("the kernel gives no transparent huge pages for %" PRIu64 " MiB",
				  (uint64_t)(bytes / MIB));

	/* No leave to open the node, or too low a memlock limit, says nothing of safedma's speed. */
	ret = safedma_region_new(memory->data, bytes, SAFEDMA_BOTH_WAYS, 0, &region);
	if (ret)
		return bench_skip("%s", safedma_error_message());
	safedma_region_free(region);
	return 0;
}

void cost_memory_free(struct cost_memory *memory)
{
	if (memory->data)
		munmap(memory->data, memory->bytes);
}

static bool card_suits(const struct safedma_card_status *status, uint32_t properties,
		       uint64_t window_bytes, struct safedma_card **card)
{
	struct safedma_window_info window = { .size = sizeof(window) };
	char name[32];

	snprintf(name, sizeof(name), "card%u", status->index);
	if (status->state != SAFEDMA_CARD_READY || properties & ~status->properties ||
	    safedma_card_open(name, card))
		return false;
	if (!window_bytes ||
	    (!safedma_card_get_window(*card, 0, &window) && window.directions & SAFEDMA_FROM_CARD &&
	     window.bytes >= window_bytes))
		return true;
	safedma_card_close(*card);
	*card = NULL;
	return false;
}

int cost_card_open(uint32_t properties, uint64_t window_bytes, struct safedma_card **card)
{
	struct safedma_card_list *list;
	bool found = false;

	*card = NULL;
	if (safedma_card_list_get(&list))
		return bench_skip("%s", safedma_error_message());
	for (size_t i = 0; !found && i < safedma_card_list_count(list); i++) {
		struct safedma_card_status status = { .size = sizeof(status) };

		found = !safedma_card_list_status(list, i, &status) &&
			card_suits(&status, properties, window_bytes, card);
	}
	safedma_card_list_free(list);
	if (found)
		return 0;
	if (window_bytes)
		return bench_skip("no card has a window of %" PRIu64 " bytes", window_bytes);
	return bench_skip("no card is behind an IOMMU");
}
