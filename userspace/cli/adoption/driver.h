/* SPDX-License-Identifier: MIT */
/*
 * The drivers that can adopt a card. Each has no table of PCI ids and binds only through
 * driver_override. One parameter takes DEVICE=SETTING, or DEVICE= to forget, and its parameter
 * `refusal` holds "DEVICE: reason" after a probe that failed with ENODEV.
 */
#ifndef CLI_ADOPTION_DRIVER_H
#define CLI_ADOPTION_DRIVER_H

/* What a driver must be told of a card, such as its window or its register map. It may be empty. */
struct card_setting {
	char text[1024];
};

struct card_driver {
	/* For --driver. */
	const char *name;
	/* The name of both the module and its PCI driver. */
	const char *module;
	/* For sentences: "an XDMA design". */
	const char *design;
	/* The maker's module, whose PCI driver and device class have the same name. */
	const char *rival;
	/* The PCI vendor id that most such designs keep, as sysfs shows it, or NULL. */
	const char *usual_vendor;
	/* The parameter that takes the setting. */
	const char *parameter;
	/* The options that 'card adopt' needs besides --driver, each after a space. */
	const char *needs;
	/* What to do when the driver does not know the card. */
	const char *remedy;
};

/* Ends with a row of NULLs. */
extern const struct card_driver card_drivers[];

#endif
