/* SPDX-License-Identifier: MIT */
/* The header of NumPy's .npy files, versions 1 to 3. Pure: no file is touched. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "common/type.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_BYTES (sizeof(NPY_MAGIC) - 1)
/* Every header has at least these, and they tell its length. */
#define NPY_START_BYTES 12
#define NPY_MAX_HEADER_BYTES 4096
#define NPY_MAX_DIMENSIONS 32

/* An array of little-endian numbers in C's order. */
struct npy {
	/* NumPy's letter: b, i, u, f or c. 0 stands for no array. */
	char kind;
	uint32_t item_bytes;
	uint32_t dimensions;
	uint64_t shape[NPY_MAX_DIMENSIONS];
};

/* Returns the length of the whole header. */
__must_check int npy_header_size(const uint8_t start[NPY_START_BYTES]);

/* Refuses what a kernel would misread: Fortran's order, big-endian numbers, records and objects. */
__must_check int npy_parse(struct npy *npy, const uint8_t *header, size_t size);

/* Returns its length. */
size_t npy_format(const struct npy *npy, uint8_t header[NPY_MAX_HEADER_BYTES]);

/* Of one dimension. */
struct npy npy_vector(enum safedma_type type, uint64_t count);

/* Of the data; UINT64_MAX if that overflows. */
uint64_t npy_bytes(const struct npy *npy);

/* As a kernel sees its elements: a bool is a u8, and a complex number two reals. */
enum safedma_type npy_type(const struct npy *npy);

bool npy_same_shape(const struct npy *a, const struct npy *b);

struct npy_text {
	char text[NPY_MAX_DIMENSIONS * 22 + 4];
};

/* "(3, 4)" and "float32". */
struct npy_text npy_shape_text(const struct npy *npy);
struct npy_text npy_type_text(const struct npy *npy);

#endif
