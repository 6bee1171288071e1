// SPDX-License-Identifier: MIT
/* The scan for headers. Whatever comes before it, a directive is found or the scan gives up. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "fuzz.h"
#include "worker/backend/includes.h"

#define LAST_LINE "\n#include \"last.h\"\n"

static bool scanning, last_was_sought;

/* The linker sends stat() here, so that no input can name a real file. */
int stat_guarded(const char *path, struct stat *status) __asm__("__wrap_stat");

int stat_guarded(const char *path, struct stat *status)
{
	if (!scanning)
		return fstatat(AT_FDCWD, path, status, 0);
	last_was_sought = !strcmp(path, "folder/last.h");
	errno = ENOENT;
	return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct backend_build build = { .include_folders = (const char *[]){ "folder" },
					     .include_folder_count = 1 };
	const size_t total = size + strlen(LAST_LINE);
	char *source = malloc(total);
	struct includes found;
	int ret;

	fuzz_require(source);
	memcpy(source, data, size);
	memcpy(source + size, LAST_LINE, total - size);
	last_was_sought = false;
	scanning = true;
	ret = includes_collect(&found, &build, source, total);
	scanning = false;
	fuzz_require(ret == -ENOTSUP || (!ret && last_was_sought));
	includes_free(&found);
	free(source);
	return 0;
}
