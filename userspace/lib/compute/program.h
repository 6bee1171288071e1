/* SPDX-License-Identifier: MIT */
#ifndef LIB_COMPUTE_PROGRAM_H
#define LIB_COMPUTE_PROGRAM_H

#include "lib/compute/objects.h"

struct safedma_program *program_get(struct safedma_program *program);

/* Ends the adding. The calls below need a frozen program. */
__must_check int program_freeze(struct safedma_program *program);

/* Whether it has any form for that back end. */
bool program_suits(const struct safedma_program *program, enum safedma_backend backend);

/* Sends a FIT or a BUILD to the device's worker. */
__must_check int program_send(const struct safedma_program *program, struct safedma_device *device,
			      enum message_type type);

/* -ENOEXEC if no image would do. It compiles nothing. */
__must_check int program_check_fit(const struct safedma_program *program,
				   struct safedma_device *device);

#endif
