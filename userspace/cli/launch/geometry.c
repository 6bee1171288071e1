// SPDX-License-Identifier: MIT
#include "cli/launch/geometry.h"

#include "cli/command.h"
#include "cli/launch/argument.h"

int geometry_take_global(const struct option_row *row, char *text)
{
	struct safedma_launch *request = row->target;

	return argument_parse_sizes(text, row->name, UINT64_MAX, request->global);
}

int geometry_take_local(const struct option_row *row, char *text)
{
	struct safedma_launch *request = row->target;
	uint64_t sizes[LAUNCH_DIMENSIONS];
	int ret = argument_parse_sizes(text, row->name, UINT32_MAX, sizes);

	for (size_t i = 0; !ret && i < LAUNCH_DIMENSIONS; i++)
		request->local[i] = sizes[i];
	return ret;
}

int geometry_take_offset(const struct option_row *row, char *text)
{
	struct safedma_launch *request = row->target;

	return argument_parse_offsets(text, row->name, request->global_offset);
}

int geometry_finish(struct geometry *geometry, const struct safedma_arg *args, int arg_count)
{
	struct safedma_launch *launch = &geometry->launch;

	if (!launch->global[0])
		return command_usage("give the number of work-items with --global");
	if (arg_count > SAFEDMA_MAX_ARGS)
		return command_usage("a kernel takes at most %d arguments, not %d",
				     SAFEDMA_MAX_ARGS, arg_count);
	launch->size = sizeof(*launch);
	launch->flags = (geometry->pad ? SAFEDMA_LAUNCH_PAD : 0) |
			(geometry->cooperative ? SAFEDMA_LAUNCH_COOPERATIVE : 0);
	launch->args = args;
	launch->arg_count = arg_count;
	return EXIT_DONE;
}
