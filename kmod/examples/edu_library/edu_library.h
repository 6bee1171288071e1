/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The ioctls of /dev/edu-ADDRESS. They are the vendor's own: safedma knows nothing of them. */
#ifndef EDU_LIBRARY_H
#define EDU_LIBRARY_H

#include <linux/ioctl.h>
#include <linux/types.h>

struct edu_buffer {
	__aligned_u64 address;
	__aligned_u64 length;
};

struct edu_copy {
	__aligned_u64 buffer_offset;
	__aligned_u64 card_offset;
	__aligned_u64 length;
};

/* Makes this the open file's buffer, until the next such call or until it is closed. */
#define EDU_SET_BUFFER	_IOW('e', 1, struct edu_buffer)
#define EDU_TO_CARD	_IOW('e', 2, struct edu_copy)
#define EDU_FROM_CARD	_IOW('e', 3, struct edu_copy)

#endif
