// SPDX-License-Identifier: MIT
/* Cards that are adopted or could be, and settings that their adoption has made void. */
#include <string.h>

#include "cli/adoption/provider.h"
#include "cli/adoption/record.h"
#include "cli/doctor/doctor.h"

#define CHECK "adoption"
#define MODPROBE_FILES "{/etc,/run,/usr/local/lib,/lib}/modprobe.d/*.conf"

static void adopted_check(struct doctor *doctor, const struct card_driver *driver,
			  const char *device)
{
	if (pci_is_bound_to(device, driver->module)) {
		doctor_find(doctor, FINDING_OK, CHECK, "%s is adopted, and bound to %s", device,
			    driver->module);
		return;
	}
	if (system_has(PCI_DEVICES "/%s", device))
		doctor_find(doctor, FINDING_FAILURE, CHECK, "%s is adopted, but not bound to %s",
			    device, driver->module);
	else
		doctor_find(doctor, FINDING_WARNING, CHECK, "%s is adopted, but no card is there",
			    device);
	doctor_advise(
		doctor,
		"as root, run 'safedma card reload %s', or 'safedma card disown %s' if the card has moved or gone",
		device, device);
}

static bool is_likely(const struct card_driver *driver, const char *device)
{
	if (system_has(PCI_DEVICES "/%s/driver", device))
		return pci_is_bound_to(device, driver->rival);
	return driver->usual_vendor &&
	       !strcmp(system_read(PCI_DEVICES "/%s/vendor", device).text, driver->usual_vendor);
}

static void likely_cards_find(struct doctor *doctor, const struct card_driver *driver)
{
	glob_t devices = {};

	glob(PCI_DEVICES "/*", 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		const char *device = basename(devices.gl_pathv[i]);

		if (!is_likely(driver, device) || record_find(device))
			continue;
		doctor_find(doctor, FINDING_NOTE, CHECK, "%s may be %s, and is not adopted", device,
			    driver->design);
		doctor_advise(doctor, "to use it, run 'sudo safedma card adopt %s --driver %s%s'",
			      device, driver->name, driver->needs);
	}
	globfree(&devices);
}

static void void_options_find(struct doctor *doctor, const struct card_driver *driver,
			      const char *path)
{
	FILE *file = fopen(path, "re");
	char *line = NULL, module[64];
	size_t size;

	if (!file)
		return;
	for (unsigned int number = 1; getline(&line, &size, file) > 0; number++) {
		if (sscanf(line, " options %63s", module) != 1 ||
		    strcmp(module, driver->rival) != 0)
			continue;
		doctor_find(doctor, FINDING_WARNING, CHECK,
			    "%s:%u has options for the module %s, which do not apply to %s", path,
			    number, driver->rival, driver->module);
		doctor_advise(
			doctor,
			"write 'options %s' there, with those that 'modinfo -p %s' lists, or remove the line",
			driver->module, driver->module);
	}
	free(line);
	fclose(file);
}

static void providers_check(struct doctor *doctor)
{
	glob_t adopted;

	provider_list(&adopted);
	for (size_t i = 0; i < adopted.gl_pathc; i++) {
		const struct system_text provider = provider_listed(&adopted, i);

		if (provider_has_card(provider.text)) {
			doctor_find(doctor, FINDING_OK, CHECK, "%s is adopted, and a card of %s",
				    provider.text, PROVIDER_MODULE);
			continue;
		}
		doctor_find(doctor, FINDING_FAILURE, CHECK, "%s is adopted, but is no card of %s",
			    provider.text, PROVIDER_MODULE);
		doctor_advise(doctor, "as root, run 'safedma card reload %s', which says why",
			      provider.text);
	}
	globfree(&adopted);
}

void doctor_check_adoptions(struct doctor *doctor)
{
	providers_check(doctor);
	for (const struct card_driver *driver = card_drivers; driver->name; driver++) {
		glob_t adopted, files = {};

		record_list(driver, &adopted);
		for (size_t i = 0; i < adopted.gl_pathc; i++)
			adopted_check(doctor, driver, record_device(&adopted, i).text);
		likely_cards_find(doctor, driver);
		if (adopted.gl_pathc)
			glob(MODPROBE_FILES, GLOB_BRACE, NULL, &files);
		for (size_t i = 0; i < files.gl_pathc; i++)
			void_options_find(doctor, driver, files.gl_pathv[i]);
		globfree(&files);
		globfree(&adopted);
	}
}
