// SPDX-License-Identifier: MIT
#include "cli/adoption/record.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/output.h"
#include "common/error.h"

/* Both take the module and the device. The rule must run before udev loads drivers by PCI id. */
#define RULE_PATH "/etc/udev/rules.d/60-%s-%s.rules"
#define OPTIONS_PATH "/etc/modprobe.d/%s-%s.conf"
#define NOTICE "# Written by 'safedma card adopt', and removed by 'safedma card disown'.\n"

const struct card_driver *record_find(const char *device)
{
	for (const struct card_driver *driver = card_drivers; driver->name; driver++) {
		if (system_has(RULE_PATH, driver->module, device) ||
		    system_has(OPTIONS_PATH, driver->module, device))
			return driver;
	}
	return NULL;
}

void record_list(const struct card_driver *driver, glob_t *found)
{
	char pattern[PATH_MAX];

	*found = (glob_t){};
	snprintf(pattern, sizeof(pattern), RULE_PATH, driver->module, PCI_ANY_DEVICE);
	glob(pattern, 0, NULL, found);
}

struct system_text record_device(const glob_t *found, size_t index)
{
	struct system_text device;

	TEXT_COPY(device.text, strrchr(found->gl_pathv[index], '-') + 1);
	*strrchr(device.text, '.') = '\0';
	return device;
}

struct card_setting record_setting(const struct card_driver *driver, const char *device)
{
	struct card_setting setting = {};
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), OPTIONS_PATH, driver->module, device);
	file = fopen(path, "re");
	if (!file)
		return setting;
	if (fscanf(file, "options %*s %*[^=]=%*[^=]=%1023s", setting.text) != 1)
		*setting.text = '\0';
	fclose(file);
	return setting;
}

static int options_write(const struct card_driver *driver, const char *device, const char *setting)
{
	char path[PATH_MAX], line[2 * sizeof(struct card_setting)], text[2 * sizeof(line)];

	mkdir("/etc/modprobe.d", 0755);
	snprintf(path, sizeof(path), OPTIONS_PATH, driver->module, device);
	snprintf(line, sizeof(line), "options %s %s=%s=%s", driver->module, driver->parameter,
		 device, setting);
	snprintf(text, sizeof(text), "%s\nblacklist %s\n" NOTICE,
		 *setting ? line : "# The card was given no window.", driver->rival);
	return output_put_text(path, text);
}

/*
 * Addresses move when cards are added, so the rule also wants the same vendor. The device id may
 * change with the bitstream. Where the module cannot be loaded, the card is left to other drivers.
 */
static int rule_write(const struct card_driver *driver, const char *device)
{
	char path[PATH_MAX], text[1024];

	mkdir("/etc/udev", 0755);
	mkdir("/etc/udev/rules.d", 0755);
	snprintf(path, sizeof(path), RULE_PATH, driver->module, device);
	snprintf(text, sizeof(text),
		 NOTICE
		 "ACTION==\"add\", SUBSYSTEM==\"pci\", KERNEL==\"%s\", ATTR{vendor}==\"%s\", \\\n"
		 "\tRUN+=\"/bin/sh -c '/sbin/modprobe %s && echo %s >%%S%%p/driver_override && "
		 "echo %%k >%%S/bus/pci/drivers_probe'\"\n",
		 device, system_read(PCI_DEVICES "/%s/vendor", device).text, driver->module,
		 driver->module);
	return output_put_text(path, text);
}

int record_write(const struct card_driver *driver, const char *device, const char *setting)
{
	return rule_write(driver, device) ?: setting ? options_write(driver, device, setting) : 0;
}

static int file_remove(const char *path)
{
	return unlink(path) && errno != ENOENT ? error_system(errno, "cannot remove %s", path) : 0;
}

int record_remove(const struct card_driver *driver, const char *device)
{
	char rule[PATH_MAX], options[PATH_MAX];

	snprintf(rule, sizeof(rule), RULE_PATH, driver->module, device);
	snprintf(options, sizeof(options), OPTIONS_PATH, driver->module, device);
	return file_remove(rule) ?: file_remove(options);
}
