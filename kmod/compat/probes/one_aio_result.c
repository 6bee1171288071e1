// SPDX-License-Identifier: GPL-2.0-only
/* From 5.16 on, an asynchronous call ends with one result instead of two. */
#include <linux/fs.h>

static_assert(__same_type(((struct kiocb *)NULL)->ki_complete, (void (*)(struct kiocb *, long))NULL));
