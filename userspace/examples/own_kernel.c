// SPDX-License-Identifier: MIT
/*
 * Runs a kernel of one's own, in place, on a shared buffer.
 *
 *	cc own_kernel.c -o own_kernel $(pkg-config --cflags --libs safedma)
 *	./own_kernel [DEVICE]
 */
#include <safedma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 100000

/* A program may hold several forms. Each device takes the one that suits it. */
static const char cuda_source[] =
	"extern \"C\" __global__ void scale(float *values, float factor, unsigned count) {\n"
	"	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
	"	if (i < count) values[i] *= factor;\n"
	"}\n";
static const char opencl_source[] =
	"__kernel void scale(__global float *values, float factor, unsigned count) {\n"
	"	unsigned i = get_global_id(0);\n"
	"	if (i < count) values[i] *= factor;\n"
	"}\n";

static void check(int ret)
{
	if (!ret)
		return;
	fprintf(stderr, "%s%s\n  %s\n", safedma_error_log(), safedma_error_message(),
		safedma_error_remedy());
	exit(EXIT_FAILURE);
}

static void scale(struct safedma_device *device, struct safedma_kernel *kernel,
		  struct safedma_buffer *buffer, float factor)
{
	const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(buffer), SAFEDMA_ARG_F32(factor),
					    SAFEDMA_ARG_U32(COUNT) };
	const struct safedma_launch launch = {
		.size = sizeof(launch),
		/* The kernel checks its bounds, so COUNT need not fill whole work-groups. */
		.flags = SAFEDMA_LAUNCH_PAD,
		.global = { COUNT },
		.args = args,
		.arg_count = 3,
	};

	check(safedma_queue_launch(safedma_device_queue(device), kernel, &launch, NULL));
	check(safedma_queue_wait(safedma_device_queue(device), SAFEDMA_FOREVER));
}

int main(int argc, char **argv)
{
	struct safedma_session *session;
	struct safedma_program *program;
	struct safedma_device *device;
	struct safedma_kernel *kernel;
	struct safedma_buffer *buffer;
	double sum = 0;
	float *values;

	check(safedma_connect(NULL, &session));
	check(safedma_program_new(&program));
	check(safedma_program_add(program, SAFEDMA_FORM_CUDA_SOURCE, "scale.cu", cuda_source,
				  strlen(cuda_source)));
	check(safedma_program_add(program, SAFEDMA_FORM_OPENCL_SOURCE, "scale.cl", opencl_source,
				  strlen(opencl_source)));
	check(safedma_device_open(session, argc > 1 ? argv[1] : NULL, program, &device));
	check(safedma_kernel_open(device, program, "scale", &kernel));

	check(safedma_buffer_new_shared(device, COUNT * sizeof(float), &buffer));
	values = safedma_buffer_data(buffer);
	for (int i = 0; i < COUNT; i++)
		values[i] = (float)i;
	scale(device, kernel, buffer, 2.5F);
	for (int i = 0; i < COUNT; i++)
		sum += values[i];
	printf("%s: 2.5 * (0 + 1 + ... + %d) = %.1f\n", safedma_device_name(device), COUNT - 1,
	       sum);

	/* This frees the buffer and the kernel too. */
	safedma_device_close(device);
	safedma_program_free(program);
	safedma_disconnect(session);
	return EXIT_SUCCESS;
}
