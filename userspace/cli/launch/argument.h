/* SPDX-License-Identifier: MIT */
/* The words of a launch: its sizes and its kernel's arguments. Pure: no file is touched. */
#ifndef CLI_LAUNCH_ARGUMENT_H
#define CLI_LAUNCH_ARGUMENT_H

#include <safedma/job.h>

#include "cli/npy.h"

#define LAUNCH_DIMENSIONS 3

enum argument_kind {
	ARGUMENT_IN,
	ARGUMENT_OUT,
	ARGUMENT_INOUT,
	ARGUMENT_LOCAL,
	/* Or a vector. */
	ARGUMENT_SCALAR,
	/* A value that is a file's bytes. */
	ARGUMENT_STRUCT,
	ARGUMENT_NULL,
};

struct argument {
	enum argument_kind kind;
	/* NULL unless it is a file. */
	char *path;
	/* Of an output, local memory or a value. */
	uint64_t bytes;
	/* A scalar, or what fills an output, as a little-endian device takes it. */
	enum safedma_type type;
	uint8_t value[SAFEDMA_MAX_PATTERN_BYTES];
	uint32_t value_bytes;
	/* A struct's bytes, once they are loaded. */
	char *loaded;
	/* Of an output whose shape is given. */
	struct npy npy;
};

/* After a failure there is nothing to free. */
__must_check int argument_parse(struct argument *argument, const char *text);
void argument_free(struct argument *argument);

static inline bool argument_is_buffer(const struct argument *argument)
{
	return argument->kind <= ARGUMENT_INOUT;
}

/* As the library takes it, with its type. A buffer is still to be filled in. */
struct safedma_arg argument_describe(const struct argument *argument);

/* "X[,Y[,Z]]", each from 0 on, and perhaps with K, M or G. */
__must_check int argument_parse_offsets(const char *text, const char *what,
					uint64_t offsets[LAUNCH_DIMENSIONS]);

/* The same, each from 1 to @max. Dimensions that are left out become 0. */
__must_check int argument_parse_sizes(const char *text, const char *what, uint64_t max,
				      uint64_t sizes[LAUNCH_DIMENSIONS]);

#endif
