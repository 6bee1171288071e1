// SPDX-License-Identifier: MIT
/* safedma launch. All that can be refused is refused before any data moves. */
#include <string.h>

#include "cli/command.h"
#include "cli/job.h"
#include "cli/launch/argument.h"
#include "cli/launch/mover.h"
#include "cli/program_file.h"
#include "cli/progress.h"
#include "common/error.h"

struct launch {
	struct job_options options;
	struct safedma_program *program;
	const char *program_path;
	const char *kernel_name;
	struct safedma_launch request;
	/* Each of these has an entry for each argument. */
	struct argument arguments[SAFEDMA_MAX_ARGS];
	struct input inputs[SAFEDMA_MAX_ARGS];
	struct output outputs[SAFEDMA_MAX_ARGS];
	struct safedma_arg args[SAFEDMA_MAX_ARGS];
	struct safedma_device *device;
	struct safedma_kernel *kernel;
	struct mover mover;
};

static int global_take(const struct option_row *row, char *text)
{
	struct safedma_launch *request = row->target;

	return argument_parse_sizes(text, row->name, UINT64_MAX, request->global);
}

static int local_take(const struct option_row *row, char *text)
{
	struct safedma_launch *request = row->target;
	uint64_t sizes[LAUNCH_DIMENSIONS];
	int ret = argument_parse_sizes(text, row->name, UINT32_MAX, sizes);

	for (size_t i = 0; !ret && i < LAUNCH_DIMENSIONS; i++)
		request->local[i] = sizes[i];
	return ret;
}

static struct safedma_arg arg_describe(const struct argument *argument)
{
	if (argument->kind == ARGUMENT_SCALAR)
		return (struct safedma_arg)SAFEDMA_ARG_BYTES(argument->value, argument->bytes);
	if (argument->kind == ARGUMENT_LOCAL)
		return (struct safedma_arg)SAFEDMA_ARG_LOCAL(argument->bytes);
	return (struct safedma_arg)SAFEDMA_ARG_BUFFER(NULL);
}

static int words_parse(struct launch *launch, int argc, char **argv)
{
	bool pad = false;
	const struct option_row rows[] = {
		OPTION_CALL("--global", global_take, &launch->request),
		OPTION_CALL("--local", local_take, &launch->request),
		OPTION_FLAG("--pad", &pad),
		PROGRAM_FILE_OPTIONS(launch->program),
		JOB_OPTIONS(&launch->options),
		{},
	};
	struct operands operands;
	int status = options_parse(argc, argv, rows, &operands);

	if (status)
		return status;
	if (pad)
		launch->request.flags |= SAFEDMA_LAUNCH_PAD;
	if (operands.count < 2)
		return command_usage("name the program's file and the kernel");
	if (!launch->request.global[0])
		return command_usage("give the number of work-items with --global");
	launch->program_path = operands.words[0];
	launch->kernel_name = operands.words[1];
	if (operands.count - 2 > SAFEDMA_MAX_ARGS)
		return command_usage("a kernel takes at most %d arguments, not %d",
				     SAFEDMA_MAX_ARGS, operands.count - 2);
	for (int i = 0; i < operands.count - 2; i++) {
		if (argument_parse(&launch->arguments[i], operands.words[2 + i]))
			return command_bad_value();
		launch->args[i] = arg_describe(&launch->arguments[i]);
		launch->request.arg_count++;
	}
	return EXIT_DONE;
}

static int output_add(struct launch *launch, size_t index)
{
	const char *path = launch->arguments[index].path;
	struct output *output = &launch->outputs[index];
	int ret = output_open(output, path);

	for (size_t i = 0; !ret && i < index; i++) {
		if (output_same_target(&launch->outputs[i], output)) {
			error_set(EINVAL, "arguments %zu and %zu would both replace '%s'", i + 1,
				  index + 1, path);
			return error_remedy("give each output a file of its own");
		}
	}
	return ret;
}

static int files_open(struct launch *launch, size_t index)
{
	const struct argument *argument = &launch->arguments[index];
	struct input *input = &launch->inputs[index];
	int ret;

	if (!argument->path)
		return 0;
	if (argument->kind == ARGUMENT_OUT)
		return output_add(launch, index);
	ret = input_open(input, argument->path);
	if (ret || argument->kind == ARGUMENT_IN)
		return ret;
	/* A pipe that we also hold open for writing would never end. */
	if (!input->sized && strcmp(argument->path, "-") != 0) {
		error_set(EINVAL, "'%s' is empty or no regular file, so it cannot be updated",
			  argument->path);
		return error_remedy(
			"use out:FILE:BYTES for a new file, or inout:- from stdin to stdout");
	}
	return output_add(launch, index);
}

static int size_find(struct launch *launch, size_t index)
{
	struct argument *argument = &launch->arguments[index];
	struct input *input = &launch->inputs[index];

	if (input->name) {
		int ret = input_measure(input);

		if (ret)
			return ret;
		argument->bytes = input->size;
	}
	if (argument->bytes)
		return 0;
	error_set(EINVAL, "'%s' is empty", input->name);
	return error_remedy("a kernel's buffer needs at least one byte");
}

static int buffer_make(struct launch *launch, size_t index)
{
	const struct argument *argument = &launch->arguments[index];

	if (!argument->path)
		return 0;
	if (mover_buffer_new(&launch->mover, argument->bytes, &launch->args[index].buffer))
		return error_context("'%s'", argument->path);
	return output_reserve(&launch->outputs[index], argument->bytes);
}

static int buffer_load(struct launch *launch, size_t index)
{
	struct safedma_buffer *buffer = launch->args[index].buffer;

	if (launch->inputs[index].name)
		return mover_upload(&launch->mover, buffer, &launch->inputs[index]);
	return buffer ? mover_zero(&launch->mover, buffer) : 0;
}

static int buffer_store(struct launch *launch, size_t index)
{
	if (!launch->outputs[index].name)
		return 0;
	return mover_download(&launch->mover, &launch->outputs[index], launch->args[index].buffer);
}

static int each_argument(struct launch *launch, int (*step)(struct launch *launch, size_t index))
{
	int ret = 0;

	for (size_t i = 0; !ret && i < launch->request.arg_count; i++)
		ret = step(launch, i);
	return ret;
}

static int launch_check(struct launch *launch)
{
	int ret = program_file_add(launch->program, launch->program_path);

	if (!ret)
		ret = each_argument(launch, files_open);
	if (!ret)
		ret = job_device_open(&launch->options, launch->program, &launch->device);
	if (!ret)
		ret = safedma_kernel_open(launch->device, launch->program, launch->kernel_name,
					  &launch->kernel);
	return ret ?: safedma_kernel_check_launch(launch->kernel, &launch->request);
}

static int launch_load(struct launch *launch)
{
	int ret = each_argument(launch, size_find);
	uint64_t largest = 0;

	for (size_t i = 0; i < launch->request.arg_count; i++) {
		if (launch->arguments[i].path)
			largest = MAX(largest, launch->arguments[i].bytes);
	}
	if (!ret)
		ret = mover_init(&launch->mover, launch->device, largest);
	if (!ret)
		ret = each_argument(launch, buffer_make);
	return ret ?: each_argument(launch, buffer_load);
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
	ret = safedma_queue_launch(queue, launch->kernel, &launch->request, NULL);
	if (!ret)
		ret = safedma_queue_wait(queue, SAFEDMA_FOREVER);
	if (!ret)
		ret = each_argument(launch, buffer_store);
	return ret ?: output_commit_all(launch->outputs, launch->request.arg_count);
}

static int launch_run(int argc, char **argv)
{
	struct launch launch = { .request = { .size = sizeof(launch.request),
					      .args = launch.args } };
	int status = command_finish(safedma_program_new(&launch.program));

	if (status == EXIT_DONE)
		status = words_parse(&launch, argc, argv);
	if (status == EXIT_DONE)
		status = command_finish(launch_execute(&launch));
	safedma_device_close(launch.device);
	for (size_t i = 0; i < launch.request.arg_count; i++) {
		output_close(&launch.outputs[i]);
		input_close(&launch.inputs[i]);
		argument_free(&launch.arguments[i]);
	}
	safedma_program_free(launch.program);
	return status;
}

static const struct command launch_command = {
	.name = "launch",
	.synopsis = "FILE KERNEL --global X[,Y[,Z]] [--local X[,Y[,Z]]] [--pad] [OPTION...] ARG...",
	.summary = "Run a kernel of your own on files",
	.help = "FILE is CUDA or OpenCL source, PTX, a cubin, a fatbin or an OpenCL binary.\n\n"
		"  --global X,Y,Z     work-items in all, on both back ends\n"
		"  --local X,Y,Z      work-items in a group; by default what the kernel requires, or a fit\n"
		"  --pad              round the global size up to whole groups\n" PROGRAM_FILE_HELP
			JOB_HELP "\nEach ARG is one of the kernel's arguments:\n\n"
		"  in:FILE            a buffer with the file's bytes\n"
		"  out:FILE:BYTES     a zeroed buffer, written to the file afterwards\n"
		"  inout:FILE         both; the file is replaced only on success\n"
		"  local:BYTES        local memory; on CUDA, dynamic shared memory\n"
		"  TYPE:VALUE         a scalar: u8, u16, u32, u64, i8, i16, i32, i64, f32 or f64\n",
	.run = launch_run,
};
COMMAND_REGISTER(launch_command);
