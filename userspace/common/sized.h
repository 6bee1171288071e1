/* SPDX-License-Identifier: MIT */
/* Public structs start with a uint32_t size, so that either side may be the newer one. */
#ifndef COMMON_SIZED_H
#define COMMON_SIZED_H

#include "common/util.h"

/* Fields that the caller lacks become zero; those that we lack must be zero. NULL is all zero. */
__must_check int sized_import(void *ours, size_t our_size, const void *theirs, const char *name);

/* Fills what the caller has room for, zeroes what we lack, and keeps the caller's size. */
__must_check int sized_export(void *theirs, const void *ours, size_t our_size, const char *name);

#endif
