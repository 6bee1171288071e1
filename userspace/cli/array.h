/* SPDX-License-Identifier: MIT */
/* Inputs and outputs that are raw bytes, or arrays in NumPy's .npy format. */
#ifndef CLI_ARRAY_H
#define CLI_ARRAY_H

#include "cli/input.h"
#include "cli/npy.h"
#include "cli/output.h"

struct array {
	/* Of kind 0 for raw bytes. */
	struct npy npy;
	/* The first bytes of a pipe that proved to be raw. */
	uint8_t start[NPY_MAGIC_BYTES];
	size_t start_bytes;
};

bool array_is_named(const char *path);

/*
 * Reads the header of an unread input, if it has one. The input's size and position then count the
 * data alone. An input that was sized can be read on directly; any other through array_read().
 */
__must_check int array_open(struct array *array, struct input *input);

/* As input_read(), for at least NPY_MAGIC_BYTES. It holds a pipe against its array's shape. */
__must_check int array_read(struct array *array, struct input *input, void *data, size_t length,
			    size_t *got);

/* Writes nothing for raw bytes. */
__must_check int array_write_header(struct output *output, const struct npy *npy);

#endif
