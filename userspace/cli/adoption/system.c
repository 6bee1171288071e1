// SPDX-License-Identifier: MIT
#include "cli/adoption/system.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <regex.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/error.h"

#define MODPROBE "/sbin/modprobe"
/* A module stays in use for a moment after its last card has gone. */
#define UNLOAD_TRIES 40
#define UNLOAD_PAUSE_US 50000

#define FORMAT_PATH(buffer, format)                                   \
	do {                                                          \
		va_list arguments;                                    \
                                                                      \
		va_start(arguments, format);                          \
		vsnprintf(buffer, sizeof(buffer), format, arguments); \
		va_end(arguments);                                    \
	} while (0)

bool system_has(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return !access(path, F_OK);
}

struct system_text system_read(const char *format, ...)
{
	struct system_text line = {};
	char path[PATH_MAX];
	FILE *file;

	FORMAT_PATH(path, format);
	file = fopen(path, "re");
	if (!file)
		return line;
	if (fgets(line.text, sizeof(line.text), file))
		line.text[strcspn(line.text, "\n")] = '\0';
	fclose(file);
	return line;
}

struct system_text system_read_link(const char *format, ...)
{
	char path[PATH_MAX], target[PATH_MAX];
	struct system_text name = {};

	FORMAT_PATH(path, format);
	if (realpath(path, target))
		TEXT_COPY(name.text, strrchr(target, '/') + 1);
	return name;
}

int system_write(const char *text, const char *format, ...)
{
	char path[PATH_MAX];
	int fd, ret = 0;

	FORMAT_PATH(path, format);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%s\n", text) < 0)
		ret = error_system(errno, "cannot write '%s' to %s", text, path);
	fd_close(&fd);
	return ret;
}

static bool matches(const char *text, const char *pattern)
{
	regex_t compiled;
	bool found;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return false;
	found = !regexec(&compiled, text, 0, NULL, 0);
	regfree(&compiled);
	return found;
}

int pci_parse_device(const char *name, struct system_text *device)
{
	struct system_text of_card = system_read_link("/sys/class/safedma/%s/device", name);
	const char *address = matches(name, "^card[0-9]+$") && *of_card.text ? of_card.text : name;
	bool has_domain = strchr(address, ':') != strrchr(address, ':');

	if (!matches(address, "^([0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2}\\.[0-7]$")) {
		error_set(EINVAL, "'%s' names no PCI device", name);
		return error_remedy("give an address such as 0000:01:00.0; 'lspci -D' lists them");
	}
	snprintf(device->text, sizeof(device->text), "%s%.16s", has_domain ? "" : "0000:", address);
	for (char *each = device->text; *each; each++)
		*each = (char)tolower(*each);
	return 0;
}

bool pci_is_bound_to(const char *device, const char *driver)
{
	return system_has(PCI_DRIVERS "/%s/%s", driver, device);
}

struct system_text pci_other_device(const char *driver, const char *device)
{
	struct system_text other = {};
	char pattern[PATH_MAX];
	glob_t found = {};

	snprintf(pattern, sizeof(pattern), PCI_DRIVERS "/%s/" PCI_ANY_DEVICE, driver);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (strcmp(basename(found.gl_pathv[i]), device) != 0)
			TEXT_COPY(other.text, basename(found.gl_pathv[i]));
	}
	globfree(&found);
	return other;
}

static bool modprobe(const char *option, const char *name)
{
	const char *const argv[] = { MODPROBE, option, name, NULL };
	int status;
	pid_t pid;

	return !posix_spawn(&pid, MODPROBE, NULL, NULL, (char *const *)argv, environ) &&
	       waitpid(pid, &status, 0) == pid && !status;
}

static int module_ask(const char *option, const char *module)
{
	if (system_has("/sys/module/%s", module) || modprobe(option, module))
		return 0;
	error_set(ENOENT, "cannot load the module %s", module);
	return error_remedy(
		"install safedma-dkms and this kernel's headers, or run 'sudo make install'; under Secure Boot, sign the module; dmesg may say more");
}

int module_find(const char *module)
{
	return module_ask("--dry-run", module);
}

int module_load(const char *module)
{
	return module_ask("--", module);
}

void module_load_for(const char *device)
{
	modprobe("-qb", system_read(PCI_DEVICES "/%s/modalias", device).text);
}

int module_unload(const char *module)
{
	for (int tries = 1; syscall(SYS_delete_module, module, O_NONBLOCK); tries++) {
		if (errno == ENOENT)
			break;
		if (errno != EWOULDBLOCK)
			return error_system(errno, "cannot unload the module %s", module);
		if (tries == UNLOAD_TRIES)
			return error_set(EBUSY, "the module %s is in use", module);
		usleep(UNLOAD_PAUSE_US);
	}
	return 0;
}
