/* SPDX-License-Identifier: MIT */
#ifndef COMMON_STANDARD_FDS_H
#define COMMON_STANDARD_FDS_H

#include <stdbool.h>

/*
 * Fills each closed standard descriptor with one that can be neither read nor written. Otherwise the
 * next file, socket or shared buffer would get its number, and with it all that the process prints.
 */
void standard_fds_hold(void);

/* Whether @fd is closed, or is only held. */
bool standard_fd_is_closed(int fd);

/* Whether it is as the process was given it. A file that took a closed one's place closes on exec. */
bool standard_fd_is_original(int fd);

#endif
