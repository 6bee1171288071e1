/* SPDX-License-Identifier: MIT */
/*
 * What makes an adoption last: a udev rule that binds the card whenever it appears, and a file for
 * modprobe with its setting and a blacklist line for the maker's module. There is no other state.
 */
#ifndef CLI_ADOPTION_RECORD_H
#define CLI_ADOPTION_RECORD_H

#include <glob.h>

#include "cli/adoption/driver.h"
#include "cli/adoption/system.h"

/* The driver that has adopted the device, or NULL. */
const struct card_driver *record_find(const char *device);

/* Lists the devices that the driver has adopted. The caller calls globfree(). */
void record_list(const struct card_driver *driver, glob_t *found);
struct system_text record_device(const glob_t *found, size_t index);

/* With a @setting of NULL, only the rule is renewed. */
__must_check int record_write(const struct card_driver *driver, const char *device,
			      const char *setting);
struct card_setting record_setting(const struct card_driver *driver, const char *device);
__must_check int record_remove(const struct card_driver *driver, const char *device);

#endif
