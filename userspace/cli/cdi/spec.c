// SPDX-License-Identifier: MIT
/*
 * Nodes are named by path and not by number: the module's major changes when it is loaded again,
 * and a runtime looks a path up each time that it starts a container.
 */
#include "cli/cdi/spec.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <safedma/session.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/report.h"
#include "common/error.h"
#include "common/nodes.h"

#define KIND "safedma/card"
/* A runtime refuses any version that is newer than itself, so ours is no newer than it must be. */
#define VERSION_WITH_HOST_PATHS "0.5.0"
#define VERSION_WITH_GROUPS "0.7.0"
#define NODE_MODE 0660

struct builder {
	/* The edits for any container that asks for one of the devices. */
	json_t *shared;
	/* For each device's name, its own edits. */
	json_t *devices;
	bool groups;
};

/* Takes over @value. */
static int edit_add(json_t *edits, const char *key, json_t *value)
{
	int ret = json_object_get(edits, key) ? 0 : report_set(edits, key, json_array());

	return report_append_once(json_object_get(edits, key), value) ?: ret;
}

static int group_add(const struct builder *builder, gid_t group)
{
	if (!builder->groups || !group)
		return 0;
	return edit_add(builder->shared, "additionalGids", json_integer(group));
}

static json_t *node_json(const char *path, const char *host_path, const struct stat *node)
{
	/* clang-format off */
	return json_pack("{ss ss ss si so*}",
		"path", path,
		"hostPath", host_path,
		"permissions", "rw",
		"fileMode", NODE_MODE,
		"gid", node->st_gid ? json_integer(node->st_gid) : NULL);
	/* clang-format on */
}

/* CDI has no symbolic links, so each of udev's becomes one more node. */
static int links_add(json_t *edits, const char *path, const struct stat *node)
{
	struct stat target;
	glob_t links;
	int ret = glob(NODE_FOLDER "/by-*/*", 0, NULL, &links);

	ret = ret == GLOB_NOSPACE ? error_no_memory() : 0;
	for (size_t i = 0; !ret && i < links.gl_pathc; i++) {
		if (!stat(links.gl_pathv[i], &target) && S_ISCHR(target.st_mode) &&
		    target.st_rdev == node->st_rdev)
			ret = edit_add(edits, "deviceNodes",
				       node_json(links.gl_pathv[i], path, node));
	}
	globfree(&links);
	return ret;
}

static int node_add(const struct builder *builder, json_t *edits, const char *name)
{
	struct stat node;
	char path[64];

	snprintf(path, sizeof(path), NODE_FOLDER "/%s", name);
	if (stat(path, &node)) {
		error_system(errno, "cannot give containers %s", path);
		return error_remedy("run this on the host, with devtmpfs mounted on /dev");
	}
	return edit_add(edits, "deviceNodes", node_json(path, path, &node)) ?:
		       links_add(edits, path, &node)			    ?:
		       group_add(builder, node.st_gid);
}

/* One bus device may have several cards, so a name may come again. */
static int device_add(const struct builder *builder, const char *name, const char *card)
{
	int ret = json_object_get(builder->devices, name) ?
			  0 :
			  report_set(builder->devices, name, json_object());

	return ret || !card ? ret :
			      node_add(builder, json_object_get(builder->devices, name), card);
}

/* A name has letters and digits, with dashes, dots and underscores between them. */
static void stable_name(const char *bus_device, char *name, size_t size)
{
	size_t length = 0;

	for (const char *each = bus_device; *each && length + 1 < size; each++) {
		if (isalnum((unsigned char)*each))
			name[length++] = *each;
		else if (length)
			name[length++] = strchr("._", *each) ? *each : '-';
	}
	while (length && !isalnum((unsigned char)name[length - 1]))
		length--;
	name[length] = '\0';
}

static int card_add(const struct builder *builder, const json_t *card)
{
	const char *node = report_text(card, "card");
	char stable[SAFEDMA_DEVICE_SIZE];
	int ret;

	/* A quarantine that has outlived its driver has no node. */
	if (!*node)
		return 0;
	stable_name(report_text(card, "bus_device"), stable, sizeof(stable));
	ret = device_add(builder, "all", node) ?: device_add(builder, node, node);
	return ret || !*stable ? ret : device_add(builder, stable, node);
}

/*
 * The folder is mounted, since a daemon that starts again makes a new socket. The variable makes
 * a daemon that is down an error, where the library would start a private one that has no GPU.
 */
static int socket_add(const struct builder *builder, const char *path)
{
	const char *name = strrchr(path, '/');
	char folder[] = SAFEDMA_SYSTEM_SOCKET;
	struct stat socket;
	int ret;

	*strrchr(folder, '/') = '\0';
	/* clang-format off */
	ret = edit_add(builder->shared, "mounts", json_pack("{ss% ss s[sssss]}",
		"hostPath", path, (size_t)(name - path),
		"containerPath", folder,
		"options", "bind", "ro", "nosuid", "nodev", "noexec"));
	/* clang-format on */
	if (!ret)
		ret = edit_add(builder->shared, "env",
			       json_sprintf("SAFEDMA_SOCKET=%s%s", folder, name));
	if (!ret && !stat(path, &socket))
		ret = group_add(builder, socket.st_gid);
	return ret ?: device_add(builder, "daemon", NULL);
}

static int spec_finish(const struct builder *builder, json_t **spec)
{
	const bool has_groups = json_object_get(builder->shared, "additionalGids");
	json_auto_t *devices = json_array();
	const char *name;
	json_t *edits;

	json_object_foreach(builder->devices, name, edits) {
		/* Runtimes refuse a device without edits, and apply a repeated edit once. */
		int ret = report_append(
			devices, json_pack("{ss sO}", "name", name, "containerEdits",
					   json_object_size(edits) ? edits : builder->shared));

		if (ret)
			return ret;
	}
	/* clang-format off */
	*spec = json_pack("{ss ss sO sO}",
		"cdiVersion", has_groups ? VERSION_WITH_GROUPS : VERSION_WITH_HOST_PATHS,
		"kind", KIND,
		"containerEdits", builder->shared,
		"devices", devices);
	/* clang-format on */
	return *spec ? 0 : error_no_memory();
}

int spec_build(const struct spec_request *request, json_t **spec)
{
	json_auto_t *shared = json_object(), *devices = json_object();
	const struct builder builder = { shared, devices, request->groups };
	int ret = device_add(&builder, "all", NULL);
	const json_t *card;
	size_t i;

	if (!ret && request->cards)
		ret = node_add(&builder, shared, "control");
	json_array_foreach(request->cards, i, card)
		ret = ret ?: card_add(&builder, card);
	if (!ret && request->socket)
		ret = socket_add(&builder, request->socket);
	return ret ?: spec_finish(&builder, spec);
}
