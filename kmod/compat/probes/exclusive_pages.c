// SPDX-License-Identifier: GPL-2.0-only
/* From 5.19 on, the kernel tracks which private pages are shared, and never shares a pinned one. */
#include <linux/page-flags.h>

void *const probe = PageAnonExclusive;
