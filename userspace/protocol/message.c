// SPDX-License-Identifier: MIT
#include "protocol/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define EVENT_BYTES 1024
#define MEMORY_BYTES 256
#define FIGURES_BYTES 1024
#define HEADER_BYTES (2 * sizeof(uint32_t))
#define BODY(member) sizeof(((struct message *)NULL)->member)
#define GROWING(member, bytes) .body_bytes = (bytes), .room_bytes = (bytes)-BODY(member)
#define TERMINATED(text) (memchr(text, '\0', sizeof(text)) != NULL)

_Static_assert(offsetof(struct message, number) - offsetof(struct message, type) == HEADER_BYTES,
	       "the body follows the header");

_Static_assert(BODY(event) <= EVENT_BYTES && BODY(memory) <= MEMORY_BYTES &&
		       BODY(grant) <= MESSAGE_MAX_BODY_BYTES && BODY(figures) <= FIGURES_BYTES,
	       "a public struct has outgrown its room");

static const struct shape {
	uint16_t body_bytes;
	uint8_t min_fds;
	uint8_t max_fds;
	uint16_t room_bytes;
} shapes[MESSAGE_TYPE_END] = {
	[MESSAGE_HELLO] = { BODY(number), 0, 0 },
	[MESSAGE_ERROR] = { BODY(error), 0, 1 },
	[MESSAGE_SNAPSHOT] = { BODY(snapshot), 1, 1 },
	[MESSAGE_STREAM] = { 0, 1, 1 },
	[MESSAGE_EVENT] = { GROWING(event, EVENT_BYTES) },
	[MESSAGE_OPEN] = { BODY(open), 0, 0 },
	[MESSAGE_GRANT] = { GROWING(grant, MESSAGE_MAX_BODY_BYTES), .min_fds = GRANT_FD_COUNT,
			    .max_fds = GRANT_FD_COUNT },
	[MESSAGE_ATTACH] = { 0, ATTACH_FD_COUNT, ATTACH_FD_COUNT },
	[MESSAGE_QUEUE_START] = { BODY(number), 0, 0 },
	[MESSAGE_BUFFER_NEW] = { BODY(buffer), 0, 1 },
	[MESSAGE_BUFFER] = { BODY(buffer), 0, 0 },
	[MESSAGE_BUFFER_PINNED] = { BODY(buffer), 0, 0 },
	[MESSAGE_BUFFER_FREE] = { BODY(number), 0, 0 },
	[MESSAGE_MEMORY] = { GROWING(memory, MEMORY_BYTES) },
	[MESSAGE_FIT] = { 0, 1, PROTOCOL_MAX_FDS },
	[MESSAGE_BUILD] = { 0, 1, PROTOCOL_MAX_FDS },
	[MESSAGE_PROGRESS] = { BODY(step), 0, 0 },
	[MESSAGE_PROGRAM] = { BODY(program), 0, 1 },
	[MESSAGE_KERNEL_FIND] = { BODY(kernel_find), 0, 0 },
	[MESSAGE_KERNEL] = { BODY(kernel), 0, 0 },
	[MESSAGE_SETUP] = { BODY(setup), 0, 0 },
	[MESSAGE_DEVICE] = { BODY(device), 0, 0 },
	[MESSAGE_START] = { BODY(number), 0, 0 },
	[MESSAGE_SERVE] = { 0, SERVE_FD_COUNT, SERVE_FD_COUNT },
	[MESSAGE_CHARGE] = { BODY(buffer), 0, 0 },
	[MESSAGE_VISIBILITY] = { BODY(visibility), 0, 0 },
	[MESSAGE_RESERVE] = { BODY(reserve), 0, 0 },
	[MESSAGE_FIGURES] = { GROWING(figures, FIGURES_BYTES) },
	[MESSAGE_OUTPUT] = { 0, OUTPUT_FD_COUNT, OUTPUT_FD_COUNT },
	[MESSAGE_TYPES_GET] = { BODY(number), 0, 0 },
	[MESSAGE_TYPES] = { BODY(types), 0, 0 },
	[MESSAGE_VARIABLE_FIND] = { BODY(kernel_find), 0, 0 },
	[MESSAGE_EXPORT] = { BODY(range), 0, 0 },
	[MESSAGE_DMABUF] = { 0, 1, 1 },
};

int protocol_error(const char *format, ...)
{
	char what[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	error_set(EPROTO, "protocol error: %s", what);
	error_remedy(
		"look for a stray write to the library's memory or descriptors; if there is none, report it");
	return error_figures(SAFEDMA_CODE_PROTOCOL, 0, 0);
}

size_t message_wire_size(const struct message *message)
{
	return HEADER_BYTES + shapes[message->type].body_bytes;
}

size_t message_room(const struct message *message)
{
	return shapes[message->type].room_bytes;
}

static bool grant_is_sound(const struct message_grant *grant)
{
	const struct safedma_device_info *info = &grant->info;

	return grant->index < PROTOCOL_MAX_DEVICES && TERMINATED(grant->passed_over) &&
	       TERMINATED(info->name) && TERMINATED(info->same_as) && TERMINATED(info->model) &&
	       TERMINATED(info->driver) && TERMINATED(info->bus_address) &&
	       TERMINATED(info->problem) && TERMINATED(info->remedy);
}

static bool buffer_is_sound(const struct message_buffer *buffer)
{
	return TERMINATED(buffer->notice) && buffer->handle < PROTOCOL_MAX_BUFFERS &&
	       buffer->kind >= SAFEDMA_BUFFER_SHARED && buffer->kind <= SAFEDMA_BUFFER_RESIDENT &&
	       !(buffer->flags & ~(SAFEDMA_BUFFER_IS_REGION | SAFEDMA_BUFFER_IS_UNREGISTERED |
				   SAFEDMA_BUFFER_IS_EXPORTABLE));
}

static bool setup_is_sound(const struct message_setup *setup)
{
	return setup->credentials.group_count <= PROTOCOL_MAX_GROUPS &&
	       TERMINATED(setup->cache_folder) && TERMINATED(setup->driver.library) &&
	       TERMINATED(setup->driver.origin);
}

static bool device_is_sound(const struct backend_device_info *device)
{
	return TERMINATED(device->name) && TERMINATED(device->platform) &&
	       TERMINATED(device->driver_version) && TERMINATED(device->compiler) &&
	       TERMINATED(device->pci_address);
}

static bool types_are_sound(const struct backend_kernel_types *types)
{
	for (size_t i = 0; i < ARRAY_SIZE(types->of); i++) {
		if (!TERMINATED(types->of[i].name))
			return false;
	}
	return true;
}

static bool body_is_sound(const struct message *message)
{
	switch (message->type) {
	case MESSAGE_ERROR:
		return TERMINATED(message->error.message) && TERMINATED(message->error.remedy);
	case MESSAGE_EVENT:
		return TERMINATED(message->event.subject) && TERMINATED(message->event.message);
	case MESSAGE_OPEN:
		return TERMINATED(message->open.name) && !(message->open.flags & ~OPEN_KNOWN_FLAGS);
	case MESSAGE_GRANT:
		return grant_is_sound(&message->grant);
	case MESSAGE_QUEUE_START:
		return message->number < SAFEDMA_MAX_QUEUES;
	case MESSAGE_BUFFER_NEW:
	case MESSAGE_BUFFER:
	case MESSAGE_BUFFER_PINNED:
	case MESSAGE_CHARGE:
		return buffer_is_sound(&message->buffer);
	case MESSAGE_BUFFER_FREE:
		return message->number < PROTOCOL_MAX_BUFFERS;
	case MESSAGE_EXPORT:
		return message->range.handle < PROTOCOL_MAX_BUFFERS;
	case MESSAGE_PROGRESS:
		return TERMINATED(message->step);
	case MESSAGE_PROGRAM:
		return TERMINATED(message->program.image) && TERMINATED(message->program.notice);
	case MESSAGE_TYPES_GET:
		return message->number < PROTOCOL_MAX_KERNELS;
	case MESSAGE_TYPES:
		return types_are_sound(&message->types);
	case MESSAGE_VARIABLE_FIND:
	case MESSAGE_KERNEL_FIND:
		return message->kernel_find.program < PROTOCOL_MAX_PROGRAMS &&
		       TERMINATED(message->kernel_find.name);
	case MESSAGE_KERNEL:
		return message->kernel.info.parameter_count <= BACKEND_MAX_PARAMETERS ||
		       message->kernel.info.parameter_count == BACKEND_PARAMETERS_UNKNOWN;
	case MESSAGE_SETUP:
		return setup_is_sound(&message->setup);
	case MESSAGE_DEVICE:
		return device_is_sound(&message->device);
	case MESSAGE_FIGURES:
		return TERMINATED(message->figures.source) && TERMINATED(message->figures.sink) &&
		       TERMINATED(message->figures.device) && TERMINATED(message->figures.detour);
	case MESSAGE_VISIBILITY:
		return !message->visibility.settings[BODY(visibility) - 1];
	default:
		return true;
	}
}

int message_parse(struct message *message, const void *bytes, size_t size, size_t fd_count)
{
	const struct shape *shape;

	if (size < HEADER_BYTES || size > MESSAGE_MAX_BYTES)
		return protocol_error("a message of %zu bytes", size);
	memcpy((char *)message + offsetof(struct message, type), bytes, size);
	if (!message->type || message->type >= MESSAGE_TYPE_END || message->zero)
		return protocol_error("a message of unknown type %u", message->type);

	shape = &shapes[message->type];
	if (size != message_wire_size(message))
		return protocol_error("a message of type %u has %zu bytes, not %zu", message->type,
				      size, message_wire_size(message));
	if (fd_count < shape->min_fds || fd_count > shape->max_fds)
		return protocol_error("a message of type %u came with %zu descriptors",
				      message->type, fd_count);
	if (!body_is_sound(message))
		return protocol_error("a message of type %u has a field out of range",
				      message->type);
	return 0;
}
