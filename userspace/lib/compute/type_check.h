/* SPDX-License-Identifier: MIT */
/* Holds the type that an argument states against what is known of its parameter. */
#ifndef LIB_COMPUTE_TYPE_CHECK_H
#define LIB_COMPUTE_TYPE_CHECK_H

#include "lib/compute/objects.h"

static inline uint32_t arg_kind(const struct safedma_arg *arg)
{
	return (uint32_t)arg->kind;
}

static inline uint32_t arg_type(const struct safedma_arg *arg)
{
	return arg->kind >> 32;
}

/* The bytes that a scalar takes as that parameter: OpenCL pads a vector of three to four. */
uint64_t type_padded_bytes(const struct safedma_arg *arg,
			   const struct backend_parameter_type *parameter);

/* @index is the argument's, for the message. */
__must_check int type_check(const struct safedma_kernel *kernel, uint32_t index,
			    const struct safedma_arg *arg,
			    const struct backend_parameter_type *parameter);

#endif
