// SPDX-License-Identifier: MIT
#include "daemon/system/worker_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/spawn.h"

static char installed_path[PATH_MAX], held_path[64];
static struct stat original;
static int held = -1;

int worker_file_open(void)
{
	int ret = spawn_find("lib/safedma/safedma-worker", installed_path);

	if (ret)
		return ret;
	held = open(installed_path, O_PATH | O_CLOEXEC);
	if (held < 0 || fstat(held, &original))
		return error_system(errno, "cannot open %s", installed_path);
	/* Not /proc/self: a child has closed its copy by the time that it starts the program. */
	snprintf(held_path, sizeof(held_path), "/proc/%d/fd/%d", getpid(), held);
	return 0;
}

void worker_file_close(void)
{
	fd_close(&held);
}

static bool is_original(const char *path)
{
	struct stat now;

	return !stat(path, &now) && now.st_dev == original.st_dev &&
	       now.st_ino == original.st_ino && now.st_size == original.st_size &&
	       now.st_mtime == original.st_mtime;
}

char *worker_file_path(void)
{
	return !is_original(installed_path) && is_original(held_path) ? held_path : installed_path;
}

bool worker_file_has_changed(void)
{
	return !is_original(worker_file_path());
}
