/* SPDX-License-Identifier: MIT */
/* The limits on a picture's size, which the readers of files apply before they allocate. */
#ifndef COMMON_CANNY_SIZE_H
#define COMMON_CANNY_SIZE_H

#include "common/util.h"

__must_check int canny_size_check(uint64_t width, uint64_t height);

#endif
