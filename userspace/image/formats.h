/* SPDX-License-Identifier: MIT */
/* The reader of each format, for list.c. Each leaves an image's place in the file to its caller. */
#ifndef IMAGE_FORMATS_H
#define IMAGE_FORMATS_H

#include "common/error.h"
#include "image/bytes.h"
#include "image/image.h"

/* sm_10 was the first, and nothing has four digits. */
#define IMAGE_MIN_ARCH 10
#define IMAGE_MAX_ARCH 999

/* Sets the error for a cut or corrupt file, and returns -ENOEXEC. */
int image_refuse(const char *format, ...) __printf(1, 2);

bool cubin_detect(struct bytes whole);
__must_check int cubin_read(struct bytes whole, struct image *image);

/* The text without a byte order mark before it or NULs after it. */
struct bytes ptx_trim(struct bytes whole);
bool ptx_detect(struct bytes whole);
__must_check int ptx_read(struct bytes whole, struct image *image);

/* The magic number 0xba55ed50. */
#define FATBIN_MAGIC "\x50\xed\x55\xba"

struct fatbin_header {
	char magic[4];
	uint16_t version;
	uint16_t header_size;
	uint64_t entries_size;
};

struct fatbin_header fatbin_header_make(uint64_t entries_size);

/* Finds the entries of the fatbin that @rest starts with. */
__must_check int fatbin_open(struct bytes rest, struct bytes *entries);

/* Reads the first of @entries, and its size. */
__must_check int fatbin_entry_read(struct bytes entries, struct image *image);

#endif
