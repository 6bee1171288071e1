// SPDX-License-Identifier: MIT
#include "cli/adoption/binding.h"

#include <string.h>

#include "cli/adoption/system.h"
#include "cli/command.h"
#include "common/error.h"

int binding_check(const struct card_driver *driver, const char *device)
{
	struct system_text owner = system_read_link(PCI_DEVICES "/%s/driver", device);

	if (!system_has(PCI_DEVICES "/%s", device)) {
		error_set(ENODEV, "there is no PCI device %s", device);
		return error_remedy(
			"'lspci -D' lists them; a card that was programmed after the boot may need 'echo 1 >/sys/bus/pci/rescan'");
	}
	if (!*owner.text || pci_is_bound_to(device, driver->module) ||
	    pci_is_bound_to(device, driver->rival))
		return 0;
	error_set(EBUSY, "%s belongs to the driver %s, so it is probably not %s", device,
		  owner.text, driver->design);
	return error_remedy("if it is one, first run 'echo %s >" PCI_DRIVERS "/%s/unbind'", device,
			    owner.text);
}

int binding_displace_rival(const struct card_driver *driver, const char *device)
{
	struct system_text other = pci_other_device(driver->rival, device);

	if (!system_has(PCI_DRIVERS "/%s", driver->rival))
		return 0;
	if (*other.text) {
		error_set(EBUSY, "the module %s also drives %s, and cannot stay beside %s",
			  driver->rival, other.text, driver->module);
		return error_remedy("run 'rmmod %s', and then adopt each of its cards",
				    driver->rival);
	}
	if (module_find(driver->module))
		return -ENOENT;
	if (module_unload(driver->rival))
		return error_remedy("end the programs that have /dev/%s* open, and try again",
				    driver->rival);
	command_note("unloaded the module %s", driver->rival);
	return 0;
}

static int unbind(const struct card_driver *driver, const char *device)
{
	if (!pci_is_bound_to(device, driver->module))
		return 0;
	return system_write(device, PCI_DRIVERS "/%s/unbind", driver->module);
}

static int setting_give(const struct card_driver *driver, const char *device, const char *setting)
{
	char text[sizeof(struct system_text) + sizeof(struct card_setting)];

	snprintf(text, sizeof(text), "%s=%s", device, setting);
	return system_write(text, "/sys/module/%s/parameters/%s", driver->module,
			    driver->parameter);
}

static int refusal_explain(const struct card_driver *driver, const char *device, int ret)
{
	struct system_text refusal =
		system_read("/sys/module/%s/parameters/refusal", driver->module);
	size_t length = strlen(device);
	const char *reason = strncmp(refusal.text, device, length) ? "" : refusal.text + length;

	if (ret != -ENODEV || !*reason) {
		error_system(-ret, "%s could not start %s%s", driver->module, device, reason);
		return error_remedy("dmesg may say more");
	}
	error_set(ENODEV, "%s is not %s%s%s", device, driver->design,
		  *driver->needs ? " with that register map" : "", reason);
	return error_remedy("%s", driver->remedy);
}

int binding_make(const struct card_driver *driver, const char *device, const char *setting)
{
	int ret = module_load(driver->module);

	if (!ret && setting)
		ret = unbind(driver, device) ?: setting_give(driver, device, setting);
	ret = ret ?: system_write(driver->module, PCI_DEVICES "/%s/driver_override", device);
	if (ret)
		return ret;
	ret = system_write(device, PCI_DRIVERS "/%s/bind", driver->module);
	/* udev may have been quicker. */
	return !ret || pci_is_bound_to(device, driver->module) ?
		       0 :
		       refusal_explain(driver, device, ret);
}

static int module_release(const struct card_driver *driver, const char *device)
{
	int ret;

	if (!system_has(PCI_DRIVERS "/%s", driver->module))
		return 0;
	ret = unbind(driver, device) ?: setting_give(driver, device, "");
	if (ret || *pci_other_device(driver->module, device).text)
		return ret;
	if (module_unload(driver->module))
		command_note("%s; the module %s can be loaded once that is unloaded",
			     safedma_error_message(), driver->rival);
	return 0;
}

int binding_undo(const struct card_driver *driver, const char *device)
{
	int ret = module_release(driver, device);

	if (ret || !system_has(PCI_DEVICES "/%s", device))
		return ret;
	ret = system_write("", PCI_DEVICES "/%s/driver_override", device);
	if (ret)
		return ret;
	if (!system_has(PCI_DRIVERS "/%s", driver->module))
		module_load_for(device);
	return system_write(device, "/sys/bus/pci/drivers_probe");
}
