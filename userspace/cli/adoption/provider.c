// SPDX-License-Identifier: MIT
#include "cli/adoption/provider.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/output.h"
#include "common/error.h"

#define RULE_PREFIX "/etc/udev/rules.d/60-" PROVIDER_MODULE "-"
#define RULE_PATH RULE_PREFIX "%s.rules"
#define OPTIONS_PATH "/etc/modprobe.d/" PROVIDER_MODULE "-%s.conf"
#define NOTICE "# Written by 'safedma card adopt', and removed by 'safedma card disown'.\n"
#define PARAMETERS "/sys/module/" PROVIDER_MODULE "/parameters"
/* The name of the device that the module makes, before the provider's. */
#define DEVICE_PREFIX "dmaengine-"
#define NAME_MAX_BYTES 47

/* The name goes into a udev rule and a shell's command. */
static bool name_is_plain(const char *name)
{
	for (const char *each = name; *each; each++) {
		if (!isalnum((unsigned char)*each) && !strchr("._:@-", *each))
			return false;
	}
	return *name && strlen(name) <= NAME_MAX_BYTES;
}

/* A PCI function's child may be numbered anew at each boot, so it goes by the function. */
static struct system_text provider_of(const char *channel)
{
	const bool on_pci = !strcmp(system_read_link("%s/device/subsystem", channel).text, "pci");
	const bool below_pci =
		!strcmp(system_read_link("%s/device/../subsystem", channel).text, "pci");

	return system_read_link(below_pci && !on_pci ? "%s/device/.." : "%s/device", channel);
}

/* Takes the name of a card, of a channel in /sys/class/dma or of a device. */
static struct system_text name_resolve(const char *name)
{
	struct system_text device = system_read_link("/sys/class/safedma/%s/device", name), found;
	char channel[PATH_MAX];

	if (!strncmp(device.text, DEVICE_PREFIX, strlen(DEVICE_PREFIX))) {
		TEXT_COPY(found.text, device.text + strlen(DEVICE_PREFIX));
		return found;
	}
	snprintf(channel, sizeof(channel), "/sys/class/dma/%s", name);
	found = provider_of(channel);
	if (!*found.text && pci_parse_device(name, &found))
		TEXT_COPY(found.text, name);
	return found;
}

static int provider_require(const char *provider)
{
	struct system_text seen = {};
	char others[256] = "";
	glob_t channels = {};
	size_t length = 0;
	bool found = false;

	glob("/sys/class/dma/*", 0, NULL, &channels);
	for (size_t i = 0; !found && i < channels.gl_pathc; i++) {
		const struct system_text each = provider_of(channels.gl_pathv[i]);

		found = !strcmp(each.text, provider);
		if (strcmp(each.text, seen.text) != 0 && length < sizeof(others))
			length += snprintf(others + length, sizeof(others) - length, " %s",
					   each.text);
		seen = each;
	}
	globfree(&channels);
	if (found && name_is_plain(provider))
		return 0;
	if (found)
		return error_set(EINVAL, "a device with the name '%s' needs a device tree's node",
				 provider);
	error_set(ENODEV, "'%s' has no dmaengine channel", provider);
	return error_remedy("load its dmaengine driver first; the devices with channels are:%s",
			    length ? others : " none");
}

bool provider_is_adopted(const char *name, struct system_text *provider)
{
	*provider = name_resolve(name);
	return name_is_plain(provider->text) &&
	       (system_has(RULE_PATH, provider->text) || system_has(OPTIONS_PATH, provider->text));
}

bool provider_has_card(const char *provider)
{
	return system_has("/sys/bus/platform/drivers/" PROVIDER_MODULE "/" DEVICE_PREFIX "%s",
			  provider);
}

void provider_list(glob_t *found)
{
	*found = (glob_t){};
	glob(RULE_PREFIX "*.rules", 0, NULL, found);
}

struct system_text provider_listed(const glob_t *found, size_t index)
{
	struct system_text provider;

	TEXT_COPY(provider.text, found->gl_pathv[index] + strlen(RULE_PREFIX));
	*(strrchr(provider.text, '.') ?: provider.text) = '\0';
	return provider;
}

static struct system_text window_recorded(const char *provider)
{
	const struct system_text line = system_read(OPTIONS_PATH, provider);
	const char *equals = strrchr(line.text, '=');
	struct system_text window = {};

	if (equals)
		sscanf(equals + 1, "%255s", window.text);
	return window;
}

static int window_set(const char *provider, const char *window)
{
	char setting[2 * sizeof(struct system_text)];

	snprintf(setting, sizeof(setting), "%s=%s", provider, window);
	return system_write(setting, PARAMETERS "/windows");
}

static int card_make(const char *provider, const char *window)
{
	char device[sizeof(DEVICE_PREFIX) + NAME_MAX_BYTES];
	struct system_text refusal;
	int ret = module_load(PROVIDER_MODULE) ?: window_set(provider, window);

	snprintf(device, sizeof(device), DEVICE_PREFIX "%.*s", NAME_MAX_BYTES, provider);
	if (!ret && !provider_has_card(provider))
		ret = system_write(device, "/sys/bus/platform/drivers_probe");
	if (ret || provider_has_card(provider))
		return ret;
	refusal = system_read(PARAMETERS "/refusal");
	error_set(ENODEV, "%s cannot become a card%s", provider,
		  strncmp(refusal.text, device, strlen(device)) ? "" :
								  refusal.text + strlen(device));
	return error_remedy(
		"the manual's page on dmaengine says what is needed; dmesg may say more");
}

/* The rule also binds the card again when its provider comes back. */
static int files_write(const char *provider, const char *window)
{
	char path[PATH_MAX], text[1024];
	int ret;

	mkdir("/etc/modprobe.d", 0755);
	mkdir("/etc/udev", 0755);
	mkdir("/etc/udev/rules.d", 0755);
	snprintf(path, sizeof(path), OPTIONS_PATH, provider);
	snprintf(text, sizeof(text), "options " PROVIDER_MODULE " windows=%s=%s\n" NOTICE, provider,
		 window);
	ret = output_put_text(path, text);
	snprintf(path, sizeof(path), RULE_PATH, provider);
	snprintf(text, sizeof(text),
		 NOTICE "ACTION==\"add\", SUBSYSTEM==\"dma\", KERNELS==\"%s\", \\\n"
			"\tRUN+=\"/bin/sh -c '/sbin/modprobe " PROVIDER_MODULE " && "
			"echo " DEVICE_PREFIX "%s >%%S/bus/platform/drivers_probe'\"\n",
		 provider, provider);
	return ret ?: output_put_text(path, text);
}

static int file_remove(const char *path)
{
	return unlink(path) && errno != ENOENT ? error_system(errno, "cannot remove %s", path) : 0;
}

static int files_remove(const char *provider)
{
	char rule[PATH_MAX], options[PATH_MAX];

	snprintf(rule, sizeof(rule), RULE_PATH, provider);
	snprintf(options, sizeof(options), OPTIONS_PATH, provider);
	return file_remove(rule) ?: file_remove(options);
}

static int card_remove(const char *provider)
{
	return system_has(PARAMETERS) ? window_set(provider, "") : 0;
}

static void card_show(const char *provider)
{
	printf("%s is a card of " PROVIDER_MODULE ", now and at each boot\n", provider);
}

int provider_adopt(const char *name, const char *window)
{
	const struct system_text provider = name_resolve(name);
	struct system_text earlier;
	struct error_record cause;
	int ret = provider_require(provider.text);

	if (ret)
		return ret;
	if (!*window) {
		error_set(EINVAL, "a dmaengine channel needs a window");
		return error_remedy(
			"say where the device's memory is with --window BASE:BYTES; streams and FIFOs are described in the device tree");
	}
	earlier = window_recorded(provider.text);
	if (!card_make(provider.text, window) && !files_write(provider.text, window)) {
		card_show(provider.text);
		return 0;
	}
	error_save(&cause);
	if (*earlier.text)
		ret = files_write(provider.text, earlier.text) |
		      card_make(provider.text, earlier.text);
	else
		ret = files_remove(provider.text) | card_remove(provider.text);
	if (ret)
		command_note("%s", safedma_error_message());
	return error_restore(&cause);
}

int provider_disown(const char *provider)
{
	const int ret = files_remove(provider) ?: card_remove(provider);

	if (!ret)
		printf("%s is no longer adopted, and its channels are free\n", provider);
	return ret;
}

int provider_reload(const char *provider)
{
	const struct system_text window = window_recorded(provider);
	int ret = provider_require(provider);

	ret = ret ?: card_remove(provider) ?: card_make(provider, window.text);
	if (!ret)
		card_show(provider);
	return ret;
}
