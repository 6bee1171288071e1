// SPDX-License-Identifier: MIT
#include "daemon/system/credentials.h"

#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "daemon/base/settings.h"

#define SWITCH_CAPABILITIES \
	(CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SETGID) | CAP_TO_MASK(CAP_KILL))

static struct credentials own;
static bool can_switch;

int credentials_init(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, held))
		return error_system(errno, "cannot learn the daemon's capabilities");
	can_switch = (held[0].effective & SWITCH_CAPABILITIES) == SWITCH_CAPABILITIES;
	own.uid = geteuid();
	own.gid = getegid();
	return 0;
}

const struct credentials *credentials_own(void)
{
	return &own;
}

/* A user in more groups than a worker can be given keeps the first ones. */
static int read_groups(struct credentials *credentials, int socket)
{
	socklen_t size = NGROUPS_MAX * sizeof(gid_t);
	gid_t *groups = malloc(size);
	int ret = 0;

	if (!groups)
		return error_no_memory();
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size)) {
		ret = error_system(errno, "cannot learn a client's groups");
	} else {
		credentials->group_count = MIN(size / sizeof(gid_t), PROTOCOL_MAX_GROUPS);
		memcpy(credentials->groups, groups, credentials->group_count * sizeof(gid_t));
	}
	free(groups);
	return ret;
}

/* The file system and the folder that are @pid's root. Unlike /proc/PID/root, anybody may read it. */
static bool read_root(pid_t pid, char *root, size_t size)
{
	char path[64], *line = NULL;
	size_t capacity = 0;
	bool found = false;
	FILE *mounts;

	snprintf(path, sizeof(path), "/proc/%d/mountinfo", pid);
	mounts = fopen(path, "re");
	if (!mounts)
		return false;
	while (getline(&line, &capacity, mounts) > 0) {
		int start = 0, end = 0, point = 0;

		sscanf(line, "%*s %*s %n%*s %*s%n %n", &start, &end, &point);
		if (point && !strncmp(line + point, "/ ", 2))
			found = (size_t)snprintf(root, size, "%.*s", end - start, line + start) <
				size;
	}
	free(line);
	fclose(mounts);
	return found;
}

/* A worker runs its client's code among our files, so the client must see those same files. */
static int check_same_root(pid_t client)
{
	char ours[PATH_MAX], theirs[PATH_MAX];

	if (settings.is_private || settings.allow_containers ||
	    (read_root(getpid(), ours, sizeof(ours)) && read_root(client, theirs, sizeof(theirs)) &&
	     !strcmp(ours, theirs)))
		return 0;
	error_set(
		EPERM,
		"this daemon cannot see that the client shares its root folder, and a worker would reach files outside a container");
	error_remedy(
		"use a private daemon there, or set allow-containers = yes in safedma.conf (--allow-containers)");
	return error_figures(SAFEDMA_CODE_CONTAINER, 0, 0);
}

int credentials_for_client(struct credentials *credentials, int socket, const struct ucred *peer)
{
	int ret = check_same_root(peer->pid);

	if (ret)
		return ret;
	*credentials = own;
	if (peer->uid == own.uid || !peer->uid || settings.is_private)
		return 0;
	if (!can_switch) {
		error_set(EPERM, "this daemon runs as user %u, and cannot start workers as user %u",
			  own.uid, peer->uid);
		return error_remedy("use the system's daemon, or a private one");
	}
	*credentials = (struct credentials){ .uid = peer->uid, .gid = peer->gid };
	return read_groups(credentials, socket);
}

bool credentials_equal(const struct credentials *a, const struct credentials *b)
{
	return !memcmp(a, b, sizeof(*a));
}
