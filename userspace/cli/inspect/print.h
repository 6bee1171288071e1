/* SPDX-License-Identifier: MIT */
#ifndef CLI_INSPECT_PRINT_H
#define CLI_INSPECT_PRINT_H

#include <jansson.h>

#include "common/util.h"

/* Prints the report of safedma inspect as text. */
__must_check int inspect_print(const json_t *report);

#endif
