// SPDX-License-Identifier: MIT
/* Turns the caller's description of a launch into a checked command. */
#include <inttypes.h>
#include <string.h>

#include "common/sized.h"
#include "lib/compute/buffer.h"
#include "lib/compute/queue.h"
#include "lib/compute/type_check.h"
#include "protocol/launch.h"

/* Work-items in a group of our choosing, and along x where there are further axes. */
#define GROUP_TARGET 256
#define ROW_TARGET 32

#define KNOWN_FLAGS (SAFEDMA_LAUNCH_PAD | SAFEDMA_LAUNCH_COOPERATIVE)

static int plan_global(struct command_launch *plan, const struct safedma_launch *launch)
{
	const uint64_t *global = launch->global;

	plan->dimensions = global[2] ? 3 : global[1] ? 2 : 1;
	for (unsigned int axis = 0; axis < 3; axis++) {
		plan->global[axis] = axis < plan->dimensions ? global[axis] : 1;
		if (plan->global[axis])
			continue;
		error_set(EINVAL, "the global size is 0 in %c", "xyz"[axis]);
		error_remedy("give at least 1 work-item in each dimension that is used");
		return error_figures(SAFEDMA_CODE_GLOBAL_SIZE, 0, 1);
	}
	return 0;
}

/* The largest divisor of @global up to @limit, preferring multiples of @multiple. */
static uint32_t best_divisor(uint64_t global, uint32_t limit, uint32_t multiple)
{
	uint32_t step = multiple && multiple <= limit && !(global % multiple) ? multiple : 1;
	uint32_t local = limit - limit % step;

	while (global % local)
		local -= step;
	return local;
}

static void plan_choose_local(struct command_launch *plan, const struct safedma_kernel *kernel,
			      bool pad)
{
	uint32_t budget = MIN(GROUP_TARGET, kernel->info.max_group_size);

	for (unsigned int axis = 0; axis < 3; axis++) {
		uint32_t limit = MIN(budget, kernel->device->limits.max_local[axis]);
		uint64_t global = plan->global[axis];

		if (!axis && plan->global[1] > 1)
			limit = MIN(limit, ROW_TARGET);
		limit = MIN(limit, global) ?: 1;
		plan->local[axis] =
			pad ? limit : best_divisor(global, limit, kernel->info.preferred_multiple);
		budget /= plan->local[axis];
	}
}

static void plan_local(struct command_launch *plan, const struct safedma_kernel *kernel,
		       const struct safedma_launch *launch)
{
	bool given = launch->local[0] || launch->local[1] || launch->local[2];
	const uint32_t *local = given ? launch->local : kernel->info.required_local;
	bool pad = launch->flags & SAFEDMA_LAUNCH_PAD;

	for (unsigned int axis = 0; axis < 3; axis++)
		plan->local[axis] = local[axis] ?: 1;
	if (!given && !local[0])
		plan_choose_local(plan, kernel, pad);

	/* A size that cannot be padded stays ragged, and is refused as such. */
	for (unsigned int axis = 0; pad && axis < 3; axis++) {
		if (plan->global[axis] > UINT64_MAX - plan->local[axis])
			continue;
		plan->global[axis] = roundup(plan->global[axis], plan->local[axis]);
		if (plan->global[axis] > 1)
			plan->dimensions = MAX(plan->dimensions, axis + 1);
	}
}

static int refuse_argument(const struct safedma_kernel *kernel, uint32_t index, const char *what,
			   const char *remedy)
{
	error_set(EINVAL, "argument %u of kernel '%s' %s", index + 1, kernel->name, what);
	error_remedy("%s", remedy);
	return error_figures(SAFEDMA_CODE_ARGUMENTS, 0, 0);
}

static int plan_buffer(struct submission *submission, uint32_t index, const struct safedma_arg *arg)
{
	struct command_argument *argument = &submission->command.arguments[index];
	const struct safedma_kernel *kernel = submission->kernel;

	if (!arg->buffer)
		return refuse_argument(kernel, index, "has no buffer",
				       "give it a shared or a resident one");
	if (buffer_check_range(arg->buffer, kernel->device, arg->offset, arg->bytes ?: 1))
		return error_context("argument %u of kernel '%s'", index + 1, kernel->name);
	if (arg->buffer->kind == SAFEDMA_BUFFER_STAGED)
		return refuse_argument(kernel, index,
				       "is a staged buffer, which a device cannot reach",
				       "copy it to a resident buffer first, or use a shared one");
	argument->bytes = arg->bytes ?: arg->buffer->bytes - arg->offset;
	submission_use(submission, arg->buffer, &argument->buffer);
	return 0;
}

static int plan_scalar(struct submission *submission, uint32_t index, const struct safedma_arg *arg,
		       uint64_t *room)
{
	struct command *command = &submission->command;
	struct command_argument *argument = &command->arguments[index];
	char *value = (char *)command + command->size;

	if (!arg->value || !arg->bytes)
		return refuse_argument(submission->kernel, index, "is a scalar with no value",
				       "make it with SAFEDMA_ARG_VALUE() or its like");
	if (argument->bytes > *room)
		return refuse_argument(submission->kernel, index,
				       "takes the scalars over 4096 bytes in all",
				       "pass large values in a buffer");
	*room -= argument->bytes;
	argument->offset = command->size;
	memcpy(value, arg->value, arg->bytes);
	memset(value + arg->bytes, 0, argument->bytes - arg->bytes);
	command->size += roundup(argument->bytes, COMMAND_SCALAR_ALIGNMENT);
	return 0;
}

/* With a wrong count of arguments, that is the news, and not their types. */
static int plan_types(struct submission *submission, const struct safedma_launch *launch)
{
	const struct safedma_kernel *kernel = submission->kernel;
	bool locals_count = kernel->device->limits.backend != SAFEDMA_BACKEND_CUDA;
	uint32_t count = 0;
	int ret = 0;

	for (uint32_t i = 0; i < launch->arg_count; i++)
		count += locals_count || arg_kind(&launch->args[i]) != SAFEDMA_ARG_KIND_LOCAL;
	if (count != kernel->info.parameter_count)
		return 0;
	for (uint32_t i = 0, next = 0; !ret && i < launch->arg_count; i++) {
		const struct backend_parameter_type *parameter = &kernel->types.of[next];
		const struct safedma_arg *arg = &launch->args[i];

		next += locals_count || arg_kind(arg) != SAFEDMA_ARG_KIND_LOCAL;
		if (!arg_type(arg))
			continue;
		ret = type_check(kernel, i, arg, parameter);
		if (arg_kind(arg) == SAFEDMA_ARG_KIND_SCALAR)
			submission->command.arguments[i].bytes = type_padded_bytes(arg, parameter);
	}
	return ret;
}

static int plan_arguments(struct submission *submission, const struct safedma_launch *launch,
			  bool need_buffers)
{
	struct command *command = &submission->command;
	uint64_t scalar_room = SAFEDMA_MAX_SCALAR_BYTES;
	int ret;

	if (launch->arg_count > SAFEDMA_MAX_ARGS || (launch->arg_count && !launch->args)) {
		error_set(EINVAL, "a launch of kernel '%s' cannot have %u arguments%s",
			  submission->kernel->name, launch->arg_count,
			  launch->args ? "" : " at NULL");
		error_remedy("give an array of at most %d", SAFEDMA_MAX_ARGS);
		return error_figures(SAFEDMA_CODE_ARGUMENTS, launch->arg_count, SAFEDMA_MAX_ARGS);
	}
	command->launch.argument_count = launch->arg_count;
	command->size += launch->arg_count * sizeof(*command->arguments);
	for (uint32_t i = 0; i < launch->arg_count; i++) {
		const struct safedma_arg *arg = &launch->args[i];

		command->arguments[i] = (struct command_argument){ .kind = arg_kind(arg),
								   .offset = arg->offset,
								   .bytes = arg->bytes };
	}
	ret = plan_types(submission, launch);
	for (uint32_t i = 0; !ret && i < launch->arg_count; i++) {
		const struct safedma_arg *arg = &launch->args[i];

		if (arg_kind(arg) == SAFEDMA_ARG_KIND_BUFFER)
			ret = arg->buffer || need_buffers ? plan_buffer(submission, i, arg) : 0;
		else if (arg_kind(arg) == SAFEDMA_ARG_KIND_SCALAR)
			ret = plan_scalar(submission, i, arg, &scalar_room);
		else if (arg->kind == SAFEDMA_ARG_KIND_NULL)
			ret = session_require(submission->kernel->device->session, 2,
					      "a null argument");
		else if (arg->kind != SAFEDMA_ARG_KIND_LOCAL || !arg->bytes)
			ret = refuse_argument(submission->kernel, i,
					      "is of no known kind, or of no size",
					      "make it with one of the SAFEDMA_ARG_ macros");
	}
	return ret;
}

/* Comes after the arguments and the sizes. */
static int plan_manner(struct submission *submission, const struct safedma_launch *launch)
{
	struct command *command = &submission->command;
	const uint64_t *offset = launch->global_offset;

	for (unsigned int axis = 0; axis < 3; axis++) {
		if (!offset[axis])
			continue;
		command->flags |= COMMAND_OFFSET;
		command->launch.dimensions = MAX(command->launch.dimensions, axis + 1);
		if (offset[axis] <= UINT64_MAX - command->launch.global[axis])
			continue;
		error_set(EINVAL, "the global offset and size in %c add up to more than 64 bits",
			  "xyz"[axis]);
		error_remedy("give a smaller offset");
		return error_figures(SAFEDMA_CODE_GLOBAL_SIZE, offset[axis],
				     UINT64_MAX - command->launch.global[axis]);
	}
	if (command->flags & COMMAND_OFFSET)
		command_append(command, offset, COMMAND_OFFSET_BYTES);
	if (launch->flags & SAFEDMA_LAUNCH_COOPERATIVE)
		command->flags |= COMMAND_COOPERATIVE;
	if (!command->flags)
		return 0;
	return session_require(submission->kernel->device->session, 2,
			       "a global offset or a cooperative launch");
}

static int launch_plan(struct submission *submission, const struct safedma_kernel *kernel,
		       const struct safedma_launch *given, bool need_buffers)
{
	struct command *command = &submission->command;
	struct safedma_launch launch;
	int ret = sized_import(&launch, sizeof(launch), given, "safedma_launch");

	ret = ret ?: sized_check_flags(launch.flags, KNOWN_FLAGS, "launch");
	if (ret)
		return ret;
	submission_init(submission, COMMAND_LAUNCH);
	submission->kernel = (struct safedma_kernel *)kernel;
	ret = plan_global(&command->launch, &launch) ?:
		      plan_arguments(submission, &launch, need_buffers);
	if (ret)
		return ret;
	plan_local(&command->launch, kernel, &launch);
	return plan_manner(submission, &launch) ?:
		       launch_check(command, kernel->name, &kernel->info, &kernel->device->limits);
}

int safedma_kernel_check_launch(const struct safedma_kernel *kernel,
				const struct safedma_launch *launch)
{
	struct submission submission;

	return launch_plan(&submission, kernel, launch, false);
}

int safedma_queue_launch(struct safedma_queue *queue, struct safedma_kernel *kernel,
			 const struct safedma_launch *launch, struct safedma_job **job)
{
	struct submission submission;

	if (job)
		*job = NULL;
	if (kernel->device != queue->device) {
		error_set(EINVAL, "kernel '%s' belongs to another open device than the queue",
			  kernel->name);
		return error_remedy("open the kernel on the queue's device");
	}
	return launch_plan(&submission, kernel, launch, true) ?:
								queue_submit(queue, &submission, job);
}
