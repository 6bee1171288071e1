// SPDX-License-Identifier: MIT
#include "common/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "common/error.h"
#include "common/number.h"

#define CHECKED_FROM_BYTES (8 * MIB)

/* The two versions of control groups, each as /proc/self/cgroup marks its line. */
static const struct hierarchy {
	const char *mark, *mount, *limit, *use, *swap_limit;
	/* The keys in memory.stat of what the kernel can take back. */
	const char *reclaimable[3];
} hierarchies[] = {
	{ "0::",
	  "/sys/fs/cgroup",
	  "memory.max",
	  "memory.current",
	  "memory.swap.max",
	  { "active_file ", "inactive_file ", "slab_reclaimable " } },
	{ ":memory:",
	  "/sys/fs/cgroup/memory",
	  "memory.limit_in_bytes",
	  "memory.usage_in_bytes",
	  "memory.memsw.limit_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
};

/* The number on the line that starts with @key, or @otherwise, as for "max". */
static uint64_t figure_read(const char *folder, const char *name, const char *key,
			    uint64_t otherwise)
{
	char path[PATH_MAX], line[128], *end;
	uint64_t figure = otherwise;
	FILE *file;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
		return otherwise;
	file = fopen(path, "re");
	if (!file)
		return otherwise;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		figure = strtoull(line + strlen(key), &end, 10);
		if (end == line + strlen(key))
			figure = otherwise;
		break;
	}
	fclose(file);
	return figure;
}

static void room_bound(struct memory_room *room, const struct hierarchy *files, const char *group,
		       uint64_t swap)
{
	uint64_t limit = figure_read(group, files->limit, "", UINT64_MAX), use, bytes;

	if (limit >= INT64_MAX / 2)
		return;
	use = figure_read(group, files->use, "", 0);
	for (size_t i = 0; i < ARRAY_SIZE(files->reclaimable) && files->reclaimable[i]; i++) {
		uint64_t reclaimable = figure_read(group, "memory.stat", files->reclaimable[i], 0);

		use -= MIN(use, reclaimable);
	}
	bytes = figure_read(group, files->swap_limit, "", swap);
	bytes = MIN(bytes, swap) + limit - MIN(use, limit);
	if (bytes < room->bytes)
		*room = (struct memory_room){ bytes, limit };
}

/* Each group above this process's own bounds it too. */
static void room_bound_by_line(struct memory_room *room, const struct hierarchy *files,
			       const char *line, uint64_t swap)
{
	const char *mark = strstr(line, files->mark);
	char group[PATH_MAX];

	if (!mark)
		return;
	mark += strlen(files->mark);
	snprintf(group, sizeof(group), "%s%.*s", files->mount, (int)strcspn(mark, "\n"), mark);
	for (; strlen(group) >= strlen(files->mount); *strrchr(group, '/') = '\0')
		room_bound(room, files, group, swap);
}

struct memory_room memory_room(void)
{
	uint64_t swap = figure_read("/proc", "meminfo", "SwapFree:", 0) * KIB;
	uint64_t available = figure_read("/proc", "meminfo", "MemAvailable:", 0) * KIB;
	struct memory_room room = { available ? available + swap : UINT64_MAX, 0 };
	FILE *groups = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];

	if (!groups)
		return room;
	while (fgets(line, sizeof(line), groups)) {
		for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++)
			room_bound_by_line(&room, &hierarchies[i], line, swap);
	}
	fclose(groups);
	return room;
}

int memory_check(uint64_t bytes, const char *what)
{
	struct memory_room room;

	if (bytes < CHECKED_FROM_BYTES)
		return 0;
	room = memory_room();
	if (bytes <= room.bytes)
		return 0;
	if (room.group_limit) {
		error_set(ENOMEM,
			  "%s of %" PRIu64 " bytes is more than the %" PRIu64
			  " that are left under the control group's memory limit of %s",
			  what, bytes, room.bytes, number_format_size(room.group_limit).text);
		error_remedy(
			"raise that limit (MemoryMax=, or the container's or the job's), or work on less data at a time");
	} else {
		error_set(ENOMEM,
			  "%s of %" PRIu64 " bytes is more than the %" PRIu64
			  " that the host has available",
			  what, bytes, room.bytes);
		error_remedy("free some memory, or work on less data at a time");
	}
	return error_figures(0, bytes, room.bytes);
}
