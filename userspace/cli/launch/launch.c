// SPDX-License-Identifier: MIT
/* safedma launch. All that can be refused is refused before any data moves. */
#include <string.h>

#include "cli/command.h"
#include "cli/job.h"
#include "cli/launch/binding.h"
#include "cli/launch/geometry.h"
#include "cli/launch/mover.h"
#include "cli/program_file.h"
#include "cli/progress.h"
#include "common/error.h"

#define MAX_VARIABLES 32
#define MAX_BINDINGS (MAX_VARIABLES + SAFEDMA_MAX_ARGS)

struct launch {
	struct job_options options;
	struct safedma_program *program;
	const char *program_path;
	const char *kernel_name;
	struct geometry geometry;
	/* The variables, and then the arguments. */
	struct binding bindings[MAX_BINDINGS];
	struct output outputs[MAX_BINDINGS];
	size_t variable_count;
	size_t binding_count;
	struct safedma_arg args[SAFEDMA_MAX_ARGS];
	struct safedma_device *device;
	struct safedma_kernel *kernel;
	struct mover mover;
};

static int binding_add(struct launch *launch, const char *variable, const char *word)
{
	struct binding *binding = &launch->bindings[launch->binding_count];

	binding->output = &launch->outputs[launch->binding_count++];
	binding->variable = variable;
	return argument_parse(&binding->argument, word);
}

static int variable_take(const struct option_row *row, char *text)
{
	struct launch *launch = row->target;
	const struct argument *argument = &launch->bindings[launch->variable_count].argument;
	char *word = strchr(text, '=');
	int ret;

	if (!word || word == text)
		return error_set(EINVAL, "%s takes NAME=ARG, not '%s'", row->name, text);
	if (launch->variable_count == MAX_VARIABLES)
		return error_set(EINVAL, "%s may be given at most %d times", row->name,
				 MAX_VARIABLES);
	*word++ = '\0';
	launch->variable_count++;
	ret = binding_add(launch, text, word);
	if (!ret && (argument->kind == ARGUMENT_LOCAL || argument->kind == ARGUMENT_NULL ||
		     (argument->kind == ARGUMENT_OUT && argument->value_bytes)))
		return error_set(EINVAL, "a variable takes a value or a file, not '%s'", word);
	return ret;
}

static int words_parse(struct launch *launch, int argc, char **argv)
{
	const struct option_row rows[] = {
		GEOMETRY_OPTIONS(&launch->geometry),
		OPTION_CALL("--variable", variable_take, launch),
		PROGRAM_FILE_OPTIONS(launch->program),
		JOB_OPTIONS(&launch->options),
		{},
	};
	struct operands operands;
	int status = options_parse(argc, argv, rows, &operands);

	if (status)
		return status;
	if (operands.count < 2)
		return command_usage("name the program's file and the kernel");
	launch->program_path = operands.words[0];
	launch->kernel_name = operands.words[1];
	if (geometry_finish(&launch->geometry, launch->args, operands.count - 2))
		return EXIT_USAGE;
	for (int i = 0; i < operands.count - 2; i++) {
		if (binding_add(launch, NULL, operands.words[2 + i]))
			return command_bad_value();
	}
	return EXIT_DONE;
}

static int files_open(struct launch *launch, struct binding *binding)
{
	int ret = binding_open(binding);

	for (const struct binding *other = launch->bindings; !ret && other < binding; other++) {
		if (binding->output->name && output_same_target(other->output, binding->output)) {
			error_set(EINVAL, "two outputs would both replace '%s'",
				  binding->argument.path);
			return error_remedy("give each output a file of its own");
		}
	}
	return ret;
}

static int variable_open(struct launch *launch, struct binding *binding)
{
	if (!binding->variable)
		return 0;
	return safedma_variable_open(launch->device, launch->program, binding->variable,
				     &binding->buffer);
}

static int size_find(__maybe_unused struct launch *launch, struct binding *binding)
{
	return binding_measure(binding);
}

/* What the kernel's pointer points to, where that is known. */
static enum safedma_type element_of(const struct launch *launch, const struct binding *binding)
{
	struct safedma_parameter_info parameter = { .size = sizeof(parameter) };
	struct safedma_device_info device = { .size = sizeof(device) };
	uint32_t index = 0;

	if (binding->variable || safedma_device_get_info(launch->device, &device))
		return SAFEDMA_TYPE_UNKNOWN;
	for (const struct binding *other = &launch->bindings[launch->variable_count];
	     other < binding; other++)
		index += other->argument.kind != ARGUMENT_LOCAL ||
			 device.backend != SAFEDMA_BACKEND_CUDA;
	if (safedma_kernel_get_parameter(launch->kernel, index, &parameter) ||
	    !(parameter.flags & SAFEDMA_PARAMETER_POINTER))
		return SAFEDMA_TYPE_UNKNOWN;
	return parameter.type;
}

static int shape_find(struct launch *launch, struct binding *binding)
{
	return binding_shape_output(binding, element_of(launch, binding), launch->bindings,
				    launch->binding_count);
}

static int buffer_make(struct launch *launch, struct binding *binding)
{
	const struct argument *argument = &binding->argument;

	if (!argument_is_buffer(argument) || binding->variable)
		return 0;
	if (mover_buffer_new(&launch->mover, argument->bytes, &binding->buffer))
		return error_context("'%s'", argument->path);
	return output_reserve(binding->output, argument->bytes);
}

static int buffer_load(struct launch *launch, struct binding *binding)
{
	const struct argument *argument = &binding->argument;

	if (binding->variable)
		return binding_write_variable(binding);
	if (binding->input.name)
		return mover_upload(&launch->mover, binding->buffer, &binding->input);
	if (!binding->buffer)
		return 0;
	return mover_fill(&launch->mover, binding->buffer, argument->value, argument->value_bytes);
}

static int buffer_store(struct launch *launch, struct binding *binding)
{
	const struct argument *argument = &binding->argument;
	int ret;

	if (!binding->output->name)
		return 0;
	/* A shape may also be just the way to give a raw file's size. */
	ret = argument->kind == ARGUMENT_INOUT || array_is_named(argument->path) ?
		      array_write_header(binding->output, &argument->npy) :
		      0;
	if (binding->variable)
		return ret ?: binding_read_variable(binding);
	return ret ?: mover_download(&launch->mover, binding->output, binding->buffer);
}

static int each_binding(struct launch *launch,
			int (*step)(struct launch *launch, struct binding *binding))
{
	int ret = 0;

	for (size_t i = 0; !ret && i < launch->binding_count; i++)
		ret = step(launch, &launch->bindings[i]);
	return ret;
}

static void arguments_describe(struct launch *launch)
{
	for (size_t i = 0; i < launch->geometry.launch.arg_count; i++) {
		const struct binding *binding = &launch->bindings[launch->variable_count + i];

		launch->args[i] = argument_describe(&binding->argument);
		launch->args[i].buffer = binding->buffer;
	}
}

static int arguments_check(struct launch *launch)
{
	arguments_describe(launch);
	return safedma_kernel_check_launch(launch->kernel, &launch->geometry.launch);
}

static int launch_check(struct launch *launch)
{
	int ret = program_file_add(launch->program, launch->program_path) ?:
			  safedma_program_add_kernel(launch->program, launch->kernel_name);

	if (!ret)
		ret = each_binding(launch, files_open);
	if (!ret)
		ret = job_device_open(&launch->options, launch->program, &launch->device);
	if (!ret)
		ret = safedma_kernel_open(launch->device, launch->program, launch->kernel_name,
					  &launch->kernel);
	return ret ?: arguments_check(launch) ?: each_binding(launch, variable_open);
}

static int launch_load(struct launch *launch)
{
	/* Only now are the types of the arrays known. */
	int ret = each_binding(launch, size_find) ?: arguments_check(launch);
	uint64_t largest = 0;

	for (size_t i = launch->variable_count; i < launch->binding_count; i++) {
		if (argument_is_buffer(&launch->bindings[i].argument))
			largest = MAX(largest, launch->bindings[i].argument.bytes);
	}
	if (!ret)
		ret = each_binding(launch, shape_find) ?:
			      mover_init(&launch->mover, launch->device, largest);
	if (!ret)
		ret = each_binding(launch, buffer_make);
	return ret ?: each_binding(launch, buffer_load);
}

static int launch_execute(struct launch *launch)
{
	struct safedma_queue *queue;
	int ret = launch_check(launch) ?: launch_load(launch);

	if (ret)
		return ret;
	queue = safedma_device_queue(launch->device);
	progress_start(0, "running %s on %s", launch->kernel_name,
		       safedma_device_name(launch->device));
	arguments_describe(launch);
	ret = safedma_queue_launch(queue, launch->kernel, &launch->geometry.launch, NULL);
	if (!ret)
		ret = safedma_queue_wait(queue, SAFEDMA_FOREVER);
	if (!ret)
		ret = each_binding(launch, buffer_store);
	return ret ?: output_commit_all(launch->outputs, launch->binding_count);
}

static int launch_run(int argc, char **argv)
{
	struct launch launch = {};
	int status = command_finish(safedma_program_new(&launch.program));

	if (status == EXIT_DONE)
		status = words_parse(&launch, argc, argv);
	if (status == EXIT_DONE)
		status = command_finish(launch_execute(&launch));
	safedma_device_close(launch.device);
	for (size_t i = 0; i < launch.binding_count; i++)
		binding_close(&launch.bindings[i]);
	safedma_program_free(launch.program);
	return status;
}

static const struct command launch_command = {
	.name = "launch",
	.synopsis = "FILE KERNEL --global X[,Y[,Z]] [--local X[,Y[,Z]]] [--pad] [OPTION...] ARG...",
	.summary = "Run a kernel of your own on files",
	.help = "FILE is CUDA or OpenCL source, PTX, a cubin, a fatbin or an OpenCL binary.\n"
		"KERNEL may be an instance of a CUDA template, such as 'scale<float>'.\n\n" GEOMETRY_HELP
		"  --variable NAME=ARG  set or save a __constant__ or __device__ variable (CUDA)\n" PROGRAM_FILE_HELP
			JOB_HELP "\nEach ARG is one of the kernel's arguments:\n\n"
		"  in:FILE            a buffer with the file's bytes, or with the data of a .npy file\n"
		"  out:FILE:BYTES     a zeroed buffer, written to the file afterwards\n"
		"  out:FILE:4x3xf32   the same, with the shape and type that a .npy file gets\n"
		"  fill:TYPE:VALUE:FILE:BYTES  the same, but filled with that value at first\n"
		"  inout:FILE         read and written; the file is replaced only on success\n"
		"  local:BYTES        local memory; on CUDA, dynamic shared memory\n"
		"  TYPE:VALUE         a scalar: u8, u16, u32, u64, i8, i16, i32, i64, f32 or f64\n"
		"  TYPE:X,Y,...       a vector, such as f32:1,2,3,4\n"
		"  bytes:FILE         a struct, as the file holds it\n"
		"  null               a null pointer\n",
	.run = launch_run,
};
COMMAND_REGISTER(launch_command);
