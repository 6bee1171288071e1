// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "worker/backend/ops.h"

int backend_queue_create(struct backend_device *device, struct backend_queue **out)
{
	struct backend_queue *queue = calloc(1, sizeof(*queue));
	int ret;

	if (!queue)
		return error_no_memory();
	queue->device = device;
	ret = device->ops->queue_create(queue);
	if (ret) {
		free(queue);
		return ret;
	}
	*out = queue;
	return 0;
}

void backend_queue_free(struct backend_queue *queue)
{
	if (!queue)
		return;
	queue->device->ops->queue_free(queue);
	free(queue);
}

static int range_check(const struct backend_memory *memory, uint64_t offset, uint64_t size)
{
	if (offset <= memory->size && size <= memory->size - offset)
		return 0;
	error_set(ERANGE,
		  "%" PRIu64 " bytes at offset %" PRIu64 " do not fit in a buffer of %" PRIu64,
		  size, offset, memory->size);
	error_figures(SAFEDMA_CODE_BUFFER_RANGE, offset + MIN(size, UINT64_MAX - offset),
		      memory->size);
	return error_remedy("check the offset and the size");
}

static int place_check(const struct backend_place *place, uint64_t width, uint64_t height)
{
	uint64_t span;

	if (place->pitch < width) {
		error_set(EINVAL, "a pitch of %" PRIu64 " bytes cannot hold rows of %" PRIu64,
			  place->pitch, width);
		return error_remedy("give a pitch of at least the width");
	}
	if (__builtin_mul_overflow(place->pitch, height - 1, &span) ||
	    __builtin_add_overflow(span, width, &span))
		span = UINT64_MAX;
	return range_check(place->memory, place->offset, span);
}

static int overlap_check(const struct backend_copy *copy)
{
	const struct backend_place *low = &copy->from, *high = &copy->to;

	if (low->memory != high->memory)
		return 0;
	if (low->offset > high->offset) {
		low = &copy->to;
		high = &copy->from;
	}
	if (low->offset + low->pitch * (copy->height - 1) + copy->width <= high->offset)
		return 0;
	error_set(EINVAL, "the two ranges of a copy overlap, at offsets %" PRIu64 " and %" PRIu64,
		  copy->from.offset, copy->to.offset);
	return error_remedy("copy through another buffer");
}

/* No driver copies between two ranges of plain host memory in a queue's order. */
static int copy_through_mirror(struct backend_queue *queue, const struct backend_copy *copy)
{
	struct backend_copy upload = *copy, download = *copy;
	int ret;

	upload.to = copy->from;
	ret = backend_memory_mirror(copy->from.memory, &upload.to.memory);
	download.from = upload.to;
	return ret						?:
		       queue->device->ops->copy(queue, &upload) ?:
		       queue->device->ops->copy(queue, &download);
}

int backend_queue_copy(struct backend_queue *queue, const struct backend_copy *asked)
{
	struct backend_copy copy = *asked;
	int ret;

	if (!copy.width || !copy.height)
		return 0;
	if (copy.height == 1)
		copy.to.pitch = copy.from.pitch = copy.width;
	ret = place_check(&copy.from, copy.width, copy.height)	     ?:
		      place_check(&copy.to, copy.width, copy.height) ?:
								       overlap_check(&copy);
	if (ret)
		return ret;
	if (copy.to.pitch == copy.width && copy.from.pitch == copy.width) {
		copy.width *= copy.height;
		copy.to.pitch = copy.from.pitch = copy.width;
		copy.height = 1;
	}
	if (backend_memory_mirrored(copy.to.memory) && backend_memory_mirrored(copy.from.memory))
		return copy_through_mirror(queue, &copy);
	return queue->device->ops->copy(queue, &copy);
}

static int copy_same_range(struct backend_queue *queue, struct backend_memory *to,
			   struct backend_memory *from, uint64_t offset, uint64_t size)
{
	const struct backend_copy copy = {
		.to = { to, offset }, .from = { from, offset }, .width = size, .height = 1
	};

	return backend_queue_copy(queue, &copy);
}

int backend_queue_fill_pattern(struct backend_queue *queue, const struct backend_fill *fill)
{
	const struct backend_ops *ops = queue->device->ops;
	struct backend_fill on_mirror = *fill;
	int ret = range_check(fill->memory, fill->offset, fill->size);

	if (ret || !fill->size)
		return ret;
	if ((fill->offset | fill->size) % fill->width)
		return error_set(EINVAL, "a fill's range is no multiple of its %u bytes",
				 fill->width);
	if (!backend_memory_mirrored(fill->memory))
		return ops->fill(queue, fill);
	ret = backend_memory_mirror(fill->memory, &on_mirror.memory) ?:
								       ops->fill(queue, &on_mirror);
	return ret   ?:
		       copy_same_range(queue, fill->memory, on_mirror.memory, fill->offset,
				       fill->size);
}

int backend_queue_fill(struct backend_queue *queue, struct backend_memory *memory, uint64_t offset,
		       uint64_t size, uint8_t byte)
{
	const struct backend_fill fill = { memory, offset, size, &byte, sizeof(byte) };

	return backend_queue_fill_pattern(queue, &fill);
}

static bool argument_mirrored(const struct backend_argument *argument)
{
	return argument->kind == BACKEND_PARAMETER_MEMORY &&
	       backend_memory_mirrored(argument->memory);
}

/* Even a range that is only written goes up, since the kernel may leave parts of it alone. */
static int launch_mirrored(struct backend_queue *queue, const struct backend_launch *launch)
{
	struct backend_argument arguments[BACKEND_MAX_PARAMETERS];
	struct backend_launch on_mirrors = *launch;
	int ret = 0;

	on_mirrors.arguments = arguments;
	for (uint32_t i = 0; !ret && i < launch->argument_count; i++) {
		const struct backend_argument *argument = &launch->arguments[i];

		arguments[i] = *argument;
		if (argument_mirrored(argument))
			ret = backend_memory_mirror(argument->memory, &arguments[i].memory) ?:
				      copy_same_range(queue, arguments[i].memory, argument->memory,
						      argument->offset, argument->size);
	}
	ret = ret ?: queue->device->ops->launch(queue, &on_mirrors);
	for (uint32_t i = 0; !ret && i < launch->argument_count; i++) {
		const struct backend_argument *argument = &launch->arguments[i];

		if (argument_mirrored(argument) && !(launch->kernel->read_only >> i & 1))
			ret = copy_same_range(queue, argument->memory, arguments[i].memory,
					      argument->offset, argument->size);
	}
	return ret;
}

static int argument_check(const struct backend_device *device,
			  const struct backend_argument *argument)
{
	uint32_t alignment = device->info.offset_alignment;

	if (argument->kind != BACKEND_PARAMETER_MEMORY)
		return 0;
	if (argument->offset % alignment) {
		error_set(EINVAL,
			  "offset %" PRIu64 " is not a multiple of the %u bytes that %s requires",
			  argument->offset, alignment, device->info.name);
		return error_remedy("align the offset, or pass it to the kernel as a scalar");
	}
	return range_check(argument->memory, argument->offset, argument->size);
}

int backend_queue_launch(struct backend_queue *queue, const struct backend_launch *launch)
{
	bool mirrored = false;

	if (launch->argument_count > BACKEND_MAX_PARAMETERS)
		return error_set(E2BIG, "a launch has %u arguments, and %d are allowed",
				 launch->argument_count, BACKEND_MAX_PARAMETERS);
	if (launch->dimensions - 1 > 2 || !launch->local[0] || !launch->local[1] ||
	    !launch->local[2])
		return error_set(EINVAL, "a launch needs 1 to 3 dimensions and a work-group size");
	for (uint32_t i = 0; i < launch->argument_count; i++) {
		if (argument_check(queue->device, &launch->arguments[i]))
			return error_context("argument %u of kernel '%s'", i + 1,
					     launch->kernel->name);
		mirrored |= argument_mirrored(&launch->arguments[i]);
	}
	return mirrored ? launch_mirrored(queue, launch) :
			  queue->device->ops->launch(queue, launch);
}

int backend_queue_mark(struct backend_queue *queue, struct backend_marker *marker)
{
	return queue->device->ops->mark(queue, marker);
}
