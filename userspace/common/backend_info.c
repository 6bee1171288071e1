// SPDX-License-Identifier: MIT
#include "common/backend_info.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define VENDORS_FOLDER "/etc/OpenCL/vendors"
#define NVIDIA_OPENCL "libnvidia-opencl.so.1"

struct driver_list {
	struct backend_driver *drivers;
	size_t count;
	size_t capacity;
};

/* "libpocl.so.2" and "libpocl.so.2.10.0" are names of one file. */
static bool same_library(const char *a, const char *b)
{
	size_t shared = MIN(strlen(a), strlen(b));
	const char *rest = a[shared] ? a + shared : b + shared;

	return shared && !strncmp(a, b, shared) && (!*rest || *rest == '.');
}

static void list_add(struct driver_list *list, enum backend_type type, const char *library,
		     const char *origin)
{
	struct backend_driver driver = { .type = type, .optional = !*origin };

	snprintf(driver.library, sizeof(driver.library), "%s", library);
	snprintf(driver.origin, sizeof(driver.origin), "%.*s", (int)sizeof(driver.origin) - 1,
		 origin);
	for (size_t i = 0; i < list->count; i++) {
		const char *known = list->drivers[i].library;

		if (same_library(driver.optional ? basename(known) : known, driver.library))
			return;
	}
	if (list->count < list->capacity)
		list->drivers[list->count++] = driver;
}

/* A file that names no library is listed all the same, so that its probe reports it. */
static void list_add_icd_file(struct driver_list *list, const char *path)
{
	char line[sizeof(list->drivers->library)] = "";
	FILE *file = fopen(path, "re");
	size_t length;

	if (file) {
		if (!fgets(line, sizeof(line), file))
			line[0] = '\0';
		fclose(file);
	}
	for (length = strlen(line); length && isspace((unsigned char)line[length - 1]); length--)
		line[length - 1] = '\0';
	list_add(list, BACKEND_OPENCL, line + strspn(line, " \t"), path);
}

static bool is_icd_file(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix && !strcmp(suffix, ".icd");
}

static bool list_add_folder(struct driver_list *list, const char *folder)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int count = scandir(folder, &entries, NULL, alphasort);

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		if (is_icd_file(entries[i]->d_name))
			list_add_icd_file(list, path);
		free(entries[i]);
	}
	free(entries);
	return true;
}

static void list_add_vendors(struct driver_list *list, const char *vendors)
{
	char path[PATH_MAX];

	if (list_add_folder(list, vendors))
		return;
	if (!is_icd_file(vendors)) {
		list_add(list, BACKEND_OPENCL, vendors, "OCL_ICD_VENDORS");
		return;
	}
	snprintf(path, sizeof(path), VENDORS_FOLDER "/%s", vendors);
	list_add_icd_file(list, !strchr(vendors, '/') && !access(path, F_OK) ? path : vendors);
}

static void list_add_filenames(struct driver_list *list, const char *names)
{
	char library[sizeof(list->drivers->library)];

	while (*names) {
		size_t length = strcspn(names, ":");

		snprintf(library, sizeof(library), "%.*s", (int)length, names);
		if (length)
			list_add(list, BACKEND_OPENCL, library, "OCL_ICD_FILENAMES");
		names += length + (names[length] == ':');
	}
}

size_t backend_driver_list(struct backend_driver *drivers, size_t capacity)
{
	struct driver_list list = { .drivers = drivers, .capacity = capacity };
	const char *vendors = secure_getenv("OCL_ICD_VENDORS");

	list_add(&list, BACKEND_CUDA, "libcuda.so.1", "");
	list_add_filenames(&list, secure_getenv("OCL_ICD_FILENAMES") ?: "");
	if (vendors && *vendors) {
		list_add_vendors(&list, vendors);
	} else {
		list_add_folder(&list, VENDORS_FOLDER);
		list_add(&list, BACKEND_OPENCL, NVIDIA_OPENCL, "");
	}
	return list.count;
}

bool backend_device_same_card(const struct backend_device_info *a,
			      const struct backend_device_info *b)
{
	static const uint8_t unknown[sizeof(a->uuid)];

	/* The UUID decides where it can, since the partitions of one card share its address. */
	if (memcmp(a->uuid, unknown, sizeof(unknown)) != 0 &&
	    memcmp(b->uuid, unknown, sizeof(unknown)) != 0)
		return !memcmp(a->uuid, b->uuid, sizeof(a->uuid));
	return a->pci_address[0] &&
	       !strncmp(a->pci_address, b->pci_address, sizeof(a->pci_address));
}
