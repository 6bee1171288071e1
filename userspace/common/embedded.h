/* SPDX-License-Identifier: MIT */
/* What the build embeds: kernels/NAME.cl is the struct builtin_program_NAME. */
#ifndef COMMON_EMBEDDED_H
#define COMMON_EMBEDDED_H

#include <stddef.h>

/* Laid out by kernels/embed.S. */
struct builtin_program {
	const char *name;
	const char *source;
	size_t source_size;
	const void *fatbin;
	/* 0 when built without nvcc. */
	size_t fatbin_size;
};

/* The library launches this one, and so do the benchmark's peers. */
extern const struct builtin_program builtin_program_vadd;
#define VADD_FLOATS_PER_ITEM 4

#endif
