// SPDX-License-Identifier: MIT
/* safedma run ntt */
#include <inttypes.h>
#include <safedma/ntt.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/job.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "common/error.h"

struct ntt_run {
	struct job_options job;
	struct input input;
	struct output output;
	struct safedma_ntt_transform transform;
	struct safedma_program *program;
	struct safedma_device *device;
	struct safedma_ntt *ntt;
};

static __must_check int ntt_input_check(const struct input *input)
{
	uint64_t count = input->size / SAFEDMA_NTT_ELEMENT_BYTES;
	uint64_t rest = input->size % SAFEDMA_NTT_ELEMENT_BYTES;

	if (rest) {
		error_set(EINVAL,
			  "its %" PRIu64 " bytes are not whole elements: element %" PRIu64
			  " has only %" PRIu64 " of %d bytes",
			  input->size, count, rest, SAFEDMA_NTT_ELEMENT_BYTES);
		error_remedy("give a binary file of 32-byte little-endian numbers, with no header");
	}
	if (rest || safedma_ntt_check_count(count))
		return error_context("'%s'", input->name);
	return 0;
}

static __must_check int ntt_run_prepare(struct ntt_run *run, const char *in, const char *out)
{
	int ret = input_open(&run->input, in);

	ret = ret ?: input_measure(&run->input);
	ret = ret ?: ntt_input_check(&run->input);
	ret = ret ?: output_open(&run->output, out);
	ret = ret ?: output_reserve(&run->output, run->input.size);
	ret = ret ?: safedma_ntt_program(&run->program);
	ret = ret ?: job_device_open(&run->job, run->program, &run->device);
	if (ret)
		return ret;
	progress_start(0, "computing the roots of unity");
	ret = safedma_ntt_new(run->device, run->program,
			      run->input.size / SAFEDMA_NTT_ELEMENT_BYTES, &run->ntt);
	ret = ret ?: job_buffer_new_shared(run->device, run->input.size, &run->transform.in);
	run->transform.out = run->transform.in;
	return ret;
}

static __must_check int ntt_run_transform(struct ntt_run *run)
{
	struct safedma_queue *queue = safedma_device_queue(run->device);
	void *data = safedma_buffer_data(run->transform.in);
	int ret;

	progress_start(0, "reading %s", run->input.name);
	ret = input_read_exact(&run->input, data, run->input.size);
	if (ret)
		return ret;
	progress_start(0, "transforming");
	ret = safedma_queue_ntt(queue, run->ntt, &run->transform, NULL);
	ret = ret ?: safedma_ntt_wait(run->ntt, queue, SAFEDMA_FOREVER);
	if (ret)
		return ret == -EDOM ? error_context("'%s'", run->input.name) : ret;
	progress_start(0, "writing %s", run->output.name);
	return output_write(&run->output, data, run->input.size) ?: output_commit(&run->output);
}

static int run_ntt(int argc, char **argv)
{
	struct ntt_run run = { .transform.size = sizeof(run.transform) };
	const char *out = NULL;
	bool inverse = false;
	const struct option_row rows[] = {
		OPTION_OUTPUT(&out),
		OPTION_FLAG("--inverse", &inverse),
		/* The transform is linear: it keeps a factor of 2^256 without being told. */
		OPTION_FLAG("--montgomery", NULL),
		JOB_OPTIONS(&run.job),
		{},
	};
	struct operands operands;
	int ret;

	if (options_parse(argc, argv, rows, &operands))
		return EXIT_USAGE;
	if (inverse)
		run.transform.flags |= SAFEDMA_NTT_INVERSE;
	if (operands.count != 1)
		return command_usage("expected one input, but got %d", operands.count);
	if (!out)
		return command_usage("name the output with -o");

	ret = ntt_run_prepare(&run, operands.words[0], out) ?: ntt_run_transform(&run);
	safedma_ntt_free(run.ntt);
	safedma_device_close(run.device);
	safedma_program_free(run.program);
	output_close(&run.output);
	input_close(&run.input);
	return command_finish(ret);
}

static const struct command command = {
	.name = "run ntt",
	.synopsis = "IN -o OUT [--inverse] [--montgomery] [--device NAME] [--timeout SECONDS]",
	.summary = "Transform 32-byte elements of the BLS12-381 scalar field",
	.help = "  -o, --output OUT   the transform, in natural order; '-' is stdout\n"
		"  --inverse          the inverse transform, divided by the length\n"
		"  --montgomery       elements are times 2^256, in the input and the output\n" JOB_HELP,
	.run = run_ntt,
};
COMMAND_REGISTER(command);
