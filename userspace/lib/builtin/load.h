/* SPDX-License-Identifier: MIT */
/* Loads what the build embedded: kernels/NAME.cl is the struct builtin_program_NAME. */
#ifndef LIB_BUILTIN_LOAD_H
#define LIB_BUILTIN_LOAD_H

#include <safedma/compute.h>
#include <stdbool.h>

#include "common/util.h"

/* Laid out by kernels/embed.S. */
struct builtin_program {
	const char *name;
	const char *source;
	size_t source_size;
	const void *fatbin;
	/* 0 when built without nvcc. */
	size_t fatbin_size;
};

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
