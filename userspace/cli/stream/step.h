/* SPDX-License-Identifier: MIT */
/* One kernel of 'stream launch', with its arguments, from the command line into the stream. */
#ifndef CLI_STREAM_STEP_H
#define CLI_STREAM_STEP_H

#include <safedma/stream.h>

#include "cli/launch/binding.h"
#include "cli/launch/geometry.h"

/* Each name stands for one buffer, in all the kernels that use it. */
struct named_buffer {
	struct named_buffer *next;
	/* "temp:NAME" or "state:NAME". */
	char *name;
	uint64_t bytes;
	struct safedma_buffer *buffer;
};

struct step {
	const char *kernel_name;
	struct geometry geometry;
	struct safedma_arg args[SAFEDMA_MAX_ARGS];
	/* Of each argument that is no part of the slot: its name, or else what 'launch' makes of it. */
	struct named_buffer *named[SAFEDMA_MAX_ARGS];
	struct binding bindings[SAFEDMA_MAX_ARGS];
	struct output no_output;
};

/* Takes the argument at @index. A new name is added to @names. */
__must_check int step_parse_argument(struct step *step, size_t index, const char *word,
				     struct named_buffer **names);

/* Opens and measures its files. */
__must_check int step_open(struct step *step);

/* Makes and fills its buffers, and appends its launch to the stream's chain. */
__must_check int step_record(struct step *step, struct safedma_stream *stream,
			     struct safedma_device *device, struct safedma_program *program);

void step_close(struct step *step);
void named_buffers_free(struct named_buffer *names);

#endif
