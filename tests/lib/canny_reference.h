/* SPDX-License-Identifier: MIT */
/* Canny as Documentation/builtins.md defines it, written for clarity. */
#ifndef TESTS_CANNY_REFERENCE_H
#define TESTS_CANNY_REFERENCE_H

#include <stdint.h>

/* Returns the edges, to free(). */
uint8_t *canny_reference(const uint8_t *pixels, int width, int height, double low, double high);

#endif
