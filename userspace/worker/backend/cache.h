/* SPDX-License-Identifier: MIT */
/* One user's compiled programs on disk. Documentation/devices.md gives the format. */
#ifndef WORKER_BACKEND_CACHE_H
#define WORKER_BACKEND_CACHE_H

#include "worker/backend/key.h"

/* What a compiler made. Both parts are on the heap; the log may be NULL. */
struct cache_entry {
	void *binary;
	size_t size;
	char *log;
};

void cache_entry_clear(struct cache_entry *entry);

/* Makes @path and its parents. Returns its descriptor, unless another user could write there. */
__must_check int cache_folder_open(const char *path);

/* -ENOENT for no entry, -EBADMSG for a damaged one. */
__must_check int cache_read(int folder, const struct cache_key *key, struct cache_entry *entry);

/* Drops the least recently used entries, so that all together stay within @limit bytes. */
__must_check int cache_write(int folder, const struct cache_key *key,
			     const struct cache_entry *entry, uint64_t limit);

#endif
