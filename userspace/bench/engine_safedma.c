// SPDX-License-Identifier: MIT
#include <safedma/builtin.h>

#include "bench/engine.h"
#include "common/error.h"

struct ours {
	struct engine engine;
	struct safedma_device *device;
	struct safedma_queue *queues[ENGINE_QUEUES];
	struct safedma_kernel *kernels[ENGINE_VADD];
	struct safedma_vadd *vadd;
	uint64_t timeout_ns;
};

static struct ours *ours_of(struct engine *engine)
{
	return container_of(engine, struct ours, engine);
}

static int ours_memory_new(struct engine *engine, struct memory *memory)
{
	struct safedma_device *device = ours_of(engine)->device;
	struct safedma_buffer *buffer;
	int ret;

	if (memory->kind == MEMORY_PINNED)
		ret = job_buffer_new_shared(device, memory->bytes, &buffer);
	else if (memory->kind == MEMORY_PLAIN)
		ret = safedma_buffer_new_staged(device, memory->data, memory->bytes, &buffer);
	else
		ret = safedma_buffer_new_resident(device, memory->bytes, &buffer);
	if (ret)
		return ret;
	memory->handle = buffer;
	memory->data = safedma_buffer_data(buffer);
	return 0;
}

static void ours_memory_free(struct engine *engine __maybe_unused, struct memory *memory)
{
	safedma_buffer_free(memory->handle);
}

/* Queues and vadd are made at first use, as a program that needs neither would not make them. */
static int queue_ready(struct ours *ours, unsigned int queue)
{
	int ret;

	if (ours->queues[queue])
		return 0;
	ret = safedma_queue_new(ours->device, 0, &ours->queues[queue]);
	if (!ret)
		safedma_queue_set_timeout(ours->queues[queue], ours->timeout_ns);
	return ret;
}

static int ours_copy(struct engine *engine, unsigned int queue, const struct engine_copy *copy)
{
	struct safedma_buffer *host = copy->host->handle, *device = copy->device->handle;
	struct ours *ours = ours_of(engine);
	int ret = queue_ready(ours, queue);

	if (ret)
		return ret;
	if (copy->to_device)
		return safedma_queue_copy(ours->queues[queue], device, 0, host, copy->offset,
					  copy->bytes, NULL);
	return safedma_queue_copy(ours->queues[queue], host, copy->offset, device, 0, copy->bytes,
				  NULL);
}

static int vadd_launch(struct ours *ours, struct safedma_queue *queue,
		       const struct engine_launch *launch)
{
	struct memory *const *memories = launch->memories;
	int ret = ours->vadd ? 0 : safedma_vadd_new(ours->device, NULL, &ours->vadd);

	return ret   ?:
		       safedma_queue_vadd(queue, ours->vadd, memories[2]->handle,
					  memories[0]->handle, memories[1]->handle, launch->floats,
					  NULL);
}

static int ours_launch(struct engine *engine, unsigned int queue,
		       const struct engine_launch *launch)
{
	const struct memory *counter = launch->memories[0];
	const struct safedma_arg arg = SAFEDMA_ARG_BUFFER(counter ? counter->handle : NULL);
	const struct safedma_launch request = {
		.size = sizeof(request),
		.global = { 1 },
		.local = { 1 },
		.args = &arg,
		.arg_count = !!counter,
	};
	struct ours *ours = ours_of(engine);
	int ret = queue_ready(ours, queue);

	if (ret)
		return ret;
	if (launch->kernel == ENGINE_VADD)
		return vadd_launch(ours, ours->queues[queue], launch);
	return safedma_queue_launch(ours->queues[queue], ours->kernels[launch->kernel], &request,
				    NULL);
}

static int ours_wait(struct engine *engine, unsigned int queue)
{
	struct ours *ours = ours_of(engine);

	return ours->queues[queue] ? safedma_queue_wait(ours->queues[queue], SAFEDMA_FOREVER) : 0;
}

static void ours_close(struct engine *engine)
{
	struct ours *ours = ours_of(engine);

	safedma_vadd_free(ours->vadd);
	safedma_device_close(ours->device);
	free(ours);
}

static const struct engine_ops ours_ops = {
	.in_place = true,
	.memory_new = ours_memory_new,
	.memory_free = ours_memory_free,
	.copy = ours_copy,
	.launch = ours_launch,
	.wait = ours_wait,
	.close = ours_close,
};

int engine_safedma_open(struct safedma_session *session, const struct job_options *options,
			struct engine **engine)
{
	struct ours *ours = calloc(1, sizeof(*ours));
	struct safedma_program *program = NULL;
	int ret;

	*engine = ours ? &ours->engine : NULL;
	if (!ours)
		return error_no_memory();
	ours->engine.ops = &ours_ops;
	ours->timeout_ns = options->timeout_ns;
	ret = bench_program_new(&program);
	if (!ret)
		ret = job_device_open_in(session, options, program, &ours->device, NULL);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(ours->kernels); i++)
		ret = safedma_kernel_open(ours->device, program, engine_kernel_names[i],
					  &ours->kernels[i]);
	if (!ret)
		ours->queues[0] = safedma_device_queue(ours->device);
	safedma_program_free(program);
	return ret;
}
