// SPDX-License-Identifier: MIT
/* Compiles and runs a small kernel on a device, as a job would. */
#include <inttypes.h>
#include <safedma/compute.h>
#include <string.h>

#include "cli/doctor/doctor.h"
#include "common/error.h"

#define COUNT 64
#define FACTOR 2.0f
#define COMPILE_TIMEOUT_NS (600 * NS_PER_S)
#define JOB_TIMEOUT_NS (120 * NS_PER_S)

/* The number is new each time, so that no cache can answer for a compiler that does not work. */
#define BODY "if (i < count && count != %" PRIu32 "u) data[i] *= factor; }\n"
#define CUDA_SOURCE                                                                       \
	"extern \"C\" __global__ void scale(float *data, float factor, unsigned count) {" \
	"unsigned i = blockIdx.x * blockDim.x + threadIdx.x;" BODY
#define OPENCL_SOURCE \
	"__kernel void scale(__global float *data, float factor, uint count) { uint i = get_global_id(0);" BODY

static int kernel_build(struct safedma_device *device, uint32_t backend,
			struct safedma_program *program, struct safedma_kernel **kernel)
{
	const struct safedma_compile_options options = { .size = sizeof(options),
							 .timeout_ns = COMPILE_TIMEOUT_NS };
	const bool cuda = backend == SAFEDMA_BACKEND_CUDA;
	char source[512];

	snprintf(source, sizeof(source), cuda ? CUDA_SOURCE : OPENCL_SOURCE,
		 (uint32_t)monotonic_ns() | 1U << 31);
	return safedma_program_add(program, SAFEDMA_FORM_DETECT, cuda ? "doctor.cu" : "doctor.cl", source, strlen(source)) ?:
		       safedma_program_compile(program, device, &options, NULL) ?:
		       safedma_kernel_open(device, program, "scale", kernel);
}

static int kernel_launch(struct safedma_device *device, struct safedma_kernel *kernel,
			 struct safedma_buffer *buffer)
{
	const struct safedma_arg args[] = { SAFEDMA_ARG_BUFFER(buffer), SAFEDMA_ARG_F32(FACTOR),
					    SAFEDMA_ARG_U32(COUNT) };
	const struct safedma_launch launch = { .size = sizeof(launch),
					       .global = { COUNT },
					       .arg_count = ARRAY_SIZE(args),
					       .args = args };
	struct safedma_queue *queue = safedma_device_queue(device);
	float *data = safedma_buffer_data(buffer);
	int ret;

	for (int i = 0; i < COUNT; i++)
		data[i] = (float)i;
	safedma_queue_set_timeout(queue, JOB_TIMEOUT_NS);
	ret = safedma_queue_launch(queue, kernel, &launch, NULL) ?:
		      safedma_queue_wait(queue, SAFEDMA_FOREVER);
	for (int i = 0; !ret && i < COUNT; i++) {
		if (data[i] == FACTOR * (float)i)
			continue;
		error_set(EIO, "it made %g of %d times %g", data[i], i, FACTOR);
		ret = error_remedy(
			"look for the device's faults in the kernel's log (dmesg), and reinstall its driver");
	}
	return ret;
}

int doctor_run_kernel(struct safedma_device *device, uint32_t backend)
{
	struct safedma_program *program;
	struct safedma_buffer *buffer = NULL;
	struct safedma_kernel *kernel = NULL;
	int ret = safedma_program_new(&program);

	if (ret)
		return ret;
	ret = kernel_build(device, backend, program, &kernel);
	ret = ret ?: safedma_buffer_new_shared(device, COUNT * sizeof(float), &buffer);
	ret = ret ?: kernel_launch(device, kernel, buffer);
	safedma_program_free(program);
	return ret;
}
