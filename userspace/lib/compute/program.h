/* SPDX-License-Identifier: MIT */
#ifndef LIB_COMPUTE_PROGRAM_H
#define LIB_COMPUTE_PROGRAM_H

#include <string.h>

#include "lib/compute/objects.h"

struct safedma_program *program_get(struct safedma_program *program);

/* Ends the adding. The calls below need a frozen program. */
__must_check int program_freeze(struct safedma_program *program);

static inline bool kernel_name_is_instance(const char *name)
{
	return strchr(name, '<');
}

/* A frozen copy of a frozen program, with one more instance of a template. Free it either way. */
__must_check int program_copy_for(const struct safedma_program *program, const char *instance,
				  struct safedma_program **copy);
bool program_was_copied_for(const struct safedma_program *program, const char *instance);

/* Where no device takes the program, adds to the error if a file of it is of no known kind. */
int program_explain(const struct safedma_program *program, int ret);

/* Whether it has any form for that back end. */
bool program_suits(const struct safedma_program *program, enum safedma_backend backend);

/* Sends a FIT or a BUILD to the device's worker. */
__must_check int program_send(const struct safedma_program *program, struct safedma_device *device,
			      enum message_type type);

/* -ENOEXEC if no image would do. It compiles nothing. */
__must_check int program_check_fit(const struct safedma_program *program,
				   struct safedma_device *device);

#endif
