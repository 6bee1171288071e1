// SPDX-License-Identifier: GPL-2.0-only
/* From 6.0 on, an iterator can hold one user buffer by itself. */
#include <linux/uio.h>

void *const probe = iov_iter_ubuf;
