// SPDX-License-Identifier: MIT
#include "protocol/launch.h"

#include <inttypes.h>
#include <string.h>

void launch_limits_init(struct launch_limits *limits, const struct backend_device_info *device)
{
	*limits = (struct launch_limits){
		.offset_alignment = device->offset_alignment,
		.backend = backend_public(device->type),
	};
	memcpy(limits->max_groups, device->max_groups, sizeof(limits->max_groups));
	memcpy(limits->max_local, device->max_local, sizeof(limits->max_local));
}

struct check {
	const struct command_launch *launch;
	const char *name;
	const struct backend_kernel_info *kernel;
	const struct launch_limits *limits;
};

struct size_text {
	char text[40];
};

static struct size_text local_text(const uint32_t local[3])
{
	struct size_text out;

	if (local[2] > 1)
		snprintf(out.text, sizeof(out.text), "%u,%u,%u", local[0], local[1], local[2]);
	else if (local[1] > 1)
		snprintf(out.text, sizeof(out.text), "%u,%u", local[0], local[1]);
	else
		snprintf(out.text, sizeof(out.text), "%u", local[0]);
	return out;
}

static const char *axis_text(const struct check *check, unsigned int axis)
{
	static const char *const names[] = { " in x", " in y", " in z" };

	return check->launch->dimensions > 1 || axis ? names[axis] : "";
}

static int check_local(const struct check *check)
{
	const uint32_t *local = check->launch->local, *required = check->kernel->required_local;
	uint64_t items = (uint64_t)local[0] * local[1];

	for (unsigned int axis = 0; required[0] && axis < 3; axis++) {
		if (local[axis] == required[axis])
			continue;
		error_set(EINVAL,
			  "local size %s is not the work-group size %s that kernel '%s' requires",
			  local_text(local).text, local_text(required).text, check->name);
		error_remedy("use %s, or give no local size", local_text(required).text);
		return error_figures(SAFEDMA_CODE_LOCAL_SIZE, local[axis], required[axis]);
	}
	if (__builtin_mul_overflow(items, local[2], &items))
		items = UINT64_MAX;
	if (items > check->kernel->max_group_size) {
		error_set(
			EINVAL,
			"local size %s is over the %u work-items that a group of kernel '%s' can have",
			local_text(local).text, check->kernel->max_group_size, check->name);
		error_remedy("use at most %u in all, or give no local size",
			     check->kernel->max_group_size);
		return error_figures(SAFEDMA_CODE_LOCAL_SIZE, items, check->kernel->max_group_size);
	}
	for (unsigned int axis = 0; axis < 3; axis++) {
		uint32_t limit = check->limits->max_local[axis];

		if (local[axis] <= limit)
			continue;
		error_set(EINVAL, "local size %u%s is over the device's limit of %u", local[axis],
			  axis_text(check, axis), limit);
		error_remedy("use at most %u there, or give no local size", limit);
		return error_figures(SAFEDMA_CODE_LOCAL_SIZE, local[axis], limit);
	}
	return 0;
}

static int refuse_ragged(const struct check *check, unsigned int axis)
{
	uint64_t global = check->launch->global[axis];
	uint32_t local = check->launch->local[axis];
	uint64_t below = global - global % local, above = below + local;
	char sizes[48];

	if (check->kernel->required_local[0])
		error_set(
			EINVAL,
			"global size %" PRIu64
			"%s is not a multiple of the work-group size %u that kernel '%s' requires",
			global, axis_text(check, axis), local, check->name);
	else
		error_set(EINVAL,
			  "global size %" PRIu64
			  "%s is not a multiple of the work-group size %u given for kernel '%s'",
			  global, axis_text(check, axis), local, check->name);
	if (below && above > below)
		snprintf(sizes, sizeof(sizes), "%" PRIu64 " or %" PRIu64, below, above);
	else
		snprintf(sizes, sizeof(sizes), "%" PRIu64, below ?: above);
	error_remedy("use %s, or pass --pad if the kernel checks its own bounds", sizes);
	return error_figures(SAFEDMA_CODE_GLOBAL_SIZE, global, below ?: above);
}

static int check_global(const struct check *check)
{
	for (unsigned int axis = 0; axis < 3; axis++) {
		uint64_t global = check->launch->global[axis];
		uint64_t limit = check->limits->max_groups[axis];
		uint32_t local = check->launch->local[axis];

		if (global % local)
			return refuse_ragged(check, axis);
		if (global / local <= limit)
			continue;
		error_set(EINVAL,
			  "global size %" PRIu64 "%s makes %" PRIu64
			  " groups of %u, and the device allows %" PRIu64,
			  global, axis_text(check, axis), global / local, local, limit);
		error_remedy("use at most %" PRIu64 ", or larger groups", limit * local);
		return error_figures(SAFEDMA_CODE_GLOBAL_SIZE, global, limit * local);
	}
	return 0;
}

static int check_parameter(const struct check *check, uint32_t index,
			   const struct command_argument *argument,
			   const struct backend_parameter *parameter)
{
	static const char *const kinds[] = { NULL, "a buffer", "local memory", "a scalar", "null" };
	uint64_t bytes =
		argument->kind == SAFEDMA_ARG_KIND_SCALAR ? argument->bytes : sizeof(uint64_t);
	uint32_t wanted = argument->kind;

	if (parameter->kind == BACKEND_PARAMETER_MEMORY)
		wanted = SAFEDMA_ARG_KIND_BUFFER;
	else if (parameter->kind == BACKEND_PARAMETER_LOCAL)
		wanted = SAFEDMA_ARG_KIND_LOCAL;
	else if (parameter->kind == BACKEND_PARAMETER_VALUE ||
		 (parameter->size && parameter->size != sizeof(uint64_t)))
		wanted = SAFEDMA_ARG_KIND_SCALAR;

	if (argument->kind == SAFEDMA_ARG_KIND_NULL && wanted == SAFEDMA_ARG_KIND_BUFFER)
		return 0;
	if (argument->kind != wanted) {
		error_set(EINVAL, "argument %u of kernel '%s' must be %s, not %s", index + 1,
			  check->name, kinds[wanted], kinds[argument->kind]);
		error_remedy("give the arguments in the order of the kernel's parameters");
		return error_figures(SAFEDMA_CODE_ARGUMENTS, 0, 0);
	}
	if (wanted == SAFEDMA_ARG_KIND_SCALAR && parameter->size && bytes != parameter->size) {
		error_set(EINVAL,
			  "argument %u of kernel '%s' has %" PRIu64
			  " bytes, and the kernel takes %u",
			  index + 1, check->name, bytes, parameter->size);
		error_remedy("give it the parameter's type, of %u bytes", parameter->size);
		return error_figures(SAFEDMA_CODE_ARGUMENTS, bytes, parameter->size);
	}
	return 0;
}

static bool takes_parameter(const struct check *check, const struct command_argument *argument)
{
	return argument->kind != SAFEDMA_ARG_KIND_LOCAL ||
	       check->limits->backend != SAFEDMA_BACKEND_CUDA;
}

static int check_parameters(const struct check *check, const struct command_argument *arguments)
{
	const struct backend_parameter *parameter = check->kernel->parameters;
	uint32_t count = 0, wanted = check->kernel->parameter_count;
	int ret = 0;

	if (wanted == BACKEND_PARAMETERS_UNKNOWN)
		return 0;
	for (uint32_t i = 0; i < check->launch->argument_count; i++)
		count += takes_parameter(check, &arguments[i]);
	if (count != wanted) {
		error_set(EINVAL, "kernel '%s' takes %u argument%s, not %u", check->name, wanted,
			  wanted == 1 ? "" : "s", count);
		error_remedy("give one argument for each of the kernel's parameters");
		return error_figures(SAFEDMA_CODE_ARGUMENTS, count, wanted);
	}
	for (uint32_t i = 0; !ret && i < check->launch->argument_count; i++) {
		if (takes_parameter(check, &arguments[i]))
			ret = check_parameter(check, i, &arguments[i], parameter++);
	}
	return ret;
}

static int check_memory(const struct check *check, const struct command_argument *arguments)
{
	uint32_t alignment = check->limits->offset_alignment ?: 1;
	uint64_t local = 0, limit = check->kernel->max_local_memory;

	for (uint32_t i = 0; i < check->launch->argument_count; i++) {
		const struct command_argument *argument = &arguments[i];

		if (argument->kind == SAFEDMA_ARG_KIND_LOCAL &&
		    __builtin_add_overflow(local, argument->bytes, &local))
			local = UINT64_MAX;
		if (argument->kind != SAFEDMA_ARG_KIND_BUFFER || !(argument->offset % alignment))
			continue;
		error_set(EINVAL,
			  "argument %u of kernel '%s' starts at offset %" PRIu64
			  ", and the device needs a multiple of %u",
			  i + 1, check->name, argument->offset, alignment);
		error_remedy("align the offset, or pass it to the kernel as a scalar");
		return error_figures(SAFEDMA_CODE_ARGUMENTS, argument->offset, alignment);
	}
	if (local <= limit)
		return 0;
	error_set(EINVAL,
		  "%" PRIu64 " bytes of local memory are over the %" PRIu64
		  " that kernel '%s' can be given",
		  local, limit, check->name);
	error_remedy("ask for at most %" PRIu64 " bytes in all", limit);
	return error_figures(SAFEDMA_CODE_ARGUMENTS, local, limit);
}

static int check_backend(const struct check *check, uint16_t flags)
{
	bool cuda = check->limits->backend == SAFEDMA_BACKEND_CUDA;

	if (cuda && flags & COMMAND_OFFSET) {
		error_set(EINVAL, "kernel '%s' is given a global offset, which CUDA does not have",
			  check->name);
		return error_remedy("pass the offset to the kernel as a scalar");
	}
	if (!cuda && flags & COMMAND_COOPERATIVE) {
		error_set(EINVAL,
			  "kernel '%s' is to be launched cooperatively, which OpenCL cannot",
			  check->name);
		return error_remedy("split the kernel where its groups must wait for each other");
	}
	return 0;
}

int launch_check(const struct command *command, const char *kernel_name,
		 const struct backend_kernel_info *kernel, const struct launch_limits *limits)
{
	const struct check check = { &command->launch, kernel_name, kernel, limits };
	int ret = check_backend(&check, command->flags);

	if (!ret)
		ret = check_local(&check) ?: check_global(&check);
	if (!ret)
		ret = check_parameters(&check, command->arguments);
	return ret ?: check_memory(&check, command->arguments);
}
