/* SPDX-License-Identifier: MIT */
#ifndef LIB_OWN_PID_H
#define LIB_OWN_PID_H

#include <sys/types.h>

/* getpid() without its system call, since each transfer asks whether the process has forked. */
pid_t own_pid(void);

#endif
