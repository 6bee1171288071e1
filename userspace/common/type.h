/* SPDX-License-Identifier: MIT */
/* The types of enum safedma_type. A value that is none of them counts as unknown. */
#ifndef COMMON_TYPE_H
#define COMMON_TYPE_H

#include <safedma/program.h>

#include "common/util.h"

/* The letters are NumPy's, and start the types' names. */
enum type_class {
	TYPE_NO_NUMBER = 0,
	TYPE_SIGNED = 'i',
	TYPE_UNSIGNED = 'u',
	TYPE_REAL = 'f',
};

enum type_class type_class(uint32_t type);

/* 0 unless it is a number's. */
unsigned int type_bytes(uint32_t type);

/* "f32" and the like; "bytes" unless it is a number's. */
const char *type_name(uint32_t type);

/* These give SAFEDMA_TYPE_UNKNOWN where there is no such number. */
enum safedma_type type_find(enum type_class class, uint64_t bytes);
enum safedma_type type_by_name(const char *name, size_t length);

#endif
