/* SPDX-License-Identifier: MIT */
/* Loads the kernels that the build embedded. */
#ifndef LIB_BUILTIN_LOAD_H
#define LIB_BUILTIN_LOAD_H

#include <safedma/compute.h>
#include <stdbool.h>

#include "common/embedded.h"
#include "common/util.h"

/* Makes a program with every form that there is. */
__must_check int builtin_program_new(const struct builtin_program *builtin,
				     struct safedma_program **program);

/* Opens all @count kernels or none. @program is one that was made of @builtin, or NULL. */
__must_check int builtin_kernels_open(struct safedma_device *device,
				      const struct builtin_program *builtin,
				      struct safedma_program *program, const char *const *names,
				      struct safedma_kernel **kernels, size_t count);
void builtin_kernels_close(struct safedma_kernel **kernels, size_t count);

/*
 * Whether @buffer is a shared one that @device's kernels work on in place. Elsewhere the driver
 * would copy all of it both ways for each launch.
 */
bool builtin_reaches_shared(const struct safedma_device_info *device,
			    const struct safedma_buffer_info *buffer);

#endif
