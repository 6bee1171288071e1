/* SPDX-License-Identifier: GPL-2.0-only */
/* Before Linux 6.0, an iterator over user memory always points to a list of segments. */
#ifndef SAFEDMA_COMPAT_OLD_ITERATORS_H
#define SAFEDMA_COMPAT_OLD_ITERATORS_H

#include <linux/uio.h>

#define user_backed_iter iter_is_iovec
#define iter_is_ubuf(iter) false

/* One segment that spans all addresses serves every buffer, and outlives every copy of @iter. */
static inline void iov_iter_ubuf(struct iov_iter *iter, unsigned int direction,
				 void __user *buffer, size_t length)
{
	static const struct iovec everything = { .iov_len = SIZE_MAX };

	iov_iter_init(iter, direction, &everything, 1, length);
	iter->iov_offset = (unsigned long)buffer;
}

#endif
