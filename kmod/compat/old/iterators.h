/* SPDX-License-Identifier: GPL-2.0-only */
/* Before Linux 6.0, an iterator over user memory always points to a list of segments. */
#ifndef SAFEDMA_COMPAT_OLD_ITERATORS_H
#define SAFEDMA_COMPAT_OLD_ITERATORS_H

#include <linux/uio.h>

#define user_backed_iter iter_is_iovec
#define iter_is_ubuf(iter) ((void)(iter), false)

/* One segment that spans all addresses serves every buffer, and outlives every copy of @iter. */
static inline void iov_iter_ubuf(struct iov_iter *iter, unsigned int direction,
				 void __user *buffer, size_t length)
{
	static const struct iovec everything = { .iov_len = SIZE_MAX };

	iov_iter_init(iter, direction, &everything, 1, length);
	iter->iov_offset = (unsigned long)buffer;
}

/* Before Linux 5.14, advancing steps over only one empty segment. */
static inline void safedma_compat_iter_advance(struct iov_iter *iter, size_t bytes)
{
	iov_iter_advance(iter, bytes);
	while (iter_is_iovec(iter) && iov_iter_count(iter) && !iov_iter_single_seg_count(iter))
		iov_iter_advance(iter, 0);
}

#define iov_iter_advance safedma_compat_iter_advance

#endif
