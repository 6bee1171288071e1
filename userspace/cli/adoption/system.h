/* SPDX-License-Identifier: MIT */
/* PCI devices and modules, as sysfs and modprobe offer them. Paths are given as formats. */
#ifndef CLI_ADOPTION_SYSTEM_H
#define CLI_ADOPTION_SYSTEM_H

#include <stdbool.h>

#include "common/util.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define PCI_DRIVERS "/sys/bus/pci/drivers"
/* A shell pattern for the name of a PCI device. */
#define PCI_ANY_DEVICE "*:*:*.?"

/* Returned by value, so that it can be used within one expression. Empty if there is none. */
struct system_text {
	char text[512];
};

__printf(1, 2) bool system_has(const char *path, ...);
/* The first line. */
__printf(1, 2) struct system_text system_read(const char *path, ...);
/* The last name of a link's target. */
__printf(1, 2) struct system_text system_read_link(const char *path, ...);
__printf(2, 3) int system_write(const char *text, const char *path, ...);

/* Takes "0000:01:00.0", lspci's "01:00.0", or a card's name, and gives the first form. */
__must_check int pci_parse_device(const char *name, struct system_text *device);
bool pci_is_bound_to(const char *device, const char *driver);
/* One of the driver's devices other than @device. */
struct system_text pci_other_device(const char *driver, const char *device);

__must_check int module_find(const char *module);
__must_check int module_load(const char *module);
/* Loads what would be loaded for the device at boot, if anything. */
void module_load_for(const char *device);
/* One that is not loaded is no error. */
__must_check int module_unload(const char *module);

#endif
