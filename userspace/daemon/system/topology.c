// SPDX-License-Identifier: MIT
#include "daemon/system/topology.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#define NO_NODE (-1)

static const char *sysfs(void)
{
	return variable("SAFEDMA_SYSFS") ?: "/sys";
}

static __printf(2, 3) bool resolve(char resolved[PATH_MAX], const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return realpath(path, resolved);
}

static bool card_resolve(const char *name, char path[PATH_MAX])
{
	return resolve(path, "%s/class/safedma/%s/device", sysfs(), name);
}

static bool line_read(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool found = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return found;
}

static int cards_compare(const void *a, const void *b)
{
	const struct topology_card *first = a, *second = b;

	return strcmp(first->address, second->address) ?: strcmp(first->name, second->name);
}

size_t topology_list_cards(struct topology_card **cards)
{
	char path[PATH_MAX];
	size_t count = 0;
	glob_t found;

	*cards = NULL;
	snprintf(path, sizeof(path), "%s/class/safedma/card[0-9]*", sysfs());
	if (glob(path, GLOB_NOSORT, NULL, &found))
		return 0;
	*cards = calloc(found.gl_pathc, sizeof(**cards));
	for (size_t i = 0; *cards && i < found.gl_pathc; i++) {
		struct topology_card *card = &(*cards)[count];

		TEXT_COPY(card->name, basename(found.gl_pathv[i]));
		if (!card_resolve(card->name, path))
			continue;
		TEXT_COPY(card->address, basename(path));
		count++;
	}
	globfree(&found);
	if (count)
		qsort(*cards, count, sizeof(**cards), cards_compare);
	return count;
}

/* A card on another bus is on the node of the nearest ancestor that has one. */
static int node_of(const char *device)
{
	char path[PATH_MAX], line[16];

	for (const char *end = strchr(device, '\0'); end;
	     end = memrchr(device, '/', end - device)) {
		if (resolve(path, "%.*s/numa_node", (int)(end - device), device) &&
		    line_read(path, line, sizeof(line)))
			return (int)strtol(line, NULL, 10);
	}
	return NO_NODE;
}

/* The file has a figure for each node that exists, and their numbers may have gaps. */
static int nodes_distance(int from, int to)
{
	char path[PATH_MAX], line[4096], *rest = line;
	long figure = 0;

	if (!resolve(path, "%s/devices/system/node/node%d/distance", sysfs(), from) ||
	    !line_read(path, line, sizeof(line)))
		return INT_MAX;
	for (int node = 0; node <= to; node++) {
		if (resolve(path, "%s/devices/system/node/node%d", sysfs(), node))
			figure = strtol(rest, &rest, 10);
	}
	return (int)figure ?: INT_MAX;
}

/* Cuts @path down to the deepest folder that holds @other too, and returns its depth. */
static int cut_to_shared(char *path, const char *other)
{
	size_t shared = 0;
	int depth = 0;

	for (size_t i = 0; path[i] && path[i] == other[i]; i++) {
		if (path[i] == '/') {
			shared = i;
			depth++;
		}
	}
	path[shared] = '\0';
	return depth;
}

struct distance topology_distance(const struct topology_card *card, const char *pci_address)
{
	char path[PATH_MAX], device[PATH_MAX];
	int card_node, device_node, depth;

	if (!*pci_address || !card_resolve(card->name, path) ||
	    !resolve(device, "%s/bus/pci/devices/%s", sysfs(), pci_address))
		return (struct distance){ SAFEDMA_PAIRING_UNKNOWN, 0 };
	if (!strcmp(path, device))
		return (struct distance){ SAFEDMA_PAIRING_SWITCH, INT_MIN };
	card_node = node_of(path);
	device_node = node_of(device);
	depth = cut_to_shared(path, device);
	if (!fnmatch("*:??:??.?", basename(path), 0))
		return (struct distance){ SAFEDMA_PAIRING_SWITCH, -depth };
	if (!fnmatch("pci*:??", basename(path), 0))
		return (struct distance){ SAFEDMA_PAIRING_HOST_BRIDGE, -depth };
	if (card_node < 0 || device_node < 0)
		return (struct distance){ SAFEDMA_PAIRING_UNKNOWN, 0 };
	if (card_node == device_node)
		return (struct distance){ SAFEDMA_PAIRING_NODE, 0 };
	return (struct distance){ SAFEDMA_PAIRING_OTHER_NODE,
				  nodes_distance(card_node, device_node) };
}
