/* SPDX-License-Identifier: MIT */
/* Gives a card to one of our drivers in the running kernel, and takes it back. */
#ifndef CLI_ADOPTION_BINDING_H
#define CLI_ADOPTION_BINDING_H

#include "cli/adoption/driver.h"
#include "common/util.h"

/* Refuses, with nothing changed, a card that is absent or belongs to an unrelated driver. */
__must_check int binding_check(const struct card_driver *driver, const char *device);

/* Unloads the maker's module if it stands in the way. That takes no other card from it. */
__must_check int binding_displace_rival(const struct card_driver *driver, const char *device);

/* With a @setting of NULL the card keeps the one that it has, and any binding. */
__must_check int binding_make(const struct card_driver *driver, const char *device,
			      const char *setting);

/* Also unloads our module after its last card, and offers the card to the usual drivers. */
__must_check int binding_undo(const struct card_driver *driver, const char *device);

#endif
