// SPDX-License-Identifier: MIT
/* Graphs, captured from a stream. They hold launches; a capture that meets other work fails. */
#include <string.h>

#include "standin/cuda/standin.h"

#define MAX_NODES 64
#define MAX_VALUES 8

struct node {
	CUfunction function;
	unsigned int groups;
	unsigned int group_size;
	uint64_t values[MAX_VALUES];
};

struct CUgraph_st {
	bool spoilt;
	size_t count;
	struct node nodes[MAX_NODES];
};

struct CUgraphExec_st {
	struct CUgraph_st graph;
};

CUresult graph_capture_other(CUstream stream)
{
	if (!stream || !stream->capture)
		return CUDA_SUCCESS;
	stream->capture->spoilt = true;
	return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult graph_capture_launch(CUstream stream, CUfunction function, unsigned int groups,
			      unsigned int group_size, void **values)
{
	const struct backend_kernel_info *info = &function->info;
	CUgraph graph = stream->capture;
	struct node *node;

	if (graph->count == MAX_NODES || info->parameter_count > MAX_VALUES)
		return graph_capture_other(stream);
	node = &graph->nodes[graph->count++];
	*node = (struct node){ function, groups, group_size, { 0 } };
	for (uint32_t i = 0; i < info->parameter_count; i++)
		memcpy(&node->values[i], values[i],
		       MIN(info->parameters[i].size, sizeof(uint64_t)));
	return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, __maybe_unused CUstreamCaptureMode mode)
{
	hStream->capture = calloc(1, sizeof(*hStream->capture));
	return hStream->capture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
	*phGraph = hStream->capture;
	hStream->capture = NULL;
	return (*phGraph)->spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : context_check();
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
	free(hGraph);
	return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
				     __maybe_unused unsigned long long flags)
{
	*phGraphExec = malloc(sizeof(**phGraphExec));
	if (!*phGraphExec)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(*phGraphExec)->graph = *hGraph;
	return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec hGraphExec, CUgraph hGraph,
			      __maybe_unused CUgraphExecUpdateResultInfo *resultInfo)
{
	driver_require(12000, __func__);
	hGraphExec->graph = *hGraph;
	return context_check();
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
	free(hGraphExec);
	return CUDA_SUCCESS;
}

CUresult cuGraphUpload(__maybe_unused CUgraphExec hGraphExec, __maybe_unused CUstream hStream)
{
	return context_check();
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
	CUgraph graph = &hGraphExec->graph;
	CUresult result = CUDA_SUCCESS;

	fleet_record(__func__);
	for (struct node *node = graph->nodes; !result && node < graph->nodes + graph->count;
	     node++) {
		void *values[MAX_VALUES];

		for (size_t i = 0; i < MAX_VALUES; i++)
			values[i] = &node->values[i];
		result = cuLaunchKernel(node->function, node->groups, 1, 1, node->group_size, 1, 1,
					0, hStream, values, NULL);
	}
	return result;
}

/* Work happens when it is queued, so the word is written at once, unless the stream is busy. */
CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr addr, cuuint32_t value,
				 __maybe_unused unsigned int flags)
{
	CUresult result = context_check();

	driver_require(11070, __func__);
	if (!memory_reachable(addr, sizeof(value)))
		return CUDA_ERROR_INVALID_VALUE;
	if (!result && monotonic_ns() >= stream->busy_until)
		atomic_store((_Atomic uint32_t *)memory_pointer(addr), value);
	return result;
}
