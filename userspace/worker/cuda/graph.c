// SPDX-License-Identifier: MIT
/* Graphs are captured from a stream, so they hold whatever the rest of the back end can queue. */
#include "worker/cuda/backend.h"

static bool graphs_exist(void)
{
	return cu.graph_update;
}

static void graph_free(struct backend_graph *graph)
{
	cuda_device_bind(graph->device);
	cu.graph_release(graph->handle);
	graph->handle = NULL;
}

/* An update is much cheaper, and keeps the graph where it is on the device. */
static CUresult graph_take(struct backend_graph *graph, CUgraph captured)
{
	CUgraphExecUpdateResultInfo why;
	CUgraphExec executable = NULL;
	CUresult result;

	if (graph->handle && cu.graph_update(graph->handle, captured, &why) == CUDA_SUCCESS)
		return CUDA_SUCCESS;
	if (graph->handle)
		graph_free(graph);
	result = cu.graph_instantiate(&executable, captured, 0);
	graph->handle = executable;
	return result;
}

static int graph_record(struct backend_queue *queue, int (*issue)(void *context), void *context,
			struct backend_graph *graph)
{
	CUgraph captured = NULL;
	CUresult result;
	int ret;

	cuda_device_bind(queue->device);
	/* Relaxed, so that the worker's other threads may go on allocating. */
	result = cu.capture_begin(queue->handle, CU_STREAM_CAPTURE_MODE_RELAXED);
	if (result != CUDA_SUCCESS)
		return cuda_check(queue->device, result, "record a graph");
	ret = issue(context);
	result = cu.capture_end(queue->handle, &captured);
	if (!ret && result == CUDA_SUCCESS)
		result = graph_take(graph, captured) ?:
						       cu.graph_upload(graph->handle, queue->handle);
	if (captured)
		cu.graph_destroy(captured);
	return ret ?: cuda_check(queue->device, result, "record a graph");
}

static int graph_replay(struct backend_queue *queue, struct backend_graph *graph)
{
	cuda_device_bind(queue->device);
	return cuda_check(queue->device, cu.graph_launch(graph->handle, queue->handle),
			  "launch the kernels");
}

static int word_signal(struct backend_queue *queue, struct backend_memory *memory, uint64_t offset,
		       uint32_t value)
{
	cuda_device_bind(queue->device);
	return cuda_check(queue->device,
			  cu.write_word(queue->handle, memory->pointer + offset, value, 0),
			  "signal the host");
}

const struct backend_graph_ops cuda_graph_ops = {
	.exist = graphs_exist,
	.record = graph_record,
	.free = graph_free,
	.replay = graph_replay,
	.signal = word_signal,
};
