/* SPDX-License-Identifier: MIT */
/* A page whose fault stalls, through userfaultfd, until the test lets it go. */
#ifndef TESTS_PAGE_TRAP_H
#define TESTS_PAGE_TRAP_H

#include <stdbool.h>

/* Returns a descriptor. Closing it ends the stall. The page must be untouched. */
int page_trap_set(void *page);
bool page_trap_is_sprung(int trap);

#endif
