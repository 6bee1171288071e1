/* SPDX-License-Identifier: MIT */
/* dma-bufs from udmabuf and from the test exporter. Helpers fail the test themselves. */
#ifndef TESTS_DMABUF_H
#define TESTS_DMABUF_H

#include "child.h"
#include "mapped_channel.h"
#include "vm/drivers/exporter_user.h"

/* "buffers" that exist, "tables" that are mapped, or "pins". */
#define exporter_count(name) \
	guest_read_number("/sys/module/safedma_exporter_test/parameters/%s", name)

/* For a test in a child, which is skipped if the kernel lacks udmabuf. */
int udmabuf_new(size_t bytes, uint8_t **data);

/* Returns the dma-buf. Closing @node revokes one that can be; with NULL it stays open. */
int exporter_export(unsigned int flags, int *node);
/* The same in a new process, which waits to be killed. Ours is the only other descriptor. */
int exporter_export_elsewhere(unsigned int flags, pid_t *process);
/* Kills it, and returns whether it ends within @ms. */
bool exporter_dies_within(pid_t process, unsigned int ms);

/* Fixtures: the exporter is loaded, and after each test nothing may hold a buffer of its. */
int exporter_setup(void **state);
int exporter_teardown(void **state);

/* Claims a channel, and maps part of the dma-buf @fd both ways. It closes @fd. */
struct mapped_channel mapped_channel_open_dmabuf(const struct subject *subject, uint32_t channel,
						 int fd, uint64_t offset, uint64_t bytes,
						 uint64_t flags);

#endif
