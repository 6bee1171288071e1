/* SPDX-License-Identifier: MIT */
/* The words of a launch: its sizes and its kernel's arguments. Pure: no file is touched. */
#ifndef CLI_LAUNCH_ARGUMENT_H
#define CLI_LAUNCH_ARGUMENT_H

#include "common/util.h"

#define LAUNCH_DIMENSIONS 3

enum argument_kind {
	ARGUMENT_IN,
	ARGUMENT_OUT,
	ARGUMENT_INOUT,
	ARGUMENT_LOCAL,
	ARGUMENT_SCALAR,
};

struct argument {
	enum argument_kind kind;
	/* NULL unless it is a file. */
	char *path;
	/* Of an output, local memory or a scalar. */
	uint64_t bytes;
	/* A scalar as a little-endian device takes it. */
	uint8_t value[8];
};

/* After a failure there is nothing to free. */
__must_check int argument_parse(struct argument *argument, const char *text);
void argument_free(struct argument *argument);

/* "X[,Y[,Z]]", each from 1 to @max. Dimensions that are left out become 0. */
__must_check int argument_parse_sizes(const char *text, const char *what, uint64_t max,
				      uint64_t sizes[LAUNCH_DIMENSIONS]);

#endif
