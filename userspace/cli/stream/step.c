// SPDX-License-Identifier: MIT
#include "cli/stream/step.h"

#include <inttypes.h>
#include <string.h>

#include "cli/launch/mover.h"
#include "common/error.h"
#include "common/number.h"

static bool starts_with(const char *word, const char *prefix)
{
	return !strncmp(word, prefix, strlen(prefix));
}

static __must_check int slot_parse(struct safedma_arg *arg, const char *word)
{
	static const struct {
		const char *word;
		struct safedma_arg arg;
	} parts[] = {
		{ "slot:in", SAFEDMA_ARG_SLOT_IN },
		{ "slot:out", SAFEDMA_ARG_SLOT_OUT },
		{ "slot:bytes", SAFEDMA_ARG_SLOT_BYTES },
		{ "slot:sequence", SAFEDMA_ARG_SLOT_SEQUENCE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!strcmp(word, parts[i].word)) {
			*arg = parts[i].arg;
			return 0;
		}
	}
	return error_set(EINVAL, "it is none of slot:in, slot:out, slot:bytes and slot:sequence");
}

static __must_check int name_add(struct named_buffer **names, const char *word, size_t length,
				 uint64_t bytes)
{
	struct named_buffer *named = calloc(1, sizeof(*named));

	if (!named)
		return error_no_memory();
	*named = (struct named_buffer){ *names, strndup(word, length), bytes, NULL };
	*names = named;
	return named->name ? 0 : error_no_memory();
}

/* The size may be left out once the name is known. */
static __must_check int name_parse(struct named_buffer **found, const char *word,
				   struct named_buffer **names)
{
	const char *name = strchr(word, ':') + 1, *size = strchrnul(name, ':');
	size_t length = size - word;
	uint64_t bytes = 0;
	int ret = *size ? number_parse_size(size + 1, "the size", &bytes) : 0;

	if (ret)
		return ret;
	for (*found = *names; *found; *found = (*found)->next) {
		if (strlen((*found)->name) != length || strncmp((*found)->name, word, length) != 0)
			continue;
		if (!*size || bytes == (*found)->bytes)
			return 0;
		return error_set(EINVAL, "%s was given %" PRIu64 " bytes before", (*found)->name,
				 (*found)->bytes);
	}
	if (size == name || !bytes)
		return error_set(EINVAL, "it needs a name and a size, as in %.*sNAME:BYTES",
				 (int)(name - word), word);
	ret = name_add(names, word, length, bytes);
	*found = *names;
	return ret;
}

int step_parse_argument(struct step *step, size_t index, const char *word,
			struct named_buffer **names)
{
	struct binding *binding = &step->bindings[index];
	int ret;

	if (starts_with(word, "slot:")) {
		ret = slot_parse(&step->args[index], word);
	} else if (starts_with(word, "temp:") || starts_with(word, "state:")) {
		ret = name_parse(&step->named[index], word, names);
	} else if (starts_with(word, "out:") || starts_with(word, "inout:")) {
		ret = error_set(
			EINVAL,
			"a stream's results go to slot:out, and not to a file of their own");
	} else {
		binding->output = &step->no_output;
		return argument_parse(&binding->argument, word);
	}
	return ret ? error_context("argument '%s'", word) : 0;
}

int step_open(struct step *step)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < SAFEDMA_MAX_ARGS; i++) {
		if (step->bindings[i].output)
			ret = binding_open(&step->bindings[i]) ?:
								 binding_measure(&step->bindings[i]);
	}
	return ret;
}

static __must_check int binding_upload(struct binding *binding, struct safedma_device *device)
{
	uint64_t bytes = binding->argument.bytes;
	struct mover mover = {};
	int ret = mover_init(&mover, device, bytes);

	if (!ret && mover_buffer_new(&mover, bytes, &binding->buffer))
		return error_context("'%s'", binding->argument.path);
	return ret ?: mover_upload(&mover, binding->buffer, &binding->input);
}

static __must_check int argument_make(struct step *step, size_t index,
				      struct safedma_stream *stream, struct safedma_device *device)
{
	struct named_buffer *named = step->named[index];
	struct binding *binding = &step->bindings[index];
	int ret = 0;

	if (named && !named->buffer &&
	    safedma_stream_add_buffer(stream, named->bytes, &named->buffer))
		return error_context("%s", named->name);
	if (named)
		step->args[index] = (struct safedma_arg)SAFEDMA_ARG_BUFFER(named->buffer);
	if (!binding->output)
		return 0;
	if (argument_is_buffer(&binding->argument))
		ret = binding_upload(binding, device);
	step->args[index] = argument_describe(&binding->argument);
	step->args[index].buffer = binding->buffer;
	return ret;
}

int step_record(struct step *step, struct safedma_stream *stream, struct safedma_device *device,
		struct safedma_program *program)
{
	struct safedma_kernel *kernel;
	int ret = safedma_kernel_open(device, program, step->kernel_name, &kernel);

	for (size_t i = 0; !ret && i < step->geometry.launch.arg_count; i++)
		ret = argument_make(step, i, stream, device);
	return ret ?: safedma_stream_add_kernel(stream, kernel, &step->geometry.launch);
}

void step_close(struct step *step)
{
	for (size_t i = 0; i < SAFEDMA_MAX_ARGS; i++) {
		if (step->bindings[i].output)
			binding_close(&step->bindings[i]);
	}
}

void named_buffers_free(struct named_buffer *names)
{
	while (names) {
		struct named_buffer *next = names->next;

		free(names->name);
		free(names);
		names = next;
	}
}
