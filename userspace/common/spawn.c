// SPDX-License-Identifier: MIT
#include "common/spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "common/error.h"

static const char *own_file(void)
{
	static const char anchor;
	struct link_map *object;
	Dl_info info;

	if (dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0])
		return object->l_name;
	return "/proc/self/exe";
}

static void cut_last_name(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
}

int spawn_find(const char *relative, char path[PATH_MAX])
{
	char folder[PATH_MAX];

	if (!realpath(own_file(), folder))
		return error_system(errno, "cannot follow %s to find %s", own_file(), relative);
	cut_last_name(folder);
	for (int level = 1; level <= 2; level++) {
		cut_last_name(folder);
		if (snprintf(path, PATH_MAX, "%s/%s", folder, relative) < PATH_MAX &&
		    !access(path, X_OK))
			return 0;
	}
	error_set(ENOENT, "cannot find %s one or two folders above %s", relative,
		  realpath(own_file(), folder) ?: own_file());
	return error_remedy("install safedma whole, or copy the whole build folder");
}

static int arrange_fds(posix_spawn_file_actions_t *actions, int socket, bool silent)
{
	/* First, since the socket may be one of the standard three in a caller that closed them. */
	int errnum = posix_spawn_file_actions_adddup2(actions, socket, SPAWN_PARENT_FD);
	int flags = fcntl(STDERR_FILENO, F_GETFD);

	if (!errnum && (silent || flags < 0 || flags & FD_CLOEXEC))
		errnum = posix_spawn_file_actions_addopen(actions, STDERR_FILENO, "/dev/null",
							  O_WRONLY, 0);
	if (!errnum)
		errnum = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null",
							  O_RDONLY, 0);
	if (!errnum)
		errnum = posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, STDOUT_FILENO);
	return errnum ?: posix_spawn_file_actions_addclosefrom_np(actions, SPAWN_PARENT_FD + 1);
}

int spawn_start(char *const argv[], bool silent, pid_t *pid, int *socket)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int pair[2], errnum;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return error_system(errno, "cannot make a socket for %s", argv[0]);
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	errnum = arrange_fds(&actions, pair[1], silent) ?:
			 posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);

	close(pair[1]);
	if (errnum) {
		close(pair[0]);
		return error_system(errnum, "cannot start %s", argv[0]);
	}
	*socket = pair[0];
	return 0;
}
