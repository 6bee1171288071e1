/* SPDX-License-Identifier: MIT */
/* Why the calling thread's last failed call failed. The answers hold until its next failure. */
#ifndef SAFEDMA_ERROR_H
#define SAFEDMA_ERROR_H

#include <safedma/api.h>

SAFEDMA_BEGIN_DECLS

/* One line: what was asked, and what stood against it. Never NULL. */
const char *safedma_error_message(void);

/* What to do about it; empty when there is nothing to advise. Never NULL. */
const char *safedma_error_remedy(void);

/* Longer text, such as a compiler's log; usually empty. Never NULL. */
const char *safedma_error_log(void);

/*
 * The cause for programs to test, where the errno is too coarse; otherwise 0. Codes below 1000 are
 * the module's (enum safedma_code in <linux/safedma.h>), the rest are the library's.
 */
uint32_t safedma_error_code(void);

/* The figure that was asked for and the one that is allowed, as the code defines them. */
uint64_t safedma_error_asked(void);
uint64_t safedma_error_allowed(void);

SAFEDMA_END_DECLS

#endif
