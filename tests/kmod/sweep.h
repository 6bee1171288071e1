/* SPDX-License-Identifier: MIT */
/*
 * A call with its first allocation or user copy failing, then its second, and so on until it runs
 * out of them. The rig finds what a failure leaks or corrupts. Only the debug kernel can do this.
 */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "guest.h"

#define INJECTOR "/sys/kernel/debug/"

/* Group fixtures. */
int sweep_setup(void **state);
int sweep_teardown(void **state);

/* @attempt makes its call between sweep_arm() and sweep_judge(), and undoes it afterwards. */
void sweep(void (*attempt)(const void *what), const void *what);
/* The same with page allocations alone, for a call that has too many others. */
void sweep_pages(void (*attempt)(const void *what), const void *what);
void sweep_arm(void);
/* Takes the call's errno or 0, and returns it if the fault can explain it. */
int sweep_judge(int errnum);

#endif
