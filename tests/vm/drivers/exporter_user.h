/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The node of the test exporter. Each open file exports one dma-buf. */
#ifndef EXPORTER_USER_H
#define EXPORTER_USER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define EXPORTER_NODE_NAME	"safedma-exporter"
#define EXPORTER_BYTES		(1 << 20)
/* A buffer is made of pages of this size, and takes its memory's last one first. */
#define EXPORTER_PAGE_BYTES	(64 << 10)
#define EXPORTER_BAR		2

/* The memory is the host's, and not the start of the peer's BAR. */
#define EXPORTER_HOST		(1U << 0)
/* It moves as it is first pinned, and is revoked as the node is closed. Otherwise it is static. */
#define EXPORTER_REVOCABLE	(1U << 1)
#define EXPORTER_READ_ONLY	(1U << 2)
/* Faults: there is no path to the importer; the table's first entry is half a page short. */
#define EXPORTER_NO_PATH	(1U << 3)
#define EXPORTER_RAGGED		(1U << 4)

/* Takes the flags, and returns the dma-buf. */
#define EXPORTER_IOC_EXPORT	_IO('e', 0)
/* Revokes it, waits until it is unmapped, and then allows new mappings, as a device's reset does. */
#define EXPORTER_IOC_RESET	_IO('e', 1)

#endif
