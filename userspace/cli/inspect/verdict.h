/* SPDX-License-Identifier: MIT */
/* What a file holds and where that runs, as parts of a report. NULL is a lack of memory. */
#ifndef CLI_INSPECT_VERDICT_H
#define CLI_INSPECT_VERDICT_H

#include <jansson.h>

#include "cli/inspect/binary.h"

/* An array with an entry for each sort of image, since a library can hold thousands alike. */
json_t *verdict_images(const struct image_list *list);

/* @device is its name on this machine, or empty. */
json_t *verdict_for(const struct binary *binary, struct image_target target, const char *device);

#endif
