/* SPDX-License-Identifier: MIT */
#ifndef DAEMON_SETTINGS_H
#define DAEMON_SETTINGS_H

#include <limits.h>
#include <stdbool.h>

#include "common/util.h"

struct settings {
	/* It serves the one client that started it. */
	bool is_private;
	bool keep_spares;
	/* Serve clients whose root folder is not ours, though their workers' is. */
	bool allow_containers;
	const char *socket;
	/* Holds a folder for each user; NULL where the daemon's own user has the usual one. */
	const char *cache_root;
	/* Of each of those, in bytes; 0 for the default. */
	uint64_t cache_limit;
	/* For each user; 0 is no limit. */
	uint64_t max_workers;
	uint64_t max_memory;
	/* How long a probe or a new worker may make no progress. */
	uint64_t driver_timeout_ns;
	char worker_path[PATH_MAX];
};

extern struct settings settings;

/* Returns -1 to go on, or else the status to exit with. */
int settings_parse(int argc, char **argv);

#endif
