// SPDX-License-Identifier: MIT
#include "cli/launch/binding.h"

#include <inttypes.h>
#include <safedma/buffer.h>
#include <string.h>

#include "cli/command.h"
#include "common/error.h"

static int refuse_empty(const char *name)
{
	error_set(EINVAL, "'%s' is empty", name);
	return error_remedy("a kernel's argument needs at least one byte");
}

int argument_load(struct argument *argument)
{
	size_t size;
	int ret;

	if (argument->kind != ARGUMENT_STRUCT)
		return 0;
	ret = input_load(argument->path, SAFEDMA_MAX_SCALAR_BYTES, &argument->loaded, &size);
	argument->bytes = size;
	return ret || size ? ret : refuse_empty(argument->path);
}

int binding_open(struct binding *binding)
{
	struct argument *argument = &binding->argument;
	int ret;

	if (!argument_is_buffer(argument))
		return argument_load(argument);
	if (argument->kind == ARGUMENT_OUT)
		return output_open(binding->output, argument->path);
	ret = input_open(&binding->input, argument->path);
	if (ret || argument->kind == ARGUMENT_IN)
		return ret;
	/* A pipe that we also hold open for writing would never end. */
	if (!binding->input.sized && strcmp(argument->path, "-") != 0) {
		error_set(EINVAL, "'%s' is empty or no regular file, so it cannot be updated",
			  argument->path);
		return error_remedy(
			"use out:FILE:BYTES for a new file, or inout:- from stdin to stdout");
	}
	return output_open(binding->output, argument->path);
}

int binding_measure(struct binding *binding)
{
	struct input *input = &binding->input;
	struct array array;
	int ret;

	if (!input->name)
		return 0;
	ret = input_measure(input);
	if (ret || !input->size)
		return ret ?: refuse_empty(input->name);
	ret = array_open(&array, input);
	if (ret)
		return ret;
	binding->argument.npy = array.npy;
	binding->argument.bytes = input->size;
	return input->size ? 0 : refuse_empty(input->name);
}

/* The first array among the inputs that has @bytes, were its elements of that type. */
static const struct binding *model_find(const struct binding *all, size_t count, uint64_t bytes,
					enum safedma_type element)
{
	for (size_t i = 0; i < count; i++) {
		struct npy npy = all[i].argument.npy;

		if (!npy.kind || !all[i].input.name)
			continue;
		if (element && element != npy_type(&npy))
			npy.item_bytes = type_bytes(element);
		if (npy_bytes(&npy) == bytes)
			return &all[i];
	}
	return NULL;
}

int binding_shape_output(struct binding *binding, enum safedma_type element,
			 const struct binding *all, size_t count)
{
	struct argument *argument = &binding->argument;
	struct npy *npy = &argument->npy;
	const struct binding *model;

	if (argument->kind != ARGUMENT_OUT || npy->kind || !array_is_named(argument->path))
		return 0;
	element = argument->type ?: type_bytes(element) ? element : SAFEDMA_TYPE_UNKNOWN;
	model = model_find(all, count, argument->bytes, element);
	if (!model && (!element || argument->bytes % type_bytes(element))) {
		error_set(EINVAL,
			  "nothing tells the type and shape of the %" PRIu64 " bytes of '%s'",
			  argument->bytes, argument->path);
		return error_remedy("give them in place of the size, as in out:%s:480x640xf32",
				    argument->path);
	}
	*npy = model ? model->argument.npy :
		       npy_vector(element, argument->bytes / type_bytes(element));
	if (element && element != npy_type(npy)) {
		npy->kind = (char)type_class(element);
		npy->item_bytes = type_bytes(element);
	}
	if (!element)
		command_note(
			"'%s' gets the type of '%s', %s, since the kernel does not tell its own",
			argument->path, model->input.name, npy_type_text(npy).text);
	return 0;
}

static int variable_check_size(const struct binding *binding)
{
	uint64_t size = safedma_buffer_size(binding->buffer), given = binding->argument.bytes;

	/* A table is often declared for the most that it may have to hold. */
	if (given < size && binding->argument.kind == ARGUMENT_IN)
		command_note("'%s' sets only the first %" PRIu64 " of the %" PRIu64
			     " bytes of variable '%s'",
			     binding->input.name, given, size, binding->variable);
	else if (given != size) {
		error_set(EINVAL, "variable '%s' has %" PRIu64 " bytes, and is given %" PRIu64,
			  binding->variable, size, given);
		return error_remedy("give it a value or a file of its own size");
	}
	return 0;
}

int binding_write_variable(struct binding *binding)
{
	struct argument *argument = &binding->argument;
	int ret = variable_check_size(binding);

	if (ret || argument->kind == ARGUMENT_OUT)
		return ret;
	if (binding->input.name) {
		argument->loaded = malloc(argument->bytes);
		ret = argument->loaded ?
			      input_read_exact(&binding->input, argument->loaded, argument->bytes) :
			      error_no_memory();
	}
	return ret   ?:
		       safedma_buffer_write(binding->buffer, 0,
					    argument->loaded ?: (char *)argument->value,
					    argument->bytes);
}

int binding_read_variable(struct binding *binding)
{
	uint64_t size = binding->argument.bytes;
	void *data = malloc(size);
	int ret = data ? safedma_buffer_read(binding->buffer, 0, data, size) : error_no_memory();

	ret = ret ?: output_write(binding->output, data, size);
	free(data);
	return ret;
}

void binding_close(struct binding *binding)
{
	output_close(binding->output);
	input_close(&binding->input);
	argument_free(&binding->argument);
}
