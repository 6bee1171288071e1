/* SPDX-License-Identifier: MIT */
/* The options that say how many work-items a launch has, and how they are grouped. */
#ifndef CLI_LAUNCH_GEOMETRY_H
#define CLI_LAUNCH_GEOMETRY_H

#include <safedma/job.h>

#include "cli/options.h"

/* clang-format off */
#define GEOMETRY_OPTIONS(geometry) \
	OPTION_CALL("--global", geometry_take_global, &(geometry)->launch), \
	OPTION_CALL("--local", geometry_take_local, &(geometry)->launch), \
	OPTION_CALL("--offset", geometry_take_offset, &(geometry)->launch), \
	OPTION_FLAG("--pad", &(geometry)->pad), \
	OPTION_FLAG("--cooperative", &(geometry)->cooperative)
/* clang-format on */

#define GEOMETRY_HELP                                                                                 \
	"  --global X,Y,Z     work-items in all, on both back ends; 1M is 1048576\n"                  \
	"  --local X,Y,Z      work-items in a group; by default what the kernel requires, or a fit\n" \
	"  --offset X,Y,Z     the first work-item's global id (OpenCL)\n"                             \
	"  --pad              round the global size up to whole groups\n"                             \
	"  --cooperative      run all groups at once, so that they can wait for each other (CUDA)\n"

struct geometry {
	struct safedma_launch launch;
	bool pad;
	bool cooperative;
};

__must_check int geometry_take_global(const struct option_row *row, char *text);
__must_check int geometry_take_local(const struct option_row *row, char *text);
__must_check int geometry_take_offset(const struct option_row *row, char *text);

/* Completes the launch, for @arg_count arguments. Returns EXIT_DONE to go on, or EXIT_USAGE. */
__must_check int geometry_finish(struct geometry *geometry, const struct safedma_arg *args,
				 int arg_count);

#endif
