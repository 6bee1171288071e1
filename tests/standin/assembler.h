/* SPDX-License-Identifier: MIT */
/* Makes cubins as old toolkits did, but with only the kernels' names and parameters in them. */
#ifndef STANDIN_ASSEMBLER_H
#define STANDIN_ASSEMBLER_H

#include "common/util.h"

/* Returns a cubin to free(), or NULL if @ptx holds the word "syntax_error". */
void *assembler_run(const char *ptx, unsigned int architecture, unsigned int toolkit, size_t *size);

#endif
