// SPDX-License-Identifier: MIT
#include "worker/backend/ops.h"

bool backend_device_has_graphs(const struct backend_device *device)
{
	return device->ops->graphs && device->ops->graphs->exist();
}

int backend_graph_record(struct backend_queue *queue, int (*issue)(void *context), void *context,
			 struct backend_graph **graph)
{
	if (!*graph)
		*graph = calloc(1, sizeof(**graph));
	if (!*graph)
		return error_no_memory();
	(*graph)->device = queue->device;
	return queue->device->ops->graphs->record(queue, issue, context, *graph);
}

void backend_graph_free(struct backend_graph *graph)
{
	if (graph && graph->handle)
		graph->device->ops->graphs->free(graph);
	free(graph);
}

int backend_queue_replay(struct backend_queue *queue, struct backend_graph *graph)
{
	return queue->device->ops->graphs->replay(queue, graph);
}

int backend_queue_signal(struct backend_queue *queue, struct backend_memory *memory,
			 uint64_t offset, uint32_t value)
{
	if (!backend_device_has_graphs(queue->device) || backend_memory_mirrored(memory))
		return error_set(ENOTSUP, "the device cannot write a word to that memory");
	return queue->device->ops->graphs->signal(queue, memory, offset, value);
}

void *backend_memory_host(const struct backend_memory *memory, uint64_t *size)
{
	*size = memory->size;
	return memory->host;
}
