/* SPDX-License-Identifier: MIT */
/*
 * The drivers that can adopt a card. Each has no table of PCI ids and binds only through
 * driver_override. Its parameter `windows` takes DEVICE=BASE:BYTES, or DEVICE= to forget, and its
 * parameter `refusal` holds "DEVICE: reason" after a probe that failed with ENODEV.
 */
#ifndef CLI_ADOPTION_DRIVER_H
#define CLI_ADOPTION_DRIVER_H

struct card_driver {
	/* For --driver. */
	const char *name;
	/* The name of both the module and its PCI driver. */
	const char *module;
	/* For sentences: "an XDMA design". */
	const char *design;
	/* The maker's module, whose PCI driver and device class have the same name. */
	const char *rival;
	/* The PCI vendor id that most such designs keep, as sysfs shows it. */
	const char *usual_vendor;
};

/* Ends with a row of NULLs. */
extern const struct card_driver card_drivers[];

#endif
