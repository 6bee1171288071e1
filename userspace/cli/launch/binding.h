/* SPDX-License-Identifier: MIT */
/* A word of the command line, with its files: one of the kernel's arguments, or a variable's. */
#ifndef CLI_LAUNCH_BINDING_H
#define CLI_LAUNCH_BINDING_H

#include "cli/array.h"
#include "cli/launch/argument.h"

struct binding {
	/* Its shape becomes that of its file, where that is an array. */
	struct argument argument;
	struct input input;
	/* Not its own, since all outputs are committed together. */
	struct output *output;
	struct safedma_buffer *buffer;
	/* The name of the program's variable, or NULL. */
	const char *variable;
};

/* Reads the file of a struct, and does nothing for any other argument. */
__must_check int argument_load(struct argument *argument);

__must_check int binding_open(struct binding *binding);

/* Learns an input's size and shape. For that a pipe is read to its end. */
__must_check int binding_measure(struct binding *binding);

/*
 * Gives an output that is named .npy a type and a shape. @element is what the kernel writes, where
 * that is known, and @all are the measured bindings of the launch.
 */
__must_check int binding_shape_output(struct binding *binding, enum safedma_type element,
				      const struct binding *all, size_t count);

/* These move a variable's bytes, before and after the launch. */
__must_check int binding_write_variable(struct binding *binding);
__must_check int binding_read_variable(struct binding *binding);

void binding_close(struct binding *binding);

#endif
