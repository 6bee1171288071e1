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

/* Whether @name ends as a video or a picture does that is not Y4M. */
bool format_is_not_y4m(const char *name);

#endif
