/* SPDX-License-Identifier: MIT */
/* The error for a bad element, which the command repeats with the element's place in its file. */
#ifndef COMMON_NTT_ELEMENT_H
#define COMMON_NTT_ELEMENT_H

#include "common/util.h"

/* @count is the length of one transform. */
int ntt_element_refuse(uint64_t index, uint64_t count);

#endif
