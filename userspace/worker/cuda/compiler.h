/* SPDX-License-Identifier: MIT */
/* NVRTC, the toolkit's compiler for CUDA source, loaded at run time. */
#ifndef WORKER_CUDA_COMPILER_H
#define WORKER_CUDA_COMPILER_H

#include "worker/backend/compile.h"

/* A program's fact: the mangled name of an instance that its build asked for. */
#define CUDA_FACT_INSTANCE "instance"

struct cuda_compiler;

/*
 * Returns the newest NVRTC that can build for the device and its driver, and names it in @info.
 * It stays loaded. NULL if there is none.
 */
const struct cuda_compiler *cuda_compiler_find(struct backend_device_info *info);

/* An address within its library. */
const void *cuda_compiler_address(const struct cuda_compiler *compiler);

/* Makes a cubin, or PTX where this NVRTC is older than the device. */
__must_check int cuda_compiler_run(const struct cuda_compiler *compiler,
				   const struct compile_step *step, struct cache_entry *entry);

#endif
