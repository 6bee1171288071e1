// SPDX-License-Identifier: MIT
/* safedma run vadd. The files pass through two slots: the device adds one while the other fills. */
#include <inttypes.h>
#include <safedma/builtin.h>
#include <stdio.h>
#include <string.h>

#include "cli/array.h"
#include "cli/command.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "common/error.h"

#define SLOT_BYTES (4 * MIB)
#define SLOTS 2
#define TERMS 2

struct slot {
	/* The sum replaces the first. */
	struct safedma_buffer *terms[TERMS];
	struct safedma_job *job;
	size_t bytes;
};

struct addition {
	struct input inputs[TERMS];
	struct array arrays[TERMS];
	const char *output_path;
	struct output output;
	/* The output's header, if it has one. */
	struct npy sum;
	struct safedma_device *device;
	struct safedma_vadd *vadd;
	struct slot slots[SLOTS];
	size_t slot_bytes;
};

static int ragged_check(const struct input *input, uint64_t size)
{
	if (size % sizeof(float) == 0)
		return 0;
	error_set(EINVAL,
		  "'%s' has %" PRIu64
		  " bytes, which is not a whole number of 4-byte float32 values",
		  input->name, size);
	return error_remedy(
		"give raw float32 values or a .npy file, and check that the file is whole");
}

static int lengths_differ(const struct input *shorter, uint64_t size, const struct input *longer)
{
	char other[32] = "more";

	if (longer->sized)
		snprintf(other, sizeof(other), "%" PRIu64, longer->size / sizeof(float));
	error_set(EINVAL,
		  "the lengths differ: '%s' has %" PRIu64 " float32 values, and '%s' has %s",
		  shorter->name, size / sizeof(float), longer->name, other);
	return error_remedy("give two files of the same length");
}

static int lengths_check(const struct input *inputs, uint64_t size_a, uint64_t size_b)
{
	int ret = ragged_check(&inputs[0], size_a) ?: ragged_check(&inputs[1], size_b);

	if (ret || size_a == size_b)
		return ret;
	return lengths_differ(&inputs[size_b < size_a], MIN(size_a, size_b),
			      &inputs[size_a < size_b]);
}

static int term_open(struct addition *addition, size_t index)
{
	const struct npy *npy = &addition->arrays[index].npy;
	struct input *input = &addition->inputs[index];
	int ret = array_open(&addition->arrays[index], input);

	if (ret || !npy->kind || (npy->kind == 'f' && npy->item_bytes == sizeof(float)))
		return ret;
	error_set(EINVAL, "'%s' holds %s values, and vadd adds float32", input->name,
		  npy_type_text(npy).text);
	return error_remedy("convert the array with astype('float32')");
}

static int sum_describe(struct addition *addition, const char *output_path)
{
	const struct npy *a = &addition->arrays[0].npy, *b = &addition->arrays[1].npy;
	const struct input *inputs = addition->inputs;

	if (a->kind && b->kind && !npy_same_shape(a, b)) {
		error_set(EINVAL, "the shapes differ: '%s' has %s, and '%s' has %s", inputs[0].name,
			  npy_shape_text(a).text, inputs[1].name, npy_shape_text(b).text);
		return error_remedy("give two arrays of the same shape");
	}
	if (!array_is_named(output_path) && strcmp(output_path, "-") != 0)
		return 0;
	addition->sum = a->kind ? *a : *b;
	if (addition->sum.kind || !array_is_named(output_path))
		return 0;
	addition->sum =
		npy_vector(SAFEDMA_TYPE_F32, MAX(inputs[0].size, inputs[1].size) / sizeof(float));
	if (inputs[0].sized || inputs[1].sized)
		return 0;
	error_set(EINVAL, "'%s' must start with its shape, and neither input has a known size",
		  output_path);
	return error_remedy("give one input as a file that is not empty, or as an array");
}

static bool inputs_are_sized(const struct addition *addition)
{
	return addition->inputs[0].sized && addition->inputs[1].sized;
}

static int headers_read(struct addition *addition)
{
	return term_open(addition, 0)	      ?:
		       term_open(addition, 1) ?:
						sum_describe(addition, addition->output_path);
}

static int files_open(struct addition *addition, char *const *paths)
{
	struct input *inputs = addition->inputs;
	int ret = input_open(&inputs[0], paths[0]) ?: input_open(&inputs[1], paths[1]);

	addition->slot_bytes = SLOT_BYTES;
	/* Pipes are not waited for yet, and their lengths are checked as they end. */
	if (!ret && inputs_are_sized(addition)) {
		ret = headers_read(addition) ?:
					       lengths_check(inputs, inputs[0].size, inputs[1].size);
		addition->slot_bytes = MIN(SLOT_BYTES, inputs[0].size + 2 * sizeof(float));
	}
	if (!ret)
		ret = output_open(&addition->output, addition->output_path);
	return ret ?: output_reserve(&addition->output, MIN(inputs[0].size, inputs[1].size));
}

static int device_open(struct addition *addition, const struct job_options *options)
{
	struct safedma_program *program;
	int ret = safedma_vadd_program(&program);

	if (ret)
		return ret;
	ret = job_device_open(options, program, &addition->device);
	if (!ret)
		ret = safedma_vadd_new(addition->device, program, &addition->vadd);
	safedma_program_free(program);
	return ret;
}

static int slot_fill(struct addition *addition, struct slot *slot)
{
	struct input *inputs = addition->inputs;
	int ret = 0;

	for (size_t i = 0; !ret && i < TERMS; i++) {
		if (!slot->terms[i])
			ret = job_buffer_new_shared(addition->device, addition->slot_bytes,
						    &slot->terms[i]);
		if (!ret)
			ret = array_read(&addition->arrays[i], &inputs[i],
					 safedma_buffer_data(slot->terms[i]), addition->slot_bytes,
					 &slot->bytes);
	}
	if (!ret)
		ret = lengths_check(inputs, inputs[0].position, inputs[1].position);
	if (ret || !slot->bytes)
		return ret;
	return safedma_queue_vadd(safedma_device_queue(addition->device), addition->vadd,
				  slot->terms[0], slot->terms[0], slot->terms[1],
				  slot->bytes / sizeof(float), &slot->job);
}

static int slot_drain(struct addition *addition, struct slot *slot)
{
	int ret;

	if (!slot->job)
		return 0;
	ret = safedma_job_wait(slot->job, SAFEDMA_FOREVER);
	safedma_job_free(slot->job);
	slot->job = NULL;
	progress_advance(slot->bytes);
	return ret   ?:
		       output_write(&addition->output, safedma_buffer_data(slot->terms[0]),
				    slot->bytes);
}

static int add(struct addition *addition)
{
	int ret;

	progress_start(addition->inputs[0].size, "adding");
	ret = inputs_are_sized(addition) ? 0 : headers_read(addition);
	ret = ret ?: array_write_header(&addition->output, &addition->sum);
	for (size_t turn = 0; !ret; turn++) {
		struct slot *slot = &addition->slots[turn % SLOTS];
		struct slot *previous = &addition->slots[(turn + 1) % SLOTS];

		ret = slot_fill(addition, slot) ?: slot_drain(addition, previous);
		if (!ret && slot->bytes < addition->slot_bytes)
			return slot_drain(addition, slot);
	}
	return ret;
}

static int vadd(char *const *paths, const char *output_path, const struct job_options *options)
{
	struct addition addition = { .output_path = output_path };
	int ret = files_open(&addition, paths);

	if (!ret)
		ret = device_open(&addition, options);
	if (!ret)
		ret = add(&addition) ?: output_commit(&addition.output);
	safedma_vadd_free(addition.vadd);
	safedma_device_close(addition.device);
	output_close(&addition.output);
	for (size_t i = 0; i < TERMS; i++)
		input_close(&addition.inputs[i]);
	return ret;
}

static int vadd_run(int argc, char **argv)
{
	struct job_options options = {};
	const char *output_path = NULL;
	const struct option_row rows[] = {
		OPTION_OUTPUT(&output_path),
		JOB_OPTIONS(&options),
		{},
	};
	struct operands operands;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (operands.count != TERMS)
		return command_usage("two input files are needed, not %d", operands.count);
	if (!output_path)
		return command_usage("name the output file with -o");
	return command_finish(vadd(operands.words, output_path, &options));
}

static const struct command vadd_command = {
	.name = "run vadd",
	.synopsis = "A B -o C [--device NAME] [--timeout SECONDS]",
	.summary = "Add two files of float32 values, raw or .npy",
	.help = "  -o, --output C     where the sums go; '-' is stdout, and as A or B it is stdin\n" JOB_HELP,
	.run = vadd_run,
};
COMMAND_REGISTER(vadd_command);
