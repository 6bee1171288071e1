// SPDX-License-Identifier: MIT
#include "lib/scratch.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#include "common/util.h"

static char folder[PATH_MAX], before[PATH_MAX];

int scratch_enter(__maybe_unused void **state)
{
	snprintf(folder, sizeof(folder), "%s/safedma-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return getcwd(before, sizeof(before)) && mkdtemp(folder) ? chdir(folder) : -1;
}

static int entry_remove(const char *path, __maybe_unused const struct stat *status,
			__maybe_unused int type, __maybe_unused struct FTW *place)
{
	return remove(path);
}

int scratch_leave(__maybe_unused void **state)
{
	return chdir(before) ?: nftw(folder, entry_remove, 16, FTW_DEPTH | FTW_PHYS);
}

void scratch_write(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	assert_true(fputs(text, file) >= 0);
	assert_int_equal(fclose(file), 0);
}
