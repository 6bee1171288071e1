// SPDX-License-Identifier: MIT
#include "cli/program_file.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/input.h"

#define MAX_PIPED_BYTES (256 * MIB)

int program_file_take_include(const struct option_row *row, char *text)
{
	return safedma_program_add_include(row->target, text);
}

int program_file_take_define(const struct option_row *row, char *text)
{
	return safedma_program_add_define(row->target, text);
}

int program_file_take_options(const struct option_row *row, char *text)
{
	return safedma_program_add_options(row->target, text);
}

int program_file_add(struct safedma_program *program, const char *path)
{
	bool standard = !strcmp(path, "-");
	struct stat status;
	size_t size;
	char *data;
	int ret;

	if (!standard && (stat(path, &status) || !S_ISFIFO(status.st_mode)))
		return safedma_program_add_file(program, path);
	ret = input_load(path, MAX_PIPED_BYTES, &data, &size);
	if (ret)
		return ret;
	ret = safedma_program_add(program, SAFEDMA_FORM_DETECT, standard ? "stdin" : path, data,
				  size);
	free(data);
	return ret;
}
