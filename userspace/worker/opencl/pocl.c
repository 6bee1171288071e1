// SPDX-License-Identifier: MIT
/* Two habits of PoCL's that would break our promises. A setting of the user's own wins. */
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "worker/backend/cache.h"
#include "worker/opencl/opencl.h"

#define MIN_FREE_SPACE (16 * MIB)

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
	usable = !access(path, W_OK) && !fstatvfs(folder, &space) &&
		 (uint64_t)space.f_bavail * space.f_frsize >= MIN_FREE_SPACE;
	close(folder);
	return usable && !setenv("POCL_CACHE_DIR", path, 1);
}

void opencl_pocl_prepare(void)
{
	const char *cache = getenv("XDG_CACHE_HOME");
	char name[64];

	/* It would compile each kernel again, unseen, at its first launch with each group size. */
	setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);

	/* It cannot work at all without a folder to write to. The first is its own choice. */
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
