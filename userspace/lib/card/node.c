// SPDX-License-Identifier: MIT
#include "lib/card/node.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/standard_fds.h"
#include "lib/card/code.h"
#include "lib/own_pid.h"
#include "lib/permission.h"

#define CLASS_FOLDER "/sys/class/safedma"

const char *node_card_name(const char *name, char room[NODE_NAME_SIZE])
{
	if (!*name || name[strspn(name, "0123456789")] ||
	    snprintf(room, NODE_NAME_SIZE, "card%s", name) >= NODE_NAME_SIZE)
		return name;
	return room;
}

static int node_missing(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	char entry[PATH_MAX];

	snprintf(entry, sizeof(entry), CLASS_FOLDER "/%s", name);
	if (!module_is_loaded() || !access(entry, F_OK))
		return node_no_module();
	return node_no_card(name);
}

static int node_forbidden(const char *path)
{
	error_set(EACCES, "no permission to open %s", path);
	return permission_remedy(
		path, "install safedma's udev rules and join the group 'safedma', or run as root");
}

/* open() has only its errno, so the limit comes from the module's parameter. */
static int node_too_many(void)
{
	FILE *file = fopen(MODULE_FOLDER "/parameters/max_files", "re");
	char text[32] = "";
	uint64_t limit;

	if (file) {
		if (!fgets(text, sizeof(text), file))
			text[0] = '\0';
		fclose(file);
	}
	limit = strtoull(text, NULL, 10);
	return code_refuse(SAFEDMA_CODE_MAX_FILES, EDQUOT, limit + 1, limit);
}

int node_open(struct node *node, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno == ENOENT ? node_missing(path) :
					 error_system(errno, "cannot open %s", path);
	if (!S_ISCHR(status.st_mode))
		return node_no_card(path);
	standard_fds_hold();
	node->opener = own_pid();
	node->fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (node->fd >= 0)
		return 0;
	switch (errno) {
	case EACCES:
	case EPERM:
		return node_forbidden(path);
	case EDQUOT:
		return node_too_many();
	case ENODEV:
	case ENOENT:
	case ENXIO:
		return node_missing(path);
	default:
		return error_system(errno, "cannot open %s", path);
	}
}

void node_close(struct node *node)
{
	close(node->fd);
}

bool node_is_inherited(const struct node *node)
{
	return node->opener != own_pid();
}

int node_check(const struct node *node)
{
	if (!node_is_inherited(node))
		return 0;
	error_set(ENOTCONN, "this card or region belongs to the parent process");
	error_remedy("open the card, and make the region, again after fork()");
	return error_figures(SAFEDMA_CODE_FORKED, 0, 0);
}

int node_call_sized(const struct node *node, unsigned long request, struct safedma_header *header,
		    uint32_t size)
{
	int ret = node_check(node);

	if (ret)
		return ret;
	header->size = size;
	memset(&header->result, 0, sizeof(header->result));
	if (!ioctl(node->fd, request, header))
		return 0;
	if (header->result.code)
		return code_error(&header->result);
	return error_system(errno, "the module refused call %lu", _IOC_NR(request));
}

bool node_tell_sized(const struct node *node, unsigned long request, struct safedma_header *header,
		     uint32_t size)
{
	header->size = size;
	return !node_is_inherited(node) && !ioctl(node->fd, request, header);
}

int node_watch(const struct node *node, uint32_t events)
{
	struct epoll_event event = { .events = events | EPOLLET };
	int fd = epoll_create1(EPOLL_CLOEXEC);
	int ret;

	if (fd >= 0 && !epoll_ctl(fd, EPOLL_CTL_ADD, node->fd, &event))
		return fd;
	ret = error_system(errno, "cannot watch the card");
	if (fd >= 0)
		close(fd);
	return ret;
}

uint32_t node_ms(uint64_t ns)
{
	return MIN(ns / NS_PER_MS + (ns % NS_PER_MS != 0), SAFEDMA_FOREVER_MS);
}
