// SPDX-License-Identifier: MIT
#include <string.h>

#include "protocol/launch.h"
#include "worker/worker.h"

static int translate_argument(struct backend_argument *out, const struct command *command,
			      const struct command_argument *argument)
{
	static const uint64_t null;

	*out = (struct backend_argument){ .size = argument->bytes };
	switch (argument->kind) {
	case SAFEDMA_ARG_KIND_BUFFER:
		out->kind = BACKEND_PARAMETER_MEMORY;
		out->offset = argument->offset;
		return buffers_look_up(argument->buffer, &out->memory);
	case SAFEDMA_ARG_KIND_SCALAR:
		out->kind = BACKEND_PARAMETER_VALUE;
		out->value = (const char *)command + argument->offset;
		return 0;
	case SAFEDMA_ARG_KIND_NULL:
		/* To both back ends that is a pointer's worth of zeroes. */
		*out = (struct backend_argument){ .kind = BACKEND_PARAMETER_VALUE,
						  .size = sizeof(null),
						  .value = &null };
		return 0;
	default:
		out->kind = BACKEND_PARAMETER_LOCAL;
		return 0;
	}
}

static int issue_launch(const struct worker *worker, struct backend_queue *queue,
			const struct command *command)
{
	struct backend_argument arguments[SAFEDMA_MAX_ARGS];
	struct backend_launch launch = { .dimensions = command->launch.dimensions,
					 .arguments = arguments,
					 .argument_count = command->launch.argument_count };
	struct worker_kernel *kernel;
	int ret = programs_look_up_kernel(command->launch.kernel, &kernel);

	if (!ret)
		ret = launch_check(command, kernel->name, backend_kernel_info(kernel->backend),
				   &worker->limits);
	for (uint32_t i = 0; !ret && i < launch.argument_count; i++)
		ret = translate_argument(&arguments[i], command, &command->arguments[i]);
	if (ret)
		return ret;
	launch.kernel = kernel->backend;
	memcpy(launch.global, command->launch.global, sizeof(launch.global));
	memcpy(launch.local, command->launch.local, sizeof(launch.local));
	if (command->flags & COMMAND_OFFSET)
		memcpy(launch.offset, command_tail(command, COMMAND_OFFSET_BYTES),
		       COMMAND_OFFSET_BYTES);
	launch.cooperative = command->flags & COMMAND_COOPERATIVE;
	return backend_queue_launch(queue, &launch);
}

static int translate_place(struct backend_place *out, const struct command_place *place)
{
	out->offset = place->offset;
	out->pitch = place->pitch;
	return buffers_look_up(place->buffer, &out->memory);
}

static int issue_copy(struct backend_queue *queue, const struct command_copy *command)
{
	struct backend_copy copy = { .width = command->row_bytes, .height = command->rows };
	int ret = translate_place(&copy.to, &command->to) ?:
			  translate_place(&copy.from, &command->from);

	return ret ?: backend_queue_copy(queue, &copy);
}

static int issue_fill(struct backend_queue *queue, const struct command *command)
{
	const struct command_fill *asked = &command->fill;
	struct backend_fill fill = { .offset = asked->offset, .size = asked->bytes };
	int ret = buffers_look_up(asked->buffer, &fill.memory);

	if (ret || command->type == COMMAND_FILL)
		return ret   ?:
			       backend_queue_fill(queue, fill.memory, fill.offset, fill.size,
						  asked->value);
	fill.width = asked->value;
	fill.pattern = command_tail(command, fill.width);
	return backend_queue_fill_pattern(queue, &fill);
}

int issue_command(const struct worker *worker, struct backend_queue *queue,
		  const struct command *command)
{
	if (command->type == COMMAND_LAUNCH)
		return issue_launch(worker, queue, command);
	if (command->type == COMMAND_COPY)
		return issue_copy(queue, &command->copy);
	return issue_fill(queue, command);
}
