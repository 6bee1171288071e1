/* SPDX-License-Identifier: MIT */
/* Tells which form of a program some bytes are. */
#ifndef LIB_COMPUTE_FORM_H
#define LIB_COMPUTE_FORM_H

#include <stdbool.h>

#include "common/util.h"

/* Returns an enum safedma_form, or why the bytes are none. */
__must_check int form_detect(const char *name, const void *data, size_t bytes);

/* Only its driver can judge an OpenCL binary, but those of most drivers have a known start. */
bool form_is_known_binary(const void *data, size_t bytes);

#endif
