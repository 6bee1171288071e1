/* SPDX-License-Identifier: MIT */
/* PNG, through libpng. */
#ifndef PICTURE_PNG_FILE_H
#define PICTURE_PNG_FILE_H

#include "picture/picture.h"

/* @consumed bytes of the signature are read. The caller frees @picture, on failure too. */
__must_check int png_file_read(FILE *file, int consumed, struct picture *picture);

__must_check int png_file_write(FILE *file, const struct picture *picture);

#endif
