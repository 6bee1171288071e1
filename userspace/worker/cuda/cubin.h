/* SPDX-License-Identifier: MIT */
/* What a cubin says of its kernels, which drivers before 12.4 will not. It trusts no byte. */
#ifndef WORKER_CUDA_CUBIN_H
#define WORKER_CUDA_CUBIN_H

#include "common/backend_info.h"
#include "image/elf.h"

/* Takes a cubin, or a fatbin that starts with one. False if that is compressed. */
__must_check bool cubin_open(struct elf_file *cubin, const void *image, size_t size);

/* Returns the next kernel's name, or NULL. Start with *@cursor at 0. */
const char *cubin_kernel_next(const struct elf_file *cubin, size_t *cursor);

/* The same for its __constant__ and __device__ variables, without the compiler's own. */
const char *cubin_variable_next(const struct elf_file *cubin, size_t *cursor);

/* Sets the parameters and the required local size, if the cubin has that kernel. */
void cubin_kernel_describe(const struct elf_file *cubin, const char *name,
			   struct backend_kernel_info *info);

#endif
