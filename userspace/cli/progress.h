/* SPDX-License-Identifier: MIT */
/*
 * One line on stderr for work that lasts, and only if stderr is a terminal. A thread draws it, so
 * its clock runs on while the caller is blocked.
 */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "common/util.h"

/* Replaces the line that is showing. @total_bytes is 0 if unknown. */
void progress_start(uint64_t total_bytes, const char *format, ...) __printf(2, 3);
void progress_stop(void);

void progress_advance(uint64_t bytes);

/* Free text at the line's end, such as a rate of frames. */
void progress_detail(const char *format, ...) __printf(1, 2);

/* Wipes the line, for a message to take its place; it is drawn again soon. */
void progress_wipe(void);

#endif
