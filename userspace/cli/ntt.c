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
#include "common/ntt_element.h"

/* With --count, a file goes through in windows of this size, or of one transform if that is more. */
#define WINDOW_BYTES (128 * MIB)

struct ntt_run {
	/* As --count gave it, or 0. */
	uint64_t count;
	/* The elements of one transform. Without --count, the file is one. */
	uint64_t length;
	struct job_options job;
	struct input input;
	struct output output;
	struct safedma_ntt_transform transform;
	struct safedma_program *program;
	struct safedma_device *device;
	struct safedma_ntt *ntt;
};

static uint64_t ntt_run_transform_bytes(const struct ntt_run *run)
{
	return run->length * SAFEDMA_NTT_ELEMENT_BYTES;
}

/* @size is that of the whole input. */
static __must_check int ntt_run_check_size(const struct ntt_run *run, uint64_t size)
{
	uint64_t count = size / SAFEDMA_NTT_ELEMENT_BYTES, rest = size % SAFEDMA_NTT_ELEMENT_BYTES;

	if (rest) {
		error_set(EINVAL,
			  "its %" PRIu64 " bytes are not whole elements: element %" PRIu64
			  " has only %" PRIu64 " of %d bytes",
			  size, count, rest, SAFEDMA_NTT_ELEMENT_BYTES);
		error_remedy("give a binary file of 32-byte little-endian numbers, with no header");
	} else if (run->count && (!count || count % run->count)) {
		error_set(EINVAL,
			  "its %" PRIu64 " elements are not whole transforms: transform %" PRIu64
			  " has only %" PRIu64 " of %" PRIu64 " elements",
			  count, count / run->count, count % run->count, run->count);
		error_remedy(
			"check that the file is whole, and that --count is the length of one transform");
	} else if (run->count || !safedma_ntt_check_count(count)) {
		return 0;
	}
	return error_context("'%s'", run->input.name);
}

static __must_check int ntt_run_prepare(struct ntt_run *run, const char *in, const char *out)
{
	uint64_t window;
	int ret = input_open(&run->input, in);

	if (!ret && !run->count)
		ret = input_measure(&run->input);
	run->length = run->count ?: run->input.size / SAFEDMA_NTT_ELEMENT_BYTES;
	if (!ret && run->input.sized)
		ret = ntt_run_check_size(run, run->input.size);
	ret = ret ?: output_open(&run->output, out);
	if (!ret && run->input.sized)
		ret = output_reserve(&run->output, run->input.size);
	ret = ret ?: safedma_ntt_program(&run->program);
	ret = ret ?: job_device_open(&run->job, run->program, &run->device);
	if (ret)
		return ret;
	progress_start(0, "computing the roots of unity");
	window = MAX(ntt_run_transform_bytes(run), WINDOW_BYTES);
	if (run->input.sized)
		window = MIN(window, run->input.size);
	ret = safedma_ntt_new(run->device, run->program, run->length, &run->ntt);
	ret = ret ?: job_buffer_new_shared(run->device, window, &run->transform.in);
	run->transform.out = run->transform.in;
	return ret;
}

/* The library counts from the start of the window, which is at byte @start of the file. */
static int ntt_run_refuse_element(const struct ntt_run *run, uint64_t start)
{
	uint64_t index = start / SAFEDMA_NTT_ELEMENT_BYTES + safedma_error_asked();

	ntt_element_refuse(index, run->length);
	if (run->count)
		error_context("transform %" PRIu64, index / run->count);
	return error_context("'%s'", run->input.name);
}

/* Takes the next window from the input to the output. *@got is 0 at the end. */
static __must_check int ntt_run_window(struct ntt_run *run, size_t *got)
{
	struct safedma_queue *queue = safedma_device_queue(run->device);
	void *data = safedma_buffer_data(run->transform.in);
	uint64_t start = run->input.position, window = safedma_buffer_size(run->transform.in);
	int ret;

	progress_start(0, "reading %s", run->input.name);
	if (run->input.sized) {
		*got = MIN(window, run->input.size - start);
		ret = input_read_exact(&run->input, data, *got);
	} else {
		ret = input_read(&run->input, data, window, got);
	}
	ret = ret ?: ntt_run_check_size(run, run->input.position);
	if (ret || !*got)
		return ret;
	progress_start(0, "transforming");
	run->transform.batch = *got / ntt_run_transform_bytes(run);
	ret = safedma_queue_ntt(queue, run->ntt, &run->transform, NULL);
	ret = ret ?: safedma_ntt_wait(run->ntt, queue, SAFEDMA_FOREVER);
	if (ret)
		return ret == -EDOM ? ntt_run_refuse_element(run, start) : ret;
	progress_start(0, "writing %s", run->output.name);
	return output_write(&run->output, data, *got);
}

static __must_check int ntt_run_transform(struct ntt_run *run)
{
	size_t got;
	int ret;

	do
		ret = ntt_run_window(run, &got);
	while (!ret && got);
	return ret ?: output_commit(&run->output);
}

static int run_ntt(int argc, char **argv)
{
	struct ntt_run run = { .transform.size = sizeof(run.transform) };
	const char *out = NULL;
	bool inverse = false, coset = false;
	const struct option_row rows[] = {
		OPTION_OUTPUT(&out),
		OPTION_FLAG("--inverse", &inverse),
		OPTION_FLAG("--coset", &coset),
		OPTION_NUMBER("--count", &run.count, 1, SAFEDMA_NTT_MAX_COUNT),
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
	if (coset)
		run.transform.flags |= SAFEDMA_NTT_COSET;
	if (!powerof2(run.count))
		return command_usage("--count is the length of one transform, and %" PRIu64
				     " is not a power of two",
				     run.count);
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
	.synopsis = "IN -o OUT [--inverse] [--coset] [--count N] [--montgomery] "
		    "[--device NAME] [--timeout SECONDS]",
	.summary = "Transform 32-byte elements of the BLS12-381 scalar field",
	.help = "  -o, --output OUT   the transform, in natural order; '-' is stdout\n"
		"  --inverse          the inverse transform, divided by the length\n"
		"  --coset            multiply element j by 7^j first; the inverse undoes that\n"
		"  --count N          the file holds any number of transforms of N elements each\n"
		"  --montgomery       elements are times 2^256, in the input and the output\n" JOB_HELP,
	.run = run_ntt,
};
COMMAND_REGISTER(command);
