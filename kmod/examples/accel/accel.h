/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The ioctls of /dev/accel-ADDRESS. They are the vendor's own: safedma knows nothing of them. */
#ifndef ACCEL_H
#define ACCEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

struct accel_call {
	__aligned_u64 start, length, card_offset;
	__u32 handle, flags;
};

#define ACCEL_TO_HOST	(1U << 0)
#define ACCEL_FOREVER	(1U << 1)
/* These return a handle: for memory at start, part of the dma-buf in handle, or a new buffer. */
#define ACCEL_PIN	_IOW('a', 1, struct accel_call)
#define ACCEL_IMPORT	_IOW('a', 2, struct accel_call)
#define ACCEL_ALLOC	_IOW('a', 3, struct accel_call)
#define ACCEL_MMAP_SHIFT 36	/* mmap() finds a buffer at its handle, shifted by this. */
/* Set an engine going on a range of a handle; ask if it has finished; stop it and free the handle. */
#define ACCEL_RUN	_IOW('a', 4, struct accel_call)
#define ACCEL_POLL	_IOW('a', 5, struct accel_call)
#define ACCEL_FREE	_IOW('a', 6, struct accel_call)

#endif
