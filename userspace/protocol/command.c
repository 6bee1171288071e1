// SPDX-License-Identifier: MIT
#include "protocol/command.h"

#include <stdatomic.h>
#include <string.h>

#define KNOWN_FLAGS (COMMAND_REPORT | COMMAND_TIMED | COMMAND_COOPERATIVE | COMMAND_OFFSET)

void command_append(struct command *command, const void *bytes, size_t size)
{
	memcpy((char *)command + command->size, bytes, size);
	command->size += size;
}

static bool argument_is_sound(const struct command_argument *argument, uint32_t command_size)
{
	switch (argument->kind) {
	case SAFEDMA_ARG_KIND_BUFFER:
		return argument->buffer < PROTOCOL_MAX_BUFFERS;
	case SAFEDMA_ARG_KIND_LOCAL:
	case SAFEDMA_ARG_KIND_NULL:
		return true;
	case SAFEDMA_ARG_KIND_SCALAR:
		return argument->offset <= command_size &&
		       argument->bytes <= command_size - argument->offset;
	default:
		return false;
	}
}

static bool launch_is_sound(const struct command *command)
{
	const struct command_launch *launch = &command->launch;

	if (launch->kernel >= PROTOCOL_MAX_KERNELS || launch->dimensions < 1 ||
	    launch->dimensions > 3 || launch->argument_count > SAFEDMA_MAX_ARGS ||
	    command->size <
		    COMMAND_BASE_SIZE + launch->argument_count * sizeof(*command->arguments))
		return false;
	for (uint32_t axis = 0; axis < 3; axis++) {
		if (!launch->global[axis] || !launch->local[axis] ||
		    (axis >= launch->dimensions && launch->global[axis] != 1))
			return false;
	}
	for (uint32_t i = 0; i < launch->argument_count; i++) {
		if (!argument_is_sound(&command->arguments[i], command->size))
			return false;
	}
	return true;
}

static bool command_is_sound(const struct command *command)
{
	if (!command->epoch || command->flags & ~KNOWN_FLAGS)
		return false;
	switch (command->type) {
	case COMMAND_NOTHING:
	case COMMAND_GATE:
		return true;
	case COMMAND_LAUNCH:
		return launch_is_sound(command);
	case COMMAND_COPY:
		return command->copy.to.buffer < PROTOCOL_MAX_BUFFERS &&
		       command->copy.from.buffer < PROTOCOL_MAX_BUFFERS;
	case COMMAND_FILL:
		return command->fill.buffer < PROTOCOL_MAX_BUFFERS &&
		       command->fill.value <= UINT8_MAX;
	case COMMAND_FILL_PATTERN:
		return command->fill.buffer < PROTOCOL_MAX_BUFFERS && command->fill.value &&
		       command->fill.value <= SAFEDMA_MAX_PATTERN_BYTES &&
		       powerof2(command->fill.value) &&
		       command->size == COMMAND_BASE_SIZE + command->fill.value;
	case COMMAND_CHAIN:
		return command->chain < PROTOCOL_MAX_BUFFERS;
	case COMMAND_AWAIT:
		return command->await.queue < SAFEDMA_MAX_QUEUES && command->await.job;
	default:
		return false;
	}
}

int command_parse(struct command *command, const struct command *slot)
{
	/* The fences keep the compiler from going back to the slot for what it has copied. */
	memcpy(command, slot, COMMAND_BASE_SIZE);
	atomic_signal_fence(memory_order_seq_cst);
	if (command->size < COMMAND_BASE_SIZE || command->size > sizeof(*command))
		return protocol_error("a job of %u bytes", command->size);
	memcpy((char *)command + COMMAND_BASE_SIZE, (const char *)slot + COMMAND_BASE_SIZE,
	       command->size - COMMAND_BASE_SIZE);
	atomic_signal_fence(memory_order_seq_cst);
	if (!command_is_sound(command))
		return protocol_error("a job of type %u has a field out of range", command->type);
	return 0;
}

int error_dependency(const char *what)
{
	struct error_record record;

	if (safedma_error_code() != SAFEDMA_CODE_DEPENDENCY)
		error_context("the job did not run, since %s failed", what);
	error_save(&record);
	record.errnum = ECANCELED;
	error_restore(&record);
	return error_figures(SAFEDMA_CODE_DEPENDENCY, 0, 0);
}
