/* SPDX-License-Identifier: MIT */
/* PGM and PPM, binary and text. */
#ifndef PICTURE_PNM_H
#define PICTURE_PNM_H

#include <stdbool.h>

#include "picture/picture.h"

/* A file's kind is the digit after its 'P'. */
bool pnm_kind_is_known(char kind);

/* Reads what follows the kind. The caller frees @picture, on failure too. */
__must_check int pnm_read(FILE *file, char kind, struct picture *picture);

__must_check int pnm_write(FILE *file, const struct picture *picture);

#endif
