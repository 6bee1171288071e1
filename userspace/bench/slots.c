// SPDX-License-Identifier: MIT
#include "bench/slots.h"

void slot_stamp(const struct slots_shape *shape, void *data, uint32_t number)
{
	uint32_t *words = data;

	words[0] = words[shape->bytes / sizeof(*words) - 1] = number;
}

int slot_verify(const struct slots_shape *shape, const void *data, uint32_t number)
{
	const uint32_t *words = data;

	if (words[0] != number + shape->kernels)
		return bench_wrong_result(0);
	if (words[shape->bytes / sizeof(*words) - 1] != number + shape->kernels)
		return bench_wrong_result(shape->bytes - sizeof(*words));
	return 0;
}

int slots_device_open(struct slots_device *device, struct safedma_session *session,
		      const struct job_options *options)
{
	return bench_program_new(&device->program) ?:
		       job_device_open_in(session, options, device->program, &device->device, NULL);
}

void slots_device_close(struct slots_device *device)
{
	safedma_device_close(device->device);
	safedma_program_free(device->program);
	*device = (struct slots_device){};
}

static __must_check int chain_record(struct safedma_stream *stream, struct safedma_kernel *kernel,
				     const struct slots_shape *shape)
{
	struct safedma_arg args[] = { SAFEDMA_ARG_SLOT_IN, SAFEDMA_ARG_SLOT_IN };
	const struct safedma_launch launch = { .size = sizeof(launch),
					       .global = { shape->bytes / sizeof(uint32_t) },
					       .local = { ENGINE_GROUP_SIZE },
					       .args = args,
					       .arg_count = ARRAY_SIZE(args) };
	int ret = 0;

	for (unsigned int i = 1; !ret && i <= shape->kernels; i++) {
		args[0] = args[1];
		args[1] = (struct safedma_arg)SAFEDMA_ARG_SLOT_OUT;
		if (i < shape->kernels) {
			args[1] = (struct safedma_arg)SAFEDMA_ARG_BUFFER(NULL);
			ret = safedma_stream_add_buffer(stream, shape->bytes, &args[1].buffer);
		}
		ret = ret ?: safedma_stream_add_kernel(stream, kernel, &launch);
	}
	return ret;
}

int slots_stream_new(const struct slots_device *device, const struct slots_shape *shape,
		     uint32_t flags, struct safedma_stream **stream)
{
	const struct safedma_stream_options options = { .size = sizeof(options),
							.flags = flags,
							.slot_bytes = shape->bytes,
							.device = device->device };
	struct safedma_kernel *kernel = NULL;
	int ret = safedma_stream_new(&options, stream);

	ret = ret   ?:
		      safedma_kernel_open(device->device, device->program,
					  engine_kernel_names[ENGINE_ADVANCE], &kernel);
	ret = ret ?: chain_record(*stream, kernel, shape);
	safedma_kernel_close(kernel);
	return ret ?: safedma_stream_start(*stream);
}

int handmade_new(struct handmade *handmade, struct engine *engine, const struct slots_shape *shape)
{
	int ret = 0;

	*handmade = (struct handmade){ .engine = engine, .shape = *shape };
	for (size_t i = 0; !ret && i < SLOTS_BY_HAND; i++) {
		typeof(handmade->slots[0]) *slot = &handmade->slots[i];

		ret = memory_new(engine, &slot->in, MEMORY_PINNED, shape->bytes);
		ret = ret ?: memory_new(engine, &slot->out, MEMORY_PINNED, shape->bytes);
		ret = ret ?: memory_new(engine, &slot->device_in, MEMORY_DEVICE, shape->bytes);
		ret = ret ?: memory_new(engine, &slot->device_out, MEMORY_DEVICE, shape->bytes);
		for (size_t k = 0; !ret && k + 1 < shape->kernels; k++)
			ret = memory_new(engine, &slot->temps[k], MEMORY_DEVICE, shape->bytes);
	}
	return ret;
}

void handmade_free(struct handmade *handmade)
{
	for (size_t i = 0; i < SLOTS_BY_HAND; i++) {
		typeof(handmade->slots[0]) *slot = &handmade->slots[i];

		memory_free(&slot->in);
		memory_free(&slot->out);
		memory_free(&slot->device_in);
		memory_free(&slot->device_out);
		for (size_t k = 0; k < ARRAY_SIZE(slot->temps); k++)
			memory_free(&slot->temps[k]);
	}
}

void handmade_plan(struct handmade *handmade, unsigned int index, bool in_place,
		   struct engine_launch launches[SLOTS_MAX_KERNELS])
{
	typeof(handmade->slots[0]) *slot = &handmade->slots[index];
	struct memory *from = in_place ? &slot->in : &slot->device_in;
	struct memory *last = in_place ? &slot->out : &slot->device_out;

	for (unsigned int i = 0; i < handmade->shape.kernels; i++) {
		struct memory *to = i + 1 < handmade->shape.kernels ? &slot->temps[i] : last;

		launches[i] = (struct engine_launch){ ENGINE_ADVANCE,
						      { from, to },
						      handmade->shape.bytes / sizeof(uint32_t) };
		from = to;
	}
}

int handmade_move(struct handmade *handmade, unsigned int queue, unsigned int index, bool to_device)
{
	typeof(handmade->slots[0]) *slot = &handmade->slots[index];
	const struct engine_copy copy = { to_device ? &slot->in : &slot->out,
					  to_device ? &slot->device_in : &slot->device_out, 0,
					  handmade->shape.bytes, to_device };

	return handmade->engine->ops->copy(handmade->engine, queue, &copy);
}

int handmade_submit(struct handmade *handmade, unsigned int queue, unsigned int slot, bool in_place)
{
	struct engine_launch launches[SLOTS_MAX_KERNELS];
	int ret = in_place ? 0 : handmade_move(handmade, queue, slot, true);

	handmade_plan(handmade, slot, in_place, launches);
	for (unsigned int i = 0; !ret && i < handmade->shape.kernels; i++)
		ret = handmade->engine->ops->launch(handmade->engine, queue, &launches[i]);
	return ret || in_place ? ret : handmade_move(handmade, queue, slot, false);
}
