// SPDX-License-Identifier: MIT
/* <safedma/cuda.h> on the stand-in driver, whose device pointers the host can follow. */
#include <dlfcn.h>

#include "common/libcuda.h"
#include "lib/expect.h"
#include "standin/assembler.h"

#define STANDIN_CUDA "$ORIGIN/../standin/cuda/libcuda.so.1"
#define SLOW_MS 150
#define PTX                                               \
	".version 6.0\n.target sm_50\n.address_size 64\n" \
	".visible .entry spin(.param .u32 ms) { ret; }\n.visible .entry wild() { ret; }\n"

static struct CUstream_st *queue;
static void *library;

#define DRIVER(name, ...) ((int (*)(__VA_ARGS__))dlsym(library, #name))

static void *kernel_load(const char *name)
{
	static void *cubin, *module;
	void *kernel;
	size_t size;

	if (!module)
		assert_false(DRIVER(cuModuleLoadData, void **,
				    void *)(&module, cubin = assembler_run(PTX, 86, 11060, &size)));
	assert_false(
		DRIVER(cuModuleGetFunction, void **, void *, const char *)(&kernel, module, name));
	return kernel;
}

static void launch(void *kernel)
{
	assert_false(DRIVER(cuLaunchKernel, void *, int, int, int, int, int, int, int, void *,
			    void **, void **)(kernel, 1, 1, 1, 1, 1, 1, 0, queue,
					      (void *[]){ &(uint32_t){ SLOW_MS } }, NULL));
}

static int set_up(__maybe_unused void **state)
{
	struct CUctx_st *context;

	setenv("STANDIN_CARDS", "RTX A5000:86", 1);
	setenv("STANDIN_CUDA_FAULTS", "false-export", 1);
	library = dlopen(STANDIN_CUDA, RTLD_NOW);
	if (!library)
		return 0;
	return libcuda_load() || libcuda.primary_retain(&context, 0) ||
	       libcuda.context_push(context) || libcuda.stream_create(&queue, 0);
}

/* Returns when the kernel ends at the earliest. */
static uint64_t launch_slow(void)
{
	uint64_t now = monotonic_ns();

	launch(kernel_load("spin"));
	return now + SLOW_MS * NS_PER_MS;
}

static struct safedma_stream *loop_new(uint32_t slots)
{
	const struct safedma_stream_options options = { .size = sizeof(options),
							.slot_bytes = 8,
							.slots = slots };
	struct safedma_stream *stream;

	if (!library)
		skip();
	assert_succeeds(safedma_cuda_stream_new(&options, SAFEDMA_CUDA_CURRENT, &stream));
	return stream;
}

static void send_from_host(struct safedma_stream *stream, const char *text)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };

	assert_succeeds(safedma_stream_acquire(stream, PATIENCE_NS, &slot));
	slot.bytes = snprintf(slot.data, slot.bytes, "%s", text) + 1;
	assert_succeeds(safedma_stream_send(stream, &slot));
}

static void a_slot_is_reused_only_after_its_work(__maybe_unused void **state)
{
	struct safedma_stream *stream = loop_new(1);
	struct CUstream_st *const ways[] = { queue, SAFEDMA_CUDA_ALL_STREAMS };
	struct safedma_stream_slot slot = { .size = sizeof(slot) };

	send_from_host(stream, "frame");
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint64_t end;

		assert_int_equal(safedma_cuda_take(stream, queue, PATIENCE_NS, &slot), 0);
		assert_string_equal(slot.data, "frame");
		assert_fails(safedma_cuda_take(stream, queue, PATIENCE_NS, &slot), EDEADLK,
			     SAFEDMA_CODE_SLOTS_HELD);
		end = launch_slow();
		safedma_cuda_give(&slot, ways[i]);
		send_from_host(stream, "frame");
		assert_true(monotonic_ns() >= end);
	}
	safedma_stream_free(stream);
}

static void a_stop_waits_for_the_slots_that_were_sent(__maybe_unused void **state)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) }, late = slot;
	struct safedma_stream *stream = loop_new(2);
	uint64_t end;

	assert_succeeds(safedma_cuda_acquire(stream, 0, &slot));
	assert_succeeds(safedma_cuda_acquire(stream, 0, &late));
	memcpy(slot.data, "result", slot.bytes = sizeof("result"));
	end = launch_slow();
	assert_succeeds(safedma_cuda_send(stream, queue, &slot));
	safedma_stream_stop(stream);
	assert_fails(safedma_cuda_send(stream, queue, &late), EPIPE, 0);
	safedma_cuda_give(&late, queue);
	assert_int_equal(safedma_stream_take(stream, PATIENCE_NS, &slot), 0);
	assert_true(monotonic_ns() >= end);
	assert_string_equal(slot.data, "result");
	safedma_stream_give(&slot);
	assert_int_equal(safedma_stream_take(stream, PATIENCE_NS, &slot), SAFEDMA_STREAM_END);
	safedma_stream_free(stream);
}

static void the_host_s_calls_do_a_device_s_slot_no_harm(__maybe_unused void **state)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	struct safedma_stream *stream = loop_new(1);
	uint64_t end;

	assert_succeeds(safedma_stream_acquire(stream, 0, &slot));
	assert_fails(safedma_cuda_send(stream, queue, &slot), EINVAL, 0);
	safedma_cuda_give(&slot, queue);
	assert_succeeds(safedma_cuda_acquire(stream, 0, &slot));
	assert_fails(safedma_stream_send(stream, &slot), EINVAL, 0);
	assert_error_has("safedma_cuda_send");
	end = launch_slow();
	safedma_stream_give(&slot);
	send_from_host(stream, "next");
	assert_true(monotonic_ns() >= end);
	safedma_stream_free(stream);
}

static void a_slot_outlives_its_stream_and_then_frees_the_memory(__maybe_unused void **state)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	struct safedma_stream *stream = loop_new(3);
	size_t free_bytes, total;
	int fd = safedma_cuda_export(stream);

	assert_int_equal(lseek(fd, 0, SEEK_END), 2 * MIB);
	close(fd);
	send_from_host(stream, "kept");
	send_from_host(stream, "ahead");
	assert_int_equal(safedma_cuda_take(stream, queue, 0, &slot), 0);
	safedma_stream_free(stream);
	assert_string_equal(slot.data, "kept");
	safedma_cuda_give(&slot, queue);
	assert_int_equal(DRIVER(cuMemGetInfo_v2, size_t *, size_t *)(&free_bytes, &total), 0);
	assert_int_equal(free_bytes, total);
}

static void what_cannot_work_is_refused(__maybe_unused void **state)
{
	struct safedma_stream_options options = { .size = sizeof(options), .slot_bytes = 8 };
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	struct safedma_stream *stream;

	if (!library)
		skip();
	assert_fails(safedma_cuda_stream_new(&options, 7, &stream), ENODEV, SAFEDMA_CODE_NO_DEVICE);
	libcuda.context_push(NULL);
	assert_fails(safedma_cuda_stream_new(&options, SAFEDMA_CUDA_CURRENT, &stream), EINVAL, 0);
	assert_error_has("cudaSetDevice");
	libcuda.context_pop(&(struct CUctx_st *){ NULL });
	assert_succeeds(safedma_stream_new(&options, &stream));
	assert_fails(safedma_cuda_take(stream, queue, 0, &slot), EINVAL, 0);
	safedma_stream_free(stream);
	options.source = "/dev/zero";
	options.sink = "/dev/null";
	assert_fails(safedma_cuda_stream_new(&options, 0, &stream), EINVAL, 0);
}

/* The last, since the context stays dead. */
static void a_fault_ends_the_stream_and_sends_nothing(__maybe_unused void **state)
{
	struct safedma_stream_slot slot = { .size = sizeof(slot) };
	struct safedma_stream *stream = loop_new(2);

	assert_succeeds(safedma_cuda_acquire(stream, 0, &slot));
	launch_slow();
	assert_succeeds(safedma_cuda_send(stream, queue, &slot));
	launch(kernel_load("wild"));
	assert_fails(safedma_stream_take(stream, PATIENCE_NS, &slot), EIO, 0);
	assert_error_has("illegal memory access");
	safedma_stream_free(stream);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slot_is_reused_only_after_its_work),
		cmocka_unit_test(a_stop_waits_for_the_slots_that_were_sent),
		cmocka_unit_test(the_host_s_calls_do_a_device_s_slot_no_harm),
		cmocka_unit_test(a_slot_outlives_its_stream_and_then_frees_the_memory),
		cmocka_unit_test(what_cannot_work_is_refused),
		cmocka_unit_test(a_fault_ends_the_stream_and_sends_nothing),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
