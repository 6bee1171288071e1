/* SPDX-License-Identifier: MIT */
/* What every public header needs. */
#ifndef SAFEDMA_API_H
#define SAFEDMA_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SAFEDMA_MUST_CHECK __attribute__((warn_unused_result))

/* As a time in nanoseconds: no end. */
#define SAFEDMA_FOREVER UINT64_MAX

#ifdef __cplusplus
#define SAFEDMA_BEGIN_DECLS extern "C" {
#define SAFEDMA_END_DECLS }
#else
#define SAFEDMA_BEGIN_DECLS
#define SAFEDMA_END_DECLS
#endif

#endif
