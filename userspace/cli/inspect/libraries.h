/* SPDX-License-Identifier: MIT */
/* Finds what a binary links, where the dynamic loader would. ldd is no way: it may run the file. */
#ifndef CLI_INSPECT_LIBRARIES_H
#define CLI_INSPECT_LIBRARIES_H

#include <jansson.h>

#include "cli/inspect/binary.h"

/* Chains each library, direct or not, behind @first once. Names not found join @missing. */
__must_check int libraries_add(struct binary *first, json_t *missing);

#endif
