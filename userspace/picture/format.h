/* SPDX-License-Identifier: MIT */
/* Picks a picture's format: by content to read it, and by the file's name to write it. */
#ifndef PICTURE_FORMAT_H
#define PICTURE_FORMAT_H

#include "picture/picture.h"

typedef int format_writer(FILE *file, const struct picture *picture);

/* Never seeks, so @file may be a pipe. On failure there is nothing to free. */
__must_check int format_read(FILE *file, struct picture *picture);

/* NULL if @name ends in the extension of some other format. With no extension it is PGM. */
format_writer *format_writer_for(const char *name);

#endif
