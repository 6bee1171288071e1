/* SPDX-License-Identifier: MIT */
/* Memory that crosses a process boundary: memfds, sealed so that a mapping can never fault. */
#ifndef PROTOCOL_MEMFD_H
#define PROTOCOL_MEMFD_H

#include <stdbool.h>

#include "common/util.h"

struct memfd_map {
	void *data;
	size_t size;
};

enum memfd_use {
	/* Both sides write it. */
	MEMFD_SHARED,
	/* Nobody can change it any more. */
	MEMFD_FROZEN,
};

/* Zeroes that cannot shrink or grow. */
__must_check int memfd_new_shared(const char *name, uint64_t size, int *fd);

/* A frozen copy of @size bytes, which is not 0. */
__must_check int memfd_from_bytes(const void *bytes, size_t size, int *fd);

/* Maps all of a memfd, whoever made it, once it is seen to be sealed for that use. */
__must_check int memfd_map(struct memfd_map *map, int fd, enum memfd_use use);
void memfd_unmap(struct memfd_map *map);

/* Faults a shared map in, with several threads. No memory is an error here, and not a SIGBUS. */
__must_check int memfd_populate(const struct memfd_map *map, bool allocate);

/* Returns a frozen memfd's bytes as a string to free(), or NULL. */
__must_check char *memfd_read_text(int fd);

#endif
