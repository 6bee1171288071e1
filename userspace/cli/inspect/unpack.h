/* SPDX-License-Identifier: MIT */
/* Which toolkit made a compressed cubin, and whether it has code, shows only inside it. */
#ifndef CLI_INSPECT_UNPACK_H
#define CLI_INSPECT_UNPACK_H

#include "image/image.h"

/* Adds that to each image of @list, which is of the file @data. */
__must_check int unpack_images(struct image_list *list, const void *data);

#endif
