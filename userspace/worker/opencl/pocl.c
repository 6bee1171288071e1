// SPDX-License-Identifier: MIT
/* Habits of PoCL's that would break our promises. A setting of the user's own wins. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "worker/backend/cache.h"
#include "worker/opencl/opencl.h"

#define MIN_FREE_SPACE (16 * MIB)
/* Twice what the largest group takes, with 64 KiB of private memory for each work-item. */
#define STACK_BYTES (512 * MIB)

static bool folder_use(const char *parent, const char *name)
{
	struct statvfs space;
	char path[PATH_MAX];
	bool usable;
	int folder;

	if (!parent || *parent != '/')
		return false;
	snprintf(path, sizeof(path), "%s/%s", parent, name);
	folder = cache_folder_open(path);
	if (folder < 0)
		return false;
	usable = !access(path, W_OK) && !fstatvfs(folder, &space) && !(space.f_flag & ST_NOEXEC) &&
		 (uint64_t)space.f_bavail * space.f_frsize >= MIN_FREE_SPACE;
	close(folder);
	return usable && !setenv("POCL_CACHE_DIR", path, 1);
}

static bool is_limited(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) || limit.rlim_cur != RLIM_INFINITY;
}

/* Writable memory that is never touched is free, unless a limit or strict overcommitting counts it. */
static bool untouched_memory_is_free(void)
{
	FILE *file = fopen("/proc/sys/vm/overcommit_memory", "re");
	bool strict = file && fgetc(file) == '2';

	if (file)
		fclose(file);
	return !strict && !is_limited(RLIMIT_DATA);
}

/*
 * Across a barrier, the private memory of a whole group lies on one thread's stack. It is taken in
 * one step, which would leap a small guard and land in another thread's.
 */
static void stacks_enlarge(void)
{
	size_t size,
		wanted = MIN(STACK_BYTES, (uint64_t)sysconf(_SC_PHYS_PAGES) / 4 * getpagesize());
	pthread_attr_t attributes;

	if (is_limited(RLIMIT_AS) || pthread_getattr_default_np(&attributes))
		return;
	pthread_attr_getstacksize(&attributes, &size);
	if (untouched_memory_is_free())
		pthread_attr_setstacksize(&attributes, MAX(size, wanted));
	pthread_attr_setguardsize(&attributes, wanted);
	pthread_setattr_default_np(&attributes);
	pthread_attr_destroy(&attributes);
}

/* It runs the system's linker, which it looks for on the PATH alone. */
static void path_complete(void)
{
	const char *given = variable("PATH");
	char standard[256] = "", *path;

	confstr(_CS_PATH, standard, sizeof(standard));
	if (asprintf(&path, "%s%s%s", given ?: "", given ? ":" : "", standard) < 0)
		return;
	setenv("PATH", path, 1);
	free(path);
}

/* A compile runs in another working folder. */
static void cache_anchor(void)
{
	const char *folder = variable("POCL_CACHE_DIR");
	char here[PATH_MAX], path[2 * PATH_MAX];

	if (!folder || *folder == '/' || !getcwd(here, sizeof(here)))
		return;
	snprintf(path, sizeof(path), "%s/%s", here, folder);
	setenv("POCL_CACHE_DIR", path, 1);
}

void opencl_pocl_prepare(void)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	char name[64];

	/* It would compile each kernel again, unseen, at its first launch with each group size. */
	setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);

	path_complete();
	stacks_enlarge();
	cache_anchor();

	/* It cannot work without a folder to write code to. The first is its own choice. */
	if (getenv("POCL_CACHE_DIR") || (cache ? folder_use(cache, "pocl/kcache") :
						 folder_use(getenv("HOME"), ".cache/pocl/kcache")))
		return;
	snprintf(name, sizeof(name), "safedma-pocl-%u", geteuid());
	if (!folder_use(getenv("TMPDIR"), name))
		folder_use("/tmp", name);
}

void opencl_pocl_restore(void)
{
	const char *path = variable("POCL_CACHE_DIR");
	int folder = path && access(path, F_OK) ? cache_folder_open(path) : -1;

	fd_close(&folder);
}
