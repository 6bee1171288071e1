// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <safedma/vadd.h>

#include "common/error.h"
#include "lib/builtin/load.h"

struct safedma_vadd {
	struct safedma_kernel *kernel;
};

int safedma_vadd_program(struct safedma_program **program)
{
	return builtin_program_new(&builtin_program_vadd, program);
}

int safedma_vadd_new(struct safedma_device *device, struct safedma_program *program,
		     struct safedma_vadd **vadd)
{
	static const char *const name = "vadd";
	int ret;

	*vadd = calloc(1, sizeof(**vadd));
	if (!*vadd)
		return error_no_memory();
	ret = builtin_kernels_open(device, &builtin_program_vadd, program, &name, &(*vadd)->kernel,
				   1);
	if (ret) {
		free(*vadd);
		*vadd = NULL;
	}
	return ret;
}

void safedma_vadd_free(struct safedma_vadd *vadd)
{
	if (!vadd)
		return;
	safedma_kernel_close(vadd->kernel);
	free(vadd);
}

static int vector_check(const struct safedma_buffer *buffer, const char *name, uint64_t count)
{
	uint64_t size = buffer ? safedma_buffer_size(buffer) : 0, needed;

	if (__builtin_mul_overflow(count, sizeof(float), &needed))
		needed = UINT64_MAX;
	if (needed <= size)
		return 0;
	error_set(ERANGE, "cannot add %" PRIu64 " floats: buffer '%s' holds %" PRIu64, count, name,
		  size / sizeof(float));
	error_remedy("pass a smaller count, or a larger buffer");
	return error_figures(SAFEDMA_CODE_BUFFER_RANGE, needed, size);
}

int safedma_queue_vadd(struct safedma_queue *queue, struct safedma_vadd *vadd,
		       struct safedma_buffer *sum, struct safedma_buffer *a,
		       struct safedma_buffer *b, uint64_t count, struct safedma_job **job)
{
	const uint64_t bytes = count * sizeof(float);
	const struct safedma_arg args[] = {
		SAFEDMA_ARG_BUFFER_RANGE(a, 0, bytes),
		SAFEDMA_ARG_BUFFER_RANGE(b, 0, bytes),
		SAFEDMA_ARG_BUFFER_RANGE(sum, 0, bytes),
		SAFEDMA_ARG_VALUE(count),
	};
	const struct safedma_launch launch = {
		.size = sizeof(launch),
		.flags = SAFEDMA_LAUNCH_PAD,
		/* An empty sum is still a job, which can be waited for. */
		.global = { MAX(howmany(count, VADD_FLOATS_PER_ITEM), 1) },
		.args = args,
		.arg_count = ARRAY_SIZE(args),
	};

	if (job)
		*job = NULL;
	if (vector_check(a, "a", count) || vector_check(b, "b", count) ||
	    vector_check(sum, "sum", count))
		return -ERANGE;
	return safedma_queue_launch(queue, vadd->kernel, &launch, job);
}
