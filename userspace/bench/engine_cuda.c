// SPDX-License-Identifier: MIT
/* The CUDA peer: the driver API in this process, with nothing of safedma's in the way. */
#include <stdatomic.h>

#include "bench/engine.h"
#include "common/error.h"

#define CU_STREAM_NON_BLOCKING 1
#define CU_MEMHOSTALLOC_DEVICEMAP 2
#define CU_STREAM_CAPTURE_MODE_RELAXED 2

/* As in kernels/bench.cl. */
#define GATE_ANSWER_WORD 32
#define GATE_WAIT_NS (5 * NS_PER_S)

#define CUDA_CALLS(CALL)                                                                     \
	CALL(cuInit, unsigned int)                                                           \
	CALL(cuGetErrorString, int, const char **)                                           \
	CALL(cuDeviceGetByPCIBusId, int *, const char *)                                     \
	CALL(cuDevicePrimaryCtxRetain, void **, int)                                         \
	CALL(cuDevicePrimaryCtxRelease_v2, int)                                              \
	CALL(cuCtxSetCurrent, void *)                                                        \
	CALL(cuModuleLoadData, void **, const void *)                                        \
	CALL(cuModuleUnload, void *)                                                         \
	CALL(cuModuleGetFunction, void **, void *, const char *)                             \
	CALL(cuStreamCreate, void **, unsigned int)                                          \
	CALL(cuStreamDestroy_v2, void *)                                                     \
	CALL(cuStreamSynchronize, void *)                                                    \
	CALL(cuMemAlloc_v2, uint64_t *, size_t)                                              \
	CALL(cuMemFree_v2, uint64_t)                                                         \
	CALL(cuMemHostAlloc, void **, size_t, unsigned int)                                  \
	CALL(cuMemHostGetDevicePointer_v2, uint64_t *, void *, unsigned int)                 \
	CALL(cuMemFreeHost, void *)                                                          \
	CALL(cuMemcpyHtoDAsync_v2, uint64_t, const void *, size_t, void *)                   \
	CALL(cuMemcpyDtoHAsync_v2, void *, uint64_t, size_t, void *)                         \
	CALL(cuStreamBeginCapture_v2, void *, int)                                           \
	CALL(cuStreamEndCapture, void *, void **)                                            \
	CALL(cuGraphInstantiate_v2, void **, void *, void **, char *, size_t)                \
	CALL(cuGraphLaunch, void *, void *)                                                  \
	CALL(cuGraphExecDestroy, void *)                                                     \
	CALL(cuGraphDestroy, void *)                                                         \
	CALL(cuLaunchKernel, void *, unsigned int, unsigned int, unsigned int, unsigned int, \
	     unsigned int, unsigned int, unsigned int, void *, void **, void **)

#define CUDA_MEMBER(name, ...) int (*name)(__VA_ARGS__);
#define CUDA_SYMBOL(name, ...) { #name, offsetof(struct cuda_calls, name) },

static struct cuda_calls {
	CUDA_CALLS(CUDA_MEMBER)
} cuda;

static const struct engine_symbol cuda_symbols[] = { CUDA_CALLS(CUDA_SYMBOL) };

#define CUDA_TRY(name, ...) cuda_check(cuda.name(__VA_ARGS__), #name)

struct cuda_peer {
	struct engine engine;
	int device;
	void *context;
	/* All of these are made at first use. */
	void *streams[ENGINE_QUEUES];
	void *modules[2];
	void *functions[ENGINE_KERNELS];
};

static int cuda_check(int status, const char *call)
{
	const char *text = NULL;

	if (!status)
		return 0;
	cuda.cuGetErrorString(status, &text);
	return error_set(EIO, "%s: %s (%d)", call, text ?: "unknown error", status);
}

static struct cuda_peer *peer_of(struct engine *engine)
{
	return container_of(engine, struct cuda_peer, engine);
}

static int cuda_memory_new(struct engine *engine __maybe_unused, struct memory *memory)
{
	int ret;

	if (memory->kind == MEMORY_PLAIN)
		return 0;
	if (memory->kind == MEMORY_DEVICE)
		return CUDA_TRY(cuMemAlloc_v2, &memory->address, memory->bytes);
	ret = CUDA_TRY(cuMemHostAlloc, &memory->data, memory->bytes, CU_MEMHOSTALLOC_DEVICEMAP);
	if (ret)
		return ret;
	ret = CUDA_TRY(cuMemHostGetDevicePointer_v2, &memory->address, memory->data, 0);
	if (ret)
		cuda.cuMemFreeHost(memory->data);
	return ret;
}

static void cuda_memory_free(struct engine *engine __maybe_unused, struct memory *memory)
{
	if (memory->kind == MEMORY_DEVICE)
		cuda.cuMemFree_v2(memory->address);
	else if (memory->kind == MEMORY_PINNED)
		cuda.cuMemFreeHost(memory->data);
}

static int stream_ready(struct cuda_peer *peer, unsigned int queue)
{
	return peer->streams[queue] ?
		       0 :
		       CUDA_TRY(cuStreamCreate, &peer->streams[queue], CU_STREAM_NON_BLOCKING);
}

/* On plain memory these calls stage and block, just as cuMemcpy() does. */
static int cuda_copy(struct engine *engine, unsigned int queue, const struct engine_copy *copy)
{
	void *host = (char *)copy->host->data + copy->offset;
	struct cuda_peer *peer = peer_of(engine);
	uint64_t device = copy->device->address;
	int ret = stream_ready(peer, queue);

	if (ret)
		return ret;
	if (copy->to_device)
		return CUDA_TRY(cuMemcpyHtoDAsync_v2, device, host, copy->bytes,
				peer->streams[queue]);
	return CUDA_TRY(cuMemcpyDtoHAsync_v2, host, device, copy->bytes, peer->streams[queue]);
}

static int function_ready(struct cuda_peer *peer, enum engine_kernel kernel)
{
	void **module = &peer->modules[kernel == ENGINE_VADD];
	int ret = 0;

	if (peer->functions[kernel])
		return 0;
	if (!*module)
		ret = CUDA_TRY(cuModuleLoadData, module, engine_kernel_program(kernel)->fatbin);
	return ret   ?:
		       CUDA_TRY(cuModuleGetFunction, &peer->functions[kernel], *module,
				engine_kernel_names[kernel]);
}

static int cuda_launch(struct engine *engine, unsigned int queue,
		       const struct engine_launch *launch)
{
	struct engine_shape shape = engine_launch_shape(launch);
	struct cuda_peer *peer = peer_of(engine);
	void *parameters[ARRAY_SIZE(launch->memories) + 1];
	int ret = stream_ready(peer, queue) ?: function_ready(peer, launch->kernel);

	for (size_t i = 0; i < shape.memories; i++)
		parameters[i] = &launch->memories[i]->address;
	parameters[shape.memories] = (void *)&launch->floats;
	return ret   ?:
		       CUDA_TRY(cuLaunchKernel, peer->functions[launch->kernel], shape.groups, 1, 1,
				shape.group_size, 1, 1, 0, peer->streams[queue], parameters, NULL);
}

static int cuda_wait(struct engine *engine, unsigned int queue)
{
	void *stream = peer_of(engine)->streams[queue];

	return stream ? CUDA_TRY(cuStreamSynchronize, stream) : 0;
}

struct engine_ahead {
	struct cuda_peer *peer;
	struct memory words;
	struct memory count;
	void *graph;
	void *executable;
	uint32_t released;
};

static int gate_launch(struct engine_ahead *ahead, void *function)
{
	void *parameters[] = { &ahead->words.address, &ahead->count.address };

	return CUDA_TRY(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, ahead->peer->streams[0],
			parameters, NULL);
}

static int ahead_record(struct engine_ahead *ahead, const struct engine_launch *launches,
			unsigned int count)
{
	struct cuda_peer *peer = ahead->peer;
	void *await, *answer;
	int ret = function_ready(peer, launches->kernel);

	ret = ret ?: CUDA_TRY(cuModuleGetFunction, &await, peer->modules[0], "gate_await");
	ret = ret ?: CUDA_TRY(cuModuleGetFunction, &answer, peer->modules[0], "gate_answer");
	ret = ret   ?:
		      CUDA_TRY(cuStreamBeginCapture_v2, peer->streams[0],
			       CU_STREAM_CAPTURE_MODE_RELAXED);
	if (ret)
		return ret;
	ret = gate_launch(ahead, await);
	for (unsigned int i = 0; !ret && i < count; i++)
		ret = cuda_launch(&peer->engine, 0, &launches[i]);
	ret = ret ?: gate_launch(ahead, answer);
	return CUDA_TRY(cuStreamEndCapture, peer->streams[0], &ahead->graph) ?: ret;
}

int engine_ahead_new(struct engine *engine, const struct engine_launch *launches,
		     unsigned int count, struct engine_ahead **made)
{
	struct engine_ahead *ahead = calloc(1, sizeof(*ahead));
	int ret;

	*made = ahead;
	if (!ahead)
		return error_no_memory();
	ahead->peer = peer_of(engine);
	ret = memory_new(engine, &ahead->words, MEMORY_PINNED,
			 (GATE_ANSWER_WORD + 1) * sizeof(uint32_t));
	ret = ret ?: memory_new(engine, &ahead->count, MEMORY_DEVICE, sizeof(uint32_t));
	if (ret)
		return ret;
	memory_fill(&ahead->words, 0);
	ret = memory_move(&ahead->words, &ahead->count, true) ?:
								ahead_record(ahead, launches, count);
	return ret   ?:
		       CUDA_TRY(cuGraphInstantiate_v2, &ahead->executable, ahead->graph, NULL, NULL,
				0);
}

void engine_ahead_free(struct engine_ahead *ahead)
{
	if (!ahead)
		return;
	if (ahead->executable)
		cuda.cuGraphExecDestroy(ahead->executable);
	if (ahead->graph)
		cuda.cuGraphDestroy(ahead->graph);
	memory_free(&ahead->words);
	memory_free(&ahead->count);
	free(ahead);
}

int engine_ahead_queue(struct engine_ahead *ahead)
{
	return CUDA_TRY(cuGraphLaunch, ahead->executable, ahead->peer->streams[0]);
}

int engine_ahead_release(struct engine_ahead *ahead)
{
	_Atomic uint32_t *words = ahead->words.data;
	uint64_t deadline;

	words[0] = ++ahead->released;
	deadline = monotonic_ns() + GATE_WAIT_NS;
	while (words[GATE_ANSWER_WORD] != ahead->released) {
		if (monotonic_ns() > deadline)
			return error_set(ETIMEDOUT,
					 "the work that was queued ahead did not answer");
	}
	return 0;
}

static void cuda_close(struct engine *engine)
{
	struct cuda_peer *peer = peer_of(engine);

	for (size_t i = 0; i < ARRAY_SIZE(peer->streams); i++) {
		if (peer->streams[i])
			cuda.cuStreamDestroy_v2(peer->streams[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(peer->modules); i++) {
		if (peer->modules[i])
			cuda.cuModuleUnload(peer->modules[i]);
	}
	if (peer->context)
		cuda.cuDevicePrimaryCtxRelease_v2(peer->device);
	free(peer);
}

static const struct engine_ops cuda_ops = {
	.pinned_name = "cuMemHostAlloc",
	.plain_name = "malloc and cuMemcpy",
	.launch_name = "cuLaunchKernel",
	.in_place = true,
	.memory_new = cuda_memory_new,
	.memory_free = cuda_memory_free,
	.copy = cuda_copy,
	.launch = cuda_launch,
	.wait = cuda_wait,
	.close = cuda_close,
};

int engine_cuda_open(const char *bus_address, struct engine **engine)
{
	struct cuda_peer *peer = calloc(1, sizeof(*peer));
	int ret;

	*engine = peer ? &peer->engine : NULL;
	if (!peer)
		return error_no_memory();
	peer->engine.ops = &cuda_ops;
	if (!builtin_program_bench.fatbin_size)
		return bench_skip("the CUDA peer needs a build of safedma made with nvcc");
	ret = engine_library_load("libcuda.so.1", cuda_symbols, ARRAY_SIZE(cuda_symbols), &cuda);
	if (!ret)
		ret = CUDA_TRY(cuInit, 0);
	if (!ret)
		ret = CUDA_TRY(cuDeviceGetByPCIBusId, &peer->device, bus_address);
	if (!ret)
		ret = CUDA_TRY(cuDevicePrimaryCtxRetain, &peer->context, peer->device);
	return ret ?: CUDA_TRY(cuCtxSetCurrent, peer->context);
}
