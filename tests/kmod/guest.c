// SPDX-License-Identifier: MIT
#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

static glob_t parameter_paths;
static char **parameter_originals;

static __printf(2, 0) int open_formatted(int flags, const char *format, va_list arguments)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), format, arguments);
	return open(path, flags | O_CLOEXEC);
}

int guest_try_write(const char *text, const char *path, ...)
{
	va_list arguments;
	int fd, error;

	va_start(arguments, path);
	fd = open_formatted(O_WRONLY, path, arguments);
	va_end(arguments);
	if (fd < 0)
		return -errno;
	error = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return error;
}

const char *guest_read(const char *path, ...)
{
	static __thread char text[256];
	va_list arguments;
	ssize_t length;
	int fd;

	va_start(arguments, path);
	fd = open_formatted(O_RDONLY, path, arguments);
	va_end(arguments);
	if (fd < 0)
		fail_msg("%s: %m", path);
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	assert_true(length >= 0);
	text[MAX(length, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static __attribute__((constructor)) void parameters_save(void)
{
	if (glob("/sys/module/safedma/parameters/*", 0, NULL, &parameter_paths))
		return;
	parameter_originals = calloc(parameter_paths.gl_pathc, sizeof(char *));
	for (size_t i = 0; i < parameter_paths.gl_pathc; i++)
		parameter_originals[i] = strdup(guest_read("%s", parameter_paths.gl_pathv[i]));
}

void guest_restore_parameters(void)
{
	/* A test may have unloaded the module. */
	if (access("/sys/module/safedma", F_OK))
		return;
	for (size_t i = 0; i < parameter_paths.gl_pathc; i++)
		guest_write(parameter_originals[i], "%s", parameter_paths.gl_pathv[i]);
}

int guest_run(const char *command)
{
	int status = system(command);

	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool guest_is_older_than(unsigned int major, unsigned int minor)
{
	char *rest;
	const unsigned long found = strtoul(guest_read("/proc/sys/kernel/osrelease"), &rest, 10);

	return found < major || (found == major && strtoul(rest + 1, NULL, 10) < minor);
}

bool guest_is_arm64(void)
{
	struct utsname names;

	assert_int_equal(uname(&names), 0);
	return strcmp(names.machine, "aarch64") == 0;
}

bool guest_has_transparent_huge_pages(void)
{
	return !access("/sys/kernel/mm/transparent_hugepage", F_OK);
}

uint64_t guest_pinned_pages(void)
{
	unsigned long long acquired = 0, released = 0;
	char line[128];
	FILE *file;

	/* The counters lag on each CPU until they are refreshed. */
	guest_write("\n", "/proc/sys/vm/stat_refresh");
	file = fopen("/proc/vmstat", "re");
	assert_non_null(file);
	while (fgets(line, sizeof(line), file)) {
		sscanf(line, "nr_foll_pin_acquired %llu", &acquired);
		sscanf(line, "nr_foll_pin_released %llu", &released);
	}
	fclose(file);
	return acquired - released;
}

bool guest_has_dma_checker(void)
{
	return !access("/sys/kernel/debug/dma-api", F_OK);
}

bool guest_can_choose_resets(void)
{
	return !guest_is_older_than(5, 15);
}

void guest_restore_resets(const char *device)
{
	if (guest_can_choose_resets())
		guest_write("default", "/sys/bus/pci/devices/%s/reset_method", device);
}
