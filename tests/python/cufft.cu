// SPDX-License-Identifier: MIT
/* Tones go from the GPU to a file, and from there through cuFFT, all behind slow kernels. */
#include <cufft.h>
#include <err.h>
#include <safedma.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { POINTS = 1024, SLOTS = 4, COUNT = 1100 * SLOTS, SKIPPED = 77 };

static bool exports = true;

#define CHECK(call)                                                      \
	do {                                                             \
		if (call)                                                \
			errx(1, "%s: %s", #call, safedma_error_message()); \
	} while (0)

__global__ void dawdle()
{
	for (long long start = clock64(); clock64() - start < 400000;)
		;
}

__global__ void sound(cufftComplex *slot, int bin)
{
	sincospif(2.0f * (bin * threadIdx.x % POINTS) / POINTS, &slot[threadIdx.x].y,
		  &slot[threadIdx.x].x);
}

__global__ void judge(const cufftComplex *spectrum, int bin, int *right)
{
	float wanted = threadIdx.x == bin ? POINTS : 0;
	float error = hypotf(spectrum[threadIdx.x].x - wanted, spectrum[threadIdx.x].y);

	if (__syncthreads_and(error < 0.01f) && !threadIdx.x)
		++*right;
}

static void check_export(int fd, long bytes)
{
	char path[64], target[64] = "";

	if (fd < 0) {
		CHECK(!strstr(safedma_error_message(), "does not export"));
		exports = false;
		return;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	CHECK(readlink(path, target, sizeof(target) - 1) < 0);
	printf("# exported %s of %ld bytes\n", target, lseek(fd, 0, SEEK_END));
	CHECK(!strstr(target, "dmabuf") || lseek(fd, 0, SEEK_END) != bytes);
	close(fd);
}

/* As a direct stream has them: each slot by itself. */
static void check_worker_exports()
{
	const long slot = 3 * SAFEDMA_EXPORT_ALIGNMENT;
	safedma_session *session;
	safedma_device *device;
	safedma_buffer *buffer;

	CHECK(safedma_connect(NULL, &session) || safedma_device_open(session, "cuda:0", NULL, &device));
	if (safedma_buffer_new_exportable(device, SLOTS * slot, &buffer))
		check_export(-1, 0);
	for (int i = 0; buffer && i < SLOTS; i++)
		check_export(safedma_buffer_export(buffer, i * slot, slot), slot);
	safedma_device_close(device);
	safedma_disconnect(session);
}

int main()
{
	safedma_stream_options options = { sizeof(options) };
	safedma_stream_slot slot = { sizeof(slot) };
	safedma_stream *stream;
	int *right, count, ret;
	cudaStream_t queue;
	cufftHandle plan;

	CHECK(cudaMalloc(&right, sizeof(*right)) || cudaMemset(right, 0, sizeof(*right)));
	CHECK(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking));
	CHECK(cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1) || cufftSetStream(plan, queue));
	options.slot_bytes = POINTS * sizeof(cufftComplex);
	options.slots = SLOTS;

	options.sink = "tones";
	CHECK(safedma_cuda_stream_new(&options, SAFEDMA_CUDA_CURRENT, &stream));
	for (int i = 0; i < COUNT; i++) {
		CHECK(safedma_cuda_acquire(stream, SAFEDMA_FOREVER, &slot));
		dawdle<<<1, 1, 0, queue>>>();
		sound<<<1, POINTS, 0, queue>>>((cufftComplex *)slot.data, i % POINTS);
		CHECK(safedma_cuda_send(stream, queue, &slot));
	}
	safedma_stream_stop(stream);
	CHECK(safedma_stream_run(stream, SAFEDMA_FOREVER));
	safedma_stream_free(stream);

	options.sink = NULL;
	options.source = "tones";
	CHECK(safedma_cuda_stream_new(&options, SAFEDMA_CUDA_CURRENT, &stream));
	check_export(safedma_cuda_export(stream), 2 << 20);
	check_worker_exports();
	while (!(ret = safedma_cuda_take(stream, queue, SAFEDMA_FOREVER, &slot))) {
		cufftComplex *data = (cufftComplex *)slot.data;

		dawdle<<<1, 1, 0, queue>>>();
		CHECK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
		judge<<<1, POINTS, 0, queue>>>(data, slot.sequence % POINTS, right);
		safedma_cuda_give(&slot, queue);
	}
	CHECK(ret != SAFEDMA_STREAM_END);
	safedma_stream_free(stream);
	CHECK(cudaMemcpy(&count, right, sizeof(count), cudaMemcpyDeviceToHost));
	printf("# %d of %d spectra are right\n", count, COUNT);
	return count != COUNT ? 1 : exports ? 0 : SKIPPED;
}
