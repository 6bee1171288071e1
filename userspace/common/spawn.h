/* SPDX-License-Identifier: MIT */
/* Finds and starts the project's other programs. */
#ifndef COMMON_SPAWN_H
#define COMMON_SPAWN_H

#include <limits.h>
#include <stdbool.h>

#include "common/util.h"

/* The descriptor on which a spawned program finds the socket to its parent. */
#define SPAWN_PARENT_FD 3

/*
 * Looks for @relative, such as "bin/safedmad", under the folders one and two above the file that
 * holds this code, so that a build folder or an installation can be moved.
 */
__must_check int spawn_find(const char *relative, char path[PATH_MAX]);

/*
 * Starts argv[0] in a session of its own, with default signals and no other descriptor than
 * *@socket's peer. What it prints goes to our stderr, unless it is @silent.
 */
__must_check int spawn_start(char *const argv[], bool silent, pid_t *pid, int *socket);

#endif
