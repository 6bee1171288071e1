// SPDX-License-Identifier: MIT
/* safedma stream launch. All that can be refused is refused before the source starts. */
#include <string.h>

#include "cli/command.h"
#include "cli/job.h"
#include "cli/program_file.h"
#include "cli/progress.h"
#include "cli/stream/run.h"
#include "cli/stream/step.h"
#include "common/error.h"

#define THEN "--then"

struct stream_launch {
	struct stream_run run;
	struct job_options job;
	bool reserve;
	bool copy;
	bool host_slots;
	const char *program_path;
	struct safedma_program *program;
	struct named_buffer *names;
	struct step *steps;
	size_t step_count;
};

/* Takes the words from one --then to the next. The first step's also name the source and the file. */
static int step_parse(struct stream_launch *launch, struct step *step, int argc, char **argv)
{
	struct stream_run *run = &launch->run;
	const struct option_row rows[] = {
		GEOMETRY_OPTIONS(&step->geometry),
		OPTION_OUTPUT(&run->sink.name),
		OPTION_CALL("--out-slot", stream_take_slot, &run->options.out_slot_bytes),
		OPTION_TEXT("--out-channel", &run->options.sink_channel),
		OPTION_FLAG("--reserve", &launch->reserve),
		OPTION_FLAG("--copy", &launch->copy),
		OPTION_FLAG("--host-slots", &launch->host_slots),
		STREAM_OPTIONS(run),
		STREAM_SOURCE_OPTIONS(run),
		PROGRAM_FILE_OPTIONS(launch->program),
		JOB_OPTIONS(&launch->job),
		{},
	};
	int before = step == launch->steps ? 2 : 0;
	struct operands operands;
	int status = options_parse(argc, argv, rows, &operands);

	if (status)
		return status;
	if (operands.count <= before)
		return command_usage(before ? "name the source, the program's file and the kernel" :
					      "name a kernel after " THEN);
	if (before) {
		run->source.name = operands.words[0];
		launch->program_path = operands.words[1];
	}
	step->kernel_name = operands.words[before++];
	if (geometry_finish(&step->geometry, step->args, operands.count - before))
		return EXIT_USAGE;
	for (int i = before; i < operands.count; i++) {
		if (step_parse_argument(step, i - before, operands.words[i], &launch->names))
			return command_bad_value();
	}
	return EXIT_DONE;
}

static int words_parse(struct stream_launch *launch, int argc, char **argv)
{
	struct stream_run *run = &launch->run;
	int status = EXIT_DONE;

	for (int first = 0, end; !status && first < argc; first = end) {
		for (end = first + 1; end < argc && strcmp(argv[end], THEN) != 0; end++)
			;
		if (launch->step_count == SAFEDMA_STREAM_MAX_STEPS)
			return command_usage("a chain has at most %d kernels",
					     SAFEDMA_STREAM_MAX_STEPS);
		status = step_parse(launch, &launch->steps[launch->step_count++], end - first,
				    argv + first);
	}
	if (status)
		return status;
	if (!run->sink.name)
		return command_usage("name the output with -o");
	if (!strcmp(run->source.name, "-") && !strcmp(launch->program_path, "-"))
		return command_usage("the source and the program cannot both be standard input");
	if (array_is_named(run->sink.name))
		return command_usage(
			"a stream's results are raw bytes, so OUT cannot be a .npy file");
	run->source.is_card = safedma_stream_names_card(run->source.name);
	run->sink.is_card = safedma_stream_names_card(run->sink.name);
	return stream_run_check_usage(run);
}

/* Reads the source's header, and gives each slot:in the array's type. */
static __must_check int source_open_array(struct stream_launch *launch)
{
	struct input *input = &launch->run.input;
	struct array array;
	int ret = input_measure(input) ?: array_open(&array, input);

	if (ret)
		return ret;
	for (struct step *step = launch->steps; step < launch->steps + launch->step_count; step++) {
		for (size_t i = 0; i < step->geometry.launch.arg_count; i++) {
			if (step->args[i].kind == SAFEDMA_ARG_KIND_SLOT_IN)
				step->args[i].kind |= SAFEDMA_ARG_TYPE(npy_type(&array.npy));
		}
	}
	return 0;
}

static __must_check int launch_open(struct stream_launch *launch)
{
	struct stream_run *run = &launch->run;
	int ret = program_file_add(launch->program, launch->program_path);

	for (struct step *step = launch->steps; !ret && step < launch->steps + launch->step_count;
	     step++)
		ret = safedma_program_add_kernel(launch->program, step->kernel_name) ?:
			      step_open(step);
	ret = ret ?: stream_run_open_ends(run);
	if (!ret && array_is_named(run->source.name))
		ret = source_open_array(launch);
	if (!launch->job.device && (run->source.is_card || run->sink.is_card))
		launch->job.device = run->source.is_card ? run->source.card : run->sink.card;
	run->options.timeout_ns = launch->job.timeout_ns;
	run->options.flags = (launch->reserve ? SAFEDMA_STREAM_RESERVE : 0) |
			     (launch->copy ? SAFEDMA_STREAM_COPY : 0) |
			     (launch->host_slots ? SAFEDMA_STREAM_HOST_SLOTS : 0);
	return ret ?: job_device_open(&launch->job, launch->program, &run->options.device);
}

static __must_check int launch_execute(struct stream_launch *launch)
{
	struct stream_run *run = &launch->run;
	int ret = launch_open(launch);

	progress_start(0, "readying the device");
	ret = ret ?: stream_run_make(run);
	for (size_t i = 0; !ret && i < launch->step_count; i++)
		ret = step_record(&launch->steps[i], run->stream, run->options.device,
				  launch->program);
	return ret ?: stream_run_to_end(run);
}

static int launch_run(int argc, char **argv)
{
	struct stream_launch launch = { .steps = calloc(SAFEDMA_STREAM_MAX_STEPS,
							sizeof(struct step)) };
	int status;

	if (!launch.steps)
		return command_finish(error_no_memory());
	status = command_finish(safedma_program_new(&launch.program));
	status = status ?: words_parse(&launch, argc, argv);
	status = status ?: command_finish(launch_execute(&launch));
	stream_run_close(&launch.run);
	safedma_device_close(launch.run.options.device);
	safedma_program_free(launch.program);
	for (size_t i = 0; i < launch.step_count; i++)
		step_close(&launch.steps[i]);
	named_buffers_free(launch.names);
	free(launch.steps);
	return status;
}

static const struct command command = {
	.name = "stream launch",
	.synopsis =
		"SOURCE -o OUT --slot BYTES [OPTION...] FILE KERNEL --global X[,Y[,Z]] ARG... [" THEN
		" KERNEL --global X[,Y[,Z]] ARG...]...",
	.summary = "Run kernels of your own on each slot from a card, a file or a pipe",
	.help = "SOURCE and OUT are each a card, a file or '-'. FILE is a program, as for 'safedma launch'.\n\n"
		"  -o, --output OUT   where each slot's result goes\n"
		"  --out-slot BYTES   the size of a result; by default as many bytes as came\n" STREAM_HELP
		"  --out-channel CHANNEL  the same for OUT, where both ends are cards\n" STREAM_SOURCE_HELP
		"  --reserve          keep the daemon's other clients off the device\n"
		"  --host-slots       keep a card's slots in host memory, even if it can reach the GPU's\n"
		"  --copy             copy even small slots to the device, for kernels that reread them\n" PROGRAM_FILE_HELP
			JOB_HELP "\nEach kernel has these of its own, and " THEN
		" starts the next kernel:\n\n" GEOMETRY_HELP
		"\nEach ARG is one of these, or a value, in:FILE or local:BYTES as for 'safedma launch':\n\n"
		"  slot:in            the slot that came, with zeroes after its length\n"
		"  slot:out           the result; if no kernel takes it, the result is slot:in\n"
		"  slot:bytes         the length that came, as a u32\n"
		"  slot:sequence      how many slots came or were lost before it, as a u64\n"
		"  temp:NAME:BYTES    a buffer on the device, between the kernels of one slot\n"
		"  state:NAME:BYTES   one that is zero at first, and is kept from slot to slot\n",
	.run = launch_run,
};
COMMAND_REGISTER(command);
